"""The values that a result, or its own page, gives under a name."""

import re
from collections.abc import Sequence

from asusual.core.constraints import Constraint
from asusual.core.meanings import sort_meaning
from asusual.core.page import Item, Page
from asusual.core.ranges import quantity, span_of
from asusual.core.text import mentions, stems, words
from asusual.core.vocabulary import says, sense, terms
from asusual.nodes.checker.finding import Finding, doubted, proved, refuted
from asusual.nodes.checker.names import is_key, is_negated, is_value

QUOTED = 120  # characters
MOST_VALUE_WORDS = 3
"""A longer field is a description or a list, in which the excluded thing may stand under another name."""
# Where a title stops naming the thing and starts to describe it: "Case | for phones", "Kettle | 1.7 l".
_END_OF_NAME = re.compile(r"[,(|:]|\s[-–—]\s|\s(?:for|with|without|in|by|from)\s|\s\d[\d.,]*\s?\w{0,3}$", re.IGNORECASE)


def name_part(title: str) -> str:
    return _END_OF_NAME.split(title, maxsplit=1)[0]


def results(page: Page) -> list[Item]:
    """A table may use its only row to say that there are none."""
    return [] if len(page.items) == 1 and says(page.items[0].text, "page.nothing") else page.items


def has_next_page(page: Page) -> bool:
    onward = {stems(name) for name in terms("page.next")}
    controls = (e for e in page.elements if e.item is None and not e.disabled)
    return any(stems(e.name) in onward or e.name.strip() in ("2", "›", "»") for e in controls)


def own_lines(page: Page) -> list[str]:
    """The page's lines, less those of the results that it lists and those that only name a control."""
    listed = "\n".join(item.text for item in page.items)
    labels = {e.name for e in page.elements} | {option.label for e in page.elements for option in e.options}
    lines = filter(None, map(str.strip, page.text.splitlines()))
    return [line for line in lines if line == page.heading or (line not in labels and line not in listed)]


def number_of(item: Item, key: str) -> float | None:
    """The number in the column of that name, or the price or rating that the list gives."""
    named = Constraint(kind="filter", key=key, value="")
    if (cell := next((text for column, text in item.cells.items() if is_key(column, named)), None)) is not None:
        return quantity(cell)
    return {"price": item.price, "rating": item.rating}.get(sense(key, "page.keys") or sort_meaning(key).field or "")


def check_result(constraint: Constraint, item: Item) -> Finding | None:
    """By what the list shows of it."""
    if span := span_of(constraint):
        if (number := number_of(item, constraint.key)) is None or not _same_unit(constraint, item):
            return None
        seen = f'"{item.title}" has {constraint.key} {number:.10g}'
        return proved(seen) if span.holds(number) else refuted(seen)
    if cell := next((text for column, text in item.cells.items() if is_key(column, constraint)), None):
        return compare(constraint, cell)
    if constraint.op == "not":
        return _check_excluded(constraint, item)
    if constraint.op not in ("eq", "in"):
        return None
    worded = [value for value in constraint.texts if any(map(str.isalpha, value))]
    in_cell = any(is_value(cell, value) for cell in item.cells.values() for value in worded)
    in_name = not is_negated(item.title) and any(mentions(name_part(item.title), value) for value in worded)
    return proved(f'the list shows "{item.text or item.title}"') if in_cell or in_name else None


def is_excluded_name(constraint: Constraint) -> bool:
    """A maker has one name, so its absence tells. An ingredient has many: walnuts are nuts."""
    return constraint.op == "not" and says(constraint.key, "evidence.names")


def _check_excluded(constraint: Constraint, item: Item) -> Finding | None:
    if not is_negated(item.title) and any(mentions(name_part(item.title), value) for value in constraint.texts):
        return refuted(f'"{item.title}" is ruled out')
    return None


def check_name_is_absent(constraint: Constraint, lines: Sequence[str], where: str) -> Finding | None:
    if not is_excluded_name(constraint):
        return None
    if line := next((line for line in lines if any(mentions(line, value) for value in constraint.texts)), None):
        return doubted(f'{where} says "{line[:QUOTED]}"')
    return proved(f"{where} does not name {' or '.join(constraint.texts)}")


def check_labelled_line(constraint: Constraint, page: Page) -> Finding | None:
    """By a line such as "Colour: Red", or a label with its value on the next line."""
    lines = own_lines(page)
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        label, colon, value = line.partition(":")
        if not colon:
            tokens, length = line.split(), len(constraint.key.split())
            label, value = " ".join(tokens[:length]), " ".join(tokens[length:])
        if line != page.heading and is_key(label, constraint):
            finding = compare(constraint, value.strip() or following)
            if finding:
                # Prose can look like a field, so a line never settles the matter against the constraint.
                return finding._replace(solid=False)
    return None


def compare(constraint: Constraint, text: str) -> Finding | None:
    """The constraint against the value of a field that has its key for a name."""
    seen = f'{constraint.key} is "{text}"'
    if span := span_of(constraint):
        number = quantity(text)
        return None if number is None else proved(seen) if span.holds(number) else doubted(seen)
    equal = any(is_value(text, value) for value in constraint.texts)
    if constraint.op != "not":
        return proved(seen) if equal else doubted(seen) if 0 < len(words(text)) <= MOST_VALUE_WORDS else None
    if equal:
        return refuted(seen)
    # A field named in the plural, such as "Allergens", lists things that may be kinds of the excluded one.
    if stems(constraint.key) != words(constraint.key):
        return None
    inside = any(word in text.casefold() for value in constraint.texts for word in stems(value))
    return proved(seen) if 0 < len(words(text)) <= MOST_VALUE_WORDS and "," not in text and not inside else None


def _same_unit(constraint: Constraint, item: Item) -> bool:
    """Two kilograms are not less than 500 grams."""
    if not constraint.unit or sense(constraint.key, "page.keys") in ("price", "rating"):
        return True
    return any(mentions(f"{c} {text}", constraint.unit) for c, text in item.cells.items() if is_key(c, constraint))
