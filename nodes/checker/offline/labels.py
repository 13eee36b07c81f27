"""Strict matching of a page's labels against a constraint's key and values. One shared word is not a match.

The offline policy has similar matchers. They are kept separate on purpose: with shared ones, a policy that picked the
wrong control would have its mistake confirmed.
"""

import re
from functools import lru_cache

from asusual.core.constraints import Constraint
from asusual.core.text.matching import singular_words, split_words, strip_inflection
from asusual.core.vocabulary import find_meaning, word_list

_TRAILING_COUNT = re.compile(r"\s*[(\[]\s*[\d,.]+k?\s*[)\]]$|(?<=\D)\s+\d[\d,]*$")
# Matches "isn't", "no", "without", "sugar-free" and the like.
_NEGATION = re.compile(r"n['’]t\b|\b(?:no|not|non|never|without)\b|\w-free\b", re.IGNORECASE)


@lru_cache(maxsize=20_000)
def content_stems(text: str) -> frozenset[str]:
    """Returns the text's words without inflection or stop words: "The folding chairs" gives {"fold", "chair"}."""
    return frozenset(strip_inflection(word) for word in split_words(text) if word not in word_list("labels.stop_words"))


def strip_result_count(label: str) -> str:
    """Removes the number of results after a facet's label: "Red (12)", "Red [1.2k]" and "Red 12" give "Red"."""
    return _TRAILING_COUNT.sub("", label.strip())


def label_equals_value(label: str, value: str) -> bool:
    """Returns whether the label has exactly the value's words, apart from plurals and a result count."""
    value_words = singular_words(value)
    return bool(value_words) and value_words in (singular_words(label), singular_words(strip_result_count(label)))


def label_names_key(label: str | None, constraint: Constraint) -> bool:
    """Returns whether the label is the constraint's key, a synonym, or the name that the site used for it before."""
    if not label or not split_words(label):
        return False
    via = constraint.via
    names = [constraint.key, via.name, via.group] if via else [constraint.key]
    if any(singular_words(label) == singular_words(name) for name in names if name):
        return True
    meaning = find_meaning(constraint.key, "filters.keys")
    # "Price range" is still the price, and "Price per night with breakfast" may not be.
    return meaning is not None and len(split_words(label)) <= 2 and find_meaning(label, "filters.keys") == meaning


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def is_true_value(value: str) -> bool:
    """Returns whether the value only switches its key on, like "yes" in "in stock: yes"."""
    return value.casefold() in word_list("controls.on")
