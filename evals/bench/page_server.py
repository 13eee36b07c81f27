"""Serves the pages of the browser and guard benchmarks.

The server records each form submission, so the browser benchmark can check that every side did the work it is timed on.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

SLOW_PAGE_DELAY_S = 1.5

_PAGE = """<!doctype html><title>Stock list</title><link rel=icon href=data:,><h1>Stock list</h1>
<form><input type=hidden name=links value={links}><input type=hidden name=count value=0>
<label>Note <input id=note name=note autocomplete=off></label>
<button id=more type=button onclick="shown.textContent = ++form.count.value">More</button> <b id=shown>0</b>
<button id=apply>Apply</button></form><ul>{rows}</ul>"""


class BenchPageServer(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _BenchPageHandler)
        self.submissions: list[tuple[str, str]] = []
        self.html: str | None = None
        """If set, it is served at every URL, in place of the form."""

    def url(self, links: int, *, slow: bool = False) -> str:
        path = "/slow" if slow else "/"
        return f"http://127.0.0.1:{self.server_port}{path}?links={links}"

    def handle_error(self, *_: object) -> None:
        """Stays silent, because a closing browser drops its connections."""


class _BenchPageHandler(BaseHTTPRequestHandler):
    server: BenchPageServer

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if "count" in query:
            self.server.submissions.append((query.get("note", ""), query["count"]))
        if url.path == "/slow":
            time.sleep(SLOW_PAGE_DELAY_S)
        links = int(query.get("links", 0))
        rows = "".join(f"<li><a href=/part/{n}>Spare part number {n}</a>" for n in range(links))
        body = (self.server.html or _PAGE.format(links=links, rows=rows)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def serve_bench_pages() -> Iterator[BenchPageServer]:
    with BenchPageServer() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
