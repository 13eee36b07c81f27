"""Tracks page loads and requests: which an action caused, which are still in flight, and how each load ended."""

import asyncio
import time
from dataclasses import dataclass
from typing import NamedTuple

from asusual.core.page import HttpExchange
from asusual.core.utils.logs import get_logger
from asusual.core.web.sites import site_of
from asusual.tools.browser.cdp.channel import Json
from asusual.tools.browser.cdp.tabs import Frame, Tab, Tabs
from asusual.tools.browser.network.pending_requests import PendingRequests
from asusual.tools.browser.network.request_fields import RequestFieldReader
from asusual.tools.browser.observation.bot_walls import has_challenge_header

# How long to wait for the request of a navigation or new tab that the page has announced.
ANNOUNCED_NAVIGATION_WAIT_S = 1.5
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
    """The request for a tab's next top-level document."""

    request_id: str
    exchange: HttpExchange
    timer: asyncio.TimerHandle
    failure: str | None = None
    is_challenge: bool = False


class _AnnouncedNavigation(NamedTuple):
    """A navigation that the page has asked for, but whose request has not been seen yet."""

    opens_tab: bool
    url: str


class NetworkMonitor:
    def __init__(self, tabs: Tabs, page_timeout: float, field_reader: RequestFieldReader) -> None:
        self.exchanges: list[HttpExchange] = []
        self.timeout_message: str | None = None
        self.activity_count = 0
        """Increases with every event that may change the page."""
        self._tabs = tabs
        self._field_reader = field_reader
        self._page_timeout = page_timeout
        self._pending = PendingRequests()
        self._loads: dict[Tab, _DocumentLoad] = {}
        self._announced_until: dict[_AnnouncedNavigation, float] = {}
        """The time until which each announced navigation is waited for."""
        for event, handler in {
            "Network.requestWillBeSent": self._on_request_sent,
            "Fetch.requestPaused": self._on_request_paused,
            "Network.responseReceived": self._on_response,
            "Network.loadingFinished": self._on_request_ended,
            "Network.loadingFailed": self._on_request_ended,
            "Page.frameRequestedNavigation": self._on_navigation_announced,
            "Page.windowOpen": self._on_navigation_announced,
            "Page.frameNavigated": self._on_frame_navigated,
            "Page.navigatedWithinDocument": self._on_same_document_navigation,
        }.items():
            tabs.cdp.on(event, handler)

    def begin_action(self, acted_in: Frame | None) -> None:
        """Starts recording for an action on a control in the frame `acted_in`."""
        self.exchanges, self.timeout_message = [], None
        tab = self._tabs.current
        others = [frame for frame in tab.frames.values() if frame != acted_in and frame.id != tab.id]
        self._pending.begin_action({frame.id for frame in others if site_of(frame.origin) != site_of(tab.url)})

    def close(self) -> None:
        for load in self._loads.values():
            load.timer.cancel()

    @property
    def may_load_content(self) -> bool:
        return self._pending.may_load_content(self._tabs.current)

    async def wait_until_loaded(self) -> None:
        await self._tabs.cdp.wait_until(lambda: not self._tabs.current.navigating, self._page_timeout + 1)

    async def wait_until_idle(self, deadline: float) -> None:
        while (remaining := min(self._busy_until(), deadline) - time.monotonic()) > 0:
            await self._wait_for_change(remaining)

    @property
    def idle(self) -> bool:
        return not self._tabs.current.navigating and self._busy_until() <= time.monotonic()

    async def _wait_for_change(self, seconds: float) -> None:
        before = self._busy_until()
        await self._tabs.cdp.wait_until(lambda: self._busy_until() != before, seconds)

    def _busy_until(self) -> float:
        return max([self._pending.busy_until(self._tabs.current), *self._announced_until.values()])

    def _on_request_sent(self, event: Json, session: str | None) -> None:
        tab, request_id, kind = self._tabs.by_session(session), event["requestId"], event.get("type")
        url, method = event["request"]["url"], event["request"]["method"]
        if tab is None or kind not in _AWAITED_RESOURCE_TYPES or not url.startswith("http"):
            return
        load = self._loads.get(tab)
        earlier = load if load and load.request_id == request_id else self._pending.in_flight.get(request_id)
        if earlier and "redirectResponse" in event:
            earlier.exchange.status = event["redirectResponse"]["status"]
        exchange = HttpExchange(
            method=method, url=url, fields={} if method == "GET" else self._field_reader.read(event["request"])
        )
        is_noise = False
        if kind == "Document":
            self._clear_announced(tab, url)
        if kind == "Document" and event.get("frameId") == tab.id:
            self._start_load(tab, request_id, exchange)
            self.activity_count += 1
        else:
            request = self._pending.add(event, tab, exchange)
            is_noise = request.is_noise
            if tab not in self._tabs.popups and request.deadline > 0:
                self.activity_count += 1
        # Writes are recorded beyond the limit, because they show what the action did.
        has_room = len(self.exchanges) < MAX_EXCHANGES or method != "GET"
        if kind in _RECORDED_RESOURCE_TYPES and not is_noise and has_room:
            self.exchanges = [*self.exchanges[-2 * MAX_EXCHANGES :], exchange]

    def _on_request_paused(self, event: Json, _: str | None) -> None:
        if event["resourceType"] == "Document" and (tab := self._tabs.by_id(event.get("frameId"))):
            tab.first_url = tab.first_url or event["request"]["url"]
            self._clear_announced(tab, event["request"]["url"])
        # The body of a form that has a file in it is reported only here.
        for load in self._loads.values():
            if load.request_id == event.get("networkId") and load.exchange.method != "GET" and not load.exchange.fields:
                load.exchange.fields = self._field_reader.read(event["request"])

    def _clear_announced(self, tab: Tab, url: str) -> None:
        """Stops waiting for the announced navigations that this load accounts for.

        Those are the ones to the same URL or of the same kind: a pop-up's load must not end the wait for its opener's
        navigation, nor the reverse.
        """
        is_new_tab = tab in self._tabs.popups
        self._announced_until = {
            navigation: deadline
            for navigation, deadline in self._announced_until.items()
            if navigation.opens_tab != is_new_tab and navigation.url != url
        }

    def _start_load(self, tab: Tab, request_id: str, exchange: HttpExchange) -> None:
        if earlier := self._loads.get(tab):
            earlier.timer.cancel()
        timer = asyncio.get_running_loop().call_later(self._page_timeout, self._on_load_timeout, tab)
        self._loads[tab] = _DocumentLoad(request_id, exchange, timer)
        tab.navigating = True

    def _end_load(self, tab: Tab) -> _DocumentLoad | None:
        tab.navigating = False
        if load := self._loads.pop(tab, None):
            load.timer.cancel()
        return load

    def _on_load_timeout(self, tab: Tab) -> None:
        if tab in self._tabs.open:
            self.timeout_message = (
                f"{site_of(self._loads[tab].exchange.url)} did not answer in {self._page_timeout:g} s"
            )
        self._tabs.cdp.send_nowait("Page.stopLoading", None, tab.session).add_done_callback(
            lambda _: self._on_load_stopped(tab)
        )

    def _on_load_stopped(self, tab: Tab) -> None:
        self._end_load(tab)
        self._tabs.cdp.wake_waiters()

    def _load_of(self, event: Json, session: str | None) -> tuple[Tab, _DocumentLoad] | None:
        tab = self._tabs.by_session(session)
        load = self._loads.get(tab) if tab else None
        return (tab, load) if tab and load and load.request_id == event["requestId"] else None

    def _on_response(self, event: Json, session: str | None) -> None:
        if tab_and_load := self._load_of(event, session):
            _, load = tab_and_load
            load.exchange.status = event["response"]["status"]
            load.is_challenge = has_challenge_header(event["response"]["headers"])
        elif request := self._pending.in_flight.get(event["requestId"]):
            request.exchange.status = event["response"]["status"]
            self._pending.on_response(request, is_script=event["type"] == "Script")

    def _on_request_ended(self, event: Json, session: str | None) -> None:
        if request := self._pending.on_finished(event["requestId"], succeeded="errorText" not in event):
            if request.tab not in self._tabs.popups and request.extended_deadline > 0:
                self.activity_count += 1
        elif "errorText" in event and (tab_and_load := self._load_of(event, session)):
            tab, load = tab_and_load
            code = event["errorText"].removeprefix("net::")
            if code == "ERR_ABORTED":  # a download, a 204 or a refusal: the old page stays
                self._end_load(tab)
            else:
                cause = next(
                    (message for prefix, message in _NET_ERROR_MESSAGES.items() if code.startswith(prefix)),
                    "did not load",
                )
                load.failure = f"{site_of(load.exchange.url)} {cause}"
                log.info("a page did not load", code=code)

    def _on_navigation_announced(self, event: Json, session: str | None) -> None:
        # The browser blocks a new tab that is opened without a user gesture, so that one is not waited for.
        if (
            self._tabs.by_session(session) in self._tabs.open
            and event["url"].startswith("http")
            and event.get("userGesture", True)
        ):
            navigation = _AnnouncedNavigation(
                opens_tab=event.get("disposition") != "currentTab", url=event["url"].partition("#")[0]
            )
            self._announced_until[navigation] = time.monotonic() + ANNOUNCED_NAVIGATION_WAIT_S
            self.activity_count += 1

    def _on_frame_navigated(self, event: Json, session: str | None) -> None:
        frame, tab = event["frame"], self._tabs.by_session(session)
        if tab is None:
            return
        self.activity_count += 1
        if frame["id"] != tab.id:
            # Another process took the frame over, and the end of its request may never be reported.
            self._pending.on_finished(frame["loaderId"], succeeded=False)
            return
        load, unreachable = self._loads.get(tab), frame.get("unreachableUrl")
        # A new tab's initial about:blank does not end the load that is already under way in it.
        if load is None or load.request_id == frame["loaderId"] or unreachable or frame["url"] != "about:blank":
            self._end_load(tab)
        tab.url = unreachable or frame["url"] + frame.get("urlFragment", "")
        tab.status = load.exchange.status if load else None
        tab.is_challenge = bool(load and load.is_challenge)
        tab.error = None
        if unreachable:
            tab.error = load.failure if load and load.failure else f"{site_of(tab.url)} did not load"
        self._clear_announced(tab, tab.url)
        self._pending.on_navigated(tab, frame["loaderId"])

    def _on_same_document_navigation(self, event: Json, session: str | None) -> None:
        if tab := self._tabs.by_session(session):
            self._clear_announced(tab, event["url"])
            if event["frameId"] == tab.id:
                tab.url = event["url"]
