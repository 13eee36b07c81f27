"""Trails as a model is shown them: a line for each page, with what the user did there.

Mon 2025-12-29 18:04 on books.example:
  /search?q=tides "Results" > click link "Newest" (Sort)
  …&sort=new > untick "Include archived"
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import unquote

from asusual.core.events import Event
from asusual.core.history import EpisodeTrail
from asusual.core.text.labels import split_title
from asusual.core.text.matching import split_words
from asusual.core.text.strings import truncate_line

MAX_URL_CHARS = 240
MAX_LABEL_CHARS = 120
# A text that the user habitually writes has to be shown whole to be written again.
MAX_TYPED_TEXT_CHARS = 1_500
# One long sitting may take this share of the room, so that it cannot crowd out the other trails.
MAX_TRAIL_SHARE = 0.4
MAX_REPEAT_DATES = 4
# Decoded, these would change what an address means: # % & + / ?
_RESERVED_ESCAPE = re.compile(r"%(?=2[356BF]|3F)", re.IGNORECASE)
_VERBS = {"check": "tick", "uncheck": "untick"}


@dataclass(frozen=True)
class TrailLine:
    text: str
    events: list[Event]


@dataclass(frozen=True)
class RenderedTrail:
    trail: EpisodeTrail
    heading: str
    lines: list[TrailLine]

    @property
    def size(self) -> int:
        return len(self.heading) + sum(len(line.text) + 3 for line in self.lines)


def format_trails(trails: Sequence[EpisodeTrail], now: datetime, room: int) -> list[str]:
    """The first trails that fit in `room` characters, in the order given."""
    lines = []
    for shown in render_trails(trails, now, room):
        if len(shown.lines) == 1:
            lines.append(f"{shown.heading} {shown.lines[0].text}")
        else:
            lines += [shown.heading, *(f"  {line.text}" for line in shown.lines)]
    return lines


def render_trails(trails: Sequence[EpisodeTrail], now: datetime, room: int) -> list[RenderedTrail]:
    """As `format_trails`, with the events behind each line. A trail is left out whole, or its gap is marked."""
    site_names = _site_names(event for trail in trails for event in trail.events)
    longest = room * MAX_TRAIL_SHARE if len(trails) > 1 else room
    kept = []
    for trail in trails:
        if not trail.events:
            continue
        heading = _format_heading(trail, now)
        pages = _group_by_page(trail.events)
        shown = RenderedTrail(trail, heading, _render_pages(pages, site_names))
        if shown.size > longest:
            shown = RenderedTrail(trail, heading, _render_truncated(pages, site_names, longest - len(heading)))
        if shown.size <= room:
            kept.append(shown)
            room -= shown.size
    return kept


def format_event_url(event: Event, site: str | None = None) -> str:
    """Readable, and without the host if that is `site`."""
    host, slash, rest = (event.url or "").split("://", 1)[-1].partition("/")
    address = f"/{rest}" if event.url and event.site == site else host + slash + rest
    return truncate_line(unquote(_RESERVED_ESCAPE.sub("%25", address)).replace(" ", "%20"), MAX_URL_CHARS)


def format_event_action(event: Event) -> str:
    """What was done, without where. Empty for a plain visit."""
    target = event.target
    parts = [_VERBS.get(event.action, event.action)]
    if target and target.role and (event.action == "click" or not target.name):
        parts.append(truncate_line(target.role, MAX_LABEL_CHARS))
    if target and target.name:
        parts.append(_quoted(target.name, MAX_LABEL_CHARS))
    if target and target.group and target.group != target.name:
        parts.append(f"({truncate_line(target.group, MAX_LABEL_CHARS)})")
    if event.text and event.text != event.title:
        parts.append(_quoted(event.text, MAX_TYPED_TEXT_CHARS))
    if event.value is not None and event.value != event.text:
        parts.append(f"= {_quoted(event.value, MAX_TYPED_TEXT_CHARS)}")
    if event.previous and event.previous != event.value:
        parts.append(f"(was {_quoted(event.previous, MAX_LABEL_CHARS)})")
    if event.price is not None and (price := f"{event.price:.10g}") not in (event.text or ""):
        parts.append(f"price {price} {truncate_line(event.currency or '', MAX_LABEL_CHARS)}".strip())
    # The name is the title again.
    if told := [f"{key}: {value}" for key, value in event.attributes.items() if key != "name"]:
        parts.append(f"[{truncate_line('; '.join(told), 2 * MAX_LABEL_CHARS)}]")
    if event.rating is not None:
        parts.append(f"(the user gave it {event.rating:g} of 5)")
    marks = {"a gift": event.gift, "returned": event.returned, "liked": event.liked, "disliked": event.liked is False}
    parts += [f"({mark})" for mark, holds in marks.items() if holds]
    return "" if parts == ["visit"] else " ".join(parts)


def _quoted(text: str, length: int) -> str:
    """Line breaks are written out, so that a typed text keeps them and cannot pose as a line of ours."""
    return '"' + truncate_line("\\n".join(text.splitlines()), length) + '"'


def _format_heading(trail: EpisodeTrail, now: datetime) -> str:
    first = trail.events[0]
    heading = f"{first.time.astimezone(now.tzinfo):%a %Y-%m-%d %H:%M}"
    if trail.repeats:
        dates = [f"{event.time.astimezone(now.tzinfo):%a %Y-%m-%d}" for event in trail.repeats[:MAX_REPEAT_DATES]]
        more = ", …" if len(trail.repeats) > MAX_REPEAT_DATES else ""
        heading += f" ({len(trail.repeats) + 1} times, also {', '.join(dates)}{more})"
    if first.site:
        heading += f" on {truncate_line(first.site, MAX_LABEL_CHARS)}"
    return f"{heading}, by the agent and not the user:" if first.by_agent else f"{heading}:"


def _group_by_page(events: Sequence[Event]) -> list[list[Event]]:
    pages: list[list[Event]] = []
    for event in events:
        if pages and (event.url or event.target) and (event.url, event.site) == (pages[-1][0].url, pages[-1][0].site):
            pages[-1].append(event)
        else:
            pages.append([event])
    return pages


def _site_names(events: Iterable[Event]) -> set[tuple[str | None, str]]:
    """The piece that begins or ends most of a site's titles."""
    titles = defaultdict(set)
    for event in events:
        if event.title:
            titles[event.site].add(event.title)
    names = set()
    for site, own in titles.items():
        ends = Counter(end for pieces in map(split_title, own) for end in {pieces[0], pieces[-1]})
        names |= {(site, end) for end, count in ends.items() if count > max(1, len(own) * 2 / 3)}
    return names


