"""What a parameter is for, judged by its name and the shape of its value."""

import re
from functools import lru_cache
from typing import Literal

from asusual.core.meanings import travel_meaning
from asusual.core.text import words
from asusual.core.vocabulary import terms
from asusual.memory.urls.names import DIRECTION, SORT, Name, end_of_route, listed, name_of, squash
from asusual.memory.urls.shapes import (
    COORDINATES,
    DATE,
    is_code,
    is_number,
    is_surely_order,
    is_token,
    sounds_like_order,
)

Use = Literal["sort", "filter", "mode", "location", "search", "tracking", "paging", "plumbing", "unsure"]
"""`plumbing` makes the page load, or belongs to one occasion. `unsure` is a choice only if it is seen being made."""

# No label is this long; what is, is a blob of state.
MAX_CHOICE_LENGTH = 160
# A switch with a longer name is a developer's feature flag.
MAX_SWITCH_WORDS = 3
# A site has fewer values of a facet than this many digits count.
SERIAL_DIGITS = 7
_LOCALE = re.compile(r"[a-z]{2}(?:[-_][A-Za-z]{2})?|\d+")
_COLUMNS = re.compile(r"-?\d\d?(?:\.-?\d\d?)*")
_UNPRONOUNCEABLE = re.compile(r"[^aeiouy]+|[a-z]?[^aeiouy ]{4}[a-z]?")
_ADDRESS = re.compile(r"https?:|/\w")
_AFFILIATE = re.compile(r"\S*(?:[a-z]\d{2,}[a-z]|[a-z]{4}-2\d$)")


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
    if _is_tracking(param, name, value):
        return "tracking", name.key
    if _is_paging(name, value):
        return "paging", name.key
    if squash(value) in listed("filter.periods") and not name.holds("mode.words"):
        return "filter", name.key if len(name.key) > 2 else "period"
    if name.among("location.routes") and (COORDINATES.match(value) or "~" in value):
        return "location", name.key
    if name.holds("location.corners") and name.holds("location.words"):
        return "plumbing", name.key
    if name.among("plumbing.names") or name.holds("plumbing.words") or param in listed("plumbing.lists"):
        return "plumbing", name.key
    return _kind_of_choice(name, value), name.key


def _sort_key(name: Name, value: str) -> str | None:
    switch = len(value) < 2 or value.lower() in ("true", "false", "on")
    if value.lower() in listed("sort.directions") or (name.among("sort.direction_names") and switch):
        return DIRECTION
    if name.among("sort.names") and (len(value) <= 2 or sounds_like_order(value)):
        return SORT
    sorts = name.holds("sort.words") or name.whole.startswith("sort")
    if sorts and not is_token(value) and not name.holds("sort.not_sorting"):
        if name.holds("sort.direction_names") and (switch or "dir" in name.words):
            return DIRECTION
        return DIRECTION if value.lower() in ("a", "d") else SORT
    if name.among("sort.maybe") and (sounds_like_order(value) or (name.whole == "o" and _COLUMNS.fullmatch(value))):
        return SORT
    return SORT if is_surely_order(value) and "=" not in value else None


def _is_tracking(param: str, name: Name, value: str) -> bool:
    # Two letters mean different things on different sites, and no tracker has `name(value)` in it.
    if (name.among("tracking.names") and not (len(name.whole) < 3 and "(" in value)) or name.holds("tracking.words"):
        return True
    if name.among("tracking.if_coded") and _AFFILIATE.match(value):
        return True
    if param.lower().startswith(terms("url.tracking.prefixes")):
        return True
    known = name.holds("filter.words") or name.holds("location.words")
    stem = any(stem in name.whole for stem in terms("url.tracking.stems")) and "[" not in param
    return not known and (stem or name.whole.endswith(terms("url.tracking.endings")))


def _is_paging(name: Name, value: str) -> bool:
    if name.holds("paging.words"):
        return not name.holds("filter.words") or name.holds("paging.pages")
    if name.whole.startswith("page") or ("page" in name.whole and value.isdigit()):
        return True
    if name.whole == "size" and "_" in value:  # a number with its type marked, as in `n_20_n`
        return not listed("paging.sizes").isdisjoint(words(value))
    if name.among("paging.cursors"):
        return not is_number(value) and not DATE.match(value)
    # A long number that is not round is the id of a facet rather than a place in a list.
    return name.among("paging.names") and value.isdigit() and (len(value) < 4 or value.endswith(("0", "01")))


def _kind_of_choice(name: Name, value: str) -> Use:
    facet = name.holds("filter.words") or name.holds("filter.browsed")
    if _is_about_the_site(name, value, vague=not facet or name.words <= listed("filter.vague")):
        return "unsure"
    if name.among("location.names") or (not facet and (name.holds("location.words") or COORDINATES.match(value))):
        return "location"
    if squash(value) in listed("filter.values"):
        return "filter"
    if name.among("mode.names") or (name.holds("mode.words") and not facet):
        return "mode"
    if name.key in listed("mode.maybe") and (travel_meaning(value) or value in listed("mode.values")):
        return "mode"
    if facet or name.holds("filter.containers"):
        return "filter"
    return _unknown(name, value)


def _is_about_the_site(name: Name, value: str, vague: bool) -> bool:
    """Whether it tells of the page's own workings, though its name could be a facet's."""
    of_search = (name.holds("search.words") or "search" in name.words) and not name.nested
    if vague and (of_search or not listed("tracking.values").isdisjoint(words(value))):
        return True
    if value.lower() in listed("yes") and len(name.key.split()) > MAX_SWITCH_WORDS:
        return True
    if name.key == "language":
        return _LOCALE.fullmatch(value) is not None and not name.holds("filter.containers")
    return name.whole == "size" and value in listed("paging.sizes")


def _unknown(name: Name, value: str) -> Use:
    """Most parameters that nobody has heard of are facets. These shapes are more often not."""
    if is_token(value):
        return "tracking"
    if DATE.match(value):
        return "unsure"
    if name.op != "eq":
        # `linked_from=menu` is no lower bound.
        return "unsure" if "from" in name.words and value.islower() and value.isalpha() else "filter"
    if value.isdigit() and len(value) >= SERIAL_DIGITS and "id" in name.words:
        return "unsure"
    if is_code(value) and words(value)[0] not in listed("filter.floors") | listed("filter.caps"):
        return "unsure"
    cryptic = name.whole.isalpha() and (len(name.whole) <= 3 or _UNPRONOUNCEABLE.fullmatch(name.key) is not None)
    said = words(value)
    initials = all(len(word) <= 2 for word in said) and (len(said) == 1 or "".join(said).isalpha())
    curt = (initials and not value.isupper()) or value.lower() in listed("yes")
    return "unsure" if cryptic and curt and value not in listed("filter.short_periods") else "filter"
