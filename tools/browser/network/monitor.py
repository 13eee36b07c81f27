"""Follows loads and requests: what an action set off, what is still under way, and how a page's load ended."""

import asyncio
import time
from dataclasses import dataclass

from asusual.core.page import HttpExchange
from asusual.core.utils.logs import get_logger
from asusual.core.web.sites import site_of
from asusual.tools.browser.cdp.channel import Json
from asusual.tools.browser.cdp.tabs import Frame, Tab, Tabs
from asusual.tools.browser.network.pending_requests import PendingRequests
from asusual.tools.browser.network.request_fields import RequestFieldReader
from asusual.tools.browser.observation.bot_walls import has_challenge_header

ANNOUNCED_NAVIGATION_WAIT_S = 1.5  # for a navigation or a tab that the page has announced
MAX_EXCHANGES = 50

_RECORDED_RESOURCE_TYPES = ("Document", "XHR", "Fetch")
_AWAITED_RESOURCE_TYPES = (*_RECORDED_RESOURCE_TYPES, "Script", "Stylesheet")
_NET_ERROR_MESSAGES = {
    "ERR_CONNECTION_REFUSED": "refused the connection",
    "ERR_NAME_NOT_RESOLVED": "was not found",
    "ERR_INTERNET_DISCONNECTED": "cannot be reached, because this computer is offline",
    "ERR_CONNECTION": "dropped the connection or did not answer",
    "ERR_SSL": "could not set up a secure connection",
    "ERR_TOO_MANY_REDIRECTS": "redirects in a loop",
    "ERR_EMPTY_RESPONSE": "sent nothing",
    "ERR_HTTP_RESPONSE_CODE_FAILURE": "answered with an error",
    "ERR_CERT": "has a certificate that cannot be trusted",
    "ERR_PROXY": "cannot be reached through the proxy",
    "ERR_TUNNEL": "cannot be reached through the proxy",
}

log = get_logger(__name__)


@dataclass
class _DocumentLoad:
    """A tab's next document."""

    request: str
    exchange: HttpExchange
    alarm: asyncio.TimerHandle
    failure: str | None = None
    is_challenge: bool = False


