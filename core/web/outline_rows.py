"""Turns the lines of a page's outline into rows of text. A row is the unit that is shown or left out."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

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

MAX_PASSAGE_CHARS = 600  # longer prose is split between sentences, so that a part of it can be left out
_CONTROL_MARKUP_CHARS = 8  # roughly what a control's id and spaces add to its name

# The fields of `Element` that add nothing to the way that a link is written.
_BARE_LINK_FIELDS = {"id", "role", "name", "href", "group", "hint", "region", "row", "item"}
# A sentence, or a table cell up to its " | ".
_SENTENCE = re.compile(r".+?(?:[.!?](?=\s)|[。！？]|\s\|(?=\s)|$)\s*")

RowKind = Literal["controls", "heading", "prose", "value", "list"]
"""A `value` row is one line of the text in a field."""


class RenderedLine(NamedTuple):
    """One line of an outline, as text."""

    text: str
    """As a model reads it, with each control as `[id] name (state)`. It is not indented."""
    region: str | None = None
    controls: tuple[int, ...] = ()
    """The ids of its controls."""
    covered: bool = False
    """It lies behind a modal dialog, so `render_outline` leaves it out."""


@dataclass
class OutlineRow:
    """One or more lines that are shown or left out together."""

    lines: list[tuple[int, RenderedLine]]
    """Each line with its depth."""
    kind: RowKind
    series: int | None = None
    """A number that the rows of one list, or of one field's value, share."""
    choices: str = ""
    """All the options and menu entries of its controls, for searching. Its text may show only some."""

    @cached_property
    def first(self) -> RenderedLine:
        _, line = self.lines[0]
        return line

    @cached_property
    def text(self) -> str:
        return "\n".join("  " * depth + line.text for depth, line in self.lines)

    @cached_property
    def cost(self) -> int:
        """The characters that it takes, with its line break."""
        return len(self.text) + 1

    @cached_property
    def words(self) -> tuple[str, ...]:
        return singular_words(f"{ELEMENT_ID.sub('', self.text)} {self.choices}")


def build_rows(page: Page, keywords: frozenset[str] = frozenset(), *, searching: bool = False) -> list[OutlineRow]:
    """Returns all rows of the page in reading order. `keywords` and `searching` are as in `ChoicesFormatter`."""
    formatter = ChoicesFormatter(page, keywords, searching=searching)
    elements = {element.id: element for element in page.elements}
    rows: list[OutlineRow] = []
    for line in page.outline or _fallback_outline(page):
        link = _bare_link(line, elements)
        if link and not formatter.has_menu(link):
            rows.append(_link_row(link.id, link.name, line.region, line.covered, line.series))
        else:
            _append_line(rows, line, elements, formatter)
    return rows


def _append_line(
    rows: list[OutlineRow], line: PageLine, elements: dict[int, Element], formatter: ChoicesFormatter
) -> None:
    text = _format_line(line, elements, formatter)
    if not text:
        return
    controls = [elements[part] for part in line.parts if isinstance(part, int) and part in elements]
    entries = [entry for control in controls for entry in formatter.menu_entries(control.id)]
    options = [option.label for control in controls for option in control.options]
    choices = " ".join(options + [entry.name for entry in entries])
    rendered = RenderedLine(text, line.region, tuple([control.id for control in controls + entries]), line.covered)
    if line.depth and rows and rows[-1].kind == "list" and rows[-1].first.covered == line.covered:
        row = rows[-1]  # replaced and not changed, since it may be one that `_link_row` has cached
        rows[-1] = replace(row, lines=[*row.lines, (line.depth, rendered)], choices=f"{row.choices} {choices}")
    else:
        kind = _classify_line(line, controls, text)
        if kind == "prose" and len(text) > MAX_PASSAGE_CHARS:
            rows.extend(_passage_rows(rendered))
        else:
            rows.append(OutlineRow([(0, rendered)], kind, line.series, choices))
    for field in filter(has_long_value, controls):
        rows.extend(_value_rows(field, line))


def _passage_rows(line: RenderedLine) -> Iterator[OutlineRow]:
    for passage in _split_passages(line.text):
        ids = tuple(number for number in map(int, ELEMENT_ID.findall(passage)) if number in line.controls)
        yield OutlineRow([(0, line._replace(text=passage, controls=ids))], "prose")


def _value_rows(field: Element, line: PageLine) -> Iterator[OutlineRow]:
    """Yields the field's text as quoted lines, blank ones included."""
    for value_line in (field.value or "").splitlines():
        for passage in _split_passages(value_line) or [""]:
            quoted = RenderedLine(f"> {passage}".rstrip(), line.region, (field.id,), line.covered)
            yield OutlineRow([(0, quoted)], "value", field.id)


