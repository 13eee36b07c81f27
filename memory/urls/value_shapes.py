"""Recognises what a URL value looks like: a number, a generated id, search text or a sort order."""

import re
from functools import lru_cache
from itertools import pairwise

from asusual.core.text.matching import split_words
from asusual.core.vocabulary import word_set, word_table
from asusual.core.vocabulary.meanings import parse_sort_order
from asusual.memory.urls.param_names import join_words

COORDINATES_PATTERN = re.compile(r"-?\d{1,3}(?:\.\d+)?, ?-?\d{1,3}\.\d+|-?\d{1,3}\.\d+, ?-?\d{1,3}")
DATE_PATTERN = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4}")
# With over 308 digits, a float is infinite.
_NUMBER = re.compile(r"-?\d{1,300}(?:\.\d+)?")
_UNSPACED = re.compile(r"[\w+/=.~-]{10,}")
_LETTER_DIGIT_BOUNDARY = re.compile(r"[a-z](?=\d)|\d(?=[a-z])", re.IGNORECASE)
_UNIX_TIMESTAMP = re.compile(r"1[5-9]\d{8}(?:\d{3})?(?:\.\d+)?")
_LETTERS_AND_DIGITS = re.compile(r"(?=.*[A-Za-z].*[A-Za-z])(?=.*\d)[\w.-]{6,}")
_BASE64 = re.compile(r"(?:[A-Z]+[a-z\d]{1,2}){6}")


def is_number(value: str) -> bool:
    return _NUMBER.fullmatch(value) is not None


def is_generated_id(value: str) -> bool:
    """Returns whether the value looks machine-generated: an id, a hash or a timestamp."""
    if _UNIX_TIMESTAMP.fullmatch(value):
        return True
    return _UNSPACED.fullmatch(value) is not None and (
        len(_LETTER_DIGIT_BOUNDARY.findall(value)) >= 4 or bool(_BASE64.search(value))
    )


def is_alphanumeric_code(value: str) -> bool:
    """Returns whether the value mixes letters and digits with no readable word: `FB2024x`, but not `last30days`."""
    if not _LETTERS_AND_DIGITS.fullmatch(value):
        return False
    return not any(word.isalpha() and word[1:].islower() and len(word) > 3 for word in re.split(r"[\W\d_]+", value))


@lru_cache(maxsize=8192)
def looks_like_search_text(value: str) -> bool:
    """Returns whether the value could be something that a person searched for."""
    if (
        value.lower() in word_set("url.yes") | word_set("url.neutral")
        or is_generated_id(value)
        or looks_like_sort_order(value)
    ):
        return False
    return any(word.isalpha() and (len(word) > 2 or not word.isascii()) for word in split_words(value))


def looks_like_sort_order(value: str) -> bool:
    if join_words(value) in word_set("url.sort.values") or is_explicit_sort_order(value):
        return True
    field, direction = parse_sort_order(value)
    return (
        len(split_words(value)) <= 4 and field is not None and (direction is not None or "rank" in split_words(value))
    )


@lru_cache(maxsize=8192)
def is_explicit_sort_order(value: str) -> bool:
    """Returns whether the value is a sort order under any name: `-created`, `price_desc`, `price-low-to-high`."""
    words = split_words(value)
    if value.startswith(("+", "-")) and words:
        return any(
            field in words[0] for fields in word_table("sort.fields").values() for field in fields if len(field) > 3
        )
    has_span = ("low", "high") in pairwise(word for word in words if word != "to") or words[-3:] == (
        "high",
        "to",
        "low",
    )
    return 1 < len(words) <= 5 and (has_span or words[-1] in word_set("url.sort.directions"))
