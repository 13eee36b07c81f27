"""What a list's own results say: whether there are any, whether they fit a filter, and where the next ones are."""

import re

from asusual.core.constraints import Constraint
from asusual.core.meanings import keep_meaning
from asusual.core.page import Element, Item, Page
from asusual.core.ranges import quantity, span_of
from asusual.core.text import mentions, stems
from asusual.core.vocabulary import says, sense, terms
from asusual.nodes.policy.offline.labels import about, roots

_ANY_NOTHING = re.compile(r"\b(?:no|0) (?:\w+ ){1,2}(?:found|match)|\bfound 0\b", re.IGNORECASE)
_NEGATIVE = re.compile(r"\b(?:0|no|not|none|nothing|couldn)\b", re.IGNORECASE)


def is_empty(page: Page) -> bool:
    """Whether the list has no results. A table may say so in its only row."""
    if len(page.items) > 1 or not all(says(item.text, "page.nothing") for item in page.items):
        return False
    lines = (line for line in page.text.splitlines() if _NEGATIVE.search(line))
    saying = (line for line in lines if says(line, "page.nothing") or _ANY_NOTHING.search(line))
    return any(not (keep_meaning(line) or mentions(line, "selected")) for line in saying)


def cell(item: Item, key: str) -> str | None:
    """The item's value in the column that the key names."""
    exact = (text for column, text in item.cells.items() if roots(column) and roots(column) == roots(key))
    return next(exact, next((text for column, text in item.cells.items() if about(column, key)), None))


def fits(item: Item, constraint: Constraint) -> bool | None:
    """Whether the item meets a filter; None where the list does not say."""
    text = cell(item, constraint.key)
    if span := span_of(constraint):
        listed = {"price": item.price, "rating": item.rating}.get(sense(constraint.key, "page.keys") or "")
        number = quantity(text) if text else listed
        return None if number is None else span.holds(number)
    named = any(mentions(text or f"{item.title} | {item.text}", value) for value in constraint.texts)
    return named != (constraint.op == "not") if text or named else None


def next_page(page: Page) -> Element | None:
    names = {stems(name) for name in terms("page.next")}
    here = next((int(e.name) for e in page.elements if e.name.isdecimal() and e.current), None)
    usable = (e for e in page.elements if e.role in ("link", "button") and not (e.disabled or e.hidden or e.posts))
    signs = ("›", ">", "→", *([str(here + 1)] if here else []))
    return next((e for e in usable if e.item is None and (stems(e.name) in names or e.name.strip() in signs)), None)
