"""Checks a list's sort order, by the values of its items and by the state of its sort control."""

import re
from itertools import pairwise

from asusual.core.constraints import Constraint
from asusual.core.execution import Situation
from asusual.core.page import Item, Page
from asusual.core.text.matching import split_words
from asusual.core.text.quantities import parse_numbers
from asusual.core.vocabulary import contains_listed_phrase, word_list, word_table
from asusual.core.vocabulary.meanings import parse_sort_order
from asusual.memory.urls.editing import url_has_constraint
from asusual.nodes.checker.offline.controls import ChoiceState, choice_states_on
from asusual.nodes.checker.offline.item_fields import has_next_page, listed_items, numeric_field_of
from asusual.nodes.checker.offline.labels import label_equals_value
from asusual.nodes.checker.offline.signal import CheckSignal, doubted, proved, refuted
from asusual.nodes.checker.offline.submission import is_unsubmitted

MAX_OUTLIER_SHARE = 0.3
"""Sponsored and pinned results break any order or filter. Up to this share of them refutes nothing."""
MIN_ITEMS_TO_REFUTE = 4
"""In a shorter list, a single pinned result would exceed `MAX_OUTLIER_SHARE`."""
_NUMBER_AND_NOUN = re.compile(r"(-?\d[\d,.]*) ([^\W\d]+)")


def sort_direction_of(constraint: Constraint) -> str | None:
    """Returns "asc" or "desc", from the constraint's words or else from its remembered URL value, such as "-price"."""
    if direction := parse_sort_order(constraint.texts[0]).direction:
        return direction
    url_value = constraint.via.raw if constraint.via else None
    if not url_value:
        return None
    return "desc" if url_value.startswith("-") else parse_sort_order(url_value).direction


def sort_column_of(label: str) -> str:
    """Returns what a label sorts by: "Sort by price, ascending" gives "price"."""
    directions = word_table("sort.directions")
    sort_words = split_words(" ".join([*word_list("sort.controls"), *directions["asc"], *directions["desc"], "first"]))
    return (
        " ".join(word for word in split_words(label) if word not in sort_words) or parse_sort_order(label).field or ""
    )


def check_items_sorted(constraint: Constraint, page: Page) -> CheckSignal | None:
    """Checks the order of the items' own values. More than half of the items need to show one."""
    items, column, direction = listed_items(page), sort_column_of(constraint.texts[0]), sort_direction_of(constraint)
    if len(items) == 1 and any(
        contains_listed_phrase(f"{e.name} {e.group} {e.hint}", "sort.controls") for e in page.elements
    ):
        return proved("there is only one result")
    field_values = [number for item in items if (number := numeric_field_of(item, column)) is not None]
    values = field_values or [number for item in items if (number := _number_before_noun(item, column)) is not None]
    rising = [first < second for first, second in pairwise(values) if first != second]
    if not rising and len(field_values) == len(items) > 0 and not has_next_page(page):
        return proved(f"all the results have the same {column}")
    if not rising or len(values) * 2 <= len(items):
        return None
    rising_share = sum(rising) / len(rising)
    # With no direction given, the list is measured against whichever direction fits it better.
    wrong_share = {"asc": 1 - rising_share, "desc": rising_share}.get(
        direction or "", min(rising_share, 1 - rising_share)
    )
    if wrong_share == 0 and direction:
        return proved(f"the results are in order of {column}, from {values[0]:.10g} to {values[-1]:.10g}")
    if wrong_share > MAX_OUTLIER_SHARE and len(field_values) >= MIN_ITEMS_TO_REFUTE:
        return refuted(f"the results are not in order of {column}")
    return None


def check_sort_control(constraint: Constraint, situation: Situation) -> CheckSignal | None:
    """Checks the state of a sorted column header or, if there is none, of the control that sorts the list."""
    page, value, via, direction = situation.page, constraint.texts[0], constraint.via, sort_direction_of(constraint)
    for header in page.elements:
        if header.sorted and label_equals_value(sort_column_of(header.column or header.name), sort_column_of(value)):
            is_right_direction = direction in (None, header.sorted)
            return CheckSignal(is_right_direction, f'sorted by "{header.column or header.name}", {header.sorted}ending')
    choices = [choice for choice in choice_states_on(page) if _matches_sort_order(choice, constraint)]
    for choice in (choice for choice in choices if choice.on):
        if is_unsubmitted(choice.control, constraint, situation):
            return doubted("it is chosen, but its form was not sent")
        # A link such as "votes" stays selected in both directions, so its state alone does not prove the direction.
        is_remembered = via is not None and (url_has_constraint(page.url, constraint) or choice.label == via.option)
        if direction in (None, parse_sort_order(choice.label).direction) or is_remembered:
            return proved(f'sorted by "{choice.label}"')
    if choices and all(choice.on is False for choice in choices):
        return refuted(f'"{choices[0].label}" is not chosen')
    return None


def _matches_sort_order(choice: ChoiceState, constraint: Constraint) -> bool:
    """Returns whether selecting this choice would sort the list as the constraint asks."""
    value, via, meaning = constraint.texts[0], constraint.via, parse_sort_order(choice.label)
    if not (meaning.direction or contains_listed_phrase(f"{choice.heading} {choice.control.hint}", "sort.controls")):
        return bool(via and via.option == choice.label and via.name == choice.control.name)
    if label_equals_value(choice.label, value) or (via and via.raw and choice.code == via.raw):
        return True
    same_column = label_equals_value(sort_column_of(choice.label), sort_column_of(value))
    same_field = same_column or (meaning.field is not None and meaning.field == parse_sort_order(value).field)
    return same_field and meaning.direction in (None, sort_direction_of(constraint))


def _number_before_noun(item: Item, column: str) -> float | None:
    """Returns the number that precedes the column's name in the item's text: 74 for "74 votes"."""
    for number, noun in _NUMBER_AND_NOUN.findall(item.text.replace(item.title, "")):
        if label_equals_value(noun, column):
            return parse_numbers(number)[0]
    return None
