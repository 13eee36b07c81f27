"""What the state of an exactly named control says of a filter, a mode or a field."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.execution import Situation
from asusual.core.page import Element, Page
from asusual.core.text.matching import contains_phrase, split_words
from asusual.core.text.quantities import constraint_range, parse_numbers, parse_range
from asusual.core.vocabulary import contains_listed_phrase, find_meaning
from asusual.core.vocabulary.meanings import parse_travel_mode
from asusual.core.web.aria import VALUE_ROLES
from asusual.nodes.checker.offline.item_fields import check_field_value
from asusual.nodes.checker.offline.labels import is_true_value, label_equals_value, label_names_key, strip_result_count
from asusual.nodes.checker.offline.signal import CheckSignal, doubted, proved, refuted
from asusual.nodes.checker.offline.submission import is_unsubmitted, submitted_values

_FILTER_CHIP = re.compile(r"(.+?)\s*[×✕✖✗⨯]")


class ChoiceState(NamedTuple):
    """A tick box, a tab, a link, a chip, or one option of a select."""

    control: Element
    label: str
    heading: str | None
    on: bool | None
    """None if the control shows no state, so that it may be in force all the same."""
    code: str | None = None
    """The value that a form would send for it."""


def choice_states_on(page: Page) -> Iterator[ChoiceState]:
    for control in (each for each in page.elements if each.item is None):
        if control.options:
            heading = control.name or control.group
            yield from (
                ChoiceState(control, each.label, heading, each.selected, each.value) for each in control.options
            )
        elif control.role in VALUE_ROLES:
            continue
        elif chip := _FILTER_CHIP.fullmatch(control.name):
            yield ChoiceState(control, chip[1], control.group, True)
        else:
            yield ChoiceState(control, control.name, control.group, control.current or control.checked)


def check_controls(constraint: Constraint, situation: Situation, *, sent: bool = True) -> CheckSignal | None:
    """With `sent`, a state counts only once the site has heard of it."""
    page = situation.page
    named = _matching_choices(constraint, page)
    chosen = [choice for choice in named if choice.on]
    typed = _matching_fields(constraint, page)
    filled = bool(typed) and all(holds for _, holds in typed)
    controls = [choice.control for choice in chosen] or [field for field, _ in typed if filled]
    if sent and any(is_unsubmitted(control, constraint, situation) for control in controls):
        return doubted("it is entered, but its form was not sent")
    if chosen:
        return proved(f'"{strip_result_count(chosen[0].label)}" is chosen')
    held = " and ".join(f'"{field.name or constraint.key}" holds "{field.value or ""}"' for field, _ in typed)
    if filled:
        return proved(held)
    if constraint.op == "not":
        return _check_exclusion(constraint, page)
    if off := next((choice for choice in named if choice.on is False), None):
        seen = f'"{strip_result_count(off.label)}" is not chosen'
        return (
            refuted(seen)
            if label_names_key(off.heading, constraint) or label_names_key(off.label, constraint)
            else doubted(seen)
        )
    return doubted(held) if any(field.value for field, _ in typed) else None


def check_sent_values(constraint: Constraint, situation: Situation) -> CheckSignal | None:
    """By the last form that sent a value for the key, though that form has since left the page."""
    for label, value in submitted_values(situation):
        ticked = (
            value == "on"
            and constraint.op in ("eq", "in")
            and any(label_equals_value(label, v) for v in constraint.texts)
        )
        if ticked or label_names_key(label, constraint):
            holds = (
                ticked
                or _field_value_matches(constraint, value)
                or (check_field_value(constraint, value) or doubted("")).holds
            )
            return CheckSignal(holds, f'the site took "{value}" for "{label}"')
    return None


def _matching_choices(constraint: Constraint, page: Page) -> list[ChoiceState]:
    named = [choice for choice in choice_states_on(page) if _choice_matches(choice, constraint)]
    return [choice for choice in named if label_names_key(choice.heading, constraint)] or named


def _choice_matches(choice: ChoiceState, constraint: Constraint) -> bool:
    label, heading, via = choice.label, choice.heading or "", constraint.via
    keyed = label_names_key(heading, constraint)
    excludes = contains_listed_phrase(f"{heading} {label}", "controls.exclude")
    if constraint.op == "not":
        return excludes and all(contains_phrase(label, value) for value in constraint.texts)
    if (wanted := constraint_range(constraint)) and (
        given := parse_range(strip_result_count(label)) or parse_range(label)
    ):
        about = keyed or find_meaning(label, "filters.keys") == (find_meaning(constraint.key, "filters.keys") or "")
        if about and given.equals(wanted):
            return True
    if constraint.op not in ("eq", "in") or contains_listed_phrase(heading, "controls.exclude"):
        return False
    if keyed and choice.code and choice.code in (*constraint.texts, via and via.raw):
        return True
    if any(map(is_true_value, constraint.texts)) and label_names_key(label, constraint):
        return True
    if any(label_equals_value(label, value) for value in constraint.texts):
        # "4" or "Paris" can answer many questions, and so can any label under another key's heading.
        ambiguous = constraint.kind == "location" or not any(map(str.isalpha, label)) or is_true_value(label)
        return keyed or not (
            ambiguous or (find_meaning(heading, "filters.keys") and find_meaning(constraint.key, "filters.keys"))
        )
    mode = parse_travel_mode(constraint.texts[0]) if constraint.kind == "mode" else None
    return mode is not None and len(split_words(label)) == 1 and parse_travel_mode(label) == mode


def _matching_fields(constraint: Constraint, page: Page) -> list[tuple[Element, bool]]:
    """The fields named for the constraint, each with whether it holds the constraint's value."""
    fields = [e for e in page.elements if e.role in VALUE_ROLES and not e.options and e.item is None]
    if constraint.op in ("eq", "in"):
        # A facet's own search box narrows its values, and not the results.
        named = [field for field in fields if field.role != "searchbox" and label_names_key(field.name, constraint)]
        return [(field, _field_value_matches(constraint, field.value or "")) for field in named[:1]]
    if constraint.op == "not":
        return []
    values = constraint.texts
    bounds = {"gte": values[0], "lte": values[-1]} if constraint.op == "between" else {constraint.op: values[0]}
    keyed = [
        field for field in fields if label_names_key(field.group, constraint) or label_names_key(field.name, constraint)
    ]
    found = []
    for side, bound in bounds.items():
        sided = [
            field
            for field in keyed
            if side
            == (find_meaning(field.name, "amounts.bound_labels") or find_meaning(field.hint, "amounts.bound_labels"))
        ]
        found += [
            (field, bool(field.value) and parse_numbers(field.value or "") == parse_numbers(bound))
            for field in sided[:1]
        ]
    return found if len(found) == len(bounds) else []


