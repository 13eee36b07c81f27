"""A page as an outline: one tree in reading order, with each control in the row that it belongs to."""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from asusual.core.page import Element, Page, PageLine
from asusual.core.text.matching import singular_words
from asusual.core.text.strings import collapse_whitespace
from asusual.core.web.outline_controls import (
    ELEMENT_ID,
    ChoicesFormatter,
    escape_element_ids,
    format_control,
    has_long_value,
)

MAX_PASSAGE_CHARS = 600  # characters; longer prose is divided between sentences, so that it can be cut there
MAX_URL_CHARS = 300
MAX_TITLE_CHARS = 150
GAP_MARKER_CHARS = 32  # characters of the line that marks a gap
LATER_LIST_PENALTY_CHARS = (
    60  # characters, for each list before it: a page of many short lists keeps the first ones whole
)
MAX_FOCUS_SHARE = 0.35  # of the room, at most, goes to rows only because they match the focus
MAX_MATCHES_WITH_CONTEXT = 12  # matches; with more than this, the rows around each are not shown
# How fast each kind of line uses up its claim to the room.
_KIND_WEIGHTS = {"controls": 0.25, "heading": 3.0, "prose": 0.7, "value": 0.7, "list": 1.0}
_REGION_WEIGHTS = {"dialog": 0.2, "nav": 2.0, "aside": 1.5, "footer": 6.0, "advert": 20.0}

_BARE_LINK_FIELDS = {"id", "role", "name", "href", "group", "hint", "region", "row", "item"}
_PAGE_TAG_START = re.compile(r"<(?=\s*/?\s*page\b)", re.IGNORECASE)
_SENTENCE = re.compile(r".+?(?:[.!?](?=\s)|[。！？]|\s\|(?=\s)|$)\s*")


class RenderedLine(NamedTuple):
    text: str
    """As a model reads it, with each control as `[number] name (state)`. It holds no indentation."""
    region: str | None = None
    controls: tuple[int, ...] = ()
    covered: bool = False
    """It lies behind a modal dialog, so `render_outline` leaves it out."""


@dataclass
class _OutlineRow:
    """What is shown or left out as a whole."""

    lines: list[tuple[int, RenderedLine]]
    """Each with its depth."""
    kind: str
    series: int | None = None
    choices: str = ""
    """The options and menu entries of its controls, of which its text may show only some."""

    @cached_property
    def first(self) -> RenderedLine:
        return self.lines[0][1]

    @cached_property
    def text(self) -> str:
        return "\n".join("  " * depth + line.text for depth, line in self.lines)

    @cached_property
    def cost(self) -> int:
        return len(self.text) + 1

    @cached_property
    def words(self) -> tuple[str, ...]:
        return singular_words(f"{ELEMENT_ID.sub('', self.text)} {self.choices}")


def outline_lines(page: Page) -> list[RenderedLine]:
    """The whole outline, with what a dialog covers after the dialog."""
    return [line for row in _build_rows(page) for _, line in row.lines]


