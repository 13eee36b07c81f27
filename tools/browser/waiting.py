"""Decides how long each request is waited for: long if it may fill the page, not at all if it is an advert's."""

import re
import time
from collections import Counter
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from asusual.core.page import Exchange
from asusual.core.sites import site_of
from asusual.tools.browser.tabs import Tab
from asusual.tools.browser.wire import Json

# Seconds that a request is waited for. One that takes longer is a long poll or an advert.
READ_WAIT_S = 8
WRITE_WAIT_S = 12  # its status decides whether an order went through
BODY_WAIT_S = 2  # after the headers; a stream never ends
GRACE_S = 1  # for one that nothing ties to the page's content; most APIs answer well within it
POLL_AFTER = 3  # times that one action has asked for the same thing
LONGEST_CHAIN = 10  # requests to one address, each made on the answer to the last, as an app's calls to its API are
ENDLESS_AFTER = 2  # times that an address has outlasted its wait; once may be a slow moment
BURST_S = 0.1  # requests closer together than this were made in one go
SHORTEST_QUERY = 3  # characters; shorter values, such as "1" or "en", match by chance

# Functions of the page script. They are in a request's call stack, which CDP reports at no further cost.
FROM_TIMER, UNREADABLE = "asusualBackgroundTimer", "asusualUnreadableFetch"
_CACHE_BUSTER = re.compile(r"\d{10,}")


@dataclass
class Request:
    exchange: Exchange
    tab: Tab
    loader: str
    address: str
    """Its method, and its URL without the query."""
    sent: float
    until: float
    """When the wait for it ends."""
    limit: float
    """The same, for as long as the page looks unfinished. 0 once nothing waits for it."""
    is_noise: bool = False
    """Another site's, and made by a clock."""