def _bare_link(line: PageLine, elements: dict[int, Element]) -> Element | None:
    """Returns the link that makes up a whole row of a list, if it has nothing to show but its name."""
    if len(line.parts) != 1 or line.series is None or line.depth or line.heading or isinstance(line.parts[0], str):
        return None
    link = elements.get(line.parts[0])
    is_bare = link and link.role == "link" and link.model_fields_set <= _BARE_LINK_FIELDS and link.name[:1].isalnum()
    return link if is_bare else None


@lru_cache(maxsize=10_000)  # an index page may have thousands of links, which stay the same from step to step
def _link_row(link_id: int, name: str, region: str | None, covered: bool, series: int | None) -> OutlineRow:
    line = RenderedLine(f"[{link_id}] {escape_element_ids(name)}", region, (link_id,), covered)
    return OutlineRow([(0, line)], "list", series)


def _fallback_outline(page: Page) -> Iterator[PageLine]:
    """Makes up an outline for a page that has none: its dialog, its text, its items, then its other controls."""
    ids = {element.id for element in page.elements}
    shown = [element for element in page.elements if not (element.hidden and element.opener in ids)]
    in_dialog = [element for element in shown if element.region == "dialog"]
    others = [element for element in shown if element.region != "dialog"]
    is_modal = any(not element.covered for element in in_dialog)
    for element in in_dialog:
        yield PageLine(parts=[element.id], region="dialog")
    for text in page.text.splitlines():
        yield PageLine(parts=[text], heading=1 if text == page.heading else 0)
    placed: set[int] = set()
    for index, item in enumerate(page.items):
        control_ids = [element.id for element in others if element.item == index or element.id == item.element]
        placed.update(control_ids)
        texts = ["" if item.title in item.text else item.title, item.text or " | ".join(item.cells.values())]
        yield PageLine(parts=[" | ".join(filter(None, texts)), *control_ids], series=0)
    for element in others:
        if element.id not in placed:
            label = element.row or element.group
            parts: list[int | str] = [f"{label}:", element.id] if label else [element.id]
            yield PageLine(parts=parts, region=element.region, covered=is_modal and element.covered)


def _format_line(line: PageLine, elements: dict[int, Element], formatter: ChoicesFormatter) -> str:
    text, row_choices, follows_name = "", "", False
    parts = _without_repeated_links(line.parts, elements)
    for part in parts:
        if isinstance(part, str):
            if follows_name and part.strip()[:1].isalnum():
                text += " | "  # otherwise the words after a button would read as part of its name
            text += escape_element_ids(part)
            follows_name = follows_name and not part.strip()
        elif element := elements.get(part):
            text += f" {format_control(element)}"
            if element.covered and not line.covered:
                text += " (covered)"
            if element.container and part == line.parts[0] and line.series is not None:
                row_choices += formatter.format_choices(element)  # a clickable row's menu comes after its text
            else:
                text += formatter.format_choices(element)
            if element.container:
                text += " "
            follows_name = element.role != "link" and not element.container
    text = collapse_whitespace(text + row_choices)
    if len(parts) < len(line.parts):
        text = text.lstrip("| ")
    return f"{'#' * line.heading} {text}" if line.heading and text else text


def _without_repeated_links(parts: list[int | str], elements: dict[int, Element]) -> list[int | str]:
    """Drops a link to the same URL as the next link, under the same name or none, as a card's picture often is."""
    if len(parts) < 2:
        return parts
    controls = (elements.get(part) for part in parts if isinstance(part, int))
    links = [control for control in controls if control and control.href]
    repeated = {link.id for link, after in pairwise(links) if link.href == after.href and link.name in ("", after.name)}
    return [part for part in parts if part not in repeated] if repeated else parts


def _classify_line(line: PageLine, controls: list[Element], text: str) -> RowKind:
    if line.series is not None:
        return "list"
    if line.heading or line.header:
        return "heading"
    control_chars = sum(len(control.name) + _CONTROL_MARKUP_CHARS for control in controls)
    is_mostly_links = 2 * control_chars > len(text) and len(text) <= MAX_PASSAGE_CHARS
    return "controls" if is_mostly_links or any(control.role != "link" for control in controls) else "prose"


def _split_passages(text: str) -> list[str]:
    """Splits text into passages of at most `MAX_PASSAGE_CHARS`, between sentences where it can."""
    if len(text) <= MAX_PASSAGE_CHARS:
        return [text] if text else []
    passages = [""]
    for sentence in _SENTENCE.findall(text):
        # Text without sentence ends, such as data, has to be split too.
        is_too_long = len(sentence) > MAX_PASSAGE_CHARS
        for piece in textwrap.wrap(sentence, MAX_PASSAGE_CHARS) if is_too_long else [sentence]:
            if passages[-1] and len(passages[-1]) + len(piece) > MAX_PASSAGE_CHARS:
                passages.append("")
            passages[-1] += f"{piece} " if is_too_long else piece
    return [passage.strip() for passage in passages]
