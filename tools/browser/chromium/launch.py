"""Starts a Chromium that cannot outlive this process. Blocking."""

import os
import re
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from asusual.core.errors import BrowserError
from asusual.core.settings import Settings
from asusual.tools.browser.chromium.discovery import find_chromium
from asusual.tools.browser.chromium.platforms import move_profile, platform_flags, prevent_windows_lockout, snap_folder

START_WAIT_S = 60  # a cold disk on a busy machine
FLUSH_WAIT_S = 10  # for a lasting profile to be written out
LOG_WAIT_S = 0.5  # for its log to be closed; a crash handler that outlives it may hold that open
# Chromium puts a socket in its temporary folder, and a socket's whole path must fit in 108 bytes.
MAX_TEMP_PATH_CHARS = 60
WINDOW_SIZE = (1366, 900)

_SUPERVISOR_SCRIPT = Path(__file__).with_name("supervisor.py")
_DEVTOOLS_URL_LINE = re.compile(r"DevTools listening on (ws://\S+)")
_FLAGS = (
    "--remote-debugging-port=0",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-component-extensions-with-background-pages",
    "--disable-client-side-phishing-detection",
    "--disable-domain-reliability",
    "--disable-breakpad",
    "--disable-search-engine-choice-screen",
    "--hide-crash-restore-bubble",
    "--no-pings",
    "--disable-auto-reload",
    # A window behind others, or a tab behind another, must run at full speed.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-dev-shm-usage",
    "--disable-smooth-scrolling",
    # The system's keyring would ask for a password that nobody is there to give.
    "--password-store=basic",
    "--use-mock-keychain",
    f"--window-size={WINDOW_SIZE[0]},{WINDOW_SIZE[1]}",
)
_DISABLED_FEATURES = (
    # Pages that would come up with no request for `allowed_sites` to judge.
    "Prerender2,BackForwardCache",
    # Calls to Google.
    "Translate,MediaRouter,OptimizationHints,AutofillServerCommunication,NetworkTimeServiceQuerying",
    # It drops input until a new page has been painted.
    "PaintHolding",
    # Processes that an agent has no use for, and that cost half of a short run's CPU time.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,InitialWebUI,WebUIReloadButton",
    "SpareRendererForSitePerProcess,RenderDocument",
)
_DISABLE_FEATURES_FLAG = "--disable-features="
# Headless, it would tell pages that there is no mouse, and styles under `@media (hover: hover)` would not apply.
_MOUSE_FLAG = "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4"
# Together these save a third of the CPU time of a step.
_LOW_CPU_FLAGS = (
    # A toolbar is laid out and animated even when nobody can see it.
    "--kiosk",
    f"--screen-info={{{WINDOW_SIZE[0]}x{WINDOW_SIZE[1]}}}",
    # Linux has no sandbox around the network's own process, so none is lost.
    "--enable-features=NetworkServiceInProcess2",
)


class ChromiumProcess:
    """A running Chromium. `stop` ends it and removes its scratch folder; so does the end of this process."""

    def __init__(self, keeper: subprocess.Popen[bytes], folder: Path) -> None:
        self.folder = folder
        self.cdp_url = ""
        self._keeper = keeper
        self._said: deque[str] = deque(maxlen=20)
        self._settled = threading.Event()
        self._listener = threading.Thread(target=self._listen, name="chromium-log", daemon=True)
        self._listener.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        """The process that Chromium's own processes descend from."""
        return self._keeper.pid

    @property
    def alive(self) -> bool:
        return self._keeper.poll() is None

    def wait(self, timeout: float | None = None) -> bool:
        """Whether Chromium ended within the time."""
        with suppress(subprocess.TimeoutExpired):
            self._keeper.wait(timeout)
        return not self.alive

    def stop(self) -> None:
        assert self._keeper.stdin
        with suppress(OSError, ValueError), self._keeper.stdin as order:
            order.write(b"\n")
        self.wait()
        self._listener.join(LOG_WAIT_S)

    def _listen(self) -> None:
        assert self._keeper.stderr
        with self._keeper.stderr as log:
            for raw in log:
                self._said.append(line := raw.decode(errors="replace").strip())
                if not self.cdp_url and (found := _DEVTOOLS_URL_LINE.search(line)):
                    self.cdp_url = found[1]
                    self._settled.set()
        self._settled.set()

    def _await_start(self, program: Path, profile: Path | None) -> None:
        in_time = self._settled.wait(START_WAIT_S)
        if self.cdp_url:
            return
        said = " ".join(self._said).lower()
        if not in_time:
            cause = f"it did not answer in {START_WAIT_S} s. Check that it is Chrome or Chromium"
        elif "sandbox" in said:
            cause = "this system does not allow its sandbox. In a container, set ASUSUAL_CHROMIUM_ARGS=--no-sandbox"
        elif "$display" in said or "x server" in said:
            cause = "there is no display for its window. Run it on a desktop, or headless"
        elif profile and ("singleton" in said or not said or "existing browser session" in said):
            cause = f"the profile {profile} is open in another browser. Close that one first"
        else:
            last = next((line for line in reversed(self._said) if line), "it ended without a word")
            cause = f"{last.rstrip('.')}. Check ASUSUAL_CHROMIUM and ASUSUAL_CHROMIUM_ARGS"
        raise BrowserError(f"{program} did not start: {cause}.")


def launch_chromium(
    settings: Settings, *, profile: Path | None = None, headless: bool | None = None, args: Sequence[str] = ()
) -> ChromiumProcess:
    """Starts on about:blank, with a scratch profile unless given a lasting one."""
    program = find_chromium(settings)
    try:
        confined = snap_folder(program)
        if profile:
            profile.resolve().mkdir(mode=0o700, parents=True, exist_ok=True)
            if confined:
                move_profile(profile, confined)
        folder = Path(tempfile.mkdtemp(prefix="asusual-", dir=confined))
        prevent_windows_lockout(data := (profile or folder / "profile").resolve())
    except OSError as error:
        raise BrowserError(f"The browser's profile cannot be made: {error}. Check that folder's permissions.") from None
    command = [str(program), *_FLAGS, *platform_flags(), f"--user-data-dir={data}"]
    if settings.headless if headless is None else headless:
        command += ["--headless=new", "--mute-audio", _MOUSE_FLAG]
        if sys.platform == "linux" and not profile:
            command += _LOW_CPU_FLAGS
    if sys.platform != "win32" and os.geteuid() == 0:
        command.append("--no-sandbox")
    command += [*args, *settings.chromium_args]
    # Of two such flags only the last counts.
    off = [flag.removeprefix(_DISABLE_FEATURES_FLAG) for flag in command if flag.startswith(_DISABLE_FEATURES_FLAG)]
    command += [_DISABLE_FEATURES_FLAG + ",".join([*_DISABLED_FEATURES, *off]), "about:blank"]
    temp = str(folder) if len(str(folder)) <= MAX_TEMP_PATH_CHARS else "/tmp"
    keeper = subprocess.Popen(
        [
            sys.executable,
            "-I",
            "-S",
            str(_SUPERVISOR_SCRIPT),
            str(folder),
            str(FLUSH_WAIT_S if profile else 0),
            *command,
        ],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": temp, "BREAKPAD_DUMP_LOCATION": str(folder)},
        # Ctrl-C goes to the owner alone, which may still want the browser's cookies.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    chromium = ChromiumProcess(keeper, folder)
    try:
        chromium._await_start(program, profile)
    except BaseException:
        chromium.stop()
        raise
    return chromium
