"""A parameter's name, taken apart."""

import re
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from asusual.core.habits import Op
from asusual.core.text import singular, words
from asusual.core.vocabulary import terms

SORT, DIRECTION = "sort", "sort direction"
"""The keys of an order, and of its direction where that has a parameter of its own."""

_GROUPS = re.compile(r"[\[\].]+|(?<=\w)__")
_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])")


@cache
def listed(name: str) -> frozenset[str]:
    return frozenset(terms(f"url.{name}"))


def squash(text: str) -> str:
    return "".join(words(text))


class Name(NamedTuple):
    whole: str
    """The part that says what it is, without punctuation: `brand` for `shop[filters][brand][0]`."""
    key: str
    words: frozenset[str]
    """Every word, and every two in a row."""
    op: Op
    nested: bool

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
    # The number in `filter2_size` only counts the rows of a builder.
    counted = filler | listed("mode.words")
    named = [w for last, w in pairwise(("", *telling)) if w not in filler and not (w.isdigit() and last in counted)]
    plain = named if any(map(str.isalpha, named)) else [word for word in telling if word not in filler]
    key = " ".join(plain or telling)
    pairs = [f"{first} {second}" for first, second in pairwise(every)]
    return Name(
        "".join(telling),
        key,
        frozenset([*every, *map(singular, every), *pairs]),
        op_in(frozenset(every)),
        len(groups) > 1,
    )


def _name_words(text: str) -> tuple[str, ...]:
    return tuple(part for word in words(_CASE_CHANGE.sub(" ", text)) for part in _compounds().get(word, (word,)))


@cache
def _compounds() -> dict[str, tuple[str, str]]:
    """`minprice` is two words as much as `minPrice` is."""
    measures = [*listed("filter.words"), "p", "bound"]
    pairs = [pair for end in ("min", "max", "lower", "upper") for of in measures for pair in ((end, of), (of, end))]
    ends = listed("location.from") | listed("location.to")
    pairs += [(end, detail) for end in ends for detail in listed("location.details")]
    return {"".join(pair): pair for pair in pairs}


@lru_cache(maxsize=8192)
def is_search_name(param: str) -> bool:
    name = name_of(param)
    return name.among("search.names") or (name.holds("search.words") and name.key in listed("search.words"))


@lru_cache(maxsize=8192)
def end_of_route(name: Name) -> str | None:
    """`from` or `to`, if the name could be an end of a route."""
    rest = set(name.key.split()) - listed("location.words") - listed("location.details")
    for end in ("from", "to"):
        if name.among(f"location.{end}") or (name.holds(f"location.{end}") and rest <= listed(f"location.{end}")):
            return end
    return None
