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

# How well a control matches a sort order. Higher is better.
_NO_MATCH, _SAME_FIELD, _SAME_COLUMN, _EXACT_MATCH = range(4)


class SortSpec(NamedTuple):
    """A sort order, split into what is sorted by and the direction."""

    column: str
    """The label's own words for what is sorted by."""
    field: str | None
    """Their meaning in the vocabulary, such as `price`."""
    direction: str | None

    @property
    def key(self) -> str:
        return self.column or self.field or ""


def parse_sort_label(label: str) -> SortSpec:
    """Parses a label such as "Sort by weight, descending", whose column is "weight" and direction `desc`."""
    field, direction = parse_sort_order(label)
    sort_words = " ".join(
        [*word_list("sort.controls"), *word_table("sort.directions")["asc"], *word_table("sort.directions")["desc"]]
    )
    column = " ".join(
        word for word in split_words(label) if word not in {*split_words(sort_words), "first", "column", "activate"}
    )
    return SortSpec(column, field, direction)


def sort_spec_of(constraint: Constraint) -> SortSpec:
    """Returns the constraint's sort order. A missing direction comes from the remembered URL, as in `sort=-date`."""
    wanted = parse_sort_label(constraint.texts[0])
    via = constraint.via
    if wanted.direction is None and via and via.raw:
        direction = "desc" if via.raw.startswith("-") else parse_sort_order(f"{via.param} {via.raw}").direction
        return wanted._replace(direction=direction)
    return wanted


def is_sort_control(choice: Selectable) -> bool:
    element = choice.element
    if element.item is not None or (
        contains_listed_phrase(choice.label, "controls.remove")
        and not label_matches_exactly(choice.label, choice.column or "")
    ):
        return False
    url_suffix = (
        re.split(r"[?#]", element.href or "", maxsplit=1)[-1] if parse_sort_order(choice.label).direction else ""
    )
    return bool(choice.column) or contains_listed_phrase(
        f"{choice.context} {choice.label} {url_suffix}", "sort.controls"
    )


def _match_strength(choice: Selectable, constraint: Constraint, wanted: SortSpec) -> int:
    label = choice.label or choice.column or ""
    offered = parse_sort_label(choice.column or label)
    offered_direction = None if choice.column else offered.direction
    if offered_direction and wanted.direction and offered_direction != wanted.direction:
        return _NO_MATCH
    raw = constraint.via.raw if constraint.via else None
    if choice.is_remembered(constraint.via) or (
        choice.option and choice.option.value == raw and is_sort_control(choice)
    ):
        return _EXACT_MATCH
    if not (is_sort_control(choice) or (offered_direction and choice.element.item is None and not choice.element.href)):
        return _NO_MATCH
    if label_matches_exactly(label, constraint.texts[0]):
        return _EXACT_MATCH
    if content_roots(offered.column) and content_roots(offered.column) == content_roots(wanted.column):
        return _SAME_COLUMN
    return _SAME_FIELD if offered.field is not None and offered.field == wanted.field else _NO_MATCH


def find_sort_controls(constraint: Constraint, page: Page) -> list[Selectable]:
    """Returns the controls that best match the sort order."""
    wanted = sort_spec_of(constraint)
    scored = [
        (_match_strength(choice, constraint, wanted), choice)
        for choice in selectables_on(page)
        if choice.element.item is None
    ]
    best = max((score for score, _ in scored), default=_NO_MATCH)
    matches = [choice for score, choice in scored if score != _NO_MATCH and score == best]
    # A second select with the same options sets the secondary sort order, so it is left out.
    first_select = next((choice.element for choice in matches if choice.option), None)
    return [choice for choice in matches if not choice.option or choice.element is first_select]
