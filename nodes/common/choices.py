"""The user's words, matched to the choices that a site is known to take."""

import re
from collections.abc import Sequence

from asusual.core.constraints import Constraint
from asusual.core.habits import ConstraintKind, SiteChoice
from asusual.core.text.matching import contains_phrase, has_same_stems, singular_words
from asusual.core.text.strings import collapse_whitespace
from asusual.core.vocabulary import find_meaning, word_list
from asusual.core.vocabulary.meanings import SortOrder, parse_keep_destination, parse_sort_order, parse_travel_mode
from asusual.nodes.parsing.amounts import find_amounts
from asusual.nodes.parsing.parts.constraints import stated_constraint
from asusual.nodes.parsing.parts.slots import value_type_of
from asusual.nodes.parsing.scanner import WORD, compile_pattern

_VALUE_BEFORE_FILTER_NAME = (
    r"\b(?:in|for|from|of|with) the (?!@grammar|@usual|@degree_words|@superlatives|@vague_adjectives)"
    rf"(?P<value>{WORD}) "
    r"(?P<key>\w+)\b(?! (?:that |which )?(?:i|we)\b)"
)
_SINGLE_VALUED_KINDS: tuple[ConstraintKind, ...] = ("site", "sort", "episode", "terminal_action")


def route_end_of(key: str) -> str | None:
    return find_meaning(key, "travel.endpoints")


def is_same_choice(kind: ConstraintKind, key: str, other_kind: ConstraintKind, other_key: str) -> bool:
    """Whether two constraints or habits decide the same thing, so that only one of them can apply."""
    if kind in _SINGLE_VALUED_KINDS or other_kind in _SINGLE_VALUED_KINDS:
        return kind == other_kind
    if singular_words(key) == singular_words(other_key):
        return True
    if kind == other_kind == "mode":
        return "mode" in (value_type_of(key), value_type_of(other_key))
    if kind == other_kind == "location" and route_end_of(key):
        return route_end_of(key) == route_end_of(other_key)
    return _measure_of(key) in ("price", "rating", "reviews", "party", "distance") and _measure_of(key) == _measure_of(
        other_key
    )


def _measure_of(key: str) -> str | None:
    """In a request "reviews" may be how good they are; as a key it is how many."""
    return "reviews" if singular_words(key) == ("review",) else value_type_of(key)


def match_site_choice(constraint: Constraint, choices: Sequence[SiteChoice]) -> Constraint:
    """The constraint in the site's own terms, with the way to apply it, if the site is known to take it."""
    for choice in choices:
        if _matches_choice(constraint, choice):
            return constraint.model_copy(
                update={name: getattr(choice, name) for name in ("kind", "key", "op", "value", "via")}
                | {"unit": None if isinstance(choice.value, str) else constraint.unit}
            )
    return constraint


def _matches_choice(constraint: Constraint, choice: SiteChoice) -> bool:
    said, label, raw = str(constraint.value), str(choice.value), choice.via.raw or ""
    if constraint.kind in ("attribute", "filter"):
        if choice.kind not in ("attribute", "filter", "mode") or constraint.op in ("not", "in"):
            return False
        if not isinstance(constraint.value, str):
            return is_same_choice(constraint.kind, constraint.key, choice.kind, choice.key) and _same_bounds(
                constraint, choice
            )
        return has_same_stems(said, choice.key if label.lower() in word_list("labels.yes") else label)
    if constraint.kind != choice.kind:
        return False
    if constraint.kind == "sort":
        orders = parse_sort_order(said), parse_sort_order(label), parse_sort_order(raw)
        return singular_words(said) == singular_words(label) or _same_sort_order(
            *orders, on_a_menu=choice.via.option is not None
        )
    if constraint.kind == "terminal_action":
        return parse_keep_destination(said) is not None and parse_keep_destination(said) == parse_keep_destination(
            label
        )
    if constraint.kind == "mode":
        return parse_travel_mode(said) is not None and parse_travel_mode(said) == (
            parse_travel_mode(label) or parse_travel_mode(raw)
        )
    return False


def _same_sort_order(said: SortOrder, label: SortOrder, raw: SortOrder, *, on_a_menu: bool) -> bool:
    known = SortOrder(label.field or raw.field, label.direction or raw.direction)
    if known.direction is None and said.direction is not None:
        # In a menu a bare "Rating" or "Date" puts the highest first. "Price", or a column's head, may go either way.
        return (
            on_a_menu
            and said.is_compatible_with(known)
            and said.direction == "desc"
            and said.field not in ("price", "name")
        )
    return said.is_compatible_with(known)


def _same_bounds(constraint: Constraint, choice: SiteChoice) -> bool:
    if not isinstance(choice.value, str):
        return (choice.op, choice.value) == (constraint.op, constraint.value)
    return any((amount.op, amount.value) == (constraint.op, constraint.value) for amount in find_amounts(choice.value))


def split_filters_from_subject(subject: str, choices: Sequence[SiteChoice]) -> tuple[str, list[Constraint]]:
    """The subject without leading words that are known filter values, and those filters."""
    found = []
    for choice in choices:
        if choice.kind != "filter" or not isinstance(choice.value, str) or choice.default:
            continue
        before, *after = re.split(rf"(?i)(?<![\w-]){re.escape(choice.value)}(?![\w-])", subject, maxsplit=1)
        if after and after[0].strip() and not contains_phrase(choice.key, "category") and not choice.value.isdigit():
            subject = collapse_whitespace(f"{before} {after[0]}")
            found.append(match_site_choice(stated_constraint("filter", choice.key, choice.value), [choice]))
    return subject, found


def find_named_filters(text: str, choices: Sequence[SiteChoice]) -> list[Constraint]:
    """A value that stands before the name of one of the site's filters: "in the northern region"."""
    named = {choice.key.lower(): choice for choice in choices if choice.kind in ("filter", "location")}
    found = compile_pattern(_VALUE_BEFORE_FILTER_NAME).finditer(text)
    return [
        match_site_choice(stated_constraint(choice.kind, choice.key, each["value"]), choices)
        for each in found
        if (choice := named.get(each["key"].lower()))
    ]
