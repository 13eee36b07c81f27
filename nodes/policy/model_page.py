"""A page of any size as parts that each fit a prompt, the most relevant part first."""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from urllib.parse import unquote, urlsplit

from asusual.core.page import Element, Item, Page
from asusual.core.text import stems
from asusual.core.vocabulary import says, terms
from asusual.tools.chat.prompting import clip, joined

PASSAGE = 240  # characters: a label and its figure, or two sentences
OPTIONS_ROOM = 200
DETAILS = 100  # characters of a result beyond its title
CONTROLS_A_RESULT = 2
MENU = 4  # this many lines in a row that only repeat controls are a menu; fewer may be a byline
# The share of the room that each section is sure of. What one leaves goes to the others.
_SHARES = {"Results": 0.4, "Controls": 0.3, "Text": 0.3}
_FIELDS = ("textbox", "searchbox", "combobox", "listbox", "spinbutton", "slider")
_REGION_WORTH = {"dialog": 4.0, "search": 1.0, "main": 0.5, "nav": -0.5, "footer": -2.0}
_FENCE = re.compile(r"<(?=\s*/?\s*page\b)", re.I)


@dataclass
class _Entry:
    section: str
    place: int
    line: str
    worth: float
    words: str
    group: str = ""


class PageView:
    def __init__(self, page: Page, focus: str, *, finding: str = "", with_controls: bool = True) -> None:
        """Words in `finding` outweigh all else. Without controls, only those that hold a value are shown."""
        self._page = page
        sought = telling(finding or focus)
        beside = _beside(page) if with_controls else {}
        shown = {item.element for item in page.items} | {each.id for own in beside.values() for each in own}
        self._entries = [*_results(page, beside), *_controls(page, sought, shown, with_controls), *_passages(page)]
        held = [sought & set(stems(entry.words)) for entry in self._entries]
        spread = Counter(word for found in held for word in found)
        for entry, found in zip(self._entries, held, strict=True):
            # A word that is all over the page tells nothing apart.
            match = sum(1 / math.log2(1 + spread[word]) for word in found)
            entry.worth += match * (100 if finding else 3)
        self._missing = finding if finding and not spread else ""
        self._entries.sort(key=lambda entry: (-entry.worth, entry.place))

    def part(self, number: int, room: float) -> str:
        page, left = self._page, self._entries
        head = joined(
            f"{clip(page.title, 120)} | {clip(unquote(page.url), 220)}",
            page.error and f"It did not load: {clip(page.error, 200)}",
            f"HTTP {page.status}" if (page.status or 0) >= 400 else None,
            *(f"Alert: {clip(alert, 200)}" for alert in page.alerts[:3]),
        )
        shown: list[_Entry] = []
        for _ in range(number):
            shown, left = _take(left, room - len(head))
        body = joined(head, *(self._section(name, shown) for name in _SHARES))
        rest = ", ".join(f"{n} {name.lower()}" for name, n in Counter(entry.section for entry in left).items())
        return joined(
            f"<page>\n{_FENCE.sub('‹', body)}\n</page>",
            self._missing and f"The page does not hold: {clip(self._missing, 80)}",
            f"Part {number}; lines not yet shown: {rest}." if rest else f"Part {number}, the last." * (number > 1),
        )

    def _section(self, name: str, shown: list[_Entry]) -> str:
        lines, group, place = [], "", -1
        for entry in sorted((entry for entry in shown if entry.section == name), key=lambda entry: entry.place):
            if entry.group != group:
                lines.append(f"# {entry.group}".strip())
            gap = "… " if name == "Text" and entry.place != place + 1 else ""
            lines.append(gap + entry.line)
            group, place = entry.group, entry.place
        listed = f" ({len(self._page.items)} on this page{_under(self._page)})" if name == "Results" else ""
        return joined(f"{name}{listed}:", *lines) if lines else ""


def _under(page: Page) -> str:
    return f", under {clip(page.items_group, 50)}" if page.items_group else ""


def _take(entries: list[_Entry], room: float) -> tuple[list[_Entry], list[_Entry]]:
    taken: set[int] = set()
    groups: set[str] = set()
    spent = dict.fromkeys(_SHARES, 0.0)
    for rationed in (True, False):
        for index, entry in enumerate(entries):
            cost = len(entry.line) + 2 + (len(entry.group) + 6 if entry.group not in groups else 0)
            over_share = rationed and (entry.worth < 0 or spent[entry.section] + cost > room * _SHARES[entry.section])
            if index not in taken and not over_share and sum(spent.values()) + cost <= room:
                taken.add(index)
                groups.add(entry.group)
                spent[entry.section] += cost
    return [entries[index] for index in sorted(taken)], [e for index, e in enumerate(entries) if index not in taken]


def telling(text: str) -> set[str]:
    small = ("determiners", "pronouns", "prepositions", "conjunctions", "auxiliaries")
    return set(stems(text)) - {word for name in small for word in terms(f"request.{name}")}


def _beside(page: Page) -> dict[int, list[Element]]:
    """By result, the buttons and fields that are shown on its own line."""
    own: dict[int, list[Element]] = {}
    for element in page.elements:
        if element.item is not None and element.role != "link" and element.id != page.items[element.item].element:
            own.setdefault(element.item, []).append(element)
    return {item: controls[:CONTROLS_A_RESULT] for item, controls in own.items()}


