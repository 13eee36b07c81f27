"""Comparing short texts by their words."""

import re
import unicodedata
from functools import lru_cache

_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_VERB_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|e)$")
_DOUBLED_LAST_LETTER = re.compile(r"(\w)\1$")


@lru_cache(maxsize=20_000)
def split_words(text: str) -> tuple[str, ...]:
    """Lower-case words and numbers without accents; `sortBy` and `sort_by` are both two words."""
    if text.isascii():
        return tuple(_WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", text).lower()))
    plain = unicodedata.normalize("NFKD", _CAMEL_CASE_BOUNDARY.sub(" ", text)).casefold()
    return tuple(_WORD.findall("".join(char for char in plain if not unicodedata.combining(char))))


def singularise(word: str) -> str:
    """Enough stemming to match an English plural with its singular."""
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("ches", "shes", "sses", "xes")):
        return word[:-2]
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is")):
        return word[:-1]
    return word[:-2] + "y" if len(word) > 4 and word.endswith("ie") else word


@lru_cache(maxsize=20_000)
def singular_words(text: str) -> tuple[str, ...]:
    return tuple(map(singularise, split_words(text)))


def contains_phrase(text: str, phrase: str) -> bool:
    """Whether the phrase's words stand in the text, together and in order."""
    wanted = " ".join(singular_words(phrase))
    return bool(wanted) and f" {wanted} " in f" {' '.join(singular_words(text))} "


def stem_word(word: str) -> str:
    """The same for "leaks", "leaking" and "leaked", and for "deny" and "denied"."""
    if not word.isalpha():
        return word
    if word.endswith("ied") and len(word) > len("tied"):
        word = f"{word[:-3]}y"
    return _DOUBLED_LAST_LETTER.sub(r"\1", _VERB_ENDING.sub("", singularise(word)))