class Waiting:
    def __init__(self) -> None:
        self.open: dict[str, Request] = {}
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

    def begin(self, bystanders: set[str]) -> None:
        """An action starts. It is not aimed at the `bystanders`, which are frames of other sites."""
        self._bystanders = bystanders
        for counted in (self._loaded, self._asked, self._bursts, self._chained, self._ticks, self._last_ended):
            counted.clear()
        for request in self.open.values():
            request.until = request.limit = 0
        recent = time.monotonic() - GRACE_S
        self._last_sent = {address: at for address, at in self._last_sent.items() if at > recent}

    def add(self, event: Json, tab: Tab, exchange: Exchange) -> Request:
        now, address = time.monotonic(), f"{exchange.method} {exchange.url.partition('?')[0]}"
        request = self.open[event["requestId"]] = Request(exchange, tab, event["loaderId"], address, now, 0, 0)
        callers = {call["functionName"] for call in event["initiator"].get("stack", {}).get("callFrames", [])}
        own, timed, reads = _is_own(event, tab), FROM_TIMER in callers, exchange.method == "GET"
        answers_action = not (timed or tab in self._loaded or event.get("frameId") in self._bystanders)
        limit = now + (READ_WAIT_S if reads else WRITE_WAIT_S)
        renewed = self._is_renewal(request)
        if own and answers_action and not (reads or renewed):
            request.until = request.limit = limit
        elif timed and self._is_clocked(request, own):
            request.is_noise = not own
        elif not ((UNREADABLE in callers and not own) or self._is_poll(request, event["request"].get("postData", ""))):
            streak = None if own else self._streak(request)
            request.limit = min(limit, streak + READ_WAIT_S) if streak else limit
            doubted = renewed or streak or address in self._done_without
            is_expected = own or address in self._slow
            is_asked_for = answers_action or (not timed and _carries_query(exchange, tab.url))
            if (is_asked_for and not (renewed or streak)) or (is_expected and not doubted):
                request.until = request.limit
            elif not doubted:
                request.until = now + GRACE_S
        return request

    def answered(self, request: Request, is_script: bool) -> None:
        """Its headers have come."""
        if request.limit:
            is_awaited = request.until == request.limit or (is_script and request.until > time.monotonic())
            request.limit = time.monotonic() + (READ_WAIT_S if is_script else BODY_WAIT_S)
            request.until = request.limit if is_awaited else min(request.until, request.limit)

    def end(self, id: str, *, whole: bool) -> Request | None:
        if (request := self.open.pop(id, None)) and whole:
            now, address = time.monotonic(), request.address
            self._last_ended[address] = now
            if now - request.sent < GRACE_S:
                self._outlasted.pop(address, None)
                self._done_without.discard(address)
            elif request.until < now:
                self._last_held = address, now
                if now - request.sent < READ_WAIT_S and not self._outlasted[address]:
                    self._done_without.discard(address)
                    self._slow.add(address)
        return request

    def arrived(self, tab: Tab, loader: str) -> None:
        """The tab has a new document. What that asks for, it would have asked for after any action."""
        self._loaded.add(tab)
        self.open = {id: each for id, each in self.open.items() if each.tab is not tab or each.loader == loader}

    def busy_until(self, tab: Tab) -> float:
        now = time.monotonic()
        for request in self.open.values():
            if 0 < request.until <= now:
                request.until = 0
                self._done_without.add(request.address)
            if 0 < request.limit <= now:
                request.limit = 0
                self._outlasted[request.address] += 1
        return max((each.until for each in self.open.values() if each.tab is tab), default=0)

    def may_fill(self, tab: Tab) -> bool:
        """Whether a request is under way that an unfinished page may be waiting for."""
        return any(each.tab is tab and each.limit > time.monotonic() for each in self.open.values())

    def _is_renewal(self, request: Request) -> bool:
        """A long poll is made again the moment that it is answered."""
        address, ended = self._last_held
        if renewed := address == request.address and request.sent - ended < BURST_S:
            self._outlasted[address] += 1
            self._done_without.add(address)
        return renewed

    def _is_clocked(self, request: Request, own: bool) -> bool:
        """A timer's first request may be a loader's. Adverts vary their paths, so they are known by their site."""
        source = request.address if own else site_of(request.exchange.url) or ""
        self._ticks[source] += 1
        if self._ticks[source] > (POLL_AFTER if own else 1):
            self._clocked.add(source)
        return source in self._clocked

    def _is_poll(self, request: Request, body: str) -> bool:
        asked = hash(_CACHE_BUSTER.sub("", f"{request.address} {request.exchange.url} {body}"))
        self._asked[asked] += 1
        return self._asked[asked] > POLL_AFTER or self._outlasted[request.address] >= ENDLESS_AFTER

    def _streak(self, request: Request) -> float | None:
        """Since when the address has been asked again and again, as by a loop whose timers cannot be seen."""
        address = request.address
        gap, self._last_sent[address] = request.sent - self._last_sent.get(address, 0), request.sent
        if gap > GRACE_S:
            self._streaks.pop(address, None)
            self._bursts[address] = self._chained[address] = 0
        if gap > BURST_S:
            is_chained = request.sent - self._last_ended.get(address, 0) < BURST_S
            (self._chained if is_chained else self._bursts)[address] += 1
        if self._bursts[address] > POLL_AFTER or self._chained[address] > LONGEST_CHAIN:
            self._streaks.setdefault(address, request.sent)
        return self._streaks.get(address)


def _is_own(event: Json, tab: Tab) -> bool:
    """The page's own origin, or another host of its domain, such as api.shop.example."""
    url, site = event["request"]["url"], site_of(tab.url)
    is_sibling = event["request"].get("isSameSite") and urlsplit(url).hostname != urlsplit(tab.url).hostname
    return site_of(url) == site or bool(is_sibling and site_of(event["documentURL"]) == site)


def _carries_query(exchange: Exchange, page_url: str) -> bool:
    """A page of results passes its own query on to the service that has them."""
    asked = {value for _, value in parse_qsl(urlsplit(page_url).query) if len(value) >= SHORTEST_QUERY}
    sent = [*exchange.fields.values(), *(value for _, value in parse_qsl(urlsplit(exchange.url).query))]
    return not asked.isdisjoint(sent)
