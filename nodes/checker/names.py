"""Whether a label is exactly the name of a key or a value. A label that only shares a word with it is not."""

import re
from functools import lru_cache

from asusual.core.constraints import Constraint
from asusual.core.text import root, stems, words
from asusual.core.vocabulary import sense, terms

_COUNT = re.compile(r"\s*[(\[]\s*[\d,.]+k?\s*[)\]]$|(?<=\D)\s+\d[\d,]*$")
_NEGATION = re.compile(r"n['’]t\b|\b(?:no|not|non|never|without)\b|\w-free\b", re.IGNORECASE)


@lru_cache(maxsize=20_000)
def content_words(text: str) -> frozenset[str]:
    return frozenset(root(word) for word in words(text) if word not in terms("page.small"))


def without_count(label: str) -> str:
    """A facet's label without the number of results that follows it."""
    return _COUNT.sub("", label.strip())


def is_value(label: str, value: str) -> bool:
    return bool(stems(value)) and stems(value) in (stems(label), stems(without_count(label)))


def is_key(label: str | None, constraint: Constraint) -> bool:
    """The key itself, another name for it, or the name under which the site took the constraint before."""
    if not label or not words(label):
        return False
    via = constraint.via
    if any(stems(label) == stems(name) for name in (constraint.key, via and via.name, via and via.group) if name):
        return True
    meaning = sense(constraint.key, "page.keys")
    # "Price range" is still the price, and "Price per night with breakfast" may not be.
    return meaning is not None and len(words(label)) <= 2 and sense(label, "page.keys") == meaning


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def is_switch(value: str) -> bool:
    """Whether the value only says that the key is on."""
    return value.casefold() in terms("page.yes")
