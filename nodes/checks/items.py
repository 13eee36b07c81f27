"""What a list's own entries say: their values, their order, and whether they fit a constraint."""

import hashlib
import re
from itertools import pairwise

from asusual.core.constraints import Constraint
from asusual.core.meanings import keep_meaning, sort_meaning
from asusual.core.page import Item, Page
from asusual.core.text import mentions
from asusual.core.vocabulary import says, sense
from asusual.nodes.checks.labels import about, day_in, is_yes, numbers, quantity, roots, same, span_of, values_of

_COUNTED = re.compile(r"(-?\d[\d,.]*)\s*([^\W\d]+)|([^\W\d]+):\s*(-?\d[\d,.]*)")
_ANY_NOTHING = re.compile(r"\b(?:no|0) (?:\w+ ){1,2}(?:found|match)|\bfound 0\b", re.IGNORECASE)
_NEGATIVE = re.compile(r"\b(?:0|no|not|none|nothing|couldn)\b", re.IGNORECASE)
STRAY_SHARE = 0.3
"""Sponsored and pinned entries break any order or filter. Up to this share of them refutes nothing."""


def listing(page: Page) -> str:
    """A digest of which results are on show, and in what order."""
    titles = "\n".join(f"{item.title} {item.price}" for item in page.items)
    return hashlib.blake2s(titles.encode(), digest_size=6).hexdigest()


def says_nothing_found(page: Page) -> bool:
    lines = (line for line in page.text.splitlines() if _NEGATIVE.search(line))
    saying = (line for line in lines if says(line, "page.nothing") or _ANY_NOTHING.search(line))
    return any(not (keep_meaning(line) or mentions(line, "selected")) for line in saying)


def is_empty(page: Page) -> bool:
    """Whether the list has no results. A table may say so in its only row."""
    return len(page.items) < 2 and says_nothing_found(page) and all(says(i.text, "page.nothing") for i in page.items)


def cell(item: Item, key: str) -> str | None:
    """The item's value in the column that the key names."""
    field = sort_meaning(key).field
    exact = (text for column, text in item.cells.items() if roots(column) and roots(column) == roots(key))
    close = (text for column, text in item.cells.items() if about(column, key))
    alike = [text for column, text in item.cells.items() if field and sort_meaning(column).field == field]
    return next(exact, next(close, alike[0] if len(alike) == 1 else None))


def stated_number(item: Item, key: str) -> float | None:
    """The item's number for a key, where the page leaves no doubt which it is."""
    if (text := cell(item, key)) is not None:
        return quantity(text)
    return {"price": item.price, "rating": item.rating}.get(sense(key, "page.keys") or sort_meaning(key).field or "")


def number(item: Item, key: str) -> float | None:
    """The stated number, or else one that stands beside the key in the item's text."""
    if (stated := stated_number(item, key)) is not None or item.cells:
        return stated
    field = sort_meaning(key).field
    for before, noun, label, after in _COUNTED.findall(item.text.replace(item.title, "")):
        if about(noun or label, key) or (field and sort_meaning(noun or label).field == field):
            return numbers(before or after)[0]
    return day_in(item.text) if field == "date" else None


def rank(item: Item, key: str) -> float | str | None:
    """What the item is sorted by."""
    if (found := number(item, key)) is not None:
        return found
    text = cell(item, key) or (item.title if sort_meaning(key).field == "name" else None)
    return text.casefold() if text else None


def ranks(items: list[Item], key: str) -> list[float] | list[str]:
    found = [rank(item, key) for item in items]
    figures = [value for value in found if isinstance(value, float | int)]
    return figures if len(figures) * 2 > len(items) else [value for value in found if isinstance(value, str)]


def disorder(values: list[float] | list[str], direction: str | None) -> float | None:
    """The share of neighbours that stand the wrong way round, if there are any that differ."""
    rising = [a < b for a, b in pairwise(values) if a != b]  # type: ignore[operator]
    if not rising:
        return None
    share = sum(rising) / len(rising)
    return {"asc": 1 - share, "desc": share}.get(direction or "", min(share, 1 - share))


def fits(item: Item, constraint: Constraint) -> bool | None:
    """Whether the item meets a filter; None where the list does not say."""
    text = cell(item, constraint.key)
    values = values_of(constraint)
    if text and constraint.op in ("eq", "in") and any(same(text, value) for value in values):
        return True
    if span := span_of(constraint):
        found = number(item, constraint.key)
        return None if found is None else span.holds(found)
    whole = f"{item.title} | {item.text}"
    if text:
        named = any(mentions(text, value) for value in values)
        coded = any(is_yes(value) or value.isdigit() for value in values) and quantity(text) is None
        return None if coded else named != (constraint.op == "not")
    named = any(mentions(whole, constraint.key if is_yes(v) else v) for v in values if is_yes(v) or not v.isdigit())
    if constraint.op == "not":
        return not named
    return True if named else None
