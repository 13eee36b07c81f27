"""Matches constraints in the user's words to the sort orders, filters and actions that a site is known to offer."""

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
_NUMERIC_MEASURES = ("price", "rating", "reviews", "party", "distance")


def route_end_of(key: str) -> str | None:
    """Returns which end of a route a key such as "origin" or "destination" names, if any."""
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
    measure = _measure_of(key)
    return measure in _NUMERIC_MEASURES and measure == _measure_of(other_key)


def _measure_of(key: str) -> str | None:
    # In a request, "good reviews" is about the rating. As a constraint's key, "reviews" is their number.
    return "reviews" if singular_words(key) == ("review",) else value_type_of(key)


def match_site_choice(constraint: Constraint, choices: Sequence[SiteChoice]) -> Constraint:
    """Rewrites a constraint as the matching site choice, with its `via`. With no match, it is returned unchanged.

    For example, the sort "cheapest" becomes "Price low to high", with the URL parameter that applies it.
    """
    for choice in choices:
        if _matches_choice(constraint, choice):
            return constraint.model_copy(
                update={name: getattr(choice, name) for name in ("kind", "key", "op", "value", "via")}
                | {"unit": None if isinstance(choice.value, str) else constraint.unit}
            )
    return constraint


def _matches_choice(constraint: Constraint, choice: SiteChoice) -> bool:
    wanted, label, url_value = str(constraint.value), str(choice.value), choice.via.raw or ""
    if constraint.kind in ("attribute", "filter"):
        return _matches_filter(constraint, choice)
    if constraint.kind != choice.kind:
        return False
    if constraint.kind == "sort":
        return singular_words(wanted) == singular_words(label) or _matches_sort_order(parse_sort_order(wanted), choice)
    if constraint.kind == "terminal_action":
        destination = parse_keep_destination(wanted)
        return destination is not None and destination == parse_keep_destination(label)
    if constraint.kind == "mode":
        mode = parse_travel_mode(wanted)
        return mode is not None and mode == (parse_travel_mode(label) or parse_travel_mode(url_value))
    return False


def _matches_filter(constraint: Constraint, choice: SiteChoice) -> bool:
    if choice.kind not in ("attribute", "filter", "mode") or constraint.op in ("not", "in"):
        return False
    if not isinstance(constraint.value, str):
        is_same_key = is_same_choice(constraint.kind, constraint.key, choice.kind, choice.key)
        return is_same_key and _has_same_bounds(constraint, choice)
    # An on/off filter is known by its key: "in stock" matches the choice `in stock = yes`.
    is_switch = str(choice.value).lower() in word_list("labels.yes")
    return has_same_stems(constraint.value, choice.key if is_switch else str(choice.value))


def _matches_sort_order(wanted: SortOrder, choice: SiteChoice) -> bool:
    by_label, by_url = parse_sort_order(str(choice.value)), parse_sort_order(choice.via.raw or "")
    offered = SortOrder(by_label.field or by_url.field, by_label.direction or by_url.direction)
    if not wanted.is_compatible_with(offered):
        return False
    if offered.direction is None and wanted.direction is not None:
        # In a menu, a bare "Rating" or "Date" puts the highest first. "Price", or a column header, may go either way.
        is_menu_option = choice.via.option is not None
        return is_menu_option and wanted.direction == "desc" and wanted.field not in ("price", "name")
    return True


def _has_same_bounds(constraint: Constraint, choice: SiteChoice) -> bool:
    if not isinstance(choice.value, str):
        return (choice.op, choice.value) == (constraint.op, constraint.value)
    return any((amount.op, amount.value) == (constraint.op, constraint.value) for amount in find_amounts(choice.value))


def split_filters_from_subject(subject: str, choices: Sequence[SiteChoice]) -> tuple[str, list[Constraint]]:
    """Takes known filter values out of a subject: "red kettle" gives "kettle" and the filter `colour = red`.

    A value at the end of the subject stays, because there it names the thing itself.
    """
    filters = []
    for choice in choices:
        if choice.kind != "filter" or not isinstance(choice.value, str) or choice.default:
            continue
        before, *after = re.split(rf"(?i)(?<![\w-]){re.escape(choice.value)}(?![\w-])", subject, maxsplit=1)
        if after and after[0].strip() and not contains_phrase(choice.key, "category") and not choice.value.isdigit():
            subject = collapse_whitespace(f"{before} {after[0]}")
            filters.append(match_site_choice(stated_constraint("filter", choice.key, choice.value), [choice]))
    return subject, filters


def find_named_filters(text: str, choices: Sequence[SiteChoice]) -> list[Constraint]:
    """Finds values that precede the name of one of the site's filters, as in "in the northern region"."""
    by_key = {choice.key.lower(): choice for choice in choices if choice.kind in ("filter", "location")}
    filters = []
    for match in compile_pattern(_VALUE_BEFORE_FILTER_NAME).finditer(text):
        if choice := by_key.get(match["key"].lower()):
            filters.append(match_site_choice(stated_constraint(choice.kind, choice.key, match["value"]), choices))
    return filters
