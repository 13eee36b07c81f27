"""Decides how long each request is waited for: long if it may fill the page, not at all if it is an advert's."""

import re
import time
from collections import Counter
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from asusual.core.page import HttpExchange
from asusual.core.web.sites import site_of
from asusual.tools.browser.cdp.channel import Json
from asusual.tools.browser.cdp.tabs import Tab

# Seconds that a request is waited for. One that takes longer is a long poll or an advert.
READ_WAIT_S = 8
WRITE_WAIT_S = 12  # its status decides whether an order went through
BODY_WAIT_S = 2  # after the headers; a stream never ends
GRACE_S = 1  # for one that nothing ties to the page's content; most APIs answer well within it
MAX_REPEATS_BEFORE_POLLING = 3  # times that one action has asked for the same thing
MAX_CHAINED_REQUESTS = (
    10  # requests to one address, each made on the answer to the last, as an app's calls to its API are
)
MAX_TIMEOUTS_PER_ENDPOINT = 2  # times that an address has outlasted its wait; once may be a slow moment
BURST_GAP_S = 0.1  # requests closer together than this were made in one go
MIN_QUERY_VALUE_CHARS = 3  # characters; shorter values, such as "1" or "en", match by chance

# Functions of the page script. They are in a request's call stack, which CDP reports at no further cost.
BACKGROUND_TIMER_MARKER, OPAQUE_FETCH_MARKER = "asusualBackgroundTimer", "asusualUnreadableFetch"
_CACHE_BUSTER = re.compile(r"\d{10,}")


@dataclass
class PendingRequest:
    exchange: HttpExchange
    tab: Tab
    loader: str
    endpoint: str
    """Its method, and its URL without the query."""
    sent: float
    deadline: float
    """When the wait for it ends."""
    extended_deadline: float
    """The same, for as long as the page looks unfinished. 0 once nothing waits for it."""
    is_noise: bool = False
    """Another site's, and made by a clock."""


