"""Comparing a page's labels with the words of a constraint."""

import re
from functools import lru_cache

from asusual.core.text import mentions, root, singular, stems, words
from asusual.core.vocabulary import sense, terms

_COUNT = re.compile(r"\s*(?:[(\[]\s*[\d,.]+k?\s*[)\]]|[×x]\s*\d+|(?<=\s)\d[\d,]*)\s*$")


@lru_cache(maxsize=20_000)
def roots(text: str) -> frozenset[str]:
    return frozenset(root(word) for word in words(text) if word not in terms("page.small"))


def telling(text: str) -> list[str]:
    """The words of a subject that tell one entry from another."""
    return [w for w in words(text) if w not in terms("page.small") and singular(w) not in terms("page.entries")]


def covers(text: str, subject: str) -> bool:
    return {root(word) for word in telling(subject)} <= roots(text)


@lru_cache(maxsize=20_000)
def bare(label: str) -> str:
    """The label without the count of results that follows it."""
    return _COUNT.sub("", label).strip() or label


def same(label: str, value: str) -> bool:
    wanted = stems(value)
    return bool(wanted) and wanted in (stems(label), stems(bare(label)))


def is_yes(value: str) -> bool:
    return value.casefold() in terms("page.yes")


def about(text: str, key: str) -> bool:
    """Whether a label is about a constraint's key, by a shared word or by meaning."""
    meaning = sense(key, "page.keys")
    if meaning and meaning == sense(text, "page.keys"):
        return True
    return mentions(text, key) or bool((roots(key) - roots("range filter exact id")) & roots(text))
