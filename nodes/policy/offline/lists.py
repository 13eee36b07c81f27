"""What a list's own results say: whether there are any, whether they fit a filter, and where the next ones are."""

import re

from asusual.core.constraints import Constraint
from asusual.core.page import Element, Item, Page
from asusual.core.text.matching import contains_phrase, singular_words
from asusual.core.text.quantities import constraint_range, parse_cell_value
from asusual.core.vocabulary import contains_listed_phrase, find_meaning, word_list
from asusual.core.vocabulary.meanings import parse_keep_destination
from asusual.nodes.policy.offline.labels import content_roots, relates_to_key

_NO_RESULTS = re.compile(r"\b(?:no|0) (?:\w+ ){1,2}(?:found|match)|\bfound 0\b", re.IGNORECASE)
_NEGATIVE = re.compile(r"\b(?:0|no|not|none|nothing|couldn)\b", re.IGNORECASE)


def is_empty_list(page: Page) -> bool:
    """Whether the list has no results. A table may say so in its only row."""
    if len(page.items) > 1 or not all(contains_listed_phrase(item.text, "messages.no_results") for item in page.items):
        return False
    lines = (line for line in page.text.splitlines() if _NEGATIVE.search(line))
    saying = (line for line in lines if contains_listed_phrase(line, "messages.no_results") or _NO_RESULTS.search(line))
    return any(not (parse_keep_destination(line) or contains_phrase(line, "selected")) for line in saying)


def _cell_for_key(item: Item, key: str) -> str | None:
    """The item's value in the column that the key names."""
    exact = (
        text
        for column, text in item.cells.items()
        if content_roots(column) and content_roots(column) == content_roots(key)
    )
    return next(exact, next((text for column, text in item.cells.items() if relates_to_key(column, key)), None))


def item_meets_filter(item: Item, constraint: Constraint) -> bool | None:
    """Whether the item meets a filter; None where the list does not say."""
    text = _cell_for_key(item, constraint.key)
    if span := constraint_range(constraint):
        listed = {"price": item.price, "rating": item.rating}.get(find_meaning(constraint.key, "filters.keys") or "")
        number = parse_cell_value(text) if text else listed
        return None if number is None else span.contains(number)
    named = any(contains_phrase(text or f"{item.title} | {item.text}", value) for value in constraint.texts)
    return named != (constraint.op == "not") if text or named else None


def find_next_page_control(page: Page) -> Element | None:
    names = {singular_words(name) for name in word_list("controls.next_page")}
    here = next((int(e.name) for e in page.elements if e.name.isdecimal() and e.current), None)
    usable = (e for e in page.elements if e.role in ("link", "button") and not (e.disabled or e.hidden or e.posts))
    signs = ("›", ">", "→", *([str(here + 1)] if here else []))
    return next(
        (e for e in usable if e.item is None and (singular_words(e.name) in names or e.name.strip() in signs)), None
    )
