"""Starts and stops one of the apps."""

import os
import shutil
import socket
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
    """`with Site("shop") as shop:` serves the app at `shop.url`, freshly seeded."""

    def __init__(self, name: str, port: int | None = None) -> None:
        self.name = name
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._process: subprocess.Popen[str] | None = None
        self._clean: dict[str, Any] = {}

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        script = LAUNCHERS_DIR / f"{self.name}.py"
        run = [find_uv_bin(), "run", "--quiet", "--no-project", "--script", str(script)]
        self._process = process = subprocess.Popen(
            [*run, "--port", str(self.port), "--tethered"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env={name: value for name, value in os.environ.items() if name not in ("VIRTUAL_ENV", "PYTHONPATH")},
        )
        said: deque[str] = deque(maxlen=3)
        ready, settled = threading.Event(), threading.Event()

        def drain() -> None:
            assert process.stdout
            with process.stdout:
                for line in process.stdout:
                    said.append(line.strip())
                    if line.startswith("ready "):
                        ready.set()
                        settled.set()
            settled.set()

        threading.Thread(target=drain, daemon=True).start()
        try:
            settled.wait(START_TIMEOUT_S)
            if not ready.is_set():
                raise AppServerError(f"The {self.name} app did not start: {' '.join(said) or 'it said nothing'}")
            self._clean = self.state()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        if self._process is None:
            return
        with suppress(psutil.NoSuchProcess):
            launcher = psutil.Process(self._process.pid)
            app = launcher.children(recursive=True)
            # uv passes the signal on; a second one would interrupt the app's own clean-up.
            launcher.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(STOP_TIMEOUT_S)
            for process in (*app, launcher):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self._process.wait()
        if self._process.stdin:
            self._process.stdin.close()
        self._process = None

    def state(self) -> dict[str, Any]:
        """What the app itself says has been done in it; empty if it keeps no state."""
        reply = httpx.get(f"{self.url}/__state", trust_env=False, timeout=60)
        state: dict[str, Any] = reply.json() if reply.is_success else {}
        return state

    def data(self) -> list[dict[str, Any]]:
        """What the app was seeded with."""
        return list(httpx.get(f"{self.url}/__data", trust_env=False, timeout=60).json())

    def history(self, user: str) -> list[Event]:
        """A bundled user's history, as if it had been made on this server."""
        lines = (HISTORIES_DIR / f"{user}.jsonl").read_text(encoding="utf-8").replace("{base}", self.url).splitlines()
        return [Event.model_validate_json(line) for line in lines]

    def reset(self) -> None:
        """Undoes all that was done in the app. If it has died, or will not, it is started anew on the same port."""
        with suppress(httpx.HTTPError):
            if self.state() != self._clean:
                httpx.post(f"{self.url}/__reset", trust_env=False, timeout=60)
            if self.state() == self._clean:
                return
        self.stop()
        self.start()


def find_missing_dependency(name: str) -> str | None:
    """The program or library that an app needs and this machine lacks."""
    if name == "books" and not find_library("magic"):
        return "libmagic"
    return next((program for program in _PROGRAMS_NEEDED.get(name, ()) if not shutil.which(program)), None)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
        return port
