"""Splits short texts into words, and compares them by those words.

All of the matchers ignore case and punctuation. Against the text "Red running shoes" they differ like this:

    phrase                    contains_phrase  either_contains  contains_all_words  has_same_stems  find_phrase
    "running shoes"           yes              yes              yes                 no              yes
    "running shoe"            yes              yes              yes                 no              no
    "shoes, red"              no               no               yes                 no              no
    "big red running shoes"   no               yes              no                  no              no
    "red shoe, run"           no               no               no                  yes             no

Only `find_phrase` says where the match is. For a quotation, in which no word may differ, see `quotes.find_quote`.

The checker and the policies each build their own matchers for controls and values from these parts, and share none:
a policy that picked the wrong control would otherwise have its mistake confirmed.
"""

import re
import unicodedata
from functools import lru_cache

from py_rust_stemmers import SnowballStemmer

_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_DOUBLED_LAST_LETTER = re.compile(r"(\w)\1$")
_VERB_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|e)$")
_STEMMER = SnowballStemmer("english")


@lru_cache(maxsize=20_000)
def split_words(text: str) -> tuple[str, ...]:
    """Returns the words and numbers in lower case and without accents. `sortBy` and `sort_by` are both two words."""
    text = _CAMEL_CASE_BOUNDARY.sub(" ", text)
    if text.isascii():
        return tuple(_WORD.findall(text.lower()))
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return tuple(_WORD.findall("".join(char for char in decomposed if not unicodedata.combining(char))))


def singularise(word: str) -> str:
    """Returns one form for a regular English plural and its singular: "box" for "boxes", "movy" for "movie(s)".

    The result is stored, in index terms and in the ids of habits and statements, so these rules must not change.
    That rules out a library. So does its use in searches on sites: a stemmer does not return words, and `inflection`
    turns "gloves" into "glofe" and "feta" into "fetum". Irregular plurals such as "knives" are missed.
    """
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("ches", "shes", "sses", "xes")):
        return word[:-2]
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is")):
        return word[:-1]
    if len(word) > 4 and word.endswith("ie"):
        return word[:-2] + "y"
    return word


@lru_cache(maxsize=20_000)
def singular_words(text: str) -> tuple[str, ...]:
    return tuple(map(singularise, split_words(text)))


def stem_word(word: str) -> str:
    """Returns the Snowball stem of a lower-case word, which is the same for "leaks", "leaking" and "leaked".

    A stem is for comparing only. It need not be a word, and unrelated words can share one ("organic" and "organ").
    """
    if not word.isalpha():
        return word
    # Snowball gives "ad" for "added" but "add" for "add".
    return _DOUBLED_LAST_LETTER.sub(r"\1", _STEMMER.stem_word(word))


def stem_with_prefix(word: str, prefix_chars: int) -> tuple[str, str]:
    """Returns a key that two words share only if they have the same stem and the same first `prefix_chars` letters."""
    return stem_word(word), word[:prefix_chars]


def strip_inflection(word: str) -> str:
    """Returns one form for "leaks", "leaking" and "leaked", and for "deny" and "denied".

    Unlike `stem_word`, it keeps derived words apart ("organic" and "organ", "universal" and "university"). Use it
    wherever a match chooses an action or counts as proof.
    """
    if not word.isalpha():
        return word
    if word.endswith("ied") and len(word) > len("tied"):
        word = f"{word[:-3]}y"
    return _DOUBLED_LAST_LETTER.sub(r"\1", _VERB_ENDING.sub("", singularise(word)))


def contains_phrase(text: str, phrase: str) -> bool:
    """Returns whether the text has the phrase's words together and in order, in the singular or the plural."""
    wanted = " ".join(singular_words(phrase))
    return bool(wanted) and f" {wanted} " in f" {' '.join(singular_words(text))} "


def either_contains(one: str, other: str) -> bool:
    """Returns whether either text contains the other as a phrase."""
    return contains_phrase(one, other) or contains_phrase(other, one)


def contains_all_words(text: str, phrase: str) -> bool:
    """Returns whether the text has every word of the phrase, in any order, in the singular or the plural.

    A phrase that is not ASCII may also be a substring, since some scripts put no spaces between words.
    """
    wanted = set(singular_words(phrase))
    if not wanted:
        return False
    return wanted <= set(singular_words(text)) or (not phrase.isascii() and phrase in text)


def has_same_stems(one: str, other: str) -> bool:
    """Returns whether two texts have the same words, in any order and any inflection."""
    stems = sorted(map(strip_inflection, split_words(one)))
    return bool(stems) and stems == sorted(map(strip_inflection, split_words(other)))


def find_phrase(text: str, phrase: str) -> re.Match[str] | None:
    """Finds the phrase's words in the text, together and in order. Plurals and accents have to match."""
    words = re.findall(r"[^\W_]+", phrase)
    if not words:
        return None
    pattern = r"[\W_]+".join(map(re.escape, words))
    return re.search(rf"(?<![^\W_]){pattern}(?![^\W_])", text, re.IGNORECASE)
