"""Comparing a page's labels with the words of a constraint."""

from functools import lru_cache

from asusual.core.text.labels import strip_trailing_count
from asusual.core.text.matching import contains_phrase, singular_words, singularise, split_words, stem_word
from asusual.core.vocabulary import find_meaning, word_list


@lru_cache(maxsize=20_000)
def content_roots(text: str) -> frozenset[str]:
    return frozenset(stem_word(word) for word in split_words(text) if word not in word_list("labels.stop_words"))


def subject_keywords(text: str) -> list[str]:
    """The words of a subject that tell one entry from another."""
    return [
        w
        for w in split_words(text)
        if w not in word_list("labels.stop_words") and singularise(w) not in word_list("labels.item_nouns")
    ]


def contains_all_keywords(text: str, subject: str) -> bool:
    return {stem_word(word) for word in subject_keywords(subject)} <= content_roots(text)


def label_matches_exactly(label: str, value: str) -> bool:
    wanted = singular_words(value)
    return bool(wanted) and wanted in (singular_words(label), singular_words(strip_trailing_count(label)))


def is_affirmative(value: str) -> bool:
    return value.casefold() in word_list("controls.on")


def relates_to_key(text: str, key: str) -> bool:
    """Whether a label is about a constraint's key, by a shared word or by meaning."""
    meaning = find_meaning(key, "filters.keys")
    if meaning and meaning == find_meaning(text, "filters.keys"):
        return True
    return contains_phrase(text, key) or bool(
        (content_roots(key) - content_roots("range filter exact id")) & content_roots(text)
    )
