"""The numbers, dates and ranges that a page's labels and a constraint name."""

import math
import re
from datetime import datetime
from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.vocabulary import find_meaning

_NUMBER = re.compile(r"(?:(?<![\w.])-)?\d+(?:[.,]\d{3}(?!\d))*(?:[.,]\d+)?")
_DATE_FORMATS = ("%Y %m %d", "%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y")
_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|[A-Z][a-z]{2,8}\.? \d\d?,? \d{4}|\d\d? [A-Z][a-z]{2,8} \d{4}")
_MAX_UNIT_LETTERS = 12
"""A cell with more letters than this is a text that happens to hold a number."""


class NumberRange(NamedTuple):
    low: float = -math.inf
    high: float = math.inf

    def contains(self, number: float) -> bool:
        return self.low <= number <= self.high

    def equals(self, other: "NumberRange") -> bool:
        """A floor of zero is no floor."""
        return (self.low or -math.inf, self.high) == (other.low or -math.inf, other.high)


def parse_numbers(text: str) -> list[float]:
    """A point and three digits are thousands in a sum of euros, and decimals anywhere else."""
    from price_parser import Price

    found = []
    for figure in _NUMBER.findall(text):
        decimal = "." if "€" not in text and "," not in figure and figure.count(".") == 1 else None
        if (amount := Price.fromstring(figure, decimal_separator=decimal).amount_float) is not None:
            found.append(-amount if figure.startswith("-") else amount)
    return found


def parse_date_ordinal(text: str) -> float | None:
    """The first date in the text, as a number that keeps dates in order."""
    if found := _DATE.search(text):
        plain = " ".join(re.findall(r"\w+", found.group())).replace("Sept ", "Sep ")
        for spelling in _DATE_FORMATS:
            try:
                return datetime.strptime(f"{plain} +0000", f"{spelling} %z").toordinal()
            except ValueError:
                continue
    return None


def parse_cell_value(text: str) -> float | None:
    """The one number or date that a cell holds."""
    if (day := parse_date_ordinal(text)) is not None:
        return day
    found = parse_numbers(text)
    return found[0] if len(found) == 1 and sum(map(str.isalpha, text)) <= _MAX_UNIT_LETTERS else None


def parse_range(label: str) -> NumberRange | None:
    """The range named by a label such as "$10 to $20", "under 5 kg" or "3+"."""
    found = [abs(number) for number in parse_numbers(label)]
    if len(found) == 2 and re.search(r"\d\D{0,8}?(?:\bto\b|[-–—]|\band\b)\W*\d", label):
        return NumberRange(*sorted(found))
    if not found:
        return None
    side = "gte" if re.search(r"\d\s*\+|[>≥]", label) else "lte" if re.search("[<≤]", label) else None
    side = side or find_meaning(label, "amounts.bound_labels")
    return {"lte": NumberRange(high=found[0]), "gte": NumberRange(low=found[0])}.get(side or "")


def constraint_range(constraint: Constraint) -> NumberRange | None:
    """The range that a constraint allows, however it is spelled."""
    values = constraint.texts
    if constraint.op == "eq":
        return parse_range(values[0]) if len(values) == 1 else None
    bounds = [bound for value in values if (bound := parse_cell_value(value)) is not None]
    if not bounds or constraint.op in ("in", "not"):
        return None
    return NumberRange(
        -math.inf if constraint.op == "lte" else min(bounds), math.inf if constraint.op == "gte" else max(bounds)
    )
