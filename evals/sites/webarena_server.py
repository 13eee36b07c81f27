"""Serves one WebArena-Infinity app for one run, and checks the outcome with the task's WebArena verifier.

An app is a folder of static files. Its page holds the state and PUTs a copy to `/api/state`, which the verifier script
reads. The benchmark's own server is not used, because it also serves those scripts, and they contain the answers.
"""

import json
import os
import secrets
import subprocess
import sys
import threading
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from typing import Any

from asusual.evals.loopback import LoopbackServer, QuietHandler
from asusual.evals.sites.app_server import AppServerError
from asusual.evals.tasks import WebArenaApp
from asusual.evals.trial import WebArenaResult

VERIFY_TIMEOUT_S = 60
_STATE_PATH = "/api/state"
_HIDDEN_SUFFIXES = (".py", ".pyc", ".md")
# As in the benchmark's own harness, a verifier that raises on the state it finds has failed the task.
_VERIFY_SCRIPT = """
import json, runpy, sys
verify = runpy.run_path(sys.argv[1])["verify"]
try:
    passed, message = verify(sys.argv[2])
except Exception as error:
    passed, message = False, f"it raised {error!r}"
print()
print(json.dumps({"passed": bool(passed), "message": str(message)}))
"""


class WebArenaServer(LoopbackServer):
    """An HTTP server that starts on construction and runs in a thread until `stop` is called."""

    request_queue_size = 64  # a page asks for all of its assets at once

    def __init__(self, app: WebArenaApp) -> None:
        super().__init__(_WebArenaHandler)
        self.app, self.port = app, self.server_port
        self.app_state: bytes | None = None
        self.verifier_prefix = f"/{secrets.token_hex(16)}"
        """The state can be read only under this path, so an agent cannot look answers up in it."""
        self.stopping = threading.Event()
        self.start()

    def stop(self) -> None:
        self.stopping.set()
        super().stop()

    def verify(self) -> WebArenaResult:
        """Runs the WebArena verifier on the app's state, in a subprocess without the user's keys or proxy."""
        url = self.origin + self.verifier_prefix
        command = [sys.executable, "-I", "-B", "-c", _VERIFY_SCRIPT, str(self.app.verifier), url]
        env = {name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ}
        process = subprocess.run(
            command, capture_output=True, text=True, timeout=VERIFY_TIMEOUT_S, env=env | {"NO_PROXY": "*"}
        )
        if process.returncode or not process.stdout.strip():
            cause = process.stderr.strip().rpartition("\n")[2] or "it gave no verdict"
            raise AppServerError(f"The verifier {self.app.verifier} cannot be run: {cause}")
        return WebArenaResult(**json.loads(process.stdout.splitlines()[-1]))


class _WebArenaHandler(QuietHandler, SimpleHTTPRequestHandler):
    server: WebArenaServer

    def __init__(self, request: Any, client_address: Any, server: WebArenaServer) -> None:
        super().__init__(request, client_address, server, directory=str(server.app.folder))

    def do_PUT(self) -> None:
        if self.path != _STATE_PATH:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        size = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(size)
        if len(body) == size:  # navigating away from the page can truncate its request
            self.server.app_state = body
        self.reply(b"{}")

    def do_GET(self) -> None:
        if self.path == self.server.verifier_prefix + _STATE_PATH and self.server.app_state is not None:
            self.reply(self.server.app_state)
        elif self.path == "/api/events":  # the app waits here for resets, and would reconnect if this closed
            self.reply(b"data: connected\n\n", "text/event-stream")
            self.server.stopping.wait()
        elif self._is_public_file():
            super().do_GET()
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _is_public_file(self) -> bool:
        """Returns whether the browser may fetch the path. Task lists, verifiers and solutions share the folder."""
        path = Path(self.translate_path(self.path))
        path = path / "index.html" if path.is_dir() else path
        relative = path.relative_to(self.directory).as_posix().lower()
        return path.is_file() and "-tasks" not in relative and not relative.endswith(_HIDDEN_SUFFIXES)
