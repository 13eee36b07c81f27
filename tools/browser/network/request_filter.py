"""Intercepts requests, to check each top-level navigation against the allowlist and to log in to the proxy."""

from collections import deque
from collections.abc import Callable

from asusual.core.web.sites import is_on_sites
from asusual.tools.browser.cdp.channel import Json
from asusual.tools.browser.cdp.tabs import Tab, Tabs
from asusual.tools.browser.network.allowlist import UrlAllowlist
from asusual.tools.browser.network.pdf_responses import fulfil_with_html, is_inline_pdf, serve_pdf_as_html
from asusual.tools.browser.options import Proxy

BLANK_PAGE_PATH = "/.asusual-blank"
"""The filter answers this path with an empty page, which gives access to a site's storage without contacting it."""
_BLANK_PAGE = "<link rel=icon href=data:,>"  # the icon prevents a request for /favicon.ico


class RequestFilter:
    def __init__(
        self, tabs: Tabs, allowlist: UrlAllowlist, proxy: Proxy | None, on_refused: Callable[[Tab, str], None]
    ) -> None:
        self.blank_page_url: str | None = None
        """The blank page that `BrowserStorage` is loading. No other URL gets one, so a site cannot request it."""
        self._tabs = tabs
        self._cdp = tabs.cdp
        self._allowlist = allowlist
        self._proxy = proxy
        self._on_refused = on_refused
        self._authenticated_requests: deque[str] = deque(maxlen=200)
        self._cdp.on("Fetch.requestPaused", self._on_request_paused)
        self._cdp.on("Fetch.authRequired", self._on_auth_required)
        self._cdp.on("Page.frameNavigated", self._on_frame_navigated)
        self._cdp.on("Network.responseReceived", self._on_response)

    async def start(self) -> None:
        # Intercept on the browser rather than on each tab, or a new tab's first request would slip through.
        needs_proxy_login = bool(self._proxy and self._proxy.username)
        pattern = {"urlPattern": "*"} if needs_proxy_login else {"resourceType": "Document"}
        await self._cdp.send("Fetch.enable", {"patterns": [pattern], "handleAuthRequests": needs_proxy_login})

    def _on_request_paused(self, event: Json, _: str | None) -> None:
        request = {"requestId": event["requestId"]}
        tab = self._tabs.by_id(event.get("frameId")) if event["resourceType"] == "Document" else None
        if tab is None:
            self._cdp.send_nowait("Fetch.continueRequest", request)
        elif "responseStatusCode" in event or "responseErrorReason" in event:
            if is_inline_pdf(event):
                self._cdp.spawn(serve_pdf_as_html(self._cdp, event))
            else:
                self._cdp.send_nowait("Fetch.continueRequest", request)
        elif event["request"]["url"] == self.blank_page_url:
            fulfil_with_html(self._cdp, event["requestId"], _BLANK_PAGE)
        else:
            self._cdp.spawn(self._check_navigation(tab, event["request"]["url"], request))

    async def _check_navigation(self, tab: Tab, url: str, request: Json) -> None:
        if reason := await self._allowlist.find_refusal(url):
            self._on_refused(tab, reason)
            # "Aborted" keeps the current page. Any other error would replace it with an error page.
            self._cdp.send_nowait("Fetch.failRequest", request | {"errorReason": "Aborted"})
        else:
            self._cdp.send_nowait("Fetch.continueRequest", request | {"interceptResponse": True})

    def _on_auth_required(self, event: Json, _: str | None) -> None:
        answer = {"response": "Default"}
        if (
            self._proxy
            and event["authChallenge"].get("source") == "Proxy"
            and self._is_our_proxy(event["authChallenge"])
        ):
            answer = {"response": "CancelAuth"}
            # Send the credentials once per request, so that a wrong password does not loop.
            if event["requestId"] not in self._authenticated_requests:
                self._authenticated_requests.append(event["requestId"])
                answer = {
                    "response": "ProvideCredentials",
                    "username": self._proxy.username or "",
                    "password": self._proxy.password,
                }
        self._cdp.send_nowait(
            "Fetch.continueWithAuth", {"requestId": event["requestId"], "authChallengeResponse": answer}
        )

    def _is_our_proxy(self, challenge: Json) -> bool:
        """Returns whether the challenge comes from our proxy. In a shared browser, other contexts have their own."""
        return self._proxy is not None and is_on_sites(challenge["origin"], [self._proxy.server])

    def _on_frame_navigated(self, event: Json, session: str | None) -> None:
        """Checks the URL after the navigation too, because a service worker can serve a page without a request."""
        frame, tab = event["frame"], self._tabs.by_session(session)
        if tab is None or frame["id"] != tab.id:
            return
        if frame["url"].startswith(("http", "file")) and frame["url"] != self.blank_page_url:
            self._leave_if_refused(tab, self._allowlist.refusal_by_host(frame["url"]))

    def _on_response(self, event: Json, session: str | None) -> None:
        """Checks the IP address that was used, since DNS may answer the browser differently than us (DNS rebinding)."""
        tab, response = self._tabs.by_session(session), event["response"]
        is_page = tab and event["type"] == "Document" and event.get("frameId") == tab.id
        if tab and is_page and (ip := response.get("remoteIPAddress")):
            self._leave_if_refused(
                tab, self._allowlist.refusal_by_connection(response["url"], ip, response["remotePort"])
            )

    def _leave_if_refused(self, tab: Tab, reason: str | None) -> None:
        if reason:
            self._on_refused(tab, reason)
            self._cdp.send_nowait("Page.navigate", {"url": "about:blank"}, tab.session)
