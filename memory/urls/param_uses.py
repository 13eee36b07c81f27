"""Classifies a URL parameter by its name and the shape of its value."""

import re
from functools import lru_cache
from typing import Literal

from asusual.core.text.matching import split_words
from asusual.core.vocabulary import word_set
from asusual.core.vocabulary.meanings import parse_travel_mode
from asusual.memory.urls.param_names import (
    SORT_DIRECTION_KEY,
    SORT_KEY,
    ParamName,
    join_words,
    journey_end_of_param,
    parse_param_name,
)
from asusual.memory.urls.value_shapes import (
    COORDINATES_PATTERN,
    DATE_PATTERN,
    is_explicit_sort_order,
    is_generated_id,
    is_number,
    looks_like_sort_order,
)

ParamUse = Literal["sort", "filter", "mode", "location", "search", "tracking", "paging", "plumbing", "unsure"]
"""`plumbing` is needed by the page or specific to one visit. `unsure` is a choice only if it is seen being made."""

# A longer value is serialised state, not a label.
MAX_CHOICE_CHARS = 160
# Django's admin sorts by column numbers: `o=2.-1`.
_COLUMN_NUMBERS = re.compile(r"-?\d\d?(?:\.-?\d\d?)*")
_URL_OR_PATH = re.compile(r"https?:|/\w")


@lru_cache(maxsize=32_768)
def classify_param(param: str, value: str, on_route: bool = False) -> tuple[ParamUse, str]:
    """Returns a parameter's use and its key. `on_route` says that the URL names both ends of a journey."""
    name = parse_param_name(param)
    if param.isdigit() and not is_generated_id(value):
        return "filter", param
    if not name.base or len(value) > MAX_CHOICE_CHARS or _URL_OR_PATH.match(value):
        return "plumbing", name.key
    if name.has_word_in("url.location.deliveries"):
        return "location", "deliver to"
    if (end := journey_end_of_param(name)) and not is_number(value) and not DATE_PATTERN.match(value):
        place = on_route or end == "to" or COORDINATES_PATTERN.match(value) or (" " in value and value[0].isupper())
        return ("location", end) if place else ("unsure", name.key)
    if sort := _sort_key(name, value):
        return "sort", sort
    if name.has_word_in("url.tracking.words") or param.startswith("__"):
        return "tracking", name.key
    if _is_paging(name, value):
        return "paging", name.key
    if join_words(value) in word_set("url.filter.periods") and not name.has_word_in("url.mode.words"):
        return "filter", name.key if len(name.key) > 2 else "period"
    if name.is_one_of("url.location.routes") and (COORDINATES_PATTERN.match(value) or "~" in value):
        return "location", name.key
    if name.has_word_in("url.location.corners") and name.has_word_in("url.location.words"):
        return "plumbing", name.key
    if name.is_one_of("url.technical.names") or name.has_word_in("url.technical.words"):
        return "plumbing", name.key
    return _classify_choice(name, value), name.key


def _sort_key(name: ParamName, value: str) -> str | None:
    """Returns the key for a sort order or a sort direction, or None if the parameter is neither."""
    is_switch = len(value) < 2 or value.lower() in ("true", "false", "on")
    if value.lower() in word_set("url.sort.directions") or (name.is_one_of("url.sort.direction_names") and is_switch):
        return SORT_DIRECTION_KEY
    is_sort_name = name.has_word_in("url.sort.words") or name.base.startswith("sort")
    if is_sort_name and not is_generated_id(value) and not name.has_word_in("url.sort.not_sorting"):
        if name.has_word_in("url.sort.direction_names") and (is_switch or "dir" in name.words):
            return SORT_DIRECTION_KEY
        return SORT_DIRECTION_KEY if value.lower() in ("a", "d") else SORT_KEY
    if name.is_one_of("url.sort.ambiguous") and (
        looks_like_sort_order(value) or (name.base == "o" and _COLUMN_NUMBERS.fullmatch(value))
    ):
        return SORT_KEY
    return SORT_KEY if is_explicit_sort_order(value) and "=" not in value else None


def _is_paging(name: ParamName, value: str) -> bool:
    if name.has_word_in("url.paging.words"):
        return not name.has_word_in("url.filter.words") or name.has_word_in("url.paging.pages")
    if name.base.startswith("page") or ("page" in name.base and value.isdigit()):
        return True
    if name.base == "size":
        return not word_set("url.paging.sizes").isdisjoint(split_words(value))
    if name.is_one_of("url.paging.cursors"):
        return not is_number(value) and not DATE_PATTERN.match(value)
    # A long number that is not round is more likely a facet's id than an offset.
    return name.is_one_of("url.paging.names") and value.isdigit() and (len(value) < 4 or value.endswith(("0", "01")))


def _classify_choice(name: ParamName, value: str) -> ParamUse:
    is_facet = name.has_word_in("url.filter.words") or name.has_word_in("url.filter.categories")
    if name.is_one_of("url.location.names") or (
        not is_facet and (name.has_word_in("url.location.words") or COORDINATES_PATTERN.match(value))
    ):
        return "location"
    if join_words(value) in word_set("url.filter.values"):
        return "filter"
    if name.has_word_in("url.mode.words") and not is_facet:
        return "mode"
    if name.key in word_set("url.mode.ambiguous") and (
        parse_travel_mode(value) or value in word_set("url.mode.values")
    ):
        return "mode"
    if is_facet or name.has_word_in("url.filter.containers"):
        return "filter"
    if is_generated_id(value):
        return "tracking"
    if DATE_PATTERN.match(value):
        return "plumbing"
    is_bound = name.op != "eq" and is_number(value) and value not in ("0", "1")
    return "filter" if is_bound else "unsure"
