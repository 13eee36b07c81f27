"""Start-up, serving and caching code that the launchers share.

Each launcher runs in its own environment, so this module imports only the standard library at the top. Werkzeug and
Django are imported by the functions that need them.
"""

import argparse
import contextlib
import datetime as dt
import hashlib
import http.client
import json
import logging
import os
import secrets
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
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ALLOWED_HOSTS = ["127.0.0.1", "localhost", ".test"]  # an eval's browser reaches each app as NAME.test
CACHE_DIR = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fixture-sites"
TIMEOUT_S = 90
# Stops pages from loading anything from other hosts. Oscar, for one, tries a CDN before its own copy of jQuery.
CONTENT_SECURITY_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
DEMO_LOGIN_MIDDLEWARE = f"{__name__}.demo_login_middleware"
_DJANGO_DATABASE = "db.sqlite3"


def run_launcher(description, main):
    """Parses the command line and calls `main(port, home)`, where `home` is a temporary folder.

    SIGTERM and Ctrl-C end `main` and remove the folder.
    """
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument(
        "--tethered", action="store_true", help="stop when stdin closes, as it does when the owner is killed"
    )
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, _exit_on_signal)
    if arguments.tethered:
        threading.Thread(target=_terminate_when_stdin_closes, daemon=True).start()
    scratch = tempfile.TemporaryDirectory(prefix=f"{Path(sys.argv[0]).stem}-", ignore_cleanup_errors=True)
    with scratch as home, contextlib.suppress(KeyboardInterrupt):
        main(arguments.port, Path(home))


def _terminate_when_stdin_closes():
    os.read(0, 1)
    signal.raise_signal(signal.SIGTERM)


def _exit_on_signal(*_):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second signal must not interrupt the clean-up
    sys.exit()


def print_ready(port):
    """Prints the line that `AppServer.start` waits for."""
    print(f"ready http://127.0.0.1:{port}", flush=True)


class _Server(ThreadingHTTPServer):
    request_queue_size = 64  # a page asks for all of its assets at once


class QuietHandler(SimpleHTTPRequestHandler):
    """Serves the files of a folder with the content security policy, and logs nothing."""

    content_security_policy = CONTENT_SECURITY_POLICY

    def log_message(self, *_):
        pass

    def end_headers(self):
        if self.content_security_policy:
            self.send_header("Content-Security-Policy", self.content_security_policy)
        super().end_headers()

    def reply(self, body, content_type="application/json", status=200):
        """Sends `body` as it is if it is bytes, and as JSON otherwise."""
        if not isinstance(body, bytes):
            body = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def serve(port, handler):
    with _Server(("127.0.0.1", port), handler) as server:
        print_ready(server.server_port)
        server.serve_forever()


def serve_wsgi(port, app, read_state):
    """Serves a Flask app, and `read_state()` at /__state."""
    from werkzeug.serving import make_server

    def app_with_state(environ, start_response):
        if environ["PATH_INFO"] != "/__state":
            return app(environ, start_response)
        start_response("200 OK", [("Content-Type", "application/json")])
        return [json.dumps(read_state()).encode()]

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", port, app_with_state, threaded=True)
    print_ready(port)
    server.serve_forever()