class NetworkMonitor:
    def __init__(self, tabs: Tabs, page_timeout: float, fields: RequestFieldReader) -> None:
        self.exchanges: list[HttpExchange] = []
        self.timeout_message: str | None = None
        self.activity_count = 0
        """Rises with everything that may change the page."""
        self._tabs = tabs
        self._fields = fields
        self._page_timeout = page_timeout
        self._waiting = PendingRequests()
        self._loads: dict[Tab, _DocumentLoad] = {}
        self._promised: dict[tuple[bool, str], float] = {}
        """Until when each is waited for, by whether it opens a tab and by its URL."""
        for event, handler in {
            "Network.requestWillBeSent": self._sent,
            "Fetch.requestPaused": self._held,
            "Network.responseReceived": self._answered,
            "Network.loadingFinished": self._ended,
            "Network.loadingFailed": self._ended,
            "Page.frameRequestedNavigation": self._announced,
            "Page.windowOpen": self._announced,
            "Page.frameNavigated": self._arrived,
            "Page.navigatedWithinDocument": self._moved,
        }.items():
            tabs.cdp.on(event, handler)

    def begin_action(self, acted_in: Frame | None) -> None:
        self.exchanges, self.timeout_message = [], None
        tab = self._tabs.current
        others = [each for each in tab.frames.values() if each != acted_in and each.id != tab.id]
        self._waiting.begin_action({each.id for each in others if site_of(each.origin) != site_of(tab.url)})

    def close(self) -> None:
        for load in self._loads.values():
            load.alarm.cancel()

    @property
    def may_load_content(self) -> bool:
        return self._waiting.may_load_content(self._tabs.current)

    async def wait_until_loaded(self) -> None:
        await self._tabs.cdp.wait_until(lambda: not self._tabs.current.navigating, self._page_timeout + 1)

    async def wait_until_idle(self, deadline: float) -> None:
        while (left := min(self._busy_until(), deadline) - time.monotonic()) > 0:
            await self._until_change(left)

    @property
    def idle(self) -> bool:
        return not self._tabs.current.navigating and self._busy_until() <= time.monotonic()

    async def _until_change(self, seconds: float) -> None:
        before = self._busy_until()
        await self._tabs.cdp.wait_until(lambda: self._busy_until() != before, seconds)

    def _busy_until(self) -> float:
        return max([self._waiting.busy_until(self._tabs.current), *self._promised.values()])

    def _sent(self, event: Json, session: str | None) -> None:
        tab, id, kind = self._tabs.by_session(session), event["requestId"], event.get("type")
        url, method = event["request"]["url"], event["request"]["method"]
        if tab is None or kind not in _AWAITED_RESOURCE_TYPES or not url.startswith("http"):
            return
        load = self._loads.get(tab)
        earlier = load if load and load.request == id else self._waiting.in_flight.get(id)
        if earlier and "redirectResponse" in event:
            earlier.exchange.status = event["redirectResponse"]["status"]
        exchange = HttpExchange(
            method=method, url=url, fields={} if method == "GET" else self._fields.read(event["request"])
        )
        is_noise = False
        if kind == "Document":
            self._kept_promise(tab, url)
        if kind == "Document" and event.get("frameId") == tab.id:
            self._start_load(tab, id, exchange)
            self.activity_count += 1
        else:
            request = self._waiting.add(event, tab, exchange)
            is_noise = request.is_noise
            self.activity_count += tab not in self._tabs.popups and request.deadline > 0
        if (
            kind in _RECORDED_RESOURCE_TYPES
            and not is_noise
            and (len(self.exchanges) < MAX_EXCHANGES or method != "GET")
        ):
            self.exchanges = [*self.exchanges[-2 * MAX_EXCHANGES :], exchange]

    def _held(self, event: Json, _: str | None) -> None:
        if event["resourceType"] == "Document" and (tab := self._tabs.by_id(event.get("frameId"))):
            tab.first_url = tab.first_url or event["request"]["url"]
            self._kept_promise(tab, event["request"]["url"])
        # The body of a form that has a file in it is reported only here.
        for load in self._loads.values():
            if load.request == event.get("networkId") and load.exchange.method != "GET" and not load.exchange.fields:
                load.exchange.fields = self._fields.read(event["request"])

    def _kept_promise(self, tab: Tab, url: str) -> None:
        """A pop-up's load must not end the wait for its opener's, nor the other way round."""
        is_new_tab = tab in self._tabs.popups
        self._promised = {
            (opens_tab, to): until
            for (opens_tab, to), until in self._promised.items()
            if opens_tab != is_new_tab and to != url
        }

    def _start_load(self, tab: Tab, id: str, exchange: HttpExchange) -> None:
        if earlier := self._loads.get(tab):
            earlier.alarm.cancel()
        alarm = asyncio.get_running_loop().call_later(self._page_timeout, self._give_up, tab)
        self._loads[tab], tab.navigating = _DocumentLoad(id, exchange, alarm), True

    def _end_load(self, tab: Tab) -> _DocumentLoad | None:
        tab.navigating = False
        if load := self._loads.pop(tab, None):
            load.alarm.cancel()
        return load

    def _give_up(self, tab: Tab) -> None:
        if tab in self._tabs.open:
            self.timeout_message = (
                f"{site_of(self._loads[tab].exchange.url)} did not answer in {self._page_timeout:g} s"
            )
        self._tabs.cdp.send_nowait("Page.stopLoading", None, tab.session).add_done_callback(
            lambda _: self._stopped(tab)
        )

    def _stopped(self, tab: Tab) -> None:
        self._end_load(tab)
        self._tabs.cdp.wake_waiters()

    def _load_of(self, event: Json, session: str | None) -> tuple[Tab, _DocumentLoad] | None:
        tab = self._tabs.by_session(session)
        load = self._loads.get(tab) if tab else None
        return (tab, load) if tab and load and load.request == event["requestId"] else None

    def _answered(self, event: Json, session: str | None) -> None:
        if found := self._load_of(event, session):
            found[1].exchange.status = event["response"]["status"]
            found[1].is_challenge = has_challenge_header(event["response"]["headers"])
        elif request := self._waiting.in_flight.get(event["requestId"]):
            request.exchange.status = event["response"]["status"]
            self._waiting.on_response(request, is_script=event["type"] == "Script")

    def _ended(self, event: Json, session: str | None) -> None:
        if request := self._waiting.on_finished(event["requestId"], whole="errorText" not in event):
            self.activity_count += request.tab not in self._tabs.popups and request.extended_deadline > 0
        elif "errorText" in event and (found := self._load_of(event, session)):
            tab, load = found
            code = event["errorText"].removeprefix("net::")
            if code == "ERR_ABORTED":  # a download, a 204 or a refusal: the old page stays
                self._end_load(tab)
            else:
                cause = next(
                    (words for start, words in _NET_ERROR_MESSAGES.items() if code.startswith(start)), "did not load"
                )
                load.failure = f"{site_of(load.exchange.url)} {cause}"
                log.info("a page did not load", code=code)

    def _announced(self, event: Json, session: str | None) -> None:
        # Without a gesture, the browser blocks a new tab.
        if (
            self._tabs.by_session(session) in self._tabs.open
            and event["url"].startswith("http")
            and event.get("userGesture", True)
        ):
            opens_tab = event.get("disposition") != "currentTab"
            self._promised[opens_tab, event["url"].partition("#")[0]] = time.monotonic() + ANNOUNCED_NAVIGATION_WAIT_S
            self.activity_count += 1

    def _arrived(self, event: Json, session: str | None) -> None:
        frame, tab = event["frame"], self._tabs.by_session(session)
        if tab is None:
            return
        self.activity_count += 1
        if frame["id"] != tab.id:
            # Another process took the frame over, and the end of its request may never be reported.
            self._waiting.on_finished(frame["loaderId"], whole=False)
            return
        load, unreachable = self._loads.get(tab), frame.get("unreachableUrl")
        if load is None or load.request == frame["loaderId"] or unreachable or frame["url"] != "about:blank":
            self._end_load(tab)
        tab.url = unreachable or frame["url"] + frame.get("urlFragment", "")
        tab.status = load.exchange.status if load else None
        tab.is_challenge = bool(load and load.is_challenge)
        tab.error = ((load and load.failure) or f"{site_of(tab.url)} did not load") if unreachable else None
        self._kept_promise(tab, tab.url)
        self._waiting.on_navigated(tab, frame["loaderId"])

    def _moved(self, event: Json, session: str | None) -> None:
        if tab := self._tabs.by_session(session):
            self._kept_promise(tab, event["url"])
            if event["frameId"] == tab.id:
                tab.url = event["url"]
