"""Rates how surely a part of a URL is a user's choice, judging by the URL alone."""

import re
from enum import IntEnum
from functools import lru_cache

from asusual.core.text.matching import singular_words, singularise, split_words
from asusual.core.vocabulary import word_set
from asusual.core.vocabulary.meanings import parse_travel_mode
from asusual.memory.urls.packed_values import parse_key_value
from asusual.memory.urls.param_names import SORT_DIRECTION_KEY, join_words, parse_param_name
from asusual.memory.urls.parts import CHOICE_KIND_BY_USE, PATH_PARAM, UrlPart, is_bare_segment
from asusual.memory.urls.value_shapes import (
    COORDINATES_PATTERN,
    is_alphanumeric_code,
    is_explicit_sort_order,
    is_generated_id,
    is_number,
)

# Shorter keys are mostly initials. A value with no readable key must be longer still to be understood.
MIN_KEY_LETTERS, MIN_LONE_VALUE_LETTERS = 4, 5
# No vowel at all ("srt"), or four consonants at the start ("srchtype").
_UNPRONOUNCEABLE = re.compile(r"[^aeiouy]+|[^aeiouy]{4}.*")
_MONEY = re.compile(r"[$€£¥₹] ?\d|\d ?[$€£¥₹]")
# "10115" or "SW1A 1AA".
_POSTCODE = re.compile(r"\d{4,6}|[A-Za-z]{1,2}\d\w? ?\d\w\w?")


class ChoiceClarity(IntEnum):
    """How much a part looks like a choice, from least to most."""

    UNKNOWN = 0
    PACKED = 1
    """It has the form of a facet, `name:value`, and no more."""
    NAMED = 2
    """Its name is like a choice's, as many of a site's own flags are too."""
    PLAIN_ON_A_LIST = 3
    """It is clearly a choice if the page is a list of results."""
    PLAIN = 4
    """It is clearly a choice on any page."""


@lru_cache(maxsize=8192)
def choice_clarity_of(part: UrlPart) -> ChoiceClarity:
    if part.use not in CHOICE_KIND_BY_USE:
        return ChoiceClarity.PACKED if parse_key_value(part.written) else ChoiceClarity.UNKNOWN
    if part.beside or part.joiner == " ":  # a row of a filter builder, or typed among search words
        return ChoiceClarity.PLAIN
    if not is_human_readable(part):
        return ChoiceClarity.NAMED
    return {"sort": _sort_clarity, "mode": _mode_clarity, "location": _location_clarity, "filter": _filter_clarity}[
        part.use
    ](part)


def is_human_readable(part: UrlPart) -> bool:
    """Returns whether a person who read the part's key and value would know what was chosen."""
    key_words, text = set(singular_words(part.key)), str(part.value)
    # Search operators are meant to be typed, so even a short value is a word there.
    named = part.joiner == " " or (
        part.use in CHOICE_KIND_BY_USE and not key_words <= word_set("url.filter.containers") | word_set("url.wrappers")
    )
    has_key = not key_words.isdisjoint(word_set("url.filter.words")) or any(
        looks_like_word(word, MIN_KEY_LETTERS) for word in key_words
    )
    if not isinstance(part.value, str) or text == part.key:  # a bound, or a switch that is on
        return has_key
    if part.use == "location" and (COORDINATES_PATTERN.match(part.raw) or _is_postcode(part)):
        return True
    if part.key == SORT_DIRECTION_KEY or join_words(text) in word_set("url.filter.periods"):
        return not is_number(text)
    if (
        not key_words.isdisjoint(word_set("url.filter.measures"))
        and "id" not in parse_param_name(part.param).words
        and len(text) <= 4
    ):
        return True
    if has_key and _MONEY.search(text):
        return True
    if is_generated_id(text) or is_alphanumeric_code(text) or parse_key_value(text):
        return False
    if text.isalpha() and text.isupper() and len(text) <= 3:  # a country, a currency or an airport
        return has_key or part.use == "location"
    return any(looks_like_word(word, 3 if named or has_key else MIN_LONE_VALUE_LETTERS) for word in split_words(text))


def looks_like_word(word: str, shortest: int) -> bool:
    """Returns whether `word` is pronounceable and has at least `shortest` letters. Any non-ASCII word passes."""
    return word.isalpha() and (not word.isascii() or (len(word) >= shortest and not _UNPRONOUNCEABLE.fullmatch(word)))


def _is_postcode(part: UrlPart) -> bool:
    return any(word in part.key for word in ("zip", "post")) and _POSTCODE.fullmatch(part.raw) is not None


def _key_has_only(part: UrlPart, *list_names: str) -> bool:
    """Returns whether every word of the key is in one of the word lists: true of `price`, but not of `price_type`."""
    known = frozenset().union(*map(word_set, list_names))
    return all(word in known or singularise(word) in known for word in split_words(part.key))


def _sort_clarity(part: UrlPart) -> ChoiceClarity:
    if is_explicit_sort_order(part.raw):
        return ChoiceClarity.PLAIN
    name = parse_param_name(part.param)
    only_sorts = name.key.replace(" ", "") in word_set("url.sort.words")
    return ChoiceClarity.PLAIN if only_sorts and part.key != SORT_DIRECTION_KEY else ChoiceClarity.PLAIN_ON_A_LIST


def _mode_clarity(part: UrlPart) -> ChoiceClarity:
    """Only a travel mode is clearly a choice: sites also write their own tab, layout or currency into URLs."""
    return ChoiceClarity.PLAIN if parse_travel_mode(str(part.value)) else ChoiceClarity.NAMED


def _location_clarity(part: UrlPart) -> ChoiceClarity:
    text = str(part.value)
    is_name = text[:1].isupper() or not text.isascii() or " " in text or bool(COORDINATES_PATTERN.match(part.raw))
    if part.position is not None or _is_postcode(part) or part.key in word_set("url.location.routes"):
        return ChoiceClarity.PLAIN
    if part.key in ("from", "to"):
        return ChoiceClarity.PLAIN if is_name else ChoiceClarity.NAMED
    is_place = is_name or (len(text) > 3 and part.key in ("city", "place", "location"))
    known = _key_has_only(part, "url.location.words", "url.location.names", "url.location.details", "url.search.names")
    return ChoiceClarity.PLAIN_ON_A_LIST if is_place and known else ChoiceClarity.NAMED


def _filter_clarity(part: UrlPart) -> ChoiceClarity:
    facet = _key_has_only(part, "url.filter.words", "url.filter.values") and word_set("url.filter.vague").isdisjoint(
        singular_words(part.key)
    )
    if facet and part.op in ("gte", "lte", "between") and "price" in part.key:
        return ChoiceClarity.PLAIN
    if facet and part.param == PATH_PARAM and not is_bare_segment(part):
        return ChoiceClarity.PLAIN
    if part.op == "eq" and is_number(str(part.value)) and "size" not in part.key:
        return ChoiceClarity.NAMED  # a form sends its number of rooms or stops whether or not it was changed
    name = parse_param_name(part.param)
    contained = name.has_word_in("url.filter.containers") and (
        name.is_nested or parse_key_value(part.written) is not None
    )
    known = join_words(part.raw) in word_set("url.filter.values") | word_set("url.filter.periods")
    is_plain = facet or contained or known or part.op != "eq" or _key_has_only(part, "url.filter.categories")
    return ChoiceClarity.PLAIN_ON_A_LIST if is_plain else ChoiceClarity.NAMED
