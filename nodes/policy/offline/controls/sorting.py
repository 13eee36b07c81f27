"""Finds the controls that sort a list."""

import re
from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.page import Page
from asusual.core.text.matching import split_words
from asusual.core.vocabulary import contains_listed_phrase, word_list, word_table
from asusual.core.vocabulary.meanings import parse_sort_order
from asusual.nodes.policy.offline.controls.choices import Selectable, selectables_on
from asusual.nodes.policy.offline.labels import content_roots, label_matches_exactly


class SortSpec(NamedTuple):
    """A sort as its column and its direction."""

    column: str
    field: str | None
    direction: str | None

    @property
    def key(self) -> str:
        return self.column or self.field or ""


def parse_sort_label(label: str) -> SortSpec:
    field, direction = parse_sort_order(label)
    noise = " ".join(
        [*word_list("sort.controls"), *word_table("sort.directions")["asc"], *word_table("sort.directions")["desc"]]
    )
    column = " ".join(
        word for word in split_words(label) if word not in {*split_words(noise), "first", "column", "activate"}
    )
    return SortSpec(column, field, direction)


def sort_spec_of(constraint: Constraint) -> SortSpec:
    wanted = parse_sort_label(constraint.texts[0])
    via = constraint.via
    if wanted.direction is None and via and via.raw:
        spelled = "desc" if via.raw.startswith("-") else parse_sort_order(f"{via.param} {via.raw}").direction
        return wanted._replace(direction=spelled)
    return wanted


def is_sort_control(offer: Selectable) -> bool:
    element = offer.element
    if element.item is not None or (
        contains_listed_phrase(offer.label, "controls.remove")
        and not label_matches_exactly(offer.label, offer.column or "")
    ):
        return False
    link = re.split(r"[?#]", element.href or "", maxsplit=1)[-1] if parse_sort_order(offer.label).direction else ""
    return bool(offer.column) or contains_listed_phrase(f"{offer.context} {offer.label} {link}", "sort.controls")


def _match_strength(offer: Selectable, constraint: Constraint, wanted: SortSpec) -> int:
    """3 for the very label, 2 for the same column, 1 for the same meaning, else 0."""
    label = offer.label or offer.column or ""
    given = parse_sort_label(offer.column or label)
    stated = None if offer.column else given.direction
    if stated and wanted.direction and stated != wanted.direction:
        return 0
    raw = constraint.via.raw if constraint.via else None
    if offer.is_remembered(constraint.via) or (offer.option and offer.option.value == raw and is_sort_control(offer)):
        return 3
    if not (is_sort_control(offer) or (stated and offer.element.item is None and not offer.element.href)):
        return 0
    if label_matches_exactly(label, constraint.texts[0]):
        return 3
    if content_roots(given.column) and content_roots(given.column) == content_roots(wanted.column):
        return 2
    return int(given.field is not None and given.field == wanted.field)


def find_sort_controls(constraint: Constraint, page: Page) -> list[Selectable]:
    """The controls that best match the order."""
    wanted = sort_spec_of(constraint)
    scored = [(_match_strength(o, constraint, wanted), o) for o in selectables_on(page) if o.element.item is None]
    best = max((score for score, _ in scored), default=0)
    fitting = [offer for score, offer in scored if score and score == best]
    # A second select with the same options only breaks ties.
    first = next((offer.element for offer in fitting if offer.option), None)
    return [offer for offer in fitting if not offer.option or offer.element is first]
