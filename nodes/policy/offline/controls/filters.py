"""Finds the controls for a filter or a travel mode, and the fields in which to type a value."""

from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.habits import Via
from asusual.core.page import Element, Page
from asusual.core.text.labels import strip_trailing_count
from asusual.core.text.matching import contains_phrase, split_words
from asusual.core.text.quantities import constraint_range, parse_numbers, parse_range
from asusual.core.vocabulary import contains_listed_phrase, find_meaning, word_list
from asusual.core.vocabulary.meanings import parse_travel_mode
from asusual.memory.urls.editing import url_has_constraint
from asusual.nodes.policy.offline.controls.choices import Selectable, descriptive_text, editable_fields, selectables_on
from asusual.nodes.policy.offline.labels import content_roots, is_affirmative, label_matches_exactly, relates_to_key


class FieldInput(NamedTuple):
    """A text that belongs in a field."""

    field: Element
    text: str

    @property
    def is_filled(self) -> bool:
        """Whether the field holds the text, allowing for a site that completes words or reformats numbers."""
        current = self.field.value or ""
        if any(map(str.isalpha, self.text)):
            roots = content_roots(self.text)
            return contains_phrase(current, self.text) or (bool(roots) and roots <= content_roots(current))
        return bool(current) and parse_numbers(current) == parse_numbers(self.text)


def _label_matches(choice: Selectable, constraint: Constraint, value: str) -> bool:
    label = choice.label
    is_under_key = relates_to_key(choice.context, constraint.key)
    if constraint.op == "not":
        return contains_listed_phrase(label, "controls.exclude") and contains_phrase(label, value)
    if constraint.op in ("eq", "in"):
        if _matches_switch(label, constraint.key, value, is_under_key=is_under_key):
            return True
        is_option_value = is_under_key and choice.option is not None and choice.option.value == value
        if label_matches_exactly(label, value) or is_option_value:
            # A bare "Yes" or "2" could belong to any filter.
            return is_under_key or not (is_affirmative(value) or value.isdigit())
        if constraint.kind == "mode" and (mode := parse_travel_mode(value)):
            return len(split_words(label)) < 3 and parse_travel_mode(label or choice.element.hint) == mode
    wanted_range = constraint_range(constraint)
    if not wanted_range or not (is_under_key or relates_to_key(label, constraint.key)):
        return False
    label_range = parse_range(label)
    return bool(label_range and label_range.equals(wanted_range))


def _matches_switch(label: str, key: str, value: str, *, is_under_key: bool) -> bool:
    """Matches an on/off value. For "in stock: yes", that is a box labelled "In stock", or "Yes" under that heading."""
    bare_label = strip_trailing_count(label)
    if is_affirmative(value) and (label_matches_exactly(label, key) or (is_under_key and is_affirmative(bare_label))):
        return True
    off_words = word_list("controls.off")
    return is_under_key and value.casefold() in off_words and bare_label.casefold() in off_words


def find_filter_choices(constraint: Constraint, value: str, page: Page) -> list[Selectable]:
    """Returns the controls that select this value, most likely first."""
    is_single = len(constraint.texts) == 1 or constraint.op == "between"
    matches = []
    for choice in selectables_on(page):
        is_header = choice.column and not choice.option
        if is_header or (choice.element.posts and choice.element.role == "button"):
            continue
        if _label_matches(choice, constraint, value) or (is_single and _is_remembered_choice(choice, constraint, page)):
            matches.append(choice)
    best = (
        [choice for choice in matches if choice.option and choice.is_remembered(constraint.via)]
        or [choice for choice in matches if is_confident_match(choice, constraint)]
        or matches
    )
    return sorted(
        best, key=lambda choice: (choice.element.item is not None, choice.element.hidden, not choice.has_state)
    )


def _is_remembered_choice(choice: Selectable, constraint: Constraint, page: Page) -> bool:
    """Returns whether this is the remembered control, or a link that adds the remembered parameter to the URL."""
    if choice.is_remembered(constraint.via):
        if choice.element.role == "combobox" and not choice.option:
            return False
        # The history may have recorded the form's "Apply" button, which selects nothing itself.
        is_apply_button = contains_listed_phrase(choice.label, "controls.apply")
        return not is_apply_button or label_matches_exactly(choice.label, constraint.texts[0])
    return (
        choice.element.item is None
        and url_has_constraint(choice.element.href or "", constraint)
        and not url_has_constraint(page.url, constraint)
    )


def is_confident_match(choice: Selectable, constraint: Constraint) -> bool:
    """Returns whether the history or the surrounding text, and not just the label, ties a control to the constraint."""
    return choice.is_remembered(constraint.via) or relates_to_key(choice.context, constraint.key)


def find_field_inputs(constraint: Constraint, page: Page) -> list[FieldInput]:
    """Returns the fields for the constraint, each with its text. A range needs a field for both of its bounds."""
    values = constraint.texts
    fields = [field for field in editable_fields(page) if field.item is None]
    remembered = [field for field in fields if _is_remembered_field(field, constraint.via)]
    named = [field for field in fields if relates_to_key(field.name, constraint.key)]
    related = named or [field for field in fields if relates_to_key(descriptive_text(field), constraint.key)]
    if constraint.op in ("eq", "in"):
        candidates = remembered or related
        return [FieldInput(candidates[0], values[0])] if candidates else []

    bounds = {"lte": values[-1], "gte": values[0]} if constraint.op == "between" else {constraint.op: values[0]}
    inputs = []
    for op, text in bounds.items():
        field = remembered[0] if remembered and len(bounds) == 1 else _field_for_bound(op, related)
        if field is None:
            return []
        inputs.append(FieldInput(field, text))
    return inputs


def _is_remembered_field(field: Element, via: Via | None) -> bool:
    if not (via and via.name and label_matches_exactly(field.name, via.name)):
        return False
    return not via.group or relates_to_key(descriptive_text(field), via.group)


def _field_for_bound(op: str, fields: list[Element]) -> Element | None:
    """Returns the field labelled for this bound ("Min", "Max"). Of two unlabelled fields, the second is the maximum."""
    for field in fields:
        if op == (find_meaning(field.name, "amounts.bound_labels") or find_meaning(field.hint, "amounts.bound_labels")):
            return field
    if len(fields) == 2:
        return fields[1] if op == "lte" else fields[0]
    return None


def is_entered(constraint: Constraint, page: Page) -> bool:
    """Returns whether the constraint's value is selected or typed in. Only the checker says whether it is met."""
    choices = (choice for value in constraint.texts for choice in find_filter_choices(constraint, value, page))
    if any(choice.is_selected and choice.element.item is None for choice in choices):
        return True
    inputs = find_field_inputs(constraint, page)
    return bool(inputs) and all(entry.is_filled for entry in inputs)
