"""Finds the controls that sort a list."""

import re
from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.meanings import sort_meaning
from asusual.core.page import Page
from asusual.core.text import words
from asusual.core.vocabulary import says, senses, terms
from asusual.nodes.policy.offline.labels import roots, same
from asusual.nodes.policy.offline.offers import Offer, offers


class Ordering(NamedTuple):
    """A sort as its column and its direction."""

    column: str
    field: str | None
    direction: str | None

    @property
    def key(self) -> str:
        return self.column or self.field or ""


def ordering_in(label: str) -> Ordering:
    field, direction = sort_meaning(label)
    noise = " ".join([*terms("sort.controls"), *senses("sort.directions")["asc"], *senses("sort.directions")["desc"]])
    column = " ".join(word for word in words(label) if word not in {*words(noise), "first", "column", "activate"})
    return Ordering(column, field, direction)


def ordering_of(constraint: Constraint) -> Ordering:
    wanted = ordering_in(constraint.texts[0])
    via = constraint.via
    if wanted.direction is None and via and via.raw:
        spelled = "desc" if via.raw.startswith("-") else sort_meaning(f"{via.param} {via.raw}").direction
        return wanted._replace(direction=spelled)
    return wanted


def is_sorter(offer: Offer) -> bool:
    element = offer.element
    if element.item is not None or (says(offer.label, "page.remove") and not same(offer.label, offer.column or "")):
        return False
    link = re.split(r"[?#]", element.href or "", maxsplit=1)[-1] if sort_meaning(offer.label).direction else ""
    return bool(offer.column) or says(f"{offer.context} {offer.label} {link}", "sort.controls")


def _likeness(offer: Offer, constraint: Constraint, wanted: Ordering) -> int:
    """3 for the very label, 2 for the same column, 1 for the same meaning, else 0."""
    label = offer.label or offer.column or ""
    given = ordering_in(offer.column or label)
    stated = None if offer.column else given.direction
    if stated and wanted.direction and stated != wanted.direction:
        return 0
    raw = constraint.via.raw if constraint.via else None
    if offer.is_remembered(constraint.via) or (offer.option and offer.option.value == raw and is_sorter(offer)):
        return 3
    if not (is_sorter(offer) or (stated and offer.element.item is None and not offer.element.href)):
        return 0
    if same(label, constraint.texts[0]):
        return 3
    if roots(given.column) and roots(given.column) == roots(wanted.column):
        return 2
    return int(given.field is not None and given.field == wanted.field)


def sorters(constraint: Constraint, page: Page) -> list[Offer]:
    """The controls that best match the order."""
    wanted = ordering_of(constraint)
    scored = [(_likeness(o, constraint, wanted), o) for o in offers(page) if o.element.item is None]
    best = max((score for score, _ in scored), default=0)
    fitting = [offer for score, offer in scored if score and score == best]
    # A second select with the same options only breaks ties.
    first = next((offer.element for offer in fitting if offer.option), None)
    return [offer for offer in fitting if not offer.option or offer.element is first]