def serve_proxy(port, forward, read_state):
    """Serves `read_state()` at /__state, and passes other requests to `forward(method, path, body, headers)`."""

    class Proxy(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            if self.path == "/__state":
                status, headers, data = 200, [("Content-Type", "application/json")], json.dumps(read_state()).encode()
            else:
                request_headers = {
                    key.title(): value
                    for key, value in self.headers.items()
                    if key.lower() not in ("connection", "accept-encoding")
                }
                status, headers, data = forward(self.command, self.path, body or None, request_headers)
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


def http_request(port, method, path, body=None, headers=()):
    """Sends a request to a local server, and returns the response's status, headers and body."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_S)) as connection:
        connection.request(method, path, body, dict(headers))
        response = connection.getresponse()
        return response.status, response.getheaders(), response.read()


@contextlib.contextmanager
def run_child_server(command, port, path, **options):
    """Starts a server in a child process, waits until it answers at `path`, and kills it when the block ends."""
    child = subprocess.Popen(command, **options)
    deadline = time.monotonic() + TIMEOUT_S
    try:
        while True:
            if child.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{Path(command[0]).name} did not start")
            with contextlib.suppress(OSError):
                http_request(port, "GET", path)
                break
            time.sleep(0.1)
        yield
    finally:
        child.kill()
        child.wait()


def build_cached(target, build):
    """Returns the folder `target`, building it first if it does not exist.

    `build(scratch)` works in a temporary folder and returns the subfolder to keep. That is then renamed to `target`,
    so no launcher ever sees a half-built one.
    """
    if target.exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        built = build(Path(scratch))
        try:
            built.rename(target)
        except OSError:
            if not target.exists():  # if it does, another launcher finished first
                raise
    return target


def seed_with_cache(cache_dir, data_dir, seed):
    """Fills `data_dir` by calling `seed()`, or from a cached copy. Editing this file or the launcher voids it."""
    launcher_hash = hashlib.sha256(Path(sys.argv[0]).read_bytes() + Path(__file__).read_bytes()).hexdigest()[:12]
    cached = cache_dir / f"seed-{launcher_hash}"
    if cached.exists():
        shutil.copytree(cached, data_dir)
        return
    seed()
    with contextlib.suppress(OSError):  # the app can run without the cached copy
        build_cached(cached, lambda scratch: shutil.copytree(data_dir, scratch / "data"))


def shuffle_and_number(products, rng):
    """Returns a catalogue's products in random order, each with an `id` and its own `added` date."""
    rng.shuffle(products)
    days = rng.sample(range(500), len(products))
    return [
        dict(product, id=number, added=str(dt.date(2024, 1, 1) + dt.timedelta(days=day)))
        for number, (product, day) in enumerate(zip(products, days), 1)
    ]


def enable_bytecode_cache():
    """Speeds up the start of an app that has to be restarted for every reset."""
    sys.dont_write_bytecode = False
    sys.pycache_prefix = str(CACHE_DIR / "bytecode")


class _NoMigrations:
    """Tells Django that no app has migrations, so it creates the tables straight from the models."""

    def __contains__(self, app):
        return True

    def __getitem__(self, app):
        return None


def django_settings(home):
    """Returns the settings that the Django apps share. The launcher script itself must define `urlpatterns`."""
    database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": str(home / _DJANGO_DATABASE),
        "OPTIONS": {"timeout": 20, "transaction_mode": "IMMEDIATE", "init_command": "PRAGMA synchronous=OFF"},
    }
    return dict(
        SECRET_KEY=secrets.token_hex(32),
        ALLOWED_HOSTS=ALLOWED_HOSTS,
        SITE_ID=1,
        ROOT_URLCONF="__main__",
        TIME_ZONE="UTC",
        DEFAULT_AUTO_FIELD="django.db.models.AutoField",
        EMAIL_BACKEND="django.core.mail.backends.dummy.EmailBackend",
        DATABASES={"default": database},
        MIGRATION_MODULES=_NoMigrations(),
        LOGGING={
            "version": 1,
            "disable_existing_loggers": False,
            "handlers": {"stderr": {"class": "logging.StreamHandler", "level": "ERROR"}},
            "loggers": {name: {"handlers": ["stderr"], "propagate": False} for name in ("django", "django.server")},
        },
    )


def demo_login_middleware(get_response):
    """Django middleware that signs every visitor in as "demo" and sets the content security policy."""
    from django.conf import settings
    from django.contrib import auth

    def middleware(request):
        if not request.user.is_authenticated and not request.path.startswith(("/__", "/media/")):
            demo = auth.get_user_model().objects.get(username="demo")
            auth.login(request, demo, settings.AUTHENTICATION_BACKENDS[0])
        response = get_response(request)
        response["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
        return response

    return middleware


def serve_django(port, home, urlpatterns, read_state, seed_data):
    """Serves a seeded Django app, after adding /__state, /__data and /__reset to the front of its `urlpatterns`."""
    from django.contrib.staticfiles.handlers import StaticFilesHandler
    from django.core.servers.basehttp import WSGIRequestHandler, run
    from django.core.wsgi import get_wsgi_application
    from django.http import JsonResponse
    from django.urls import path
    from django.views.decorators.http import require_GET

    urlpatterns[:0] = [
        path("__state", require_GET(lambda request: JsonResponse(read_state()))),
        path("__data", require_GET(lambda request: JsonResponse(seed_data, safe=False))),
        path("__reset", _make_reset_view(home / _DJANGO_DATABASE)),
    ]
    WSGIRequestHandler.disable_nagle_algorithm = True  # or each response on an open connection waits 40 ms
    run("127.0.0.1", port, StaticFilesHandler(get_wsgi_application()), threading=True, on_bind=print_ready)


def _make_reset_view(database):
    """Takes a snapshot of the SQLite file, and returns a Django view that restores it."""
    from django.core.cache import cache
    from django.http import JsonResponse
    from django.views.decorators.csrf import csrf_exempt
    from django.views.decorators.http import require_POST

    snapshot = sqlite3.connect(":memory:", check_same_thread=False)
    with closing(sqlite3.connect(database)) as live:
        live.backup(snapshot)

    def reset(request):
        with closing(sqlite3.connect(database, timeout=20)) as live:
            snapshot.backup(live)
        cache.clear()
        return JsonResponse({})

    return csrf_exempt(require_POST(reset))
