"""What a parameter is for, judged by its name and the shape of its value."""

import re
from functools import cache, lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from asusual.core.habits import Op
from asusual.core.meanings import sort_meaning, travel_meaning
from asusual.core.text import words
from asusual.core.vocabulary import terms

Use = Literal["sort", "filter", "mode", "location", "search", "tracking", "paging", "plumbing"]
SORT, DIRECTION = "sort", "sort direction"

# No label is this long; what is, is a blob of state.
MAX_CHOICE_LENGTH = 160
_GROUPS = re.compile(r"[\[\].]+|(?<=\w)__")
_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_TOKEN = re.compile(r"[\w+/=.~-]{10,}")
_SWITCHES = re.compile(r"[a-z](?=\d)|\d(?=[a-z])", re.IGNORECASE)
_MOMENT = re.compile(r"1\d{9}(?:\d{3})?(?:\.\d+)?")
_ADDRESS = re.compile(r"https?:|/\w")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4}")
COORDINATES = re.compile(r"-?\d{1,3}(?:\.\d+)?, ?-?\d{1,3}\.\d+|-?\d{1,3}\.\d+, ?-?\d{1,3}")


@cache
def listed(name: str) -> frozenset[str]:
    return frozenset(terms(f"url.{name}"))


def squash(text: str) -> str:
    return "".join(words(text))


class Name(NamedTuple):
    """A parameter's name, taken apart."""

    whole: str
    """The part that says what it is, without punctuation: `brand` for `shop[filters][brand][0]`."""
    key: str
    words: frozenset[str]
    """Every word, and every two in a row."""
    op: Op

    def among(self, table: str) -> bool:
        return self.whole in listed(table)

    def holds(self, table: str) -> bool:
        return not self.words.isdisjoint(listed(table))


def op_in(said: frozenset[str]) -> Op:
    if said & listed("filter.not"):
        return "not"
    return "gte" if said & listed("filter.floors") else "lte" if said & listed("filter.caps") else "eq"


@lru_cache(maxsize=8192)
def name_of(param: str) -> Name:
    groups = [group for text in _GROUPS.split(param) if (group := _name_words(text)) and not text.isdigit()]
    bounds = listed("filter.floors") | listed("filter.caps") | listed("filter.not")
    filler = listed("wrappers") | bounds
    telling = next((group for group in reversed(groups) if not filler.issuperset(group)), None)
    last = groups[-1] if groups else ()
    if telling is None or "".join(last) in listed("search.names"):
        telling = last
    every = [word for group in groups for word in group]
    key = " ".join([word for word in telling if word not in filler] or telling)
    pairs = [f"{first} {second}" for first, second in pairwise(every)]
    return Name("".join(telling), key, frozenset(every + pairs), op_in(frozenset(every)))


def _name_words(text: str) -> tuple[str, ...]:
    """`minprice` is two words as much as `minPrice` is."""
    found: list[str] = []
    for word in words(_CASE_CHANGE.sub(" ", text)):
        if len(word) > 5 and word[:3] in ("min", "max") and word[3:] in listed("filter.words"):
            found += [word[:3], word[3:]]
        elif len(word) > 5 and word[-3:] in ("min", "max") and word[:-3] in listed("filter.words"):
            found += [word[:-3], word[-3:]]
        else:
            found.append(word)
    return tuple(found)


def is_number(value: str) -> bool:
    return _NUMBER.fullmatch(value) is not None


def is_token(value: str) -> bool:
    """Whether a machine made it up: an id, a hash or a moment."""
    if _MOMENT.fullmatch(value):
        return True
    return _TOKEN.fullmatch(value) is not None and len(_SWITCHES.findall(value)) >= 4


def sounds_like_order(value: str) -> bool:
    said = words(value)
    if squash(value) in listed("sort.values") or not listed("sort.directions").isdisjoint(said):
        return True
    meaning = sort_meaning(value)
    return len(said) <= 4 and meaning.field is not None and (meaning.direction is not None or "rank" in said)


def is_search_name(param: str) -> bool:
    name = name_of(param)
    return name.among("search.names") or (name.holds("search.words") and name.key in listed("search.words"))


def _is_tracking(param: str, name: Name) -> bool:
    if name.among("tracking.names") or name.holds("tracking.words"):
        return True
    return param.lower().startswith(terms("url.tracking.prefixes")) or (
        name.whole.endswith(terms("url.tracking.endings")) and not name.holds("filter.words")
    )


def end_of_route(name: Name) -> str | None:
    """`from` or `to`, if the name could be an end of a route."""
    rest = set(name.key.split()) - listed("location.words") - {"name", "code"}
    for end in ("from", "to"):
        if name.among(f"location.{end}") or (name.holds(f"location.{end}") and rest <= listed(f"location.{end}")):
            return end
    return None


@lru_cache(maxsize=32_768)
def use_of(param: str, value: str, on_route: bool = False) -> tuple[Use, str]:
    """What a parameter is for, and its key. `on_route`: the URL names both ends of a journey."""
    name = name_of(param)
    if not name.whole or len(value) > MAX_CHOICE_LENGTH or _ADDRESS.match(value):
        return "plumbing", name.key
    if (end := end_of_route(name)) and not is_number(value) and not _DATE.match(value):
        if on_route or COORDINATES.match(value) or (" " in value and value[0].isupper()):
            return "location", end
        return ("location", end) if end == "to" else ("tracking", name.key)
    if sort := _sort_key(name, value):
        return "sort", sort
    if _is_tracking(param, name):
        return "tracking", name.key
    if (name.holds("paging.words") and not name.holds("filter.words")) or (
        name.among("paging.names") and value.isdigit()
    ):
        return "paging", name.key
    if name.among("plumbing.names") or name.holds("plumbing.words"):
        return "plumbing", name.key
    return _kind_of_choice(name, value), name.key


def _sort_key(name: Name, value: str) -> str | None:
    only_direction = value.lower() in listed("sort.directions")
    if only_direction or (name.among("sort.direction_names") and len(value) < 2) or name.whole == "sortdir":
        return DIRECTION
    if name.holds("sort.words") or name.among("sort.names"):
        if is_token(value) or name.whole in ("orderid", "ordernumber", "orderno"):
            return None
        turns = name.holds("sort.direction_names") and (len(value) < 2 or value.lower() in ("true", "false"))
        return DIRECTION if turns else SORT
    return SORT if name.among("sort.maybe") and sounds_like_order(value) else None


def _kind_of_choice(name: Name, value: str) -> Use:
    facet = name.holds("filter.words") or name.holds("filter.browsed")
    if name.among("location.names") or (name.holds("location.words") and not facet):
        return "location"
    if COORDINATES.match(value) and not facet:
        return "location"
    if name.among("mode.names") or (name.holds("mode.words") and not facet):
        return "mode"
    if name.key in ("type", "by", "travel", "m") and (travel_meaning(value) or value in listed("mode.values")):
        return "mode"
    if not facet and is_token(value):
        return "tracking"
    return "plumbing" if not facet and name.op == "eq" and _DATE.match(value) else "filter"
