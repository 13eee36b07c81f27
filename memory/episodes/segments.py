"""Cuts events into segments: what was done on one site, at one sitting, towards one thing."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta

from asusual.core.events import Event
from asusual.memory.episodes.event_text import search_query_of, topic_terms

# The pause after which web analytics counts a new visit.
SESSION_TIMEOUT = timedelta(minutes=30)
# Bounds on a feed or a dashboard that is never left.
MAX_SEGMENT_EVENTS = 200
MAX_SEGMENT_DURATION = timedelta(hours=4)


@dataclass
class Segment:
    events: list[Event] = field(default_factory=list)
    search: str | None = None


def split_into_segments(events: Iterable[Event]) -> list[Segment]:
    """From events in time order. Tabs on several sites may interleave; an event with no URL stands alone."""
    segments: list[Segment] = []
    current: dict[tuple[str | None, bool], Segment] = {}
    for event in events:
        search = search_query_of(event)
        if not event.url and not event.target:
            segments.append(Segment([event], search))
            continue
        key = (event.site, event.by_agent)
        segment = current.get(key)
        if segment is None or _has_ended(segment, event):
            segment = current[key] = Segment()
            segments.append(segment)
        elif search and segment.search and not _refines_search(search, segment.search):
            segment = current[key] = Segment(_pop_search_typing(segment, search))
            segments.append(segment)
        segment.events.append(event)
        segment.search = search or segment.search
    return sorted(segments, key=lambda segment: segment.events[0].time)


def _has_ended(segment: Segment, event: Event) -> bool:
    first, last = segment.events[0], segment.events[-1]
    return (
        event.time - last.time > SESSION_TIMEOUT
        or event.time - first.time > MAX_SEGMENT_DURATION
        or len(segment.events) >= MAX_SEGMENT_EVENTS
    )


def _refines_search(search: str, earlier: str) -> bool:
    """The same search, with words added or dropped, or caught while it was being typed."""
    new, old = topic_terms(search), topic_terms(earlier)
    return new <= old or old <= new or search.casefold().startswith(earlier.casefold())


def _pop_search_typing(segment: Segment, search: str) -> list[Event]:
    """Removes the typing and the click that led to a new search, which belong with it."""
    for position in range(len(segment.events) - 1, 0, -1):
        event = segment.events[position]
        if event.action in ("visit", "search"):
            break
        if event.action == "type" and event.value and _refines_search(search, event.value):
            segment.events, taken = segment.events[:position], segment.events[position:]
            return taken
    return []
