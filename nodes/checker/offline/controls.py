"""Checks a filter, a mode or a form field by the state of the control that is named for it."""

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

# An applied filter with a sign to remove it: "Red ×".
_FILTER_CHIP = re.compile(r"(.+?)\s*[×✕✖✗⨯]")


class ChoiceState(NamedTuple):
    """Something that can be selected: a checkbox, a tab, a link, a filter chip, or one option of a select."""

    control: Element
    label: str
    heading: str | None
    on: bool | None
    """None if the control shows no state, in which case it may or may not be applied."""
    code: str | None = None
    """The value that a form would send for it."""


def choice_states_on(page: Page) -> Iterator[ChoiceState]:
    """Yields the page's choices, except for controls that belong to a listed item."""
    for control in page.elements:
        if control.item is not None:
            continue
        if control.options:
            heading = control.name or control.group
            for option in control.options:
                yield ChoiceState(control, option.label, heading, option.selected, option.value)
        elif control.role in VALUE_ROLES:
            continue
        elif chip := _FILTER_CHIP.fullmatch(control.name):
            yield ChoiceState(control, chip[1], control.group, on=True)
        else:
            yield ChoiceState(control, control.name, control.group, control.current or control.checked)


def check_controls(constraint: Constraint, situation: Situation, *, sent: bool = True) -> CheckSignal | None:
    """Checks the constraint against the page's choices and text fields.

    With `sent`, a control's state counts only once it has been submitted to the site.
    """
    page = situation.page
    choices = _matching_choices(constraint, page)
    chosen = [choice for choice in choices if choice.on]
    fields = _matching_fields(constraint, page)
    fields_match = bool(fields) and all(holds for _, holds in fields)
    controls = [choice.control for choice in chosen] or [field for field, _ in fields if fields_match]
    if sent and any(is_unsubmitted(control, constraint, situation) for control in controls):
        return doubted("it is entered, but its form was not sent")
    if chosen:
        return proved(f'"{strip_result_count(chosen[0].label)}" is chosen')
    field_values = " and ".join(f'"{field.name or constraint.key}" holds "{field.value or ""}"' for field, _ in fields)
    if fields_match:
        return proved(field_values)
    if constraint.op == "not":
        return _check_exclusion(constraint, page)
    if unselected := next((choice for choice in choices if choice.on is False), None):
        seen = f'"{strip_result_count(unselected.label)}" is not chosen'
        names_key = label_names_key(unselected.heading, constraint) or label_names_key(unselected.label, constraint)
        return refuted(seen) if names_key else doubted(seen)
    return doubted(field_values) if any(field.value for field, _ in fields) else None


def check_sent_values(constraint: Constraint, situation: Situation) -> CheckSignal | None:
    """Checks the constraint against the last value submitted for its key, even if that form has left the page."""
    for label, value in submitted_values(situation):
        seen = f'the site took "{value}" for "{label}"'
        # A checkbox has the wanted value as its label, and submits "on".
        is_checked_box = value == "on" and constraint.op in ("eq", "in")
        if is_checked_box and any(label_equals_value(label, wanted) for wanted in constraint.texts):
            return proved(seen)
        if label_names_key(label, constraint):
            if _field_value_matches(constraint, value):
                return proved(seen)
            signal = check_field_value(constraint, value)
            return proved(seen) if signal and signal.holds else doubted(seen)
    return None


def _matching_choices(constraint: Constraint, page: Page) -> list[ChoiceState]:
    """Returns the choices that stand for the constraint, preferring those under a heading that names its key."""
    matches = [choice for choice in choice_states_on(page) if _choice_matches(choice, constraint)]
    return [choice for choice in matches if label_names_key(choice.heading, constraint)] or matches


