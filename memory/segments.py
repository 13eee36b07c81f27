"""Cuts events into segments: what was done on one site, at one sitting, towards one thing."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta

from asusual.core.events import Event
from asusual.memory.gist import searched_for, topic

# The pause after which web analytics counts a new visit.
IDLE = timedelta(minutes=30)
# Bounds on a feed or a dashboard that is never left.
MOST_EVENTS = 200
LONGEST = timedelta(hours=4)


@dataclass
class Segment:
    events: list[Event] = field(default_factory=list)
    search: str | None = None


def cut_segments(events: Iterable[Event]) -> list[Segment]:
    """From events in time order. Tabs on several sites may interleave; an event with no URL stands alone."""
    segments: list[Segment] = []
    current: dict[tuple[str | None, bool], Segment] = {}
    for event in events:
        search = searched_for(event)
        if not event.url and not event.target:
            segments.append(Segment([event], search))
            continue
        key = (event.site, event.by_agent)
        segment = current.get(key)
        if segment is None or _is_over(segment, event):
            segment = current[key] = Segment()
            segments.append(segment)
        elif search and segment.search and not _refines(search, segment.search):
            segment = current[key] = Segment(_take_typing(segment, search))
            segments.append(segment)
        segment.events.append(event)
        segment.search = search or segment.search
    return sorted(segments, key=lambda segment: segment.events[0].time)


def _is_over(segment: Segment, event: Event) -> bool:
    first, last = segment.events[0], segment.events[-1]
    return event.time - last.time > IDLE or event.time - first.time > LONGEST or len(segment.events) >= MOST_EVENTS


def _refines(search: str, earlier: str) -> bool:
    """The same search, with words added or dropped, or caught while it was being typed."""
    new, old = topic(search), topic(earlier)
    return new <= old or old <= new or search.casefold().startswith(earlier.casefold())


def _take_typing(segment: Segment, search: str) -> list[Event]:
    """Removes the typing and the click that led to a new search, which belong with it."""
    for position in range(len(segment.events) - 1, 0, -1):
        event = segment.events[position]
        if event.action in ("visit", "search"):
            break
        if event.action == "type" and event.value and _refines(search, event.value):
            segment.events, taken = segment.events[:position], segment.events[position:]
            return taken
    return []
