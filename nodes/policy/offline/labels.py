"""Compares a page's labels with the words of a constraint.

The checker has similar functions. They are separate on purpose, so that a wrong match here is not repeated by the
check that should catch it.
"""

from functools import lru_cache

from asusual.core.text.labels import strip_trailing_count
from asusual.core.text.matching import contains_phrase, singular_words, singularise, split_words, strip_inflection
from asusual.core.vocabulary import find_meaning, word_list

# Sharing one of these words, as "price range" and "date range" do, does not make two names related.
_GENERIC_KEY_WORDS = "range filter exact id"


@lru_cache(maxsize=20_000)
def content_roots(text: str) -> frozenset[str]:
    """Returns the stems of the text's words, without stop words."""
    return frozenset(strip_inflection(word) for word in split_words(text) if word not in word_list("labels.stop_words"))


def subject_keywords(text: str) -> list[str]:
    """Returns the words of a subject that distinguish items, leaving out stop words and nouns such as "item"."""
    return [
        word
        for word in split_words(text)
        if word not in word_list("labels.stop_words") and singularise(word) not in word_list("labels.item_nouns")
    ]


def contains_all_keywords(text: str, subject: str) -> bool:
    return {strip_inflection(word) for word in subject_keywords(subject)} <= content_roots(text)


def label_matches_exactly(label: str, value: str) -> bool:
    """Returns whether a label is the value, ignoring case, plurals and a trailing count: "Kettles (12)" is "kettle"."""
    wanted = singular_words(value)
    return bool(wanted) and wanted in (singular_words(label), singular_words(strip_trailing_count(label)))


def is_affirmative(value: str) -> bool:
    return value.casefold() in word_list("controls.on")


def relates_to_key(text: str, key: str) -> bool:
    """Returns whether a label is about a constraint's key, because they share a word or a vocabulary meaning."""
    meaning = find_meaning(key, "filters.keys")
    if meaning and meaning == find_meaning(text, "filters.keys"):
        return True
    return contains_phrase(text, key) or bool(
        (content_roots(key) - content_roots(_GENERIC_KEY_WORDS)) & content_roots(text)
    )
