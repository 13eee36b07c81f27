"""Whether a label is exactly the name of a key or a value. A label that only shares a word with it is not."""

import re
from functools import lru_cache

from asusual.core.constraints import Constraint
from asusual.core.text.matching import singular_words, split_words, strip_inflection
from asusual.core.vocabulary import find_meaning, word_list

_TRAILING_COUNT = re.compile(r"\s*[(\[]\s*[\d,.]+k?\s*[)\]]$|(?<=\D)\s+\d[\d,]*$")
_NEGATION = re.compile(r"n['’]t\b|\b(?:no|not|non|never|without)\b|\w-free\b", re.IGNORECASE)


@lru_cache(maxsize=20_000)
def content_stems(text: str) -> frozenset[str]:
    return frozenset(strip_inflection(word) for word in split_words(text) if word not in word_list("labels.stop_words"))


def strip_result_count(label: str) -> str:
    """A facet's label without the number of results that follows it."""
    return _TRAILING_COUNT.sub("", label.strip())


def label_equals_value(label: str, value: str) -> bool:
    return bool(singular_words(value)) and singular_words(value) in (
        singular_words(label),
        singular_words(strip_result_count(label)),
    )


def label_names_key(label: str | None, constraint: Constraint) -> bool:
    """The key itself, another name for it, or the name under which the site took the constraint before."""
    if not label or not split_words(label):
        return False
    via = constraint.via
    if any(
        singular_words(label) == singular_words(name)
        for name in (constraint.key, via and via.name, via and via.group)
        if name
    ):
        return True
    meaning = find_meaning(constraint.key, "filters.keys")
    # "Price range" is still the price, and "Price per night with breakfast" may not be.
    return meaning is not None and len(split_words(label)) <= 2 and find_meaning(label, "filters.keys") == meaning


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def is_true_value(value: str) -> bool:
    """Whether the value only says that the key is on."""
    return value.casefold() in word_list("controls.on")
