"""The values that a result, or its own page, gives under a name."""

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

MAX_QUOTE_CHARS = 120  # characters
MAX_VALUE_WORDS = 3
"""A longer field is a description or a list, in which the excluded thing may stand under another name."""
# Where a title stops naming the thing and starts to describe it: "Case | for phones", "Kettle | 1.7 l".
_END_OF_NAME = re.compile(r"[,(|:]|\s[-–—]\s|\s(?:for|with|without|in|by|from)\s|\s\d[\d.,]*\s?\w{0,3}$", re.IGNORECASE)


def title_noun_phrase(title: str) -> str:
    return _END_OF_NAME.split(title, maxsplit=1)[0]


def listed_items(page: Page) -> list[Item]:
    """A table may use its only row to say that there are none."""
    return (
        [] if len(page.items) == 1 and contains_listed_phrase(page.items[0].text, "messages.no_results") else page.items
    )


def has_next_page(page: Page) -> bool:
    onward = {singular_words(name) for name in word_list("controls.next_page")}
    controls = (e for e in page.elements if e.item is None and not e.disabled)
    return any(singular_words(e.name) in onward or e.name.strip() in ("2", "›", "»") for e in controls)


def prose_lines(page: Page) -> list[str]:
    """The page's lines, less those of the results that it lists and those that only name a control."""
    listed = "\n".join(item.text for item in page.items)
    labels = {e.name for e in page.elements} | {option.label for e in page.elements for option in e.options}
    lines = filter(None, map(str.strip, page.text.splitlines()))
    return [line for line in lines if line == page.heading or (line not in labels and line not in listed)]


def numeric_field_of(item: Item, key: str) -> float | None:
    """The number in the column of that name, or the price or rating that the list gives."""
    named = Constraint(kind="filter", key=key, value="")
    if (
        cell := next((text for column, text in item.cells.items() if label_names_key(column, named)), None)
    ) is not None:
        return parse_cell_value(cell)
    return {"price": item.price, "rating": item.rating}.get(
        find_meaning(key, "filters.keys") or parse_sort_order(key).field or ""
    )


def check_listed_item(constraint: Constraint, item: Item) -> CheckSignal | None:
    """By what the list shows of it."""
    if span := constraint_range(constraint):
        if (number := numeric_field_of(item, constraint.key)) is None or not _has_same_unit(constraint, item):
            return None
        seen = f'"{item.title}" has {constraint.key} {number:.10g}'
        return proved(seen) if span.contains(number) else refuted(seen)
    if cell := next((text for column, text in item.cells.items() if label_names_key(column, constraint)), None):
        return check_field_value(constraint, cell)
    if constraint.op == "not":
        return _check_excluded_in_title(constraint, item)
    if constraint.op not in ("eq", "in"):
        return None
    worded = [value for value in constraint.texts if any(map(str.isalpha, value))]
    in_cell = any(label_equals_value(cell, value) for cell in item.cells.values() for value in worded)
    in_name = not is_negated(item.title) and any(
        contains_phrase(title_noun_phrase(item.title), value) for value in worded
    )
    return proved(f'the list shows "{item.text or item.title}"') if in_cell or in_name else None


def is_name_exclusion(constraint: Constraint) -> bool:
    """A maker has one name, so its absence tells. An ingredient has many: walnuts are nuts."""
    return constraint.op == "not" and contains_listed_phrase(constraint.key, "history_text.name_keys")


def _check_excluded_in_title(constraint: Constraint, item: Item) -> CheckSignal | None:
    if not is_negated(item.title) and any(
        contains_phrase(title_noun_phrase(item.title), value) for value in constraint.texts
    ):
        return refuted(f'"{item.title}" is ruled out')
    return None


def check_name_is_absent(constraint: Constraint, lines: Sequence[str], where: str) -> CheckSignal | None:
    if not is_name_exclusion(constraint):
        return None
    if line := next((line for line in lines if any(contains_phrase(line, value) for value in constraint.texts)), None):
        return doubted(f'{where} says "{line[:MAX_QUOTE_CHARS]}"')
    return proved(f"{where} does not name {' or '.join(constraint.texts)}")


def check_labelled_line(constraint: Constraint, page: Page) -> CheckSignal | None:
    """By a line such as "Colour: Red", or a label with its value on the next line."""
    lines = prose_lines(page)
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        label, colon, value = line.partition(":")
        if not colon:
            tokens, length = line.split(), len(constraint.key.split())
            label, value = " ".join(tokens[:length]), " ".join(tokens[length:])
        if line != page.heading and label_names_key(label, constraint):
            finding = check_field_value(constraint, value.strip() or following)
            if finding:
                # Prose can look like a field, so a line never settles the matter against the constraint.
                return finding._replace(is_conclusive=False)
    return None


def check_field_value(constraint: Constraint, text: str) -> CheckSignal | None:
    """The constraint against the value of a field that has its key for a name."""
    seen = f'{constraint.key} is "{text}"'
    if span := constraint_range(constraint):
        number = parse_cell_value(text)
        return None if number is None else proved(seen) if span.contains(number) else doubted(seen)
    equal = any(label_equals_value(text, value) for value in constraint.texts)
    if constraint.op != "not":
        return proved(seen) if equal else doubted(seen) if 0 < len(split_words(text)) <= MAX_VALUE_WORDS else None
    if equal:
        return refuted(seen)
    # A field named in the plural, such as "Allergens", lists things that may be kinds of the excluded one.
    if singular_words(constraint.key) != split_words(constraint.key):
        return None
    inside = any(word in text.casefold() for value in constraint.texts for word in singular_words(value))
    return proved(seen) if 0 < len(split_words(text)) <= MAX_VALUE_WORDS and "," not in text and not inside else None


def _has_same_unit(constraint: Constraint, item: Item) -> bool:
    """Two kilograms are not less than 500 grams."""
    if not constraint.unit or find_meaning(constraint.key, "filters.keys") in ("price", "rating"):
        return True
    return any(
        contains_phrase(f"{c} {text}", constraint.unit)
        for c, text in item.cells.items()
        if label_names_key(c, constraint)
    )
