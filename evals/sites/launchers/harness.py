"""What the launchers share: starting, serving and stopping. Standard library only."""
import argparse
import contextlib
import hashlib
import http.client
import json
import logging
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HOSTS = ["127.0.0.1", "localhost", ".test"]  # an eval's browser knows each app as NAME.test
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fixture-sites"
WAIT_S = 90


def run(description, main):
    """Calls `main(port, home)` with the port asked for and a scratch folder, until the process is told to stop."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--tethered", action="store_true", help="stop when stdin closes, as it does when the owner is killed")
    asked = parser.parse_args()
    signal.signal(signal.SIGTERM, _stop)
    if asked.tethered:
        threading.Thread(target=lambda: (os.read(0, 1), signal.raise_signal(signal.SIGTERM)), daemon=True).start()
    scratch = tempfile.TemporaryDirectory(prefix=f"{Path(sys.argv[0]).stem}-", ignore_cleanup_errors=True)
    with scratch as home, contextlib.suppress(KeyboardInterrupt):
        main(asked.port, Path(home))


def _stop(*_):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second signal must not interrupt the clean-up
    sys.exit()


def announce(port):
    """The line that `Site.start` waits for."""
    print(f"ready http://127.0.0.1:{port}", flush=True)


class _Server(ThreadingHTTPServer):
    request_queue_size = 64  # a page asks for all of its assets at once


def serve(port, handler):
    with _Server(("127.0.0.1", port), handler) as server:
        announce(server.server_port)
        server.serve_forever()


def serve_wsgi(port, app, state):
    """Serves a Flask app, and `state()` at /__state."""
    from werkzeug.serving import make_server

    def with_state(environ, start_response):
        if environ["PATH_INFO"] != "/__state":
            return app(environ, start_response)
        start_response("200 OK", [("Content-Type", "application/json")])
        return [json.dumps(state()).encode()]
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", port, with_state, threaded=True)
    announce(port)
    server.serve_forever()


def serve_proxy(port, forward, state):
    """Serves `state()` at /__state, and passes every other request to `forward(method, path, body, headers)`."""
    class Proxy(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            if self.path == "/__state":
                status, headers, data = 200, [("Content-Type", "application/json")], json.dumps(state()).encode()
            else:
                sent = {k.title(): v for k, v in self.headers.items() if k.lower() not in ("connection", "accept-encoding")}
                status, headers, data = forward(self.command, self.path, body or None, sent)
            self.send_response_only(status)
            for key, value in headers:
                if key.lower() not in ("connection", "transfer-encoding", "content-length"):
                    self.send_header(key, value)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)
        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = relay
    serve(port, Proxy)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def call(port, method, path, body=None, headers=()):
    """The status, headers and body of a local server's response."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=WAIT_S)) as connection:
        connection.request(method, path, body, dict(headers))
        reply = connection.getresponse()
        return reply.status, reply.getheaders(), reply.read()


@contextlib.contextmanager
def child_server(command, port, path, **options):
    """Runs a server in a child process, from when it answers at `path` to the end of the block."""
    child, deadline = subprocess.Popen(command, **options), time.monotonic() + WAIT_S
    try:
        while True:
            if child.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{Path(command[0]).name} did not start")
            with contextlib.suppress(OSError):
                call(port, "GET", path)
                break
            time.sleep(0.1)
        yield
    finally:
        child.kill()
        child.wait()


def seed_once(cache, data, seed):
    """Fills the folder `data` by calling `seed()`, or from a copy of what that made for this version of the launcher."""
    kept = cache / f"seed-{hashlib.sha256(Path(sys.argv[0]).read_bytes()).hexdigest()[:12]}"
    if kept.exists():
        shutil.copytree(kept, data)
        return
    seed()
    with tempfile.TemporaryDirectory(dir=cache) as work, contextlib.suppress(OSError):  # another launcher may be first
        shutil.copytree(data, Path(work, "data")).rename(kept)


def keep_bytecode():
    """For an app that is restarted to reset it, so that it starts quickly."""
    sys.dont_write_bytecode, sys.pycache_prefix = False, str(CACHE / "bytecode")


def reset_view(database):
    """A Django view that puts the SQLite file back as it is now."""
    from django.core.cache import cache
    from django.http import JsonResponse
    from django.views.decorators.csrf import csrf_exempt
    from django.views.decorators.http import require_POST
    seeded = sqlite3.connect(":memory:", check_same_thread=False)
    with closing(sqlite3.connect(database)) as live:
        live.backup(seeded)

    def reset(request):
        with closing(sqlite3.connect(database, timeout=20)) as live:
            seeded.backup(live)
        cache.clear()
        return JsonResponse({})
    return csrf_exempt(require_POST(reset))
