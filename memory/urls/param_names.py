"""Splits the name of a URL parameter into words, and finds what it refers to."""

import re
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from asusual.core.habits import ConstraintOp
from asusual.core.text.matching import singularise, split_words
from asusual.core.vocabulary import word_set

SORT_KEY, SORT_DIRECTION_KEY = "sort", "sort direction"
"""The keys of a sort order, and of its direction where that is a separate parameter."""

# Splits `filter[price].min` and `price__gte` into their levels.
_GROUP_SEPARATOR = re.compile(r"[\[\].]+|(?<=\w)__")
_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])")


def join_words(text: str) -> str:
    """Returns the text's words run together, as the word lists spell them: `Low-Price` gives `lowprice`."""
    return "".join(split_words(text))


class ParamName(NamedTuple):
    base: str
    """The level that carries the meaning, without punctuation: `brand` for `shop[filters][brand][0]`."""
    key: str
    """That level's words without wrappers and bounds: `price` for `minPrice`."""
    words: frozenset[str]
    """Every word, its singular, and every pair of adjacent words."""
    op: ConstraintOp
    is_nested: bool

    def is_one_of(self, list_name: str) -> bool:
        return self.base in word_set(list_name)

    def has_word_in(self, list_name: str) -> bool:
        return not self.words.isdisjoint(word_set(list_name))


def op_from_words(words: frozenset[str]) -> ConstraintOp:
    """Returns the comparison that the words express: `gte` for "min", `lte` for "max", `eq` by default."""
    if words & word_set("url.filter.not"):
        return "not"
    if words & word_set("url.filter.gte"):
        return "gte"
    return "lte" if words & word_set("url.filter.lte") else "eq"


@lru_cache(maxsize=8192)
def parse_param_name(param: str) -> ParamName:
    groups = [group for text in _GROUP_SEPARATOR.split(param) if (group := _name_words(text)) and not text.isdigit()]
    bounds = word_set("url.filter.gte") | word_set("url.filter.lte") | word_set("url.filter.not")
    filler = word_set("url.wrappers") | bounds
    main_group = next((group for group in reversed(groups) if not filler.issuperset(group)), None)
    last = groups[-1] if groups else ()
    if main_group is None or "".join(last) in word_set("url.search.names"):
        main_group = last
    all_words = [word for group in groups for word in group]
    # The number in `filter2_size` only counts the rows of a builder.
    numbered_words = filler | word_set("url.mode.words")
    named = [
        word
        for before, word in pairwise(("", *main_group))
        if word not in filler and not (word.isdigit() and before in numbered_words)
    ]
    key_words = named if any(map(str.isalpha, named)) else [word for word in main_group if word not in filler]
    key = " ".join(key_words or main_group)
    pairs = [f"{first} {second}" for first, second in pairwise(all_words)]
    return ParamName(
        base="".join(main_group),
        key=key,
        words=frozenset([*all_words, *map(singularise, all_words), *pairs]),
        op=op_from_words(frozenset(all_words)),
        is_nested=len(groups) > 1,
    )


def _name_words(text: str) -> tuple[str, ...]:
    return tuple(
        part for word in split_words(_CASE_CHANGE.sub(" ", text)) for part in _compound_words().get(word, (word,))
    )


@cache
def _compound_words() -> dict[str, tuple[str, str]]:
    """Maps run-together names to their two words, so that `minprice` splits like `minPrice`."""
    measures = [*word_set("url.filter.words"), "p", "bound"]
    pairs = [
        pair
        for end in ("min", "max", "lower", "upper")
        for measure in measures
        for pair in ((end, measure), (measure, end))
    ]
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
    """Returns `from` or `to` if the name could be that end of a journey, such as `origin`."""
    other_words = set(name.key.split()) - word_set("url.location.words") - word_set("url.location.details")
    for end in ("from", "to"):
        if name.is_one_of(f"url.location.{end}") or (
            name.has_word_in(f"url.location.{end}") and other_words <= word_set(f"url.location.{end}")
        ):
            return end
    return None
