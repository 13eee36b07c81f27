"""Reads a list of results: whether it is empty, whether an item meets a filter, and where the next page is."""

import re

from asusual.core.constraints import Constraint
from asusual.core.page import Element, Item, Page
from asusual.core.text.matching import contains_phrase, singular_words
from asusual.core.text.quantities import constraint_range, parse_cell_value
from asusual.core.vocabulary import contains_listed_phrase, find_meaning, word_list
from asusual.core.vocabulary.meanings import parse_keep_destination
from asusual.nodes.policy.offline.labels import content_roots, relates_to_key

# "No products found", "0 items match"
_NO_RESULTS = re.compile(r"\b(?:no|0) (?:\w+ ){1,2}(?:found|match)|\bfound 0\b", re.IGNORECASE)
_NEGATIVE = re.compile(r"\b(?:0|no|not|none|nothing|couldn)\b", re.IGNORECASE)


def is_empty_list(page: Page) -> bool:
    """Returns whether the page says that there are no results. A table may say so in its only row."""
    if len(page.items) > 1 or not all(contains_listed_phrase(item.text, "messages.no_results") for item in page.items):
        return False
    lines = (line for line in page.text.splitlines() if _NEGATIVE.search(line))
    messages = (
        line for line in lines if contains_listed_phrase(line, "messages.no_results") or _NO_RESULTS.search(line)
    )
    # "No items in your cart" and "0 selected" are not about the results.
    return any(not (parse_keep_destination(line) or contains_phrase(line, "selected")) for line in messages)


def _cell_for_key(item: Item, key: str) -> str | None:
    """Returns the item's value in the column named by the key, or else in the first related column."""
    for column, text in item.cells.items():
        if content_roots(column) and content_roots(column) == content_roots(key):
            return text
    return next((text for column, text in item.cells.items() if relates_to_key(column, key)), None)


def item_meets_filter(item: Item, constraint: Constraint) -> bool | None:
    """Returns whether the item meets a filter, or None if the list does not show the value."""
    text = _cell_for_key(item, constraint.key)
    if bounds := constraint_range(constraint):
        listed = {"price": item.price, "rating": item.rating}.get(find_meaning(constraint.key, "filters.keys") or "")
        number = parse_cell_value(text) if text else listed
        return None if number is None else bounds.contains(number)
    is_mentioned = any(contains_phrase(text or f"{item.title} | {item.text}", value) for value in constraint.texts)
    if not (text or is_mentioned):
        return None
    return not is_mentioned if constraint.op == "not" else is_mentioned


def find_next_page_control(page: Page) -> Element | None:
    """Returns the first link or button labelled "next", with an arrow, or with the following page's number."""
    names = {singular_words(name) for name in word_list("controls.next_page")}
    symbols = ["›", ">", "→"]
    if current_page := next((int(e.name) for e in page.elements if e.name.isdecimal() and e.current), None):
        symbols.append(str(current_page + 1))
    for element in page.elements:
        if element.role not in ("link", "button") or element.disabled or element.hidden or element.posts:
            continue
        if element.item is None and (singular_words(element.name) in names or element.name.strip() in symbols):
            return element
    return None
