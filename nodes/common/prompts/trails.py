"""Formats past trails for a prompt: a line for each page, with what the user did there.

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
# One trail may take this share of the character budget, so that a long one cannot crowd out the others.
MAX_TRAIL_SHARE = 0.4
MAX_REPEAT_DATES = 4
# Decoded, these would change what a URL means: # % & + / ?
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
        return len(self.heading) + _printed_size(self.lines)


def _printed_size(lines: Iterable[TrailLine]) -> int:
    return sum(len(f"  {line.text}\n") for line in lines)


def format_trails(trails: Sequence[EpisodeTrail], now: datetime, max_chars: int) -> list[str]:
    """Returns the prompt lines of the trails that fit in `max_chars` characters, in their original order."""
    lines = []
    for rendered in render_trails(trails, now, max_chars):
        if len(rendered.lines) == 1:
            lines.append(f"{rendered.heading} {rendered.lines[0].text}")
        else:
            lines += [rendered.heading, *(f"  {line.text}" for line in rendered.lines)]
    return lines


def render_trails(trails: Sequence[EpisodeTrail], now: datetime, max_chars: int) -> list[RenderedTrail]:
    """Like `format_trails`, but keeps the events behind each line. Where a long trail is cut, the gap is marked."""
    site_names = _site_names(event for trail in trails for event in trail.events)
    max_trail_chars = max_chars * MAX_TRAIL_SHARE if len(trails) > 1 else max_chars
    kept = []
    for trail in trails:
        if not trail.events:
            continue
        heading = _format_heading(trail, now)
        pages = _group_by_page(trail.events)
        rendered = RenderedTrail(trail, heading, _render_pages(pages, site_names))
        if rendered.size > max_trail_chars:
            rendered = RenderedTrail(
                trail, heading, _render_truncated(pages, site_names, max_trail_chars - len(heading))
            )
        if rendered.size <= max_chars:
            kept.append(rendered)
            max_chars -= rendered.size
    return kept


def format_event_url(event: Event, site: str | None = None) -> str:
    """Returns the event's URL decoded and without its scheme, and without its host if that is `site`."""
    host, slash, rest = (event.url or "").split("://", 1)[-1].partition("/")
    url = f"/{rest}" if event.url and event.site == site else host + slash + rest
    return truncate_line(unquote(_RESERVED_ESCAPE.sub("%25", url)).replace(" ", "%20"), MAX_URL_CHARS)


def format_event_action(event: Event) -> str:
    """Returns what the user did, such as `click link "Newest" (Sort)`. It is empty for a plain visit."""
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
    # The attribute "name" only repeats the title.
    if attributes := [f"{key}: {value}" for key, value in event.attributes.items() if key != "name"]:
        parts.append(f"[{truncate_line('; '.join(attributes), 2 * MAX_LABEL_CHARS)}]")
    if event.rating is not None:
        parts.append(f"(the user gave it {event.rating:g} of 5)")
    marks = {"a gift": event.gift, "returned": event.returned, "liked": event.liked, "disliked": event.liked is False}
    parts += [f"({mark})" for mark, applies in marks.items() if applies]
    return "" if parts == ["visit"] else " ".join(parts)


def _quoted(text: str, length: int) -> str:
    """Quotes a text with its line breaks escaped, so that they are kept but cannot start a line of the prompt."""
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
    """Returns (site, name) pairs, where the name is a part that begins or ends most of that site's titles."""
    titles = defaultdict(set)
    for event in events:
        if event.title:
            titles[event.site].add(event.title)
    names = set()
    for site, site_titles in titles.items():
        ends = Counter(end for pieces in map(split_title, site_titles) for end in {pieces[0], pieces[-1]})
        names |= {(site, end) for end, count in ends.items() if count > max(1, len(site_titles) * 2 / 3)}
    return names


def _render_pages(pages: Sequence[list[Event]], site_names: set[tuple[str | None, str]]) -> list[TrailLine]:
    """Returns a line for each page's events. An empty list of events marks a gap.

    To save tokens, a title is left out if it adds no words, and a URL that extends the last one shows only the rest.
    """
    lines = []
    site, last_url, last_title = pages[0][0].site, "", ""
    for events in pages:
        if not events:
            lines.append(TrailLine("[steps left out]", []))
            last_url = last_title = ""
            continue
        url = format_event_url(events[0], site) or (events[0].site if events[0].site != site else "") or ""
        pieces = split_title(next((event.title for event in events if event.title), ""))
        title = " - ".join(piece for piece in pieces if (events[0].site, piece) not in site_names)
        adds_words = title != last_title and not set(split_words(title)) <= set(split_words(url))
        extends = "?" in last_url and url.startswith(f"{last_url}&")
        place = [
            f"…{url.removeprefix(last_url)}" if extends else url,
            _quoted(title, MAX_LABEL_CHARS) if adds_words else "",
        ]
        steps = [" ".join(filter(None, place)), *map(format_event_action, events)]
        lines.append(TrailLine(" > ".join(filter(None, steps)) or "visit", events))
        last_url, last_title = url, title
    return lines


def _render_truncated(
    pages: list[list[Event]], site_names: set[tuple[str | None, str]], max_chars: float
) -> list[TrailLine]:
    """Drops pages from the middle until the rest fit. The start shows how the user began, and the end the outcome."""
    lines = _render_pages(pages, site_names)
    kept = len(pages)
    while kept > 2 and _printed_size(lines) > max_chars:
        kept = max(2, kept - 1 - kept // 10)
        lines = _render_pages([*pages[: kept // 2], [], *pages[kept // 2 - kept :]], site_names)
    return lines
