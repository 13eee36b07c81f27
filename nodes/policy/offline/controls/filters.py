"""Finds the controls that take a filter, a mode or a field's value."""

from typing import NamedTuple

from asusual.core.constraints import Constraint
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
        held = self.field.value or ""
        if any(map(str.isalpha, self.text)):
            return contains_phrase(held, self.text) or bool(
                content_roots(self.text) and content_roots(self.text) <= content_roots(held)
            )
        return bool(held) and parse_numbers(held) == parse_numbers(self.text)


def _label_matches(offer: Selectable, constraint: Constraint, value: str) -> bool:
    label, keyed = offer.label, relates_to_key(offer.context, constraint.key)
    if constraint.op == "not":
        return contains_listed_phrase(label, "controls.exclude") and contains_phrase(label, value)
    if constraint.op in ("eq", "in"):
        if is_affirmative(value) and (
            label_matches_exactly(label, constraint.key) or (keyed and is_affirmative(strip_trailing_count(label)))
        ):
            return True
        if (
            value.casefold() in word_list("controls.off")
            and keyed
            and strip_trailing_count(label).casefold() in word_list("controls.off")
        ):
            return True
        if label_matches_exactly(label, value) or (keyed and offer.option is not None and offer.option.value == value):
            return keyed or not (is_affirmative(value) or value.isdigit())
        if constraint.kind == "mode" and (meaning := parse_travel_mode(value)):
            return len(split_words(label)) < 3 and parse_travel_mode(label or offer.element.hint) == meaning
    wanted = constraint_range(constraint)
    given = wanted and (keyed or relates_to_key(label, constraint.key)) and parse_range(label)
    return bool(wanted and given and given.equals(wanted))


def find_filter_choices(constraint: Constraint, value: str, page: Page) -> list[Selectable]:
    """The controls that choose this value, likeliest first."""
    single = len(constraint.texts) == 1 or constraint.op == "between"
    found = [
        offer
        for offer in selectables_on(page)
        if not (offer.column and not offer.option)
        and not (offer.element.posts and offer.element.role == "button")
        and (_label_matches(offer, constraint, value) or (single and _is_remembered_choice(offer, constraint, page)))
    ]
    keyed = [offer for offer in found if offer.option and offer.is_remembered(constraint.via)]
    keyed = keyed or [offer for offer in found if is_confident_match(offer, constraint)]
    return sorted(keyed or found, key=lambda o: (o.element.item is not None, o.element.hidden, not o.has_state))


def _is_remembered_choice(offer: Selectable, constraint: Constraint, page: Page) -> bool:
    """Whether it is the remembered control. Buttons that merely send a form are remembered too, and are not."""
    if offer.is_remembered(constraint.via):
        if offer.element.role == "combobox" and not offer.option:
            return False
        return not contains_listed_phrase(offer.label, "controls.apply") or label_matches_exactly(
            offer.label, constraint.texts[0]
        )
    return offer.element.item is None and url_has_constraint(offer.element.href or "", constraint) > url_has_constraint(
        page.url, constraint
    )


def is_confident_match(offer: Selectable, constraint: Constraint) -> bool:
    """Whether more than its label ties the control to the constraint."""
    return offer.is_remembered(constraint.via) or relates_to_key(offer.context, constraint.key)


def find_field_inputs(constraint: Constraint, page: Page) -> list[FieldInput]:
    """The fields that take the constraint, each with its text."""
    via, values = constraint.via, constraint.texts
    free = [field for field in editable_fields(page) if field.item is None]
    known = [
        field
        for field in free
        if via
        and via.name
        and label_matches_exactly(field.name, via.name)
        and (not via.group or relates_to_key(descriptive_text(field), via.group))
    ]
    named = [field for field in free if relates_to_key(field.name, constraint.key)]
    keyed = named or [field for field in free if relates_to_key(descriptive_text(field), constraint.key)]
    if constraint.op in ("eq", "in"):
        return [FieldInput(field, values[0]) for field in (known or keyed)[:1]]
    bounds = {"lte": values[-1], "gte": values[0]} if constraint.op == "between" else {constraint.op: values[0]}
    found = []
    for side, text in bounds.items():
        pair = keyed[side == "lte" :][:1] if len(keyed) == 2 else []
        sided = [
            field
            for field in keyed
            if side
            == (find_meaning(field.name, "amounts.bound_labels") or find_meaning(field.hint, "amounts.bound_labels"))
        ]
        found += [FieldInput(field, text) for field in (known if len(bounds) == 1 and known else sided or pair)[:1]]
    return found if len(found) == len(bounds) else []


def is_entered(constraint: Constraint, page: Page) -> bool:
    """Whether there is nothing left to choose or type for it. Only the checker says whether it holds."""
    offered = (offer for value in constraint.texts for offer in find_filter_choices(constraint, value, page))
    held = find_field_inputs(constraint, page)
    return any(o.is_selected and o.element.item is None for o in offered) or (
        bool(held) and all(e.is_filled for e in held)
    )