def _choice_matches(choice: ChoiceState, constraint: Constraint) -> bool:
    """Returns whether selecting this choice would apply the constraint."""
    label, heading, via = choice.label, choice.heading or "", constraint.via
    if constraint.op == "not":
        excludes = contains_listed_phrase(f"{heading} {label}", "controls.exclude")
        return excludes and all(contains_phrase(label, value) for value in constraint.texts)
    is_under_key = label_names_key(heading, constraint)
    if _label_is_range(label, constraint, is_under_key=is_under_key):
        return True
    if constraint.op not in ("eq", "in") or contains_listed_phrase(heading, "controls.exclude"):
        return False
    if is_under_key and choice.code and choice.code in (*constraint.texts, via.raw if via else None):
        return True
    if any(map(is_true_value, constraint.texts)) and label_names_key(label, constraint):
        return True
    if any(label_equals_value(label, value) for value in constraint.texts):
        if is_under_key:
            return True
        # "4", "Yes" or "Paris" could be the value of many keys, and so could any label under another key's heading.
        is_ambiguous = constraint.kind == "location" or not any(map(str.isalpha, label)) or is_true_value(label)
        is_under_other_key = find_meaning(heading, "filters.keys") and find_meaning(constraint.key, "filters.keys")
        return not (is_ambiguous or is_under_other_key)
    mode = parse_travel_mode(constraint.texts[0]) if constraint.kind == "mode" else None
    return mode is not None and len(split_words(label)) == 1 and parse_travel_mode(label) == mode


def _label_is_range(label: str, constraint: Constraint, *, is_under_key: bool) -> bool:
    """Returns whether the label is exactly the constraint's range, as "4 stars & up" is for `rating >= 4`."""
    wanted_range = constraint_range(constraint)
    if not wanted_range:
        return False
    label_range = parse_range(strip_result_count(label)) or parse_range(label)
    if not label_range:
        return False
    key_meaning = find_meaning(constraint.key, "filters.keys")
    is_about_key = is_under_key or (key_meaning is not None and find_meaning(label, "filters.keys") == key_meaning)
    return is_about_key and label_range.equals(wanted_range)


def _matching_fields(constraint: Constraint, page: Page) -> list[tuple[Element, bool]]:
    """Returns the text fields named for the constraint, each with whether it holds the wanted value.

    A range needs a field for each of its bounds.
    """
    fields = [e for e in page.elements if e.role in VALUE_ROLES and not e.options and e.item is None]
    if constraint.op in ("eq", "in"):
        # A facet's own search box narrows its values, and not the results.
        named_fields = [
            field for field in fields if field.role != "searchbox" and label_names_key(field.name, constraint)
        ]
        return [(field, _field_value_matches(constraint, field.value or "")) for field in named_fields[:1]]
    if constraint.op == "not":
        return []
    values = constraint.texts
    bounds = {"gte": values[0], "lte": values[-1]} if constraint.op == "between" else {constraint.op: values[0]}
    key_fields = [
        field for field in fields if label_names_key(field.group, constraint) or label_names_key(field.name, constraint)
    ]
    matches = []
    for side, bound in bounds.items():
        field = next((field for field in key_fields if _bound_side(field) == side), None)
        if field is None:
            return []
        matches.append((field, bool(field.value) and parse_numbers(field.value or "") == parse_numbers(bound)))
    return matches


def _bound_side(field: Element) -> str | None:
    """Returns "gte" for a field such as "Min price", and "lte" for one such as "Max price"."""
    return find_meaning(field.name, "amounts.bound_labels") or find_meaning(field.hint, "amounts.bound_labels")


def _field_value_matches(constraint: Constraint, field_value: str) -> bool:
    if constraint.op not in ("eq", "in"):
        return False
    # A site may complete a place, turning "Louvre" into "Louvre, Paris, France".
    if constraint.kind == "location":
        return any(contains_phrase(field_value, value) for value in constraint.texts)
    return any(
        split_words(field_value) == split_words(value)
        or (_is_numeric(field_value) and _is_numeric(value) and parse_numbers(field_value) == parse_numbers(value))
        for value in constraint.texts
        if split_words(value)
    )


def _is_numeric(text: str) -> bool:
    return not any(map(str.isalpha, text))


def _check_exclusion(constraint: Constraint, page: Page) -> CheckSignal | None:
    """Proves a `not` constraint if the excluded value could be selected, and another one is selected instead."""
    choices = [choice for choice in choice_states_on(page) if label_names_key(choice.heading, constraint)]
    excluded = [
        choice for choice in choices if any(label_equals_value(choice.label, value) for value in constraint.texts)
    ]
    if selected := next((choice for choice in excluded if choice.on), None):
        return refuted(f'"{strip_result_count(selected.label)}" is chosen')
    # The first option of a select, or of a row of tabs, is usually "any".
    others = [
        choice for choice in choices if choice.on and (choice is not choices[0] or choice.control.role == "checkbox")
    ]
    return proved(f'"{strip_result_count(others[0].label)}" is chosen') if excluded and others else None
