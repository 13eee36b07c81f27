"""Splits events into segments. A segment is activity on one site, in one session, about one search."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta

from asusual.core.events import Event
from asusual.memory.episodes.event_text import search_query_of, topic_terms

# The pause after which web analytics tools count a new session.
SESSION_TIMEOUT = timedelta(minutes=30)
# These bound the segments of a feed or a dashboard that stays open.
MAX_SEGMENT_EVENTS = 200
MAX_SEGMENT_DURATION = timedelta(hours=4)


@dataclass
class Segment:
    events: list[Event] = field(default_factory=list)
    search: str | None = None


def split_into_segments(events: Iterable[Event]) -> list[Segment]:
    """Splits events, which must be in time order, into segments.

    Events from tabs on several sites may interleave. An event with neither a URL nor a target is a segment by itself.
    """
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
    """Returns whether a search is the earlier one with words added or removed, or with its typing completed."""
    new, old = topic_terms(search), topic_terms(earlier)
    return new <= old or old <= new or search.casefold().startswith(earlier.casefold())


def _pop_search_typing(segment: Segment, search: str) -> list[Event]:
    """Removes and returns the segment's last events if they typed and submitted the new search."""
    for position in range(len(segment.events) - 1, 0, -1):
        event = segment.events[position]
        if event.action in ("visit", "search"):
            break
        if event.action == "type" and event.value and _refines_search(search, event.value):
            segment.events, taken = segment.events[:position], segment.events[position:]
            return taken
    return []
