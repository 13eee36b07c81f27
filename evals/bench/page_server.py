"""Serves the pages of the browser and guard benchmarks.

The server records each form submission, so the browser benchmark can check that every side did the work it is timed on.
"""

import time
from urllib.parse import parse_qsl, urlsplit

from asusual.evals.loopback import LoopbackServer, QuietHandler

SLOW_PAGE_DELAY_S = 1.5

_PAGE = """<!doctype html><title>Stock list</title><link rel=icon href=data:,><h1>Stock list</h1>
<form><input type=hidden name=links value={links}><input type=hidden name=count value=0>
<label>Note <input id=note name=note autocomplete=off></label>
<button id=more type=button onclick="shown.textContent = ++form.count.value">More</button> <b id=shown>0</b>
<button id=apply>Apply</button></form><ul>{rows}</ul>"""


class BenchPageServer(LoopbackServer):
    def __init__(self) -> None:
        super().__init__(_BenchPageHandler)
        self.submissions: list[tuple[str, str]] = []
        self.html: str | None = None
        """If set, it is served at every URL, in place of the form."""

    def url(self, links: int, *, slow: bool = False) -> str:
        path = "/slow" if slow else "/"
        return f"{self.origin}{path}?links={links}"


class _BenchPageHandler(QuietHandler):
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
