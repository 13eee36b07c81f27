"""What a parameter is for, judged by its name and the shape of its value."""

import re
from functools import lru_cache
from typing import Literal

from asusual.core.meanings import travel_meaning
from asusual.core.text import words
from asusual.memory.urls.names import DIRECTION, SORT, Name, end_of_route, listed, name_of, squash
from asusual.memory.urls.shapes import (
    COORDINATES,
    DATE,
    is_number,
    is_surely_order,
    is_token,
    sounds_like_order,
)

Use = Literal["sort", "filter", "mode", "location", "search", "tracking", "paging", "plumbing", "unsure"]
"""`plumbing` makes the page load, or belongs to one occasion. `unsure` is a choice only if it is seen being made."""

# No label is this long; what is, is a blob of state.
MAX_CHOICE_LENGTH = 160
_COLUMNS = re.compile(r"-?\d\d?(?:\.-?\d\d?)*")
_ADDRESS = re.compile(r"https?:|/\w")


@lru_cache(maxsize=32_768)
def use_of(param: str, value: str, on_route: bool = False) -> tuple[Use, str]:
    """What a parameter is for, and its key. `on_route`: the URL names both ends of a journey."""
    name = name_of(param)
    if param.isdigit() and not is_token(value):
        return "filter", param
    if not name.whole or len(value) > MAX_CHOICE_LENGTH or _ADDRESS.match(value):
        return "plumbing", name.key
    if name.holds("location.deliveries"):
        return "location", "deliver to"
    if (end := end_of_route(name)) and not is_number(value) and not DATE.match(value):
        place = on_route or end == "to" or COORDINATES.match(value) or (" " in value and value[0].isupper())
        return ("location", end) if place else ("unsure", name.key)
    if sort := _sort_key(name, value):
        return "sort", sort
    if name.holds("tracking.words") or param.startswith("__"):
        return "tracking", name.key
    if _is_paging(name, value):
        return "paging", name.key
    if squash(value) in listed("filter.periods") and not name.holds("mode.words"):
        return "filter", name.key if len(name.key) > 2 else "period"
    if name.among("location.routes") and (COORDINATES.match(value) or "~" in value):
        return "location", name.key
    if name.holds("location.corners") and name.holds("location.words"):
        return "plumbing", name.key
    if name.among("plumbing.names") or name.holds("plumbing.words"):
        return "plumbing", name.key
    return _kind_of_choice(name, value), name.key


def _sort_key(name: Name, value: str) -> str | None:
    switch = len(value) < 2 or value.lower() in ("true", "false", "on")
    if value.lower() in listed("sort.directions") or (name.among("sort.direction_names") and switch):
        return DIRECTION
    sorts = name.holds("sort.words") or name.whole.startswith("sort")
    if sorts and not is_token(value) and not name.holds("sort.not_sorting"):
        if name.holds("sort.direction_names") and (switch or "dir" in name.words):
            return DIRECTION
        return DIRECTION if value.lower() in ("a", "d") else SORT
    if name.among("sort.maybe") and (sounds_like_order(value) or (name.whole == "o" and _COLUMNS.fullmatch(value))):
        return SORT
    return SORT if is_surely_order(value) and "=" not in value else None


def _is_paging(name: Name, value: str) -> bool:
    if name.holds("paging.words"):
        return not name.holds("filter.words") or name.holds("paging.pages")
    if name.whole.startswith("page") or ("page" in name.whole and value.isdigit()):
        return True
    if name.whole == "size":
        return not listed("paging.sizes").isdisjoint(words(value))
    if name.among("paging.cursors"):
        return not is_number(value) and not DATE.match(value)
    # A long number that is not round is the id of a facet rather than a place in a list.
    return name.among("paging.names") and value.isdigit() and (len(value) < 4 or value.endswith(("0", "01")))


def _kind_of_choice(name: Name, value: str) -> Use:
    facet = name.holds("filter.words") or name.holds("filter.browsed")
    if name.among("location.names") or (not facet and (name.holds("location.words") or COORDINATES.match(value))):
        return "location"
    if squash(value) in listed("filter.values"):
        return "filter"
    if name.holds("mode.words") and not facet:
        return "mode"
    if name.key in listed("mode.maybe") and (travel_meaning(value) or value in listed("mode.values")):
        return "mode"
    if facet or name.holds("filter.containers"):
        return "filter"
    if is_token(value):
        return "tracking"
    if DATE.match(value):
        return "plumbing"
    bounds = name.op != "eq" and is_number(value) and value not in ("0", "1")
    return "filter" if bounds else "unsure"
