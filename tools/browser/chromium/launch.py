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

# Allows for a cold disk on a busy machine.
START_WAIT_S = 60
# The time that Chromium is given to write a persistent profile to disk when it exits.
FLUSH_WAIT_S = 10
# The wait for its log to close. A crash handler that outlives Chromium may keep the log open.
LOG_WAIT_S = 0.5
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
    # These would show pages without a request that the allowlist could check.
    "Prerender2,BackForwardCache",
    # Calls to Google.
    "Translate,MediaRouter,OptimizationHints,AutofillServerCommunication,NetworkTimeServiceQuerying",
    # Paint holding drops input until a new page has been painted.
    "PaintHolding",
    # Processes that an agent has no use for, and that cost half of a short run's CPU time.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,InitialWebUI,WebUIReloadButton",
    "SpareRendererForSitePerProcess,RenderDocument",
)
_DISABLE_FEATURES_FLAG = "--disable-features="
# Headless Chromium otherwise reports no mouse, so styles under `@media (hover: hover)` would not apply.
_MOUSE_FLAG = "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4"
# Together these save a third of the CPU time of a step.
_LOW_CPU_FLAGS = (
    # Removes the toolbar, which is laid out and animated even when headless.
    "--kiosk",
    f"--screen-info={{{WINDOW_SIZE[0]}x{WINDOW_SIZE[1]}}}",
    # Linux does not sandbox the network process, so running it in-process loses no protection.
    "--enable-features=NetworkServiceInProcess2",
)


class ChromiumProcess:
    """A running Chromium. It is ended, and its temporary `folder` removed, by `stop` or when this process exits."""

    def __init__(self, supervisor: subprocess.Popen[bytes], folder: Path) -> None:
        self.folder = folder
        self.cdp_url = ""
        self._supervisor = supervisor
        self._log_lines: deque[str] = deque(maxlen=20)
        self._started_or_exited = threading.Event()
        self._log_reader = threading.Thread(target=self._read_log, name="chromium-log", daemon=True)
        self._log_reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def alive(self) -> bool:
        return self._supervisor.poll() is None

    def stop(self) -> None:
        assert self._supervisor.stdin
        with suppress(OSError, ValueError), self._supervisor.stdin as stdin:
            stdin.write(b"\n")
        self._supervisor.wait()
        self._log_reader.join(LOG_WAIT_S)

    def _read_log(self) -> None:
        assert self._supervisor.stderr
        with self._supervisor.stderr as log:
            for raw in log:
                line = raw.decode(errors="replace").strip()
                self._log_lines.append(line)
                if not self.cdp_url and (match := _DEVTOOLS_URL_LINE.search(line)):
                    self.cdp_url = match[1]
                    self._started_or_exited.set()
        self._started_or_exited.set()

    def _await_start(self, program: Path, profile: Path | None) -> None:
        """Waits for Chromium to print its CDP URL. Otherwise raises `BrowserError` with the cause that its log
        suggests.
        """
        in_time = self._started_or_exited.wait(START_WAIT_S)
        if self.cdp_url:
            return
        log_text = " ".join(self._log_lines).lower()
        if not in_time:
            cause = f"it did not answer in {START_WAIT_S} s. Check that it is Chrome or Chromium"
        elif "sandbox" in log_text:
            cause = "this system does not allow its sandbox. In a container, set ASUSUAL_CHROMIUM_ARGS=--no-sandbox"
        elif "$display" in log_text or "x server" in log_text:
            cause = "there is no display for its window. Run it on a desktop, or headless"
        elif profile and ("singleton" in log_text or not log_text or "existing browser session" in log_text):
            cause = f"the profile {profile} is open in another browser. Close that one first"
        else:
            last = next((line for line in reversed(self._log_lines) if line), "it ended without a word")
            cause = f"{last.rstrip('.')}. Check ASUSUAL_CHROMIUM and ASUSUAL_CHROMIUM_ARGS"
        raise BrowserError(f"{program} did not start: {cause}.")


def launch_chromium(
    settings: Settings, *, profile: Path | None = None, headless: bool | None = None, args: Sequence[str] = ()
) -> ChromiumProcess:
    """Starts Chromium on about:blank, with a temporary profile unless a persistent `profile` is given."""
    program = find_chromium(settings)
    folder, user_data_dir = _prepare_folders(program, profile)
    if headless is None:
        headless = settings.headless
    flags = _build_flags(user_data_dir, [*args, *settings.chromium_args], headless=headless, persistent=bool(profile))
    supervisor = _start_supervisor([str(program), *flags, "about:blank"], folder, FLUSH_WAIT_S if profile else 0)
    chromium = ChromiumProcess(supervisor, folder)
    try:
        chromium._await_start(program, profile)
    except BaseException:
        chromium.stop()
        raise
    return chromium


def _prepare_folders(program: Path, profile: Path | None) -> tuple[Path, Path]:
    """Returns a new temporary folder, and the folder to use as the profile."""
    try:
        snap_home = snap_folder(program)
        if profile:
            profile.resolve().mkdir(mode=0o700, parents=True, exist_ok=True)
            if snap_home:
                move_profile(profile, snap_home)
        folder = Path(tempfile.mkdtemp(prefix="asusual-", dir=snap_home))
        user_data_dir = (profile or folder / "profile").resolve()
        prevent_windows_lockout(user_data_dir)
    except OSError as error:
        raise BrowserError(f"The browser's profile cannot be made: {error}. Check that folder's permissions.") from None
    return folder, user_data_dir


def _build_flags(user_data_dir: Path, extra_flags: list[str], *, headless: bool, persistent: bool) -> list[str]:
    flags = [*_FLAGS, *platform_flags(), f"--user-data-dir={user_data_dir}"]
    if headless:
        flags += ["--headless=new", "--mute-audio", _MOUSE_FLAG]
        if sys.platform == "linux" and not persistent:
            flags += _LOW_CPU_FLAGS
    if sys.platform != "win32" and os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium refuses to run as root with its sandbox
    flags += extra_flags
    # Chromium reads only the last --disable-features, so the user's are merged with ours.
    disabled = [flag.removeprefix(_DISABLE_FEATURES_FLAG) for flag in flags if flag.startswith(_DISABLE_FEATURES_FLAG)]
    return [*flags, _DISABLE_FEATURES_FLAG + ",".join([*_DISABLED_FEATURES, *disabled])]


def _start_supervisor(command: list[str], folder: Path, grace_seconds: float) -> subprocess.Popen[bytes]:
    temp = str(folder) if len(str(folder)) <= MAX_TEMP_PATH_CHARS else "/tmp"
    return subprocess.Popen(
        [sys.executable, "-I", "-S", str(_SUPERVISOR_SCRIPT), str(folder), str(grace_seconds), *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": temp, "BREAKPAD_DUMP_LOCATION": str(folder)},
        # Ctrl-C must reach only this process, which may still want to read the browser's cookies.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
