"""Temporary PostgreSQL and Chroma servers on loopback, for the load benchmark and the tests."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import httpx
import psutil

from asusual.core.errors import AsusualError
from asusual.core.utils.ports import free_port
from asusual.core.utils.telemetry import OPT_OUT_VARIABLES

START_TIMEOUT_S, STOP_TIMEOUT_S = 120, 30
_POSTGRES_BIN_GLOBS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
)


class TempServerError(AsusualError):
    """A temporary server did not start."""


def find_postgres() -> Path:
    """Returns the folder of PostgreSQL's server programs, which Debian and Homebrew keep off the PATH."""
    on_path = shutil.which("postgres")
    folders = [Path(on_path).resolve().parent] if on_path else []
    for pattern in _POSTGRES_BIN_GLOBS:
        folders += sorted(Path("/").glob(pattern), reverse=True)
    for folder in folders:
        if (folder / "initdb").exists() and (folder / "postgres").exists():
            return folder
    raise TempServerError("PostgreSQL's server programs are not installed. Install PostgreSQL 12 or later.")


class _TempServer:
    """A server process with its data in a temporary folder. The port and data survive `stop` and `start`."""

    name = ""
    stop_signal = signal.SIGTERM

    def __init__(self, parent_dir: Path | None = None) -> None:
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"asusual-{self.name.lower()}-", dir=parent_dir))
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self) -> None:
        log = self.folder / "log"
        with log.open("wb") as stream:
            self.process = self._launch(stdin=subprocess.DEVNULL, stdout=stream, stderr=stream, cwd=self.folder)
        deadline = time.monotonic() + START_TIMEOUT_S
        while not self._is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise TempServerError(f"{self.name} did not start: {log.read_text(errors='replace').strip()[-400:]}")
            time.sleep(0.1)

    def stop(self, signal_number: signal.Signals | None = None) -> None:
        process, self.process = self.process, None
        if process and process.poll() is None:
            process.send_signal(signal_number or self.stop_signal)
            try:
                process.wait(STOP_TIMEOUT_S)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def megabytes(self) -> float:
        """Returns the memory of the server and its children. Shared pages count once, where the system can tell."""
        total = 0
        if self.process:
            server = psutil.Process(self.process.pid)
            for process in (server, *server.children()):
                with suppress(psutil.Error):
                    memory = process.memory_full_info()
                    total += getattr(memory, "pss", memory.uss)
        return total / 2**20

    def _launch(self, **options: Any) -> subprocess.Popen[bytes]:
        raise NotImplementedError

    def _is_ready(self) -> bool:
        raise NotImplementedError


class TempPostgres(_TempServer):
    name = "PostgreSQL"
    stop_signal = signal.SIGINT  # its fast shutdown, which does not wait for clients

    def __init__(self) -> None:
        self._programs = find_postgres()
        # Root's own temporary folder may be closed to the account that the server runs as.
        super().__init__(Path("/tmp") if self._unprivileged_account() else None)
        self._password = secrets.token_hex(12)
        self.url = self.url_of("postgres")

    def url_of(self, database: str) -> str:
        return f"postgresql://asusual:{self._password}@127.0.0.1:{self.port}/{database}"

    def _launch(self, **options: Any) -> subprocess.Popen[bytes]:
        options |= self._unprivileged_account()
        data, password = self.folder / "data", self.folder / "password"
        if not data.exists():
            password.write_text(self._password, encoding="ascii")
            if "user" in options:
                shutil.chown(self.folder, options["user"])
                shutil.chown(password, options["user"])
            flags = ["--username=asusual", f"--pwfile={password}", "--auth=scram-sha-256", "--no-locale", "--no-sync"]
            initdb = subprocess.Popen([self._programs / "initdb", "-EUTF8", *flags, data], **options)
            if initdb.wait():
                return initdb  # `start` sees that it has exited, and reports its log
        flags = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return subprocess.Popen([self._programs / "postgres", "-D", data, *flags], **options)

    def _is_ready(self) -> bool:
        import psycopg

        with suppress(psycopg.OperationalError), psycopg.connect(self.url, connect_timeout=10):
            return True
        return False

    @staticmethod
    def _unprivileged_account() -> dict[str, Any]:
        """Returns `Popen` options to run as nobody if this process is root, which PostgreSQL refuses."""
        if not hasattr(os, "geteuid") or os.geteuid():
            return {}
        import pwd

        nobody = pwd.getpwnam("nobody")
        return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class TempChroma(_TempServer):
    name = "Chroma"

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def _launch(self, **options: Any) -> subprocess.Popen[bytes]:
        program = shutil.which("chroma", path=Path(sys.executable).parent) or "chroma"
        command = [program, "run", "--path", "data", "--host", "127.0.0.1", "--port", str(self.port)]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("CHROMA_")}
        return subprocess.Popen(command, env=inherited | OPT_OUT_VARIABLES, **options)

    def _is_ready(self) -> bool:
        with suppress(httpx.HTTPError):
            return httpx.get(f"{self.url}/api/v2/heartbeat", trust_env=False).is_success
        return False