def render_outline(page: Page, size: int, *, part: int = 1, find: str = "", focus: str = "") -> str:
    """The page inside `<page>` tags, in about `size` characters, and after them what was left out.

    Each `part` shows what the parts before it left out, given the same `focus`, whose words keep the rows that hold
    them in the first. `find` shows only the rows that hold its words, and what stands around them.
    """
    sought = frozenset(singular_words(find or focus))
    every = _build_rows(page, sought, searching=bool(find))
    rows = every if find else [row for row in every if not row.first.covered]
    head = _format_header(page)
    room = max(size - len(head), size // 2)
    notes = []
    if find:
        order, matches = _search_rows(rows, find)
        asked = _PAGE_TAG_START.sub("‹", find)
        notes.append(f'Rows that hold "{asked}": {matches}.' if matches else f'No row holds all of "{asked}".')
    else:
        order = _rank_rows(rows, sought, room)
    shown: set[int] = set()
    for _ in range(max(part, 1)):
        shown, order = _take_rows_that_fit(rows, order, room)
    if len(rows) < len(every):
        notes.append("A dialog is open. The page behind it is left out, and cannot be used until it is closed.")
    if order:
        more = f"part {max(part, 1) + 1} shows the next" + ("" if find else ", and find shows those with given words")
        notes.append(f"{len(order)} rows are not shown yet: {more}.")
    elif part > 1:
        notes.append(f"This is part {part}, the last." if shown else f"There is no part {part}.")
    body = "\n".join([head, *_format_rows(rows, shown)])
    return "\n".join([f"<page>\n{_PAGE_TAG_START.sub('‹', body)}\n</page>", *notes])


def _format_header(page: Page) -> str:
    title, url = page.title[:MAX_TITLE_CHARS], unquote(page.url)
    lines = [
        f"{title} | {url[:MAX_URL_CHARS]}{'...' * (len(url) > MAX_URL_CHARS)}".removeprefix(" | "),
        page.error and f"It did not load: {page.error}",
        (page.status or 0) >= 400 and f"HTTP error {page.status}",
        *(f"Alert: {alert}" for alert in page.alerts),
    ]
    return "\n".join(escape_element_ids(collapse_whitespace(line)) for line in lines if line)


def _build_rows(page: Page, sought: frozenset[str] = frozenset(), *, searching: bool = False) -> list[_OutlineRow]:
    writer = ChoicesFormatter(page, sought, searching=searching)
    elements = {element.id: element for element in page.elements}
    rows: list[_OutlineRow] = []
    for line in page.outline or _fallback_outline(page):
        if (link := _bare_link(line, elements)) and not writer.has_menu(link):
            rows.append(_link_row(link.id, link.name, line.region, line.covered, line.series))
            continue
        own = [elements[part] for part in line.parts if isinstance(part, int) and part in elements]
        entries = [entry for element in own for entry in writer.menu_entries(element.id)]
        ids = tuple([element.id for element in own + entries])
        choices = " ".join([o.label for element in own for o in element.options] + [entry.name for entry in entries])
        if not (text := _format_line(line, elements, writer)):
            continue
        if line.depth and rows and rows[-1].kind == "list" and rows[-1].first.covered == line.covered:
            longer = [*rows[-1].lines, (line.depth, RenderedLine(text, line.region, ids, line.covered))]
            rows[-1] = replace(rows[-1], lines=longer, choices=f"{rows[-1].choices} {choices}")
        elif (kind := _classify_line(line, own, text)) == "prose" and len(text) > MAX_PASSAGE_CHARS:
            for passage in _split_passages(text):
                held = tuple(id for id in map(int, ELEMENT_ID.findall(passage)) if id in ids)
                rows.append(_OutlineRow([(0, RenderedLine(passage, line.region, held, line.covered))], kind))
        else:
            rows.append(
                _OutlineRow([(0, RenderedLine(text, line.region, ids, line.covered))], kind, line.series, choices)
            )
        for field in filter(has_long_value, own):
            passages = [each for value in (field.value or "").splitlines() for each in _split_passages(value) or [""]]
            lines = [RenderedLine(f"> {each}".rstrip(), line.region, (field.id,), line.covered) for each in passages]
            rows += [_OutlineRow([(0, each)], "value", field.id) for each in lines]
    return rows


def _bare_link(line: PageLine, elements: dict[int, Element]) -> Element | None:
    """The link that is all of a list's row, if it has nothing to show but its name."""
    if len(line.parts) != 1 or line.series is None or line.depth or line.heading or isinstance(line.parts[0], str):
        return None
    link = elements.get(line.parts[0])
    is_bare = link and link.role == "link" and link.model_fields_set <= _BARE_LINK_FIELDS and link.name[:1].isalnum()
    return link if is_bare else None


@lru_cache(maxsize=10_000)
def _link_row(id: int, name: str, region: str | None, covered: bool, series: int | None) -> _OutlineRow:
    """An index may have thousands, and they are the same from one step to the next."""
    return _OutlineRow(
        [(0, RenderedLine(f"[{id}] {escape_element_ids(name)}", region, (id,), covered))], "list", series
    )


def _fallback_outline(page: Page) -> Iterator[PageLine]:
    """For a page that came without an outline: its text, then its results with their controls, then the rest."""
    ids = {element.id for element in page.elements}
    shown = [element for element in page.elements if not (element.hidden and element.opener in ids)]
    modal = any(element.region == "dialog" and not element.covered for element in shown)
    yield from (PageLine(parts=[e.id], region="dialog") for e in shown if e.region == "dialog")
    shown = [element for element in shown if element.region != "dialog"]
    yield from (PageLine(parts=[text], heading=int(text == page.heading)) for text in page.text.splitlines())
    placed = set()
    for index, item in enumerate(page.items):
        own = [element for element in shown if element.item == index or element.id == item.element]
        placed |= {element.id for element in own}
        words = [item.title * (item.title not in item.text), item.text or " | ".join(item.cells.values())]
        yield PageLine(parts=[" | ".join(filter(None, words)), *(element.id for element in own)], series=0)
    for element in shown:
        if element.id not in placed:
            where = element.row or element.group
            parts: list[int | str] = [f"{where}:", element.id] if where else [element.id]
            yield PageLine(parts=parts, region=element.region, covered=modal and element.covered)


def _format_line(line: PageLine, elements: dict[int, Element], writer: ChoicesFormatter) -> str:
    text, ending, closed = "", "", False
    parts = _without_repeated_links(line.parts, elements)
    for part in parts:
        if isinstance(part, str):
            # Without a bar, the words after a button would read as part of its name.
            text += (" | " if closed and part.strip()[:1].isalnum() else "") + escape_element_ids(part)
            closed = closed and not part.strip()
        elif element := elements.get(part):
            text += f" {format_control(element)}{' (covered)' * (element.covered and not line.covered)}"
            if element.container and part == line.parts[0] and line.series is not None:
                text, ending = f"{text} ", ending + writer.format_choices(element)
            else:
                text += writer.format_choices(element) + " " * element.container
            closed = element.role != "link" and not element.container
    text = collapse_whitespace(text + ending)
    if len(parts) < len(line.parts):
        text = text.lstrip("| ")
    return f"{'#' * line.heading} {text}" if line.heading and text else text


def _without_repeated_links(parts: list[int | str], elements: dict[int, Element]) -> list[int | str]:
    """A card's picture often links to the same place as the title after it, under the same name or none."""
    if len(parts) < 2:
        return parts
    links = [link for part in parts if isinstance(part, int) and (link := elements.get(part)) and link.href]
    repeated = {link.id for link, after in pairwise(links) if link.href == after.href and link.name in ("", after.name)}
    return [part for part in parts if part not in repeated] if repeated else parts


def _classify_line(line: PageLine, controls: list[Element], text: str) -> str:
    if line.series is not None:
        return "list"
    if line.heading or line.header:
        return "heading"
    mostly_links = 2 * sum(len(element.name) + 8 for element in controls) > len(text) and len(text) <= MAX_PASSAGE_CHARS
    return "controls" if mostly_links or any(element.role != "link" for element in controls) else "prose"


def _split_passages(text: str) -> list[str]:
    if len(text) <= MAX_PASSAGE_CHARS:
        return [text] if text else []
    passages = [""]
    for sentence in _SENTENCE.findall(text):
        # Text with no sentence ends at all, such as data, still has to fit in a part.
        for piece in [sentence] if len(sentence) <= MAX_PASSAGE_CHARS else textwrap.wrap(sentence, MAX_PASSAGE_CHARS):
            if passages[-1] and len(passages[-1]) + len(piece) > MAX_PASSAGE_CHARS:
                passages.append("")
            passages[-1] += piece if piece is sentence else f"{piece} "
    return [passage.strip() for passage in passages]


def _rank_rows(rows: list[_OutlineRow], sought: frozenset[str], room: int) -> list[int]:
    """Every list and kind of line gets the same claim to the room, so the long ones lose their ends first."""
    if sum(row.cost for row in rows) <= room:
        return list(range(len(rows)))
    used: dict[object, float] = {}
    earlier: Counter[object] = Counter()
    ranks = []
    for row in rows:
        key = row.kind, row.first.region, row.series
        if key not in used:
            used[key] = LATER_LIST_PENALTY_CHARS * earlier[key[:2]]
            earlier[key[:2]] += 1
        before = used[key]
        used[key] += row.cost
        ranks.append(before * _KIND_WEIGHTS[row.kind] * _REGION_WEIGHTS.get(row.first.region or "", 1))
    held = [sought.intersection(row.words) for row in rows] if sought else []
    spread = Counter(word for words in held for word in words)
    # A word that is all over the page tells nothing apart.
    worth = [
        sum(math.log(len(rows) / spread[word]) for word in words if spread[word] * 4 < len(rows)) for words in held
    ]
    left = room * MAX_FOCUS_SHARE
    for at in sorted((at for at, each in enumerate(worth) if each), key=lambda at: -worth[at]):
        if (left := left - rows[at].cost - GAP_MARKER_CHARS) < 0:
            break
        ranks[at] = 0
    for at in reversed(range(len(rows) - 1)):
        if rows[at].kind == "heading":
            ranks[at] = min(ranks[at], ranks[at + 1])
    return sorted(range(len(rows)), key=ranks.__getitem__)


def _search_rows(rows: list[_OutlineRow], find: str) -> tuple[list[int], int]:
    """The rows to show, best first, and how many hold all the words. Failing those, the ones that hold most."""
    wanted, phrase = set(singular_words(find)), collapse_whitespace(find.casefold())
    held = [
        len(wanted) or 1 if phrase in f"{row.text} {row.choices}".casefold() else len(wanted.intersection(row.words))
        for row in rows
    ]
    best = max(held, default=0)
    matches = [at for at, count in enumerate(held) if count == best > 0]
    order: dict[int, None] = {}
    for at in matches:
        above = (up for up in range(at - 1, -1, -1) if rows[up].kind in _context_kinds(rows[at]))
        around = [at - 1, at + 1] if len(matches) <= MAX_MATCHES_WITH_CONTEXT else []
        order |= dict.fromkeys(each for each in (at, next(above, at), *around) if 0 <= each < len(rows))
    return list(order), len(matches) * (best >= len(wanted))


def _context_kinds(row: _OutlineRow) -> tuple[str, ...]:
    """What says where a row stands: the field that holds it, or else the heading or table header above it."""
    return ("controls", "list") if row.kind == "value" else ("heading",)


def _take_rows_that_fit(rows: list[_OutlineRow], order: list[int], room: int) -> tuple[set[int], list[int]]:
    """The first rows of `order` that fit, at least one, and the rest."""
    shown: set[int] = set()
    for taken, at in enumerate(order):
        room -= rows[at].cost + GAP_MARKER_CHARS * (1 - (at - 1 in shown) - (at + 1 in shown or at + 1 == len(rows)))
        if room < 0 and shown:
            return shown, order[taken:]
        shown.add(at)
    return shown, []


def _format_rows(rows: list[_OutlineRow], shown: set[int]) -> Iterator[str]:
    place, last = None, -1
    for at in sorted(shown):
        if at > last + 1:
            yield _format_gap(rows[last + 1 : at])
        first = rows[at].first
        here = "behind the dialog" if first.covered else None if first.region in ("main", "search") else first.region
        if here != place:
            yield f"-- {here or 'main'} --"
        yield rows[at].text
        place, last = here, at
    if shown and last + 1 < len(rows):
        yield _format_gap(rows[last + 1 :])


def _format_gap(rows: list[_OutlineRow]) -> str:
    what = "lines of this field" if all(row.kind == "value" for row in rows) else "rows" if len(rows) > 1 else "row"
    return f"... {len(rows)} {what} left out"
