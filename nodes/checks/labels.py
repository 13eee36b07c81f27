"""Reading a page's labels: their words, their numbers and the ranges that they name."""

import math
import re
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.text import mentions, singular, stems, words
from asusual.core.vocabulary import sense, terms

_COUNT = re.compile(r"\s*(?:[(\[]\s*[\d,.]+k?\s*[)\]]|[×x]\s*\d+|(?<=\s)\d[\d,]*)\s*$")
_NUMBER = re.compile(r"(?:(?<![\w.])-)?\d+(?:,\d{3})*(?:[.,]\d+)?")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|e)$")
_DOUBLED = re.compile(r"(\w)\1$")
_DATE_FORMATS = ("%Y %m %d", "%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y")
_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|[A-Z][a-z]{2,8}\.? \d\d?,? \d{4}|\d\d? [A-Z][a-z]{2,8} \d{4}")
_MAX_UNIT_LETTERS = 12
"""A cell with more letters than this is a text that happens to hold a number."""


class Span(NamedTuple):
    low: float = -math.inf
    high: float = math.inf

    def holds(self, number: float) -> bool:
        return self.low <= number <= self.high

    def equals(self, other: "Span") -> bool:
        """A floor of zero is no floor."""
        return (self.low or -math.inf, self.high) == (other.low or -math.inf, other.high)


def root(word: str) -> str:
    """The same for "leaks", "leaking" and "leaked"."""
    return _DOUBLED.sub(r"\1", _ENDING.sub("", singular(word))) if word.isalpha() else word


@lru_cache(maxsize=20_000)
def roots(text: str) -> frozenset[str]:
    return frozenset(root(word) for word in words(text) if word not in terms("page.small"))


def telling(text: str) -> list[str]:
    """The words of a subject that tell one entry from another."""
    return [w for w in words(text) if w not in terms("page.small") and singular(w) not in terms("page.entries")]


def covers(text: str, subject: str) -> bool:
    return {root(word) for word in telling(subject)} <= roots(text)


def describes(description: str, title: str) -> bool:
    """Whether a loose description fits: a word in three may be the user's own, but no name or number."""
    tokens = [token for token in description.split() if telling(token)]
    absent = [token for token in tokens if not covers(title, token)]
    return len(absent) * 3 <= len(tokens) and all(token.isalpha() and token.islower() for token in absent)


@lru_cache(maxsize=20_000)
def bare(label: str) -> str:
    """The label without the count of results that follows it."""
    return _COUNT.sub("", label).strip() or label


def same(label: str, value: str) -> bool:
    wanted = stems(value)
    return bool(wanted) and wanted in (stems(label), stems(bare(label)))


def text_of(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.10g}"


def values_of(constraint: Constraint) -> list[str]:
    return [text_of(v) for v in (constraint.value if isinstance(constraint.value, list) else [constraint.value])]


def is_yes(value: str) -> bool:
    return value.casefold() in terms("page.yes")


def numbers(text: str) -> list[float]:
    return [float(re.sub(r",(?=\d{3})", "", found).replace(",", ".")) for found in _NUMBER.findall(text)]


def day_in(text: str) -> float | None:
    """The first date in the text, as a number that keeps dates in order."""
    if found := _DATE.search(text):
        plain = " ".join(re.findall(r"\w+", found.group())).replace("Sept ", "Sep ")
        for spelling in _DATE_FORMATS:
            try:
                return datetime.strptime(f"{plain} +0000", f"{spelling} %z").toordinal()
            except ValueError:
                continue
    return None


def quantity(text: str) -> float | None:
    """The one number or date that a cell holds."""
    if (day := day_in(text)) is not None:
        return day
    found = numbers(text)
    return found[0] if len(found) == 1 and sum(map(str.isalpha, text)) <= _MAX_UNIT_LETTERS else None


def span_in(label: str) -> Span | None:
    """The range named by a label such as "$10 to $20", "under 5 kg" or "3+"."""
    found = [abs(number) for number in numbers(label)]
    if len(found) == 2 and re.search(r"\d\D{0,8}?(?:\bto\b|[-–—]|\band\b)\W*\d", label):
        return Span(*sorted(found))
    if not found:
        return None
    side = "gte" if re.search(r"\d\s*\+|[>≥]", label) else "lte" if re.search("[<≤]", label) else None
    side = side or sense(label, "page.bounds")
    return {"lte": Span(high=found[0]), "gte": Span(low=found[0])}.get(side or "")


def span_of(constraint: Constraint) -> Span | None:
    """The range that a constraint allows, however it is spelled."""
    values = values_of(constraint)
    if constraint.op == "eq":
        return span_in(values[0]) if len(values) == 1 else None
    bounds = [bound for value in values if (bound := quantity(value)) is not None]
    if not bounds or constraint.op in ("in", "not"):
        return None
    return Span(
        -math.inf if constraint.op == "lte" else min(bounds), math.inf if constraint.op == "gte" else max(bounds)
    )


def about(text: str, key: str) -> bool:
    """Whether a label is about a constraint's key, by a shared word or by meaning."""
    meaning = sense(key, "page.keys")
    if meaning and meaning == sense(text, "page.keys"):
        return True
    return mentions(text, key) or bool((roots(key) - roots("range filter exact id")) & roots(text))
