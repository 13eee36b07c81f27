"""Comparing short texts by their words."""

import re
import unicodedata
from functools import lru_cache

_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|e)$")
_DOUBLED = re.compile(r"(\w)\1$")


@lru_cache(maxsize=20_000)
def words(text: str) -> tuple[str, ...]:
    """Lower-case words and numbers without accents; `sortBy` and `sort_by` are both two words."""
    if text.isascii():
        return tuple(_WORD.findall(_CAMEL.sub(" ", text).lower()))
    plain = unicodedata.normalize("NFKD", _CAMEL.sub(" ", text)).casefold()
    return tuple(_WORD.findall("".join(char for char in plain if not unicodedata.combining(char))))


def singular(word: str) -> str:
    """Enough stemming to match an English plural with its singular."""
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("ches", "shes", "sses", "xes")):
        return word[:-2]
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is")):
        return word[:-1]
    return word[:-2] + "y" if len(word) > 4 and word.endswith("ie") else word


@lru_cache(maxsize=20_000)
def stems(text: str) -> tuple[str, ...]:
    return tuple(map(singular, words(text)))


def mentions(text: str, phrase: str) -> bool:
    """Whether the phrase's words stand in the text, together and in order."""
    wanted = " ".join(stems(phrase))
    return bool(wanted) and f" {wanted} " in f" {' '.join(stems(text))} "


def root(word: str) -> str:
    """The same for "leaks", "leaking" and "leaked", and for "deny" and "denied"."""
    if not word.isalpha():
        return word
    if word.endswith("ied") and len(word) > len("tied"):
        word = f"{word[:-3]}y"
    return _DOUBLED.sub(r"\1", _ENDING.sub("", singular(word)))
