"""Whether a list is in the order asked for: by its results, and by the control that sorts it."""

import re
from itertools import pairwise

from asusual.core.constraints import Constraint
from asusual.core.execution import Situation
from asusual.core.meanings import sort_meaning
from asusual.core.page import Item, Page
from asusual.core.ranges import numbers
from asusual.core.text import words
from asusual.core.vocabulary import says, senses, terms
from asusual.memory.urls.write import carries
from asusual.nodes.checker.controls import Choice, choices_on
from asusual.nodes.checker.fields import has_next_page, number_of, results
from asusual.nodes.checker.finding import Finding, doubted, proved, refuted
from asusual.nodes.checker.names import is_value
from asusual.nodes.checker.sending import is_unsent

STRAY_SHARE = 0.3
"""Sponsored and pinned results break any order or filter. Up to this share of them refutes nothing."""
FEWEST_TO_REFUTE = 4
"""Among fewer results, one that is pinned is more than that share."""


def direction_of(constraint: Constraint) -> str | None:
    raw = constraint.via.raw if constraint.via else None
    remembered = raw and ("desc" if raw.startswith("-") else sort_meaning(raw).direction)
    return sort_meaning(constraint.texts[0]).direction or remembered or None


def column_of(label: str) -> str:
    """The label without the words that only say that it sorts, and which way."""
    directions = senses("sort.directions")
    plain = words(" ".join([*terms("sort.controls"), *directions["asc"], *directions["desc"], "first"]))
    return " ".join(word for word in words(label) if word not in plain) or sort_meaning(label).field or ""


def check_results_order(constraint: Constraint, page: Page) -> Finding | None:
    items, column, direction = results(page), column_of(constraint.texts[0]), direction_of(constraint)
    if len(items) == 1 and any(says(f"{e.name} {e.group} {e.hint}", "sort.controls") for e in page.elements):
        return proved("there is only one result")
    stated = [number for item in items if (number := number_of(item, column)) is not None]
    values = stated or [number for item in items if (number := _counted(item, column)) is not None]
    rising = [first < second for first, second in pairwise(values) if first != second]
    if not rising and len(stated) == len(items) > 0 and not has_next_page(page):
        return proved(f"all the results have the same {column}")
    if not rising or len(values) * 2 <= len(items):
        return None
    share = sum(rising) / len(rising)
    wrong = {"asc": 1 - share, "desc": share}.get(direction or "", min(share, 1 - share))
    if wrong == 0 and direction:
        return proved(f"the results are in order of {column}, from {values[0]:.10g} to {values[-1]:.10g}")
    if wrong > STRAY_SHARE and len(stated) >= FEWEST_TO_REFUTE:
        return refuted(f"the results are not in order of {column}")
    return None


def check_sorter(constraint: Constraint, situation: Situation) -> Finding | None:
    page, value, via, direction = situation.page, constraint.texts[0], constraint.via, direction_of(constraint)
    for header in page.elements:
        if header.sorted and is_value(column_of(header.column or header.name), column_of(value)):
            right = direction in (None, header.sorted)
            return Finding(right, f'sorted by "{header.column or header.name}", {header.sorted}ending')
    named = [choice for choice in choices_on(page) if _names_order(choice, constraint)]
    for choice in (each for each in named if each.on):
        if is_unsent(choice.control, constraint, situation):
            return doubted("it is chosen, but its form was not sent")
        # A link such as "votes" stays current whichever way the list runs.
        remembered = via is not None and (bool(via.param and carries(page.url, via)) or choice.label == via.option)
        if direction in (None, sort_meaning(choice.label).direction) or remembered:
            return proved(f'sorted by "{choice.label}"')
    if named and all(choice.on is False for choice in named):
        return refuted(f'"{named[0].label}" is not chosen')
    return None


def _names_order(choice: Choice, constraint: Constraint) -> bool:
    value, via, meaning = constraint.texts[0], constraint.via, sort_meaning(choice.label)
    if not (meaning.direction or says(f"{choice.heading} {choice.control.hint}", "sort.controls")):
        return bool(via and via.option == choice.label and via.name == choice.control.name)
    if is_value(choice.label, value) or (via and via.raw and choice.code == via.raw):
        return True
    same_column = is_value(column_of(choice.label), column_of(value))
    alike = same_column or (meaning.field is not None and meaning.field == sort_meaning(value).field)
    return alike and meaning.direction in (None, direction_of(constraint))


def _counted(item: Item, column: str) -> float | None:
    """The number that a result gives with the column's name after it, as in "74 votes"."""
    for figure, noun in re.findall(r"(-?\d[\d,.]*) ([^\W\d]+)", item.text.replace(item.title, "")):
        if is_value(noun, column):
            return numbers(figure)[0]
    return None
