"""A parameter's name, taken apart."""

import re
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from asusual.core.habits import ConstraintOp
from asusual.core.text.matching import singularise, split_words
from asusual.core.vocabulary import word_set

SORT_KEY, SORT_DIRECTION_KEY = "sort", "sort direction"
"""The keys of an order, and of its direction where that has a parameter of its own."""

_GROUP_SEPARATOR = re.compile(r"[\[\].]+|(?<=\w)__")
_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])")


def join_words(text: str) -> str:
    return "".join(split_words(text))


class ParamName(NamedTuple):
    base: str
    """The part that says what it is, without punctuation: `brand` for `shop[filters][brand][0]`."""
    key: str
    words: frozenset[str]
    """Every word, and every two in a row."""
    op: ConstraintOp
    is_nested: bool

    def is_one_of(self, table: str) -> bool:
        return self.base in word_set(table)

    def has_word_in(self, table: str) -> bool:
        return not self.words.isdisjoint(word_set(table))


def op_from_words(said: frozenset[str]) -> ConstraintOp:
    if said & word_set("url.filter.not"):
        return "not"
    return "gte" if said & word_set("url.filter.gte") else "lte" if said & word_set("url.filter.lte") else "eq"


@lru_cache(maxsize=8192)
def parse_param_name(param: str) -> ParamName:
    groups = [group for text in _GROUP_SEPARATOR.split(param) if (group := _name_words(text)) and not text.isdigit()]
    bounds = word_set("url.filter.gte") | word_set("url.filter.lte") | word_set("url.filter.not")
    filler = word_set("url.wrappers") | bounds
    telling = next((group for group in reversed(groups) if not filler.issuperset(group)), None)
    last = groups[-1] if groups else ()
    if telling is None or "".join(last) in word_set("url.search.names"):
        telling = last
    every = [word for group in groups for word in group]
    # The number in `filter2_size` only counts the rows of a builder.
    counted = filler | word_set("url.mode.words")
    named = [w for last, w in pairwise(("", *telling)) if w not in filler and not (w.isdigit() and last in counted)]
    plain = named if any(map(str.isalpha, named)) else [word for word in telling if word not in filler]
    key = " ".join(plain or telling)
    pairs = [f"{first} {second}" for first, second in pairwise(every)]
    return ParamName(
        "".join(telling),
        key,
        frozenset([*every, *map(singularise, every), *pairs]),
        op_from_words(frozenset(every)),
        len(groups) > 1,
    )


def _name_words(text: str) -> tuple[str, ...]:
    return tuple(
        part for word in split_words(_CASE_CHANGE.sub(" ", text)) for part in _compound_words().get(word, (word,))
    )


@cache
def _compound_words() -> dict[str, tuple[str, str]]:
    """`minprice` is two words as much as `minPrice` is."""
    measures = [*word_set("url.filter.words"), "p", "bound"]
    pairs = [pair for end in ("min", "max", "lower", "upper") for of in measures for pair in ((end, of), (of, end))]
    ends = word_set("url.location.from") | word_set("url.location.to")
    pairs += [(end, detail) for end in ends for detail in word_set("url.location.details")]
    return {"".join(pair): pair for pair in pairs}


@lru_cache(maxsize=8192)
def is_search_param(param: str) -> bool:
    name = parse_param_name(param)
    return name.is_one_of("url.search.names") or (
        name.has_word_in("url.search.words") and name.key in word_set("url.search.words")
    )


@lru_cache(maxsize=8192)
def journey_end_of_param(name: ParamName) -> str | None:
    """`from` or `to`, if the name could be an end of a route."""
    rest = set(name.key.split()) - word_set("url.location.words") - word_set("url.location.details")
    for end in ("from", "to"):
        if name.is_one_of(f"url.location.{end}") or (
            name.has_word_in(f"url.location.{end}") and rest <= word_set(f"url.location.{end}")
        ):
            return end
    return None
