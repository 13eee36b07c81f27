"""Decides how long to wait for each request before the page counts as settled.

Waiting for the network to go quiet is not enough, because adverts, analytics and polling never stop. Each request gets
two deadlines: one that always applies, and an extended one that applies only while the page looks unfinished. An
*endpoint* is a request's method and URL without the query.
"""

import re
import time
from collections import Counter
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from asusual.core.page import HttpExchange
from asusual.core.web.sites import site_of
from asusual.tools.browser.cdp.channel import Json
from asusual.tools.browser.cdp.tabs import Tab

# The longest waits for a request. One that takes longer is taken to be a long poll or an advert.
READ_WAIT_S = 8
# Longer, because the status of a write tells whether a purchase went through.
WRITE_WAIT_S = 12
# The wait for the body once the headers have arrived. It is short because a stream never ends.
BODY_WAIT_S = 2
# The wait for a request with no evident link to the page's content. Most APIs answer well within it.
GRACE_S = 1
# A request that is repeated more often than this during one action is polling.
MAX_REPEATS_BEFORE_POLLING = 3
# The limit is higher if each request follows the previous one's response, as an app's calls to its API do.
MAX_CHAINED_REQUESTS = 10
# An endpoint that times out this often is a long poll. A single timeout may be a slow moment.
MAX_TIMEOUTS_PER_ENDPOINT = 2
# Requests closer together than this belong to one burst.
BURST_GAP_S = 0.1
# Shorter query values, such as "1" or "en", match by chance.
MIN_QUERY_VALUE_CHARS = 3

# The page script runs background timers and opaque fetches through functions with these names. They then show up in the
# request's call stack, which CDP reports anyway.
BACKGROUND_TIMER_MARKER, OPAQUE_FETCH_MARKER = "asusualBackgroundTimer", "asusualUnreadableFetch"
# A timestamp, as in "?_=1767225600000", which makes identical requests look different.
_CACHE_BUSTER = re.compile(r"\d{10,}")


@dataclass
class PendingRequest:
    exchange: HttpExchange
    tab: Tab
    loader: str
    endpoint: str
    sent: float
    deadline: float
    """When the wait for it ends, or 0 if it is not waited for."""
    extended_deadline: float
    """The deadline that applies while the page looks unfinished, or 0 if it is not waited for even then."""
    is_noise: bool = False
    """Whether it is third-party polling, which is left out of the action's effect."""


