"""How much a part of a URL says by itself, with no visit to show it being chosen."""

import re
from enum import IntEnum
from functools import lru_cache

from asusual.core.meanings import travel_meaning
from asusual.core.text import singular, stems, words
from asusual.memory.urls.names import DIRECTION, listed, name_of, squash
from asusual.memory.urls.packing import keyed
from asusual.memory.urls.parts import KINDS, PATH, Part, is_bare_segment
from asusual.memory.urls.shapes import COORDINATES, is_code, is_number, is_surely_order, is_token

# Shorter names are mostly initials, and a value has to be longer still to speak without its name.
SHORTEST_KEY, SHORTEST_LONE_VALUE = 4, 5
_UNPRONOUNCEABLE = re.compile(r"[^aeiouy]+|[^aeiouy]{4}.*")
_MONEY = re.compile(r"[$€£¥₹] ?\d|\d ?[$€£¥₹]")
_POSTCODE = re.compile(r"\d{4,6}|[A-Za-z]{1,2}\d\w? ?\d\w\w?")


class Clarity(IntEnum):
    UNKNOWN = 0
    PACKED = 1
    """It has the form of a facet, `name:value`, and no more."""
    NAMED = 2
    """Its name is like a choice's, as many of a site's own flags are too."""
    PLAIN_ON_A_LIST = 3
    PLAIN = 4


@lru_cache(maxsize=8192)
def clarity_of(part: Part) -> Clarity:
    if part.use not in KINDS:
        return Clarity.PACKED if keyed(part.written) else Clarity.UNKNOWN
    if part.beside or part.joiner == " ":  # a row of a filter builder, or typed among search words
        return Clarity.PLAIN
    if not is_readable(part):
        return Clarity.NAMED
    return {"sort": _of_sort, "mode": _of_mode, "location": _of_place, "filter": _of_filter}[part.use](part)


def is_readable(part: Part) -> bool:
    """Whether a person who read its key and value would know what was chosen."""
    said, text = set(stems(part.key)), str(part.value)
    # An operator among search words is made to be typed, so a short word is a word there.
    named = part.joiner == " " or (part.use in KINDS and not said <= listed("filter.containers") | listed("wrappers"))
    has_key = not said.isdisjoint(listed("filter.words")) or any(is_word(word, SHORTEST_KEY) for word in said)
    if not isinstance(part.value, str) or text == part.key:  # a bound, or a switch that is on
        return has_key
    if part.use == "location" and (COORDINATES.match(part.raw) or _is_postcode(part)):
        return True
    if part.key == DIRECTION or squash(text) in listed("filter.periods"):
        return not is_number(text)
    if not said.isdisjoint(listed("filter.measures")) and "id" not in name_of(part.param).words and len(text) <= 4:
        return True
    if has_key and _MONEY.search(text):
        return True
    if is_token(text) or is_code(text) or keyed(text):
        return False
    if text.isalpha() and text.isupper() and len(text) <= 3:  # a country, a currency or an airport
        return has_key or part.use == "location"
    return any(is_word(word, 3 if named or has_key else SHORTEST_LONE_VALUE) for word in words(text))


def is_word(word: str, shortest: int) -> bool:
    return word.isalpha() and (not word.isascii() or (len(word) >= shortest and not _UNPRONOUNCEABLE.fullmatch(word)))


def _is_postcode(part: Part) -> bool:
    return any(word in part.key for word in ("zip", "post")) and _POSTCODE.fullmatch(part.raw) is not None


def _only(part: Part, *tables: str) -> bool:
    """Whether its key has no word but those of the lists: `price` has none, and `price_type` has one."""
    known = frozenset().union(*map(listed, tables))
    return all(word in known or singular(word) in known for word in words(part.key))


def _of_sort(part: Part) -> Clarity:
    if is_surely_order(part.raw):
        return Clarity.PLAIN
    name = name_of(part.param)
    only_sorts = name.key.replace(" ", "") in listed("sort.words")
    return Clarity.PLAIN if only_sorts and part.key != DIRECTION else Clarity.PLAIN_ON_A_LIST


def _of_mode(part: Part) -> Clarity:
    """A site writes its own tab, layout or currency into the address as readily as the user's."""
    return Clarity.PLAIN if travel_meaning(str(part.value)) else Clarity.NAMED


def _of_place(part: Part) -> Clarity:
    text = str(part.value)
    is_name = text[:1].isupper() or not text.isascii() or " " in text or bool(COORDINATES.match(part.raw))
    if part.position is not None or _is_postcode(part) or part.key in listed("location.routes"):
        return Clarity.PLAIN
    if part.key in ("from", "to"):
        return Clarity.PLAIN if is_name else Clarity.NAMED
    placed = is_name or (len(text) > 3 and part.key in ("city", "place", "location"))
    known = _only(part, "location.words", "location.names", "location.details", "search.names")
    return Clarity.PLAIN_ON_A_LIST if placed and known else Clarity.NAMED


def _of_filter(part: Part) -> Clarity:
    facet = _only(part, "filter.words", "filter.values") and listed("filter.vague").isdisjoint(stems(part.key))
    if facet and part.op in ("gte", "lte", "between") and "price" in part.key:
        return Clarity.PLAIN
    if facet and part.param == PATH and not is_bare_segment(part):
        return Clarity.PLAIN
    if part.op == "eq" and is_number(str(part.value)) and "size" not in part.key:
        return Clarity.NAMED  # a form sends its number of rooms or stops whether or not it was changed
    name = name_of(part.param)
    contained = name.holds("filter.containers") and (name.nested or keyed(part.written) is not None)
    known = squash(part.raw) in listed("filter.values") | listed("filter.periods")
    is_plain = facet or contained or known or part.op != "eq" or _only(part, "filter.browsed")
    return Clarity.PLAIN_ON_A_LIST if is_plain else Clarity.NAMED