def _render_pages(pages: Sequence[list[Event]], site_names: set[tuple[str | None, str]]) -> list[TrailLine]:
    """An empty page stands for a gap."""
    lines = []
    site, last_address, last_title = pages[0][0].site, "", ""
    for events in pages:
        if not events:
            lines.append(TrailLine("[steps left out]", []))
            last_address = last_title = ""
            continue
        address = format_event_url(events[0], site) or (events[0].site if events[0].site != site else "") or ""
        pieces = split_title(next((event.title for event in events if event.title), ""))
        title = " - ".join(piece for piece in pieces if (events[0].site, piece) not in site_names)
        adds_words = title != last_title and not set(split_words(title)) <= set(split_words(address))
        extends = "?" in last_address and address.startswith(f"{last_address}&")
        place = [
            f"…{address.removeprefix(last_address)}" if extends else address,
            _quoted(title, MAX_LABEL_CHARS) if adds_words else "",
        ]
        steps = [" ".join(filter(None, place)), *map(format_event_action, events)]
        lines.append(TrailLine(" > ".join(filter(None, steps)) or "visit", events))
        last_address, last_title = address, title
    return lines


def _render_truncated(
    pages: list[list[Event]], site_names: set[tuple[str | None, str]], room: float
) -> list[TrailLine]:
    """Keeps the start, which shows the way in, and the end, which shows what came of it."""
    lines = _render_pages(pages, site_names)
    kept = len(pages)
    while kept > 2 and sum(len(line.text) + 3 for line in lines) > room:
        kept = max(2, kept - 1 - kept // 10)
        lines = _render_pages([*pages[: kept // 2], [], *pages[kept // 2 - kept :]], site_names)
    return lines