def _results(page: Page, beside: dict[int, list[Element]]) -> Iterator[_Entry]:
    for index, item in enumerate(page.items):
        controls = beside.get(index, [])
        opener = f"[{item.element}] " if item.element is not None else ""
        parts = [f"{opener}{index + 1}. {clip(item.title, 110)}", _details(item, controls)]
        line = " | ".join(filter(None, [*parts, *(clip(_control(e, set()), 70) for e in controls)]))
        # The head of a list is what "the first" and a sort order mean, whatever the words.
        yield _Entry("Results", index, line, 8.0 if index < 3 else 1.0, f"{item.title} {item.text}")


def _details(item: Item, controls: list[Element]) -> str:
    text = "; ".join(f"{name}: {cell}" for name, cell in item.cells.items() if cell and cell != item.title)
    # Cells under a heading that could not be read are in the row's text alone.
    rest = [word for word in item.text.split() if word not in f"{item.title} {text}"] if text else []
    text = "; ".join(filter(None, [text, " ".join(rest)])) or item.text.replace(item.title, " ", 1)
    for control in controls:
        text = text.replace(control.name, " ", 1) if control.role == "button" and control.name else text
    text = clip(text, 2 * DETAILS if item.cells else DETAILS)
    figures = [(name, f"{n:.10g}") for name, n in (("price", item.price), ("rated", item.rating)) if n is not None]
    return ", ".join(filter(None, [text, *(f"{name} {n}" for name, n in figures if n not in text.replace(",", ""))]))


def _controls(page: Page, sought: set[str], shown: set[int | None], every: bool) -> Iterator[_Entry]:
    seen: set[tuple[str, str]] = set()
    for place, element in enumerate(page.elements):
        twin = element.href is not None and (element.name, element.href) in seen
        seen.add((element.name, element.href or ""))
        item = None if element.item is None else page.items[element.item]
        is_set = bool(element.checked or element.current or _held(element)) and element.role != "button"
        is_set |= element.sorted not in (None, "none")
        if twin or element.id in shown or (item and item.href and element.href == item.href) or not (every or is_set):
            continue
        worth = _REGION_WORTH.get(element.region or "", 0.0) + 2 * is_set
        worth += 2.5 if element.role in _FIELDS else 1.5 if element.role == "button" else element.role != "link"
        worth += 2 * (len(element.name) < 20 and says(element.name, "page.next"))
        worth -= element.hidden + element.covered + element.disabled + 3 * (item is not None)
        group = clip(item.title if item else element.group or "", 50)
        words = " ".join([element.name, element.hint, "" if item else group, *(o.label for o in element.options)])
        yield _Entry("Controls", place, _control(element, sought), worth, words, group)


def _held(element: Element) -> str:
    if element.checked is not None:
        return ""
    return ", ".join(option.label for option in element.options if option.selected) or element.value or ""


def _control(element: Element, sought: set[str]) -> str:
    """A link is the commonest control, so it goes without its role."""
    name = clip(element.name, 80)
    if not any(map(str.isalpha, name)):
        name = f"{name} ({clip(element.hint or urlsplit(element.href or '').path, 40)})".removesuffix(" ()").strip()
    special = element.input_type not in (None, "text", "submit", "button", "custom", "search", element.role)
    role = element.input_type if special else "" if element.role == "link" else element.role
    flags = {
        "checked": element.checked,
        "current": element.current,
        "open": element.expanded,
        "hidden": element.hidden,
        "covered": element.covered,
        "disabled": element.disabled or element.readonly,
        "required": element.required,
        f"{element.minimum}..{element.maximum}": element.minimum and element.maximum,
        f"sorted {element.sorted}": element.sorted not in (None, "none"),
    }
    marks = ", ".join(flag for flag, raised in flags.items() if raised)
    held = _held(element)
    labels = [option.label for option in element.options if not option.disabled and not option.selected]
    if len(" / ".join(labels)) > OPTIONS_ROOM:
        labels.sort(key=lambda label: sought.isdisjoint(stems(label)))
    parts = [
        f"[{element.id}]",
        role,
        name,
        held and held != element.name and f"= {clip(held, 100)}",
        marks and f"({marks})",
        labels and f"options: {clip(' / '.join(labels), OPTIONS_ROOM)}",
    ]
    return " ".join(part for part in parts if isinstance(part, str) and part)


def _passages(page: Page) -> Iterator[_Entry]:
    """The text that the controls and results do not already show."""
    names = {element.name for element in page.elements} | {o.label for e in page.elements for o in e.options}
    # Entries that are longer than their lines under Results, such as posts, are read here.
    brief = all(len(item.text) <= len(item.title) + DETAILS * (1 + bool(item.cells)) for item in page.items)
    listed = "\n".join(item.text for item in page.items) if brief else ""
    lines = filter(None, map(str.strip, page.text.splitlines()))
    kept: list[str] = []
    for repeated, group in groupby(lines, lambda line: line != page.heading and (line in names or line in listed)):
        run = list(group)
        kept += [] if repeated and len(run) >= MENU else run
    passages: list[str] = []
    for line in kept:
        if passages and len(passages[-1]) + len(line) < PASSAGE and line != page.heading:
            passages[-1] += f" | {line}"
        else:
            passages += textwrap.wrap(line, PASSAGE)
    start = next((place for place, text in enumerate(passages) if page.heading and text.startswith(page.heading)), 0)
    for place, text in enumerate(passages):
        # Reading begins at the page's heading; what stands above it is mostly the site's own.
        yield _Entry("Text", place, text, 0.5 + 3 / (place - start + 1) if place >= start else 0.0, text)
