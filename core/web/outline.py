"""Renders a page as an outline for a model: one tree in reading order, with each control in its row.

`outline_rows` builds the rows. This module chooses which of them fit in a character budget, and marks the gaps.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote

from asusual.core.page import FIRST_ERROR_STATUS, Page
from asusual.core.text.matching import singular_words
from asusual.core.text.strings import collapse_whitespace
from asusual.core.web.outline_controls import escape_element_ids
from asusual.core.web.outline_rows import OutlineRow, RenderedLine, build_rows

MAX_URL_CHARS = 300
MAX_TITLE_CHARS = 150
GAP_MARKER_CHARS = 32  # the length of a line such as "... 12 rows left out"
LATER_LIST_PENALTY_CHARS = 60  # for each earlier list, so that a page of many short lists keeps the first ones whole
MAX_FOCUS_SHARE = 0.35  # of the budget, for rows that are kept only because they match the focus
COMMON_WORD_SHARE = 0.25  # a word that is in this share of the rows, or more, does not single any out
MAX_MATCHES_WITH_CONTEXT = 12  # with more matches than this, the rows around each are not shown
# The higher the weight, the sooner rows of that kind or region are left out.
_KIND_WEIGHTS = {"controls": 0.25, "heading": 3.0, "prose": 0.7, "value": 0.7, "list": 1.0}
_REGION_WEIGHTS = {"dialog": 0.2, "nav": 2.0, "aside": 1.5, "footer": 6.0, "advert": 20.0}

_PAGE_TAG_START = re.compile(r"<(?=\s*/?\s*page\b)", re.IGNORECASE)


def outline_lines(page: Page) -> list[RenderedLine]:
    """Returns every line of the outline. What a dialog covers comes after the dialog."""
    return [line for row in build_rows(page) for _, line in row.lines]


def render_outline(page: Page, size: int, *, part: int = 1, find: str = "", focus: str = "") -> str:
    """Returns the page inside `<page>` tags, in about `size` characters, followed by notes on what was left out.

    Rows that contain words of `focus` are kept in the first part. Given the same `focus`, each later `part` shows
    what the earlier ones left out. With `find`, only the rows that contain its words are shown, with their context.
    """
    keywords = frozenset(singular_words(find or focus))
    all_rows = build_rows(page, keywords, searching=bool(find))
    rows = all_rows if find else [row for row in all_rows if not row.first.covered]
    header = _format_header(page)
    budget = max(size - len(header), size // 2)
    notes = []
    if find:
        remaining, matches = _search_rows(rows, find)
        query = _escape_page_tags(find)
        notes.append(f'Rows that hold "{query}": {matches}.' if matches else f'No row holds all of "{query}".')
    else:
        remaining = _rank_rows(rows, keywords, budget)
    part = max(part, 1)
    shown: set[int] = set()
    for _ in range(part):
        shown, remaining = _take_rows_that_fit(rows, remaining, budget)
    if len(rows) < len(all_rows):
        notes.append("A dialog is open. The page behind it is left out, and cannot be used until it is closed.")
    if remaining:
        more = f"part {part + 1} shows the next" + ("" if find else ", and find shows those with given words")
        notes.append(f"{len(remaining)} rows are not shown yet: {more}.")
    elif part > 1:
        notes.append(f"This is part {part}, the last." if shown else f"There is no part {part}.")
    body = "\n".join([header, *_format_rows(rows, shown)])
    return "\n".join([f"<page>\n{_escape_page_tags(body)}\n</page>", *notes])


def _escape_page_tags(text: str) -> str:
    """Keeps a page's own text from closing the `<page>` tag that marks it as untrusted."""
    return _PAGE_TAG_START.sub("‹", text)


def _format_header(page: Page) -> str:
    url = unquote(page.url)
    if len(url) > MAX_URL_CHARS:
        url = f"{url[:MAX_URL_CHARS]}..."
    lines = [f"{page.title[:MAX_TITLE_CHARS]} | {url}".removeprefix(" | ")]
    if page.error:
        lines.append(f"It did not load: {page.error}")
    if (page.status or 0) >= FIRST_ERROR_STATUS:
        lines.append(f"HTTP error {page.status}")
    lines += [f"Alert: {alert}" for alert in page.alerts]
    return "\n".join(escape_element_ids(collapse_whitespace(line)) for line in lines if line)


