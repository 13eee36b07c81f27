"""Small pages served on loopback."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Hit:
    method: str
    path: str
    query: dict
    body: bytes
    headers: dict


@dataclass
class Served:
    url: str = ""
    hits: list = field(default_factory=list)

    def posts(self):
        return [hit for hit in self.hits if hit.method == "POST"]


def redirect(to, **headers):
    return 303, {"Location": to, **headers}, ""


@contextmanager
def serve(routes):
    """Maps a path to HTML, to (status, headers, body), or to a function of a Hit that gives either.

    A body may be an iterator of bytes, which is sent with no stated length.
    """
    served = Served()

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            url = urlsplit(self.path)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            query = {name: values[-1] for name, values in parse_qs(url.query).items()}
            hit = Hit(self.command, url.path, query, body, dict(self.headers))
            served.hits.append(hit)
            reply = routes.get(url.path, (404, {}, "Not found"))
            reply = reply(hit) if callable(reply) else reply
            status, headers, text = reply if isinstance(reply, tuple) else (200, {}, reply)
            data = text.encode() if isinstance(text, str) else text
            self.send_response(status)
            for name, value in ({"Content-Type": "text/html; charset=utf-8"} | headers).items():
                self.send_header(name, value)
            if isinstance(data, bytes):
                self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.writelines([data] if isinstance(data, bytes) else data)

        do_GET = do_POST = answer

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None  # a browser that hangs up is no fault of the page
    served.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
    try:
        yield served
    finally:
        server.shutdown()
        server.server_close()
