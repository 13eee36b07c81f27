"""Serves one app of WebArena-Infinity for one run, and has the benchmark's verifier judge its state.

An app is static files. Its page keeps the state, and sends a copy to `/api/state`, where a verifier reads it. The
benchmark's own server is not used, because it also serves the verifiers, which hold the answers.
"""

import json
import os
import secrets
import subprocess
import sys
import threading
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from asusual.evals.sites.app_server import AppServerError
from asusual.evals.tasks import WebArenaApp
from asusual.evals.trial import WebArenaResult

VERIFY_TIMEOUT_S = 60
STOP_POLL_S = 0.05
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


class WebArenaServer(ThreadingHTTPServer):
    """It serves from when it is made until `stop`."""

    request_queue_size = 64  # a page asks for all of its assets at once

    def __init__(self, app: WebArenaApp) -> None:
        super().__init__(("127.0.0.1", 0), _WebArenaHandler)
        self.app, self.port = app, self.server_port
        self.app_state: bytes | None = None
        self.verifier_prefix = f"/{secrets.token_hex(16)}"
        """The state can be read only under this path, so an agent cannot look answers up in it."""
        self.stopping = threading.Event()
        threading.Thread(target=self.serve_forever, args=(STOP_POLL_S,), daemon=True).start()

    def stop(self) -> None:
        self.stopping.set()
        self.shutdown()
        self.server_close()

    def verify(self) -> WebArenaResult:
        """The verifier runs in a process of its own, without the user's keys or proxy."""
        url = f"http://127.0.0.1:{self.port}{self.verifier_prefix}"
        command = [sys.executable, "-I", "-B", "-c", _VERIFY_SCRIPT, str(self.app.verifier), url]
        variables = {name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ}
        ran = subprocess.run(
            command, capture_output=True, text=True, timeout=VERIFY_TIMEOUT_S, env=variables | {"NO_PROXY": "*"}
        )
        if ran.returncode or not ran.stdout.strip():
            cause = ran.stderr.strip().rpartition("\n")[2] or "it gave no verdict"
            raise AppServerError(f"The verifier {self.app.verifier} cannot be run: {cause}")
        return WebArenaResult(**json.loads(ran.stdout.splitlines()[-1]))

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a browser that closes drops its connections
            super().handle_error(request, client_address)


class _WebArenaHandler(SimpleHTTPRequestHandler):
    server: WebArenaServer

    def __init__(self, request: Any, address: Any, server: WebArenaServer) -> None:
        super().__init__(request, address, server, directory=str(server.app.folder))

    def do_PUT(self) -> None:
        if self.path != _STATE_PATH:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        size = int(self.headers.get("Content-Length", 0))
        if len(body := self.rfile.read(size)) == size:  # a page that is left may cut its request short
            self.server.app_state = body
        self._reply(b"{}")

    def do_GET(self) -> None:
        if self.path == self.server.verifier_prefix + _STATE_PATH and self.server.app_state is not None:
            self._reply(self.server.app_state)
        elif self.path == "/api/events":  # the app listens here for a reset, and reconnects if it closes
            self._reply(b"data: connected\n\n", "text/event-stream")
            self.server.stopping.wait()
        elif self._is_part_of_the_app():
            super().do_GET()
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _is_part_of_the_app(self) -> bool:
        """The task lists, verifiers and reference solutions lie in the same folder."""
        path = Path(self.translate_path(self.path))
        path = path / "index.html" if path.is_dir() else path
        inner = path.relative_to(self.directory).as_posix().lower()
        return path.is_file() and "-tasks" not in inner and not inner.endswith(_HIDDEN_SUFFIXES)

    def _reply(self, body: bytes, kind: str = "application/json") -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