def _rank_rows(rows: list[OutlineRow], keywords: frozenset[str], budget: int) -> list[int]:
    """Returns the rows' indexes in the order in which they get a share of the budget."""
    if sum(row.cost for row in rows) <= budget:
        return list(range(len(rows)))
    ranks = _ranks_by_position(rows)
    focus_budget = budget * MAX_FOCUS_SHARE
    for index in _rows_matching_focus(rows, keywords):
        focus_budget = focus_budget - rows[index].cost - GAP_MARKER_CHARS
        if focus_budget < 0:
            break
        ranks[index] = 0
    for index in reversed(range(len(rows) - 1)):
        if rows[index].kind == "heading":  # it is shown whenever the row below it is
            ranks[index] = min(ranks[index], ranks[index + 1])
    return sorted(range(len(rows)), key=ranks.__getitem__)


def _ranks_by_position(rows: list[OutlineRow]) -> list[float]:
    """Ranks each row by the weighted number of characters before it in its own list or kind of row. Lower is better.

    Every list thus gets a like share of the budget, and the long ones lose their ends first.
    """
    chars_used: dict[object, float] = {}
    lists_seen: Counter[object] = Counter()
    ranks = []
    for row in rows:
        group = row.kind, row.first.region
        series = group, row.series
        if series not in chars_used:
            chars_used[series] = LATER_LIST_PENALTY_CHARS * lists_seen[group]
            lists_seen[group] += 1
        ranks.append(chars_used[series] * _KIND_WEIGHTS[row.kind] * _REGION_WEIGHTS.get(row.first.region or "", 1))
        chars_used[series] += row.cost
    return ranks


def _rows_matching_focus(rows: list[OutlineRow], keywords: frozenset[str]) -> list[int]:
    """Returns the indexes of the rows that contain uncommon keywords, best first by inverse document frequency."""
    if not keywords:
        return []
    matched = [keywords.intersection(row.words) for row in rows]
    row_counts = Counter(word for words in matched for word in words)
    common = COMMON_WORD_SHARE * len(rows)
    scores = [
        sum(math.log(len(rows) / row_counts[word]) for word in words if row_counts[word] < common) for words in matched
    ]
    return sorted((index for index, score in enumerate(scores) if score), key=lambda index: -scores[index])


def _search_rows(rows: list[OutlineRow], find: str) -> tuple[list[int], int]:
    """Returns the indexes of the rows to show for a search, and how many rows contain all its words.

    If none contains them all, the rows that contain the most are shown.
    """
    words, phrase = set(singular_words(find)), collapse_whitespace(find.casefold())

    def count_words(row: OutlineRow) -> int:
        if phrase in f"{row.text} {row.choices}".casefold():
            return max(len(words), 1)  # a phrase of symbols has no words
        return len(words.intersection(row.words))

    counts = [count_words(row) for row in rows]
    best = max(counts, default=0)
    matches = [index for index, count in enumerate(counts) if count == best] if best else []
    to_show = []
    for index in matches:
        to_show += [index, _context_index(rows, index)]
        if len(matches) <= MAX_MATCHES_WITH_CONTEXT:
            to_show += [neighbour for neighbour in (index - 1, index + 1) if 0 <= neighbour < len(rows)]
    return list(dict.fromkeys(to_show)), len(matches) if best >= len(words) else 0


def _context_index(rows: list[OutlineRow], index: int) -> int:
    """Returns the index of the field that a value belongs to, or of the heading or table header above another row."""
    kinds = ("controls", "list") if rows[index].kind == "value" else ("heading",)
    return next((above for above in reversed(range(index)) if rows[above].kind in kinds), index)


def _take_rows_that_fit(rows: list[OutlineRow], order: list[int], budget: int) -> tuple[set[int], list[int]]:
    """Splits `order` into the first rows that fit in the budget, at least one, and the rest."""
    shown: set[int] = set()
    for position, index in enumerate(order):
        # A row splits a gap in two, shortens it or closes it, as it has none, one or both of its neighbours.
        neighbours = sum([index - 1 in shown, index + 1 in shown or index + 1 == len(rows)])
        budget -= rows[index].cost + GAP_MARKER_CHARS * (1 - neighbours)
        if budget < 0 and shown:
            return shown, order[position:]
        shown.add(index)
    return shown, []


def _format_rows(rows: list[OutlineRow], shown: set[int]) -> Iterator[str]:
    section, last = "main", -1
    for index in sorted(shown):
        if index > last + 1:
            yield _format_gap(rows[last + 1 : index])
        row_section = _section_name(rows[index].first)
        if row_section != section:
            yield f"-- {row_section} --"
        yield rows[index].text
        section, last = row_section, index
    if shown and last + 1 < len(rows):
        yield _format_gap(rows[last + 1 :])


def _section_name(line: RenderedLine) -> str:
    if line.covered:
        return "behind the dialog"
    return line.region if line.region and line.region != "search" else "main"


def _format_gap(rows: list[OutlineRow]) -> str:
    noun = "rows" if len(rows) > 1 else "row"
    if all(row.kind == "value" for row in rows):
        noun = "lines of this field"
    return f"... {len(rows)} {noun} left out"
