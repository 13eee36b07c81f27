"""Runs the launcher of a bundled app as a subprocess."""

import os
import shutil
import subprocess
import threading
from collections import deque
from contextlib import suppress
from ctypes.util import find_library
from pathlib import Path
from typing import Any, Self

import httpx
import psutil
from uv import find_uv_bin

from asusual.core.errors import AsusualError
from asusual.core.events import Event
from asusual.core.utils.ports import free_port

LAUNCHERS_DIR = Path(__file__).parent / "launchers"
HISTORIES_DIR = Path(__file__).parent / "histories"
START_TIMEOUT_S = 600  # the first start installs the app
STOP_TIMEOUT_S = 10
_PROGRAMS_NEEDED = {
    "routes": ("npm",),
    "instantsearch": ("npm",),
    "forge": ("git", "micromamba"),
    "wiki": ("apt-get", "dpkg-deb"),
}


class AppServerError(AsusualError):
    """An app did not start."""


class AppServer:
    """A bundled app. `with AppServer("shop") as shop:` serves it at `shop.url`, freshly seeded."""

    def __init__(self, name: str, port: int | None = None) -> None:
        self.name = name
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._process: subprocess.Popen[str] | None = None
        self._seeded_state: dict[str, Any] = {}

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Starts the launcher and blocks until the app answers. The launcher exits if this process dies."""
        script = LAUNCHERS_DIR / f"{self.name}.py"
        command = [find_uv_bin(), "run", "--quiet", "--no-project", "--script", str(script)]
        self._process = process = subprocess.Popen(
            [*command, "--port", str(self.port), "--tethered"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env={name: value for name, value in os.environ.items() if name not in ("VIRTUAL_ENV", "PYTHONPATH")},
        )
        last_lines: deque[str] = deque(maxlen=3)
        ready, ready_or_exited = threading.Event(), threading.Event()

        def read_output() -> None:
            assert process.stdout
            with process.stdout:
                for line in process.stdout:
                    last_lines.append(line.strip())
                    if line.startswith("ready "):
                        ready.set()
                        ready_or_exited.set()
            ready_or_exited.set()

        threading.Thread(target=read_output, daemon=True).start()
        try:
            ready_or_exited.wait(START_TIMEOUT_S)
            if not ready.is_set():
                raise AppServerError(f"The {self.name} app did not start: {' '.join(last_lines) or 'it said nothing'}")
            self._seeded_state = self.state()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        if self._process is None:
            return
        with suppress(psutil.NoSuchProcess):
            launcher = psutil.Process(self._process.pid)
            descendants = launcher.children(recursive=True)
            # uv passes the signal on; a second one would interrupt the app's own clean-up.
            launcher.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(STOP_TIMEOUT_S)
            for process in (*descendants, launcher):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self._process.wait()
        if self._process.stdin:
            self._process.stdin.close()
        self._process = None

    def state(self) -> dict[str, Any]:
        """Returns the app's own record of what has been done in it, or `{}` if it keeps none."""
        response = httpx.get(f"{self.url}/__state", trust_env=False, timeout=60)
        state: dict[str, Any] = response.json() if response.is_success else {}
        return state

    def data(self) -> list[dict[str, Any]]:
        """Returns the rows that the app was seeded with."""
        return list(httpx.get(f"{self.url}/__data", trust_env=False, timeout=60).json())

    def history(self, user: str) -> list[Event]:
        """Returns a bundled user's history, with its URLs pointing at this server."""
        text = (HISTORIES_DIR / f"{user}.jsonl").read_text(encoding="utf-8")
        lines = text.replace("{base}", self.url).splitlines()
        return [Event.model_validate_json(line) for line in lines]

    def reset(self) -> None:
        """Restores the seeded state. An app that has died or has no `/__reset` is restarted on the same port."""
        with suppress(httpx.HTTPError):
            if self.state() != self._seeded_state:
                httpx.post(f"{self.url}/__reset", trust_env=False, timeout=60)
            if self.state() == self._seeded_state:
                return
        self.stop()
        self.start()


def find_missing_dependency(name: str) -> str | None:
    """Returns the name of a program or library that the app needs and that is not installed, if any."""
    if name == "books" and not find_library("magic"):
        return "libmagic"
    return next((program for program in _PROGRAMS_NEEDED.get(name, ()) if not shutil.which(program)), None)