class PendingRequests:
    def __init__(self) -> None:
        self.in_flight: dict[str, PendingRequest] = {}
        self._loaded: set[Tab] = set()
        self._bystanders: set[str] = set()
        # Of one action.
        self._asked: Counter[int] = Counter()
        self._bursts: Counter[str] = Counter()
        self._chained: Counter[str] = Counter()
        self._ticks: Counter[str] = Counter()
        self._last_ended: dict[str, float] = {}
        # What is learnt of addresses lasts as long as the browser.
        self._clocked: set[str] = set()
        self._done_without: set[str] = set()
        self._slow: set[str] = set()
        self._outlasted: Counter[str] = Counter()
        self._last_sent: dict[str, float] = {}
        self._streaks: dict[str, float] = {}
        self._last_held: tuple[str, float] = "", 0.0

    def begin_action(self, bystanders: set[str]) -> None:
        """An action starts. It is not aimed at the `bystanders`, which are frames of other sites."""
        self._bystanders = bystanders
        for counted in (self._loaded, self._asked, self._bursts, self._chained, self._ticks, self._last_ended):
            counted.clear()
        for request in self.in_flight.values():
            request.deadline = request.extended_deadline = 0
        recent = time.monotonic() - GRACE_S
        self._last_sent = {address: at for address, at in self._last_sent.items() if at > recent}

    def add(self, event: Json, tab: Tab, exchange: HttpExchange) -> PendingRequest:
        now, address = time.monotonic(), f"{exchange.method} {exchange.url.partition('?')[0]}"
        request = self.in_flight[event["requestId"]] = PendingRequest(
            exchange, tab, event["loaderId"], address, now, 0, 0
        )
        callers = {call["functionName"] for call in event["initiator"].get("stack", {}).get("callFrames", [])}
        own, timed, reads = _is_first_party(event, tab), BACKGROUND_TIMER_MARKER in callers, exchange.method == "GET"
        answers_action = not (timed or tab in self._loaded or event.get("frameId") in self._bystanders)
        limit = now + (READ_WAIT_S if reads else WRITE_WAIT_S)
        renewed = self._is_renewal(request)
        if own and answers_action and not (reads or renewed):
            request.deadline = request.extended_deadline = limit
        elif timed and self._is_clocked(request, own):
            request.is_noise = not own
        elif not (
            (OPAQUE_FETCH_MARKER in callers and not own) or self._is_poll(request, event["request"].get("postData", ""))
        ):
            streak = None if own else self._streak(request)
            request.extended_deadline = min(limit, streak + READ_WAIT_S) if streak else limit
            doubted = renewed or streak or address in self._done_without
            is_expected = own or address in self._slow
            is_asked_for = answers_action or (not timed and _forwards_page_query(exchange, tab.url))
            if (is_asked_for and not (renewed or streak)) or (is_expected and not doubted):
                request.deadline = request.extended_deadline
            elif not doubted:
                request.deadline = now + GRACE_S
        return request

    def on_response(self, request: PendingRequest, is_script: bool) -> None:
        """Its headers have come."""
        if request.extended_deadline:
            is_awaited = request.deadline == request.extended_deadline or (
                is_script and request.deadline > time.monotonic()
            )
            request.extended_deadline = time.monotonic() + (READ_WAIT_S if is_script else BODY_WAIT_S)
            request.deadline = (
                request.extended_deadline if is_awaited else min(request.deadline, request.extended_deadline)
            )

    def on_finished(self, id: str, *, whole: bool) -> PendingRequest | None:
        if (request := self.in_flight.pop(id, None)) and whole:
            now, address = time.monotonic(), request.endpoint
            self._last_ended[address] = now
            if now - request.sent < GRACE_S:
                self._outlasted.pop(address, None)
                self._done_without.discard(address)
            elif request.deadline < now:
                self._last_held = address, now
                if now - request.sent < READ_WAIT_S and not self._outlasted[address]:
                    self._done_without.discard(address)
                    self._slow.add(address)
        return request

    def on_navigated(self, tab: Tab, loader: str) -> None:
        """The tab has a new document. What that asks for, it would have asked for after any action."""
        self._loaded.add(tab)
        self.in_flight = {
            id: each for id, each in self.in_flight.items() if each.tab is not tab or each.loader == loader
        }

    def busy_until(self, tab: Tab) -> float:
        now = time.monotonic()
        for request in self.in_flight.values():
            if 0 < request.deadline <= now:
                request.deadline = 0
                self._done_without.add(request.endpoint)
            if 0 < request.extended_deadline <= now:
                request.extended_deadline = 0
                self._outlasted[request.endpoint] += 1
        return max((each.deadline for each in self.in_flight.values() if each.tab is tab), default=0)

    def may_load_content(self, tab: Tab) -> bool:
        """Whether a request is under way that an unfinished page may be waiting for."""
        return any(each.tab is tab and each.extended_deadline > time.monotonic() for each in self.in_flight.values())

    def _is_renewal(self, request: PendingRequest) -> bool:
        """A long poll is made again the moment that it is answered."""
        address, ended = self._last_held
        if renewed := address == request.endpoint and request.sent - ended < BURST_GAP_S:
            self._outlasted[address] += 1
            self._done_without.add(address)
        return renewed

    def _is_clocked(self, request: PendingRequest, own: bool) -> bool:
        """A timer's first request may be a loader's. Adverts vary their paths, so they are known by their site."""
        source = request.endpoint if own else site_of(request.exchange.url) or ""
        self._ticks[source] += 1
        if self._ticks[source] > (MAX_REPEATS_BEFORE_POLLING if own else 1):
            self._clocked.add(source)
        return source in self._clocked

    def _is_poll(self, request: PendingRequest, body: str) -> bool:
        asked = hash(_CACHE_BUSTER.sub("", f"{request.endpoint} {request.exchange.url} {body}"))
        self._asked[asked] += 1
        return (
            self._asked[asked] > MAX_REPEATS_BEFORE_POLLING
            or self._outlasted[request.endpoint] >= MAX_TIMEOUTS_PER_ENDPOINT
        )

    def _streak(self, request: PendingRequest) -> float | None:
        """Since when the address has been asked again and again, as by a loop whose timers cannot be seen."""
        address = request.endpoint
        gap, self._last_sent[address] = request.sent - self._last_sent.get(address, 0), request.sent
        if gap > GRACE_S:
            self._streaks.pop(address, None)
            self._bursts[address] = self._chained[address] = 0
        if gap > BURST_GAP_S:
            is_chained = request.sent - self._last_ended.get(address, 0) < BURST_GAP_S
            (self._chained if is_chained else self._bursts)[address] += 1
        if self._bursts[address] > MAX_REPEATS_BEFORE_POLLING or self._chained[address] > MAX_CHAINED_REQUESTS:
            self._streaks.setdefault(address, request.sent)
        return self._streaks.get(address)


def _is_first_party(event: Json, tab: Tab) -> bool:
    """The page's own origin, or another host of its domain, such as api.shop.example."""
    url, site = event["request"]["url"], site_of(tab.url)
    is_sibling = event["request"].get("isSameSite") and urlsplit(url).hostname != urlsplit(tab.url).hostname
    return site_of(url) == site or bool(is_sibling and site_of(event["documentURL"]) == site)


def _forwards_page_query(exchange: HttpExchange, page_url: str) -> bool:
    """A page of results passes its own query on to the service that has them."""
    asked = {value for _, value in parse_qsl(urlsplit(page_url).query) if len(value) >= MIN_QUERY_VALUE_CHARS}
    sent = [*exchange.fields.values(), *(value for _, value in parse_qsl(urlsplit(exchange.url).query))]
    return not asked.isdisjoint(sent)
