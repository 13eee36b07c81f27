"""Holds each tab's requests for a document until `allowed_sites` has passed them, and logs in to the proxy."""

import asyncio
from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Callable
from urllib.parse import unquote, urlsplit

from asusual.core.web.sites import is_on_sites
from asusual.tools.browser.cdp.channel import Json
from asusual.tools.browser.cdp.tabs import Tab, Tabs
from asusual.tools.browser.network.allowlist import UrlAllowlist
from asusual.tools.browser.observation.pdf import MAX_PDF_BYTES, pdf_as_html
from asusual.tools.browser.options import Proxy

BLANK_PAGE_PATH = "/.asusual-blank"
"""Answered here with an empty page, to reach a site's local storage without asking the site."""
_HTML_HEADERS = [{"name": "Content-Type", "value": "text/html"}]


class RequestFilter:
    def __init__(
        self, tabs: Tabs, allowed: UrlAllowlist, proxy: Proxy | None, refused: Callable[[Tab, str], None]
    ) -> None:
        self.blank_page_url: str | None = None
        """The one URL with `BLANK_PAGE_PATH` that we are going to ourselves."""
        self._tabs = tabs
        self._wire = tabs.cdp
        self._allowed = allowed
        self._proxy = proxy
        self._refused = refused
        self._challenged: deque[str] = deque(maxlen=200)
        self._wire.on("Fetch.requestPaused", self._paused)
        self._wire.on("Fetch.authRequired", self._challenge)
        self._wire.on("Page.frameNavigated", self._arrived)
        self._wire.on("Network.responseReceived", self._answered)

    async def start(self) -> None:
        # On the browser, not the tab: a new tab's first request would otherwise slip through.
        logs_in = bool(self._proxy and self._proxy.username)
        pattern = {"urlPattern": "*"} if logs_in else {"resourceType": "Document"}
        await self._wire.send("Fetch.enable", {"patterns": [pattern], "handleAuthRequests": logs_in})

    def _paused(self, event: Json, _: str | None) -> None:
        request = {"requestId": event["requestId"]}
        tab = self._tabs.by_id(event.get("frameId")) if event["resourceType"] == "Document" else None
        if tab is None:
            self._wire.send_nowait("Fetch.continueRequest", request)
        elif "responseStatusCode" in event or "responseErrorReason" in event:
            if _is_inline_pdf(event):
                self._wire.spawn(self._show_pdf(event, request))
            else:
                self._wire.send_nowait("Fetch.continueRequest", request)
        elif event["request"]["url"] == self.blank_page_url:
            body = "PGxpbmsgcmVsPWljb24gaHJlZj1kYXRhOiw+"  # <link rel=icon href=data:,>
            self._wire.send_nowait(
                "Fetch.fulfillRequest", request | {"responseCode": 200, "responseHeaders": _HTML_HEADERS, "body": body}
            )
        else:
            self._wire.spawn(self._judge(tab, event["request"]["url"], request))

    async def _judge(self, tab: Tab, url: str, request: Json) -> None:
        if reason := await self._allowed.find_refusal(url):
            self._refused(tab, reason)
            # An aborted load leaves the page that was there; any other error would replace it.
            self._wire.send_nowait("Fetch.failRequest", request | {"errorReason": "Aborted"})
        else:
            self._wire.send_nowait("Fetch.continueRequest", request | {"interceptResponse": True})

    async def _show_pdf(self, event: Json, request: Json) -> None:
        """No script can read the browser's PDF viewer, so the tab gets the file's text as a page."""
        length = _response_header(event, "content-length")
        data = None if length.isdigit() and int(length) > MAX_PDF_BYTES else await self._body(request)
        name = unquote(urlsplit(event["request"]["url"]).path.rpartition("/")[2])
        page = await asyncio.to_thread(pdf_as_html, data, name)
        answer = {"responseCode": 200, "responseHeaders": _HTML_HEADERS, "body": b64encode(page.encode()).decode()}
        self._wire.send_nowait("Fetch.fulfillRequest", request | answer)

    async def _body(self, request: Json) -> bytes | None:
        """None if it is too large, which a response of no stated length shows only as it is read."""
        send, data = self._wire.client.send_raw, bytearray()
        stream = {"handle": (await send("Fetch.takeResponseBodyAsStream", request))["stream"]}
        try:
            while len(data) <= MAX_PDF_BYTES:
                piece = await send("IO.read", stream | {"size": 2**20})
                data += b64decode(piece["data"]) if piece.get("base64Encoded") else piece["data"].encode()
                if piece["eof"]:
                    return bytes(data)
            return None
        finally:
            self._wire.send_nowait("IO.close", stream)

    def _challenge(self, event: Json, _: str | None) -> None:
        answer = {"response": "Default"}
        if self._proxy and event["authChallenge"].get("source") == "Proxy" and self._is_ours(event["authChallenge"]):
            answer = {"response": "CancelAuth"}
            if event["requestId"] not in self._challenged:  # a wrong password is tried once
                self._challenged.append(event["requestId"])
                answer = {
                    "response": "ProvideCredentials",
                    "username": self._proxy.username or "",
                    "password": self._proxy.password,
                }
        self._wire.send_nowait(
            "Fetch.continueWithAuth", {"requestId": event["requestId"], "authChallengeResponse": answer}
        )

    def _is_ours(self, challenge: Json) -> bool:
        """In a shared browser, other people's proxies ask too."""
        return self._proxy is not None and is_on_sites(challenge["origin"], [self._proxy.server])

    def _arrived(self, event: Json, session: str | None) -> None:
        """A service worker can put up a page with no request to hold."""
        frame = event["frame"]
        if (
            (tab := self._tabs.by_session(session))
            and frame["id"] == tab.id
            and frame["url"].startswith(("http", "file"))
        ):
            self._leave(
                tab, None if frame["url"] == self.blank_page_url else self._allowed.refusal_by_host(frame["url"])
            )

    def _answered(self, event: Json, session: str | None) -> None:
        """A name may give the browser another address than it gave us."""
        tab, response = self._tabs.by_session(session), event["response"]
        is_page = tab and event["type"] == "Document" and event.get("frameId") == tab.id
        if tab and is_page and (address := response.get("remoteIPAddress")):
            self._leave(tab, self._allowed.refusal_by_connection(response["url"], address, response["remotePort"]))

    def _leave(self, tab: Tab, reason: str | None) -> None:
        if reason:
            self._refused(tab, reason)
            self._wire.send_nowait("Page.navigate", {"url": "about:blank"}, tab.session)


def _response_header(event: Json, name: str) -> str:
    return next(
        (each["value"].lower() for each in event.get("responseHeaders", []) if each["name"].lower() == name), ""
    )


def _is_inline_pdf(event: Json) -> bool:
    is_pdf = event.get("responseStatusCode") == 200 and _response_header(event, "content-type").startswith(
        "application/pdf"
    )
    return is_pdf and not _response_header(event, "content-disposition").startswith("attachment")
