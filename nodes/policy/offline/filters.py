"""Finds the controls that take a filter, a mode or a field's value."""

from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.meanings import travel_meaning
from asusual.core.page import Element, Page
from asusual.core.ranges import numbers, span_in, span_of
from asusual.core.text import mentions, words
from asusual.core.vocabulary import says, sense, terms
from asusual.nodes.policy.offline.labels import about, bare, is_yes, roots, same
from asusual.nodes.policy.offline.offers import Offer, carried, fields, offers, wording


class Entry(NamedTuple):
    """A text that belongs in a field."""

    field: Element
    text: str

    @property
    def filled(self) -> bool:
        held = self.field.value or ""
        if any(map(str.isalpha, self.text)):
            return mentions(held, self.text) or bool(roots(self.text) and roots(self.text) <= roots(held))
        return bool(held) and numbers(held) == numbers(self.text)


def _names(offer: Offer, constraint: Constraint, value: str) -> bool:
    label, keyed = offer.label, about(offer.context, constraint.key)
    if constraint.op == "not":
        return says(label, "page.excluding") and mentions(label, value)
    if constraint.op in ("eq", "in"):
        if is_yes(value) and (same(label, constraint.key) or (keyed and is_yes(bare(label)))):
            return True
        if value.casefold() in terms("page.no") and keyed and bare(label).casefold() in terms("page.no"):
            return True
        if same(label, value) or (keyed and offer.option is not None and offer.option.value == value):
            return keyed or not (is_yes(value) or value.isdigit())
        if constraint.kind == "mode" and (meaning := travel_meaning(value)):
            return len(words(label)) < 3 and travel_meaning(label or offer.element.hint) == meaning
    wanted = span_of(constraint)
    given = wanted and (keyed or about(label, constraint.key)) and span_in(label)
    return bool(wanted and given and given.equals(wanted))


def choices(constraint: Constraint, value: str, page: Page) -> list[Offer]:
    """The controls that choose this value, likeliest first."""
    single = len(constraint.texts) == 1 or constraint.op == "between"
    found = [
        offer
        for offer in offers(page)
        if not (offer.column and not offer.option)
        and not (offer.element.posts and offer.element.role == "button")
        and (_names(offer, constraint, value) or (single and _replays(offer, constraint, page)))
    ]
    keyed = [offer for offer in found if offer.option and offer.is_remembered(constraint.via)]
    keyed = keyed or [offer for offer in found if is_sure(offer, constraint)]
    return sorted(keyed or found, key=lambda o: (o.element.item is not None, o.element.hidden, not o.has_state))


def _replays(offer: Offer, constraint: Constraint, page: Page) -> bool:
    """Whether it is the remembered control. Buttons that merely send a form are remembered too, and are not."""
    if offer.is_remembered(constraint.via):
        if offer.element.role == "combobox" and not offer.option:
            return False
        return not says(offer.label, "page.apply") or same(offer.label, constraint.texts[0])
    return offer.element.item is None and carried(offer.element.href or "", constraint) > carried(page.url, constraint)


def is_sure(offer: Offer, constraint: Constraint) -> bool:
    """Whether more than its label ties the control to the constraint."""
    return offer.is_remembered(constraint.via) or about(offer.context, constraint.key)


def entries(constraint: Constraint, page: Page) -> list[Entry]:
    """The fields that take the constraint, each with its text."""
    via, values = constraint.via, constraint.texts
    free = [field for field in fields(page) if field.item is None]
    known = [
        field
        for field in free
        if via and via.name and same(field.name, via.name) and (not via.group or about(wording(field), via.group))
    ]
    named = [field for field in free if about(field.name, constraint.key)]
    keyed = named or [field for field in free if about(wording(field), constraint.key)]
    if constraint.op in ("eq", "in"):
        return [Entry(field, values[0]) for field in (known or keyed)[:1]]
    bounds = {"lte": values[-1], "gte": values[0]} if constraint.op == "between" else {constraint.op: values[0]}
    found = []
    for side, text in bounds.items():
        pair = keyed[side == "lte" :][:1] if len(keyed) == 2 else []
        sided = [
            field for field in keyed if side == (sense(field.name, "page.bounds") or sense(field.hint, "page.bounds"))
        ]
        found += [Entry(field, text) for field in (known if len(bounds) == 1 and known else sided or pair)[:1]]
    return found if len(found) == len(bounds) else []


def is_entered(constraint: Constraint, page: Page) -> bool:
    """Whether there is nothing left to choose or type for it. Only the checker says whether it holds."""
    offered = (offer for value in constraint.texts for offer in choices(constraint, value, page))
    held = entries(constraint, page)
    return any(o.chosen and o.element.item is None for o in offered) or (bool(held) and all(e.filled for e in held))