def _field_value_matches(constraint: Constraint, held: str) -> bool:
    if constraint.op not in ("eq", "in"):
        return False
    # A site completes a place with its address.
    if constraint.kind == "location":
        return any(contains_phrase(held, value) for value in constraint.texts)
    return any(
        split_words(held) == split_words(value)
        or (_is_numeric(held) and _is_numeric(value) and parse_numbers(held) == parse_numbers(value))
        for value in constraint.texts
        if split_words(value)
    )


def _is_numeric(text: str) -> bool:
    return not any(map(str.isalpha, text))


def _check_exclusion(constraint: Constraint, page: Page) -> CheckSignal | None:
    """The excluded value is on offer, and another one of the same choice is chosen in its place."""
    offered = [choice for choice in choice_states_on(page) if label_names_key(choice.heading, constraint)]
    excluded = [
        choice for choice in offered if any(label_equals_value(choice.label, value) for value in constraint.texts)
    ]
    if on := next((choice for choice in excluded if choice.on), None):
        return refuted(f'"{strip_result_count(on.label)}" is chosen')
    # The first option of a select, or of a row of tabs, is usually "any".
    others = [
        choice for choice in offered if choice.on and (choice is not offered[0] or choice.control.role == "checkbox")
    ]
    return proved(f'"{strip_result_count(others[0].label)}" is chosen') if excluded and others else None
