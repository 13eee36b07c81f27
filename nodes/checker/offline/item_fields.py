"""Reads the named values of an item, from its entry in a list or from its own page, and checks them."""

import re
from collections.abc import Sequence

from asusual.core.constraints import Constraint
from asusual.core.page import Item, Page
from asusual.core.text.matching import contains_phrase, singular_words, split_words
from asusual.core.text.quantities import constraint_range, parse_cell_value
from asusual.core.vocabulary import contains_listed_phrase, find_meaning, word_list
from asusual.core.vocabulary.meanings import parse_sort_order
from asusual.nodes.checker.offline.labels import is_negated, label_equals_value, label_names_key
from asusual.nodes.checker.offline.signal import CheckSignal, doubted, proved, refuted

MAX_QUOTE_CHARS = 120  # of page text that is repeated in a check's message
MAX_VALUE_WORDS = 3
"""A longer field is a description or a list, in which the excluded thing may appear under another name."""
# Where a title stops naming the thing and starts to describe it: "Case | for phones", "Kettle | 1.7 l".
_END_OF_NAME = re.compile(r"[,(|:]|\s[-–—]\s|\s(?:for|with|without|in|by|from)\s|\s\d[\d.,]*\s?\w{0,3}$", re.IGNORECASE)


def title_noun_phrase(title: str) -> str:
    """Returns the part of a title that names the thing: "Case for phones" gives "Case"."""
    return _END_OF_NAME.split(title, maxsplit=1)[0]


def listed_items(page: Page) -> list[Item]:
    """Returns the page's items, or none if a table's only row says that there are no results."""
    if len(page.items) == 1 and contains_listed_phrase(page.items[0].text, "messages.no_results"):
        return []
    return page.items


def has_next_page(page: Page) -> bool:
    """Returns whether the list may go on. A wrong True can only leave a check `unverified`, so the test is loose."""
    next_labels = {singular_words(name) for name in word_list("controls.next_page")}
    controls = (e for e in page.elements if e.item is None and not e.disabled)
    return any(singular_words(e.name) in next_labels or e.name.strip() in ("2", "›", "»") for e in controls)


def prose_lines(page: Page) -> list[str]:
    """Returns the page's lines, except for those of listed items and those that are only a control's label."""
    item_text = "\n".join(item.text for item in page.items)
    labels = {e.name for e in page.elements} | {option.label for e in page.elements for option in e.options}
    lines = filter(None, map(str.strip, page.text.splitlines()))
    return [line for line in lines if line == page.heading or (line not in labels and line not in item_text)]


def numeric_field_of(item: Item, key: str) -> float | None:
    """Returns the number in the column named `key`, or else the item's price or rating if `key` means one of them."""
    cell = _cell_for(item, Constraint(kind="filter", key=key, value=""))
    if cell is not None:
        return parse_cell_value(cell)
    meaning = find_meaning(key, "filters.keys") or parse_sort_order(key).field or ""
    return {"price": item.price, "rating": item.rating}.get(meaning)


def _cell_for(item: Item, constraint: Constraint) -> str | None:
    return next((text for column, text in item.cells.items() if label_names_key(column, constraint)), None)


def check_listed_item(constraint: Constraint, item: Item) -> CheckSignal | None:
    """Checks the constraint against what the list shows of the item: its numbers, cells and title."""
    if wanted_range := constraint_range(constraint):
        if (number := numeric_field_of(item, constraint.key)) is None or not _has_same_unit(constraint, item):
            return None
        seen = f'"{item.title}" has {constraint.key} {number:.10g}'
        return proved(seen) if wanted_range.contains(number) else refuted(seen)
    if cell := _cell_for(item, constraint):
        return check_field_value(constraint, cell)
    if constraint.op == "not":
        return refuted(f'"{item.title}" is ruled out') if _title_names_any(item, constraint.texts) else None
    if constraint.op not in ("eq", "in"):
        return None
    text_values = [value for value in constraint.texts if any(map(str.isalpha, value))]
    in_cell = any(label_equals_value(cell, value) for cell in item.cells.values() for value in text_values)
    in_title = _title_names_any(item, text_values)
    return proved(f'the list shows "{item.text or item.title}"') if in_cell or in_title else None


def is_name_exclusion(constraint: Constraint) -> bool:
    """Returns whether the constraint excludes something with only one name, such as a brand.

    Only then does the absence of the word prove anything. An ingredient has many names: walnuts are nuts.
    """
    return constraint.op == "not" and contains_listed_phrase(constraint.key, "history_text.name_keys")


def _title_names_any(item: Item, values: Sequence[str]) -> bool:
    """Returns whether a value is in the title's noun phrase. A negated title, such as "Nut-free bar", names none."""
    return not is_negated(item.title) and any(contains_phrase(title_noun_phrase(item.title), value) for value in values)


def check_name_is_absent(constraint: Constraint, lines: Sequence[str], where: str) -> CheckSignal | None:
    """Proves the exclusion of a name if no line has it. `where` names the lines' source in the message."""
    if not is_name_exclusion(constraint):
        return None
    if line := next((line for line in lines if any(contains_phrase(line, value) for value in constraint.texts)), None):
        return doubted(f'{where} says "{line[:MAX_QUOTE_CHARS]}"')
    return proved(f"{where} does not name {' or '.join(constraint.texts)}")


def check_labelled_line(constraint: Constraint, page: Page) -> CheckSignal | None:
    """Checks the constraint against a line such as "Colour: Red", or a label with its value on the next line."""
    lines = prose_lines(page)
    for line, next_line in zip(lines, [*lines[1:], ""], strict=True):
        label, colon, value = line.partition(":")
        if not colon:
            tokens, key_length = line.split(), len(constraint.key.split())
            label, value = " ".join(tokens[:key_length]), " ".join(tokens[key_length:])
        if line != page.heading and label_names_key(label, constraint):
            signal = check_field_value(constraint, value.strip() or next_line)
            if signal:
                # Prose can look like a field, so a line never refutes the constraint.
                return signal._replace(is_conclusive=False)
    return None


def check_field_value(constraint: Constraint, text: str) -> CheckSignal | None:
    """Checks the constraint against `text`, the value of a field that is named for its key."""
    seen = f'{constraint.key} is "{text}"'
    if wanted_range := constraint_range(constraint):
        number = parse_cell_value(text)
        if number is None:
            return None
        return proved(seen) if wanted_range.contains(number) else doubted(seen)

    is_equal = any(label_equals_value(text, value) for value in constraint.texts)
    is_short = 0 < len(split_words(text)) <= MAX_VALUE_WORDS
    if constraint.op != "not":
        if is_equal:
            return proved(seen)
        return doubted(seen) if is_short else None

    if is_equal:
        return refuted(seen)
    # A field named in the plural, such as "Allergens", lists things that may be kinds of the excluded one.
    if singular_words(constraint.key) != split_words(constraint.key):
        return None
    has_excluded_word = any(word in text.casefold() for value in constraint.texts for word in singular_words(value))
    return proved(seen) if is_short and "," not in text and not has_excluded_word else None


def _has_same_unit(constraint: Constraint, item: Item) -> bool:
    """Returns whether the item's number is in the constraint's unit. Otherwise 2 kg would pass as under 500 g."""
    if not constraint.unit or find_meaning(constraint.key, "filters.keys") in ("price", "rating"):
        return True
    return any(
        contains_phrase(f"{column} {text}", constraint.unit)
        for column, text in item.cells.items()
        if label_names_key(column, constraint)
    )