class PendingRequests:
    def __init__(self) -> None:
        self.in_flight: dict[str, PendingRequest] = {}

        # Reset for each action.
        self._navigated_tabs: set[Tab] = set()
        self._third_party_frames: set[str] = set()
        self._repeat_counts: Counter[int] = Counter()  # by the hash of a request's URL and body
        self._burst_counts: Counter[str] = Counter()
        self._chain_counts: Counter[str] = Counter()
        self._timer_counts: Counter[str] = Counter()
        self._last_ended: dict[str, float] = {}

        # What has been learnt about endpoints, kept for as long as the browser is open.
        self._polled_by_timer: set[str] = set()  # endpoints and sites that a background timer keeps requesting
        self._not_waited_for: set[str] = set()  # the wait for them ended before they answered
        self._slow: set[str] = set()  # they answered after the wait ended, but soon enough not to be long polls
        self._timeout_counts: Counter[str] = Counter()
        self._last_sent: dict[str, float] = {}
        self._repeated_since: dict[str, float] = {}
        self._last_late_response: tuple[str, float] = "", 0.0  # the endpoint, and when it answered

    def begin_action(self, third_party_frames: set[str]) -> None:
        """Stops waiting for earlier requests. `third_party_frames` excludes the frame that the action is in."""
        self._third_party_frames = third_party_frames
        for state in (
            self._navigated_tabs,
            self._repeat_counts,
            self._burst_counts,
            self._chain_counts,
            self._timer_counts,
            self._last_ended,
        ):
            state.clear()
        for request in self.in_flight.values():
            request.deadline = request.extended_deadline = 0
        recent = time.monotonic() - GRACE_S
        self._last_sent = {endpoint: sent for endpoint, sent in self._last_sent.items() if sent > recent}

    def add(self, event: Json, tab: Tab, exchange: HttpExchange) -> PendingRequest:
        """Starts tracking a request from its `Network.requestWillBeSent` event."""
        request = PendingRequest(
            exchange=exchange,
            tab=tab,
            loader=event["loaderId"],
            endpoint=f"{exchange.method} {exchange.url.partition('?')[0]}",
            sent=time.monotonic(),
            deadline=0,
            extended_deadline=0,
        )
        self.in_flight[event["requestId"]] = request
        self._set_deadlines(request, event)
        return request

    def on_response(self, request: PendingRequest, is_script: bool) -> None:
        """Resets the deadlines when the headers arrive. A script's body gets longer than other bodies."""
        if request.extended_deadline:
            is_awaited = request.deadline == request.extended_deadline or (
                is_script and request.deadline > time.monotonic()
            )
            request.extended_deadline = time.monotonic() + (READ_WAIT_S if is_script else BODY_WAIT_S)
            request.deadline = (
                request.extended_deadline if is_awaited else min(request.deadline, request.extended_deadline)
            )

    def on_finished(self, request_id: str, *, succeeded: bool) -> PendingRequest | None:
        """Stops tracking the request and returns it. A success updates what is known about its endpoint's speed."""
        if (request := self.in_flight.pop(request_id, None)) and succeeded:
            now, endpoint = time.monotonic(), request.endpoint
            self._last_ended[endpoint] = now
            if now - request.sent < GRACE_S:
                self._timeout_counts.pop(endpoint, None)
                self._not_waited_for.discard(endpoint)
            elif request.deadline < now:
                self._last_late_response = endpoint, now
                if now - request.sent < READ_WAIT_S and not self._timeout_counts[endpoint]:
                    self._not_waited_for.discard(endpoint)
                    self._slow.add(endpoint)
        return request

    def on_navigated(self, tab: Tab, loader: str) -> None:
        """Drops the old document's requests. The new document's are not attributed to the action."""
        self._navigated_tabs.add(tab)
        self.in_flight = {
            request_id: request
            for request_id, request in self.in_flight.items()
            if request.tab is not tab or request.loader == loader
        }

    def busy_until(self, tab: Tab) -> float:
        """Returns the latest deadline of the tab's requests, or 0. It also records the deadlines that have passed."""
        now = time.monotonic()
        for request in self.in_flight.values():
            if 0 < request.deadline <= now:
                request.deadline = 0
                self._not_waited_for.add(request.endpoint)
            if 0 < request.extended_deadline <= now:
                request.extended_deadline = 0
                self._timeout_counts[request.endpoint] += 1
        return max((request.deadline for request in self.in_flight.values() if request.tab is tab), default=0)

    def may_load_content(self, tab: Tab) -> bool:
        """Returns whether a request is in flight that an unfinished page may be waiting for."""
        return any(
            request.tab is tab and request.extended_deadline > time.monotonic() for request in self.in_flight.values()
        )

    def _set_deadlines(self, request: PendingRequest, event: Json) -> None:
        """Chooses one of four treatments for a new request.

        - Wait in full: the action caused it, or it is likely to bring the page's content.
        - Wait `GRACE_S`, and longer if the page looks unfinished: nothing is known about it.
        - Wait only if the page looks unfinished: it may be polling.
        - Do not wait: it is polling, or a third-party response that the page cannot read.
        """
        exchange, tab = request.exchange, request.tab
        callers = {call["functionName"] for call in event["initiator"].get("stack", {}).get("callFrames", [])}
        is_first_party = _is_first_party(event, tab)
        is_from_timer = BACKGROUND_TIMER_MARKER in callers
        is_read = exchange.method == "GET"
        is_from_action = not (
            is_from_timer or tab in self._navigated_tabs or event.get("frameId") in self._third_party_frames
        )
        full_deadline = request.sent + (READ_WAIT_S if is_read else WRITE_WAIT_S)
        is_renewal = self._is_renewal(request)

        if is_first_party and is_from_action and not is_read and not is_renewal:
            request.deadline = request.extended_deadline = full_deadline
            return
        if is_from_timer and self._is_timer_poll(request, is_first_party):
            request.is_noise = not is_first_party
            return
        if OPAQUE_FETCH_MARKER in callers and not is_first_party:
            return
        if self._is_poll(request, event["request"].get("postData", "")):
            return

        repeated_since = None if is_first_party else self._track_repeats(request)
        request.extended_deadline = (
            min(full_deadline, repeated_since + READ_WAIT_S) if repeated_since else full_deadline
        )
        is_repeating = is_renewal or bool(repeated_since)
        is_doubtful = is_repeating or request.endpoint in self._not_waited_for
        is_requested = is_from_action or (not is_from_timer and _forwards_page_query(exchange, tab.url))
        is_likely_content = is_first_party or request.endpoint in self._slow
        if (is_requested and not is_repeating) or (is_likely_content and not is_doubtful):
            request.deadline = request.extended_deadline
        elif not is_doubtful:
            request.deadline = request.sent + GRACE_S

    def _is_renewal(self, request: PendingRequest) -> bool:
        """Detects and records a long poll's renewal: a request sent just after the same endpoint's late response."""
        endpoint, ended = self._last_late_response
        if renewed := endpoint == request.endpoint and request.sent - ended < BURST_GAP_S:
            self._timeout_counts[endpoint] += 1
            self._not_waited_for.add(endpoint)
        return renewed

    def _is_timer_poll(self, request: PendingRequest, is_first_party: bool) -> bool:
        """Counts a request made by a background timer, and returns whether its source is polling.

        A timer's first request may load content, so it is not polling yet. Third parties are counted by site rather
        than by endpoint, because adverts vary their paths.
        """
        source = request.endpoint if is_first_party else site_of(request.exchange.url) or ""
        self._timer_counts[source] += 1
        if self._timer_counts[source] > (MAX_REPEATS_BEFORE_POLLING if is_first_party else 1):
            self._polled_by_timer.add(source)
        return source in self._polled_by_timer

    def _is_poll(self, request: PendingRequest, body: str) -> bool:
        """Counts the request, and returns whether it has been repeated, or its endpoint has timed out, too often."""
        key = hash(_CACHE_BUSTER.sub("", f"{request.endpoint} {request.exchange.url} {body}"))
        self._repeat_counts[key] += 1
        return (
            self._repeat_counts[key] > MAX_REPEATS_BEFORE_POLLING
            or self._timeout_counts[request.endpoint] >= MAX_TIMEOUTS_PER_ENDPOINT
        )

    def _track_repeats(self, request: PendingRequest) -> float | None:
        """Counts the request, and returns when its endpoint's current run of repeated requests was detected, if any.

        This catches polling loops whose timers the page script cannot see.
        """
        endpoint = request.endpoint
        gap = request.sent - self._last_sent.get(endpoint, 0)
        self._last_sent[endpoint] = request.sent
        if gap > GRACE_S:
            self._repeated_since.pop(endpoint, None)
            self._burst_counts[endpoint] = self._chain_counts[endpoint] = 0
        if gap > BURST_GAP_S:
            is_chained = request.sent - self._last_ended.get(endpoint, 0) < BURST_GAP_S
            if is_chained:
                self._chain_counts[endpoint] += 1
            else:
                self._burst_counts[endpoint] += 1
        if (
            self._burst_counts[endpoint] > MAX_REPEATS_BEFORE_POLLING
            or self._chain_counts[endpoint] > MAX_CHAINED_REQUESTS
        ):
            self._repeated_since.setdefault(endpoint, request.sent)
        return self._repeated_since.get(endpoint)


def _is_first_party(event: Json, tab: Tab) -> bool:
    """Returns whether the request goes to the page's site, or to a sibling host such as api.shop.example."""
    url, site = event["request"]["url"], site_of(tab.url)
    is_sibling = event["request"].get("isSameSite") and urlsplit(url).hostname != urlsplit(tab.url).hostname
    return site_of(url) == site or bool(is_sibling and site_of(event["documentURL"]) == site)


def _forwards_page_query(exchange: HttpExchange, page_url: str) -> bool:
    """Returns whether the request carries a value from the page's query, as a call to a search service does."""
    page_values = {value for _, value in parse_qsl(urlsplit(page_url).query) if len(value) >= MIN_QUERY_VALUE_CHARS}
    sent_values = [*exchange.fields.values(), *(value for _, value in parse_qsl(urlsplit(exchange.url).query))]
    return not page_values.isdisjoint(sent_values)
