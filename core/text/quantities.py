"""Reads numbers, prices, dates and ranges from text.

Pages, requests and models' quotes all go through `parse_number`. Only the importers have stricter parsers of their own.
"""

import math
import re
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.text.matching import split_words
from asusual.core.vocabulary import find_meaning, word_list, word_table

_CURRENCY_SIGN = r"[$£¥\u20a0-\u20bf]"
_NUMBER = re.compile(
    rf"""
    (?P<minus>(?<![\w.])(?<!\d[%°])(?<!\d{_CURRENCY_SIGN})[-−])?  # not the hyphen in "A-4" or "10€-20€"
    (?P<digits>
        (?: \d{{1,3}} (?:['’\u00a0\u202f]\d{{3}})+ (?!\d)          # 1'299
            # An ordinary space groups digits only in a price, since "size 10 250 ml" is two numbers.
          | \d{{1,3}} (?:[ ]\d{{3}})+ (?=,\d\d(?!\d) | \s?{_CURRENCY_SIGN}(?!\s?\d))
          | \d\d? (?:,\d\d)+ ,\d{{3}} (?!\d)                       # 1,29,999 in India
          | \d+ (?:[.,]\d{{3}}(?!\d))*                             # 1,299 or 1.299
        )
        (?:[.,]\d+)?
    )
    """,
    re.VERBOSE,
)
# "2026-03-07", "Mar 7, 2026" or "7 March 2026". "03/07/2026" is left out, because its order depends on the locale.
_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|[A-Z][a-z]{2,8}\.? \d\d?,? \d{4}|\d\d? [A-Z][a-z]{2,8} \d{4}")
_RANGE_CONNECTOR = re.compile(r"\d\D{0,8}?(?:\bto\b|[-–—]|\band\b)\W*\d")
# In "10 -20" and "10 kg -20 kg" the hyphen joins a range. In "-10 to -5" it is a minus sign.
_HYPHEN_AFTER_NUMBER = re.compile(r"(\d(?:(?!\bto\b|\band\b)[^\d\-–—]){0,8})-")
_BOUND_LABELS = "amounts.bound_labels"
_MAX_UNIT_LETTERS = 12
"""A cell with more letters than this is a text that happens to contain a number."""


class NumberRange(NamedTuple):
    low: float = -math.inf
    high: float = math.inf

    def contains(self, number: float) -> bool:
        return self.low <= number <= self.high

    def equals(self, other: "NumberRange") -> bool:
        """Compares two ranges, taking a lower bound of zero for none: "$0 to $20" equals "under $20"."""
        return (self.low or -math.inf, self.high) == (other.low or -math.inf, other.high)


def parse_number(text: str, *, is_price: bool = False) -> float | None:
    """Returns the unsigned value of one number, such as "1,299.50" or "1 299,50 €".

    A point before three digits is ambiguous: "1.250" is 1250 as a price, and otherwise 1.25.
    """
    from price_parser import Price

    is_fraction = re.fullmatch(r"0?\.\d+" if is_price else r"\d*\.\d+", text)
    price = Price.fromstring(text.replace("’", "'"), decimal_separator="." if is_fraction else None)
    number: float | None = price.amount_float
    return number


def parse_numbers(text: str) -> list[float]:
    """Returns every number in the text, with its sign. "1.250" is 1250 only in a text that has a euro sign."""
    numbers = []
    for match in _NUMBER.finditer(text):
        if (number := parse_number(match["digits"], is_price="€" in text)) is not None:
            numbers.append(-number if match["minus"] else number)
    return numbers


@lru_cache(maxsize=4096)
def is_currency(word: str) -> bool:
    """Returns whether the word is a currency's code or abbreviation, such as "USD" or "Kč"."""
    from price_parser import Price

    return Price.fromstring(f"1 {word}").currency in (word, f"{word}.")


def parse_full_date(text: str) -> date | None:
    """Parses a text that is a date. Returns None unless it gives the day, the month and the year."""
    from dateutil import parser

    # dateutil takes what is missing from a default, so an incomplete date comes out differently with two defaults.
    defaults = (datetime(2004, 2, 2), datetime(2005, 3, 3))  # noqa: DTZ001
    try:
        first, second = (parser.parse(text, default=default).date() for default in defaults)
    except (ValueError, OverflowError):
        return None
    return first if first == second else None


def parse_cell_value(text: str) -> float | None:
    """Returns the date or the single number in a table cell. A date is given as its ordinal, so that it sorts."""
    if (match := _DATE.search(text)) and (day := parse_full_date(match[0])):
        return day.toordinal()
    numbers = parse_numbers(text)
    if len(numbers) == 1 and sum(map(str.isalpha, text)) <= _MAX_UNIT_LETTERS:
        return numbers[0]
    return None


def parse_range(label: str) -> NumberRange | None:
    """Returns the range that a label names, such as "$10 to $20", "under 5 kg" or "3+"."""
    label = _HYPHEN_AFTER_NUMBER.sub(r"\1–", label)
    numbers = parse_numbers(label)
    if "%" in label:  # Shops write a discount of 20% as "-20%".
        numbers = [abs(number) for number in numbers]
    if not numbers:
        return None
    if len(numbers) == 2 and _RANGE_CONNECTOR.search(label):
        return NumberRange(*sorted(numbers))
    op = _bound_op(label)
    if op == "lte":
        return NumberRange(high=numbers[0])
    if op == "gte":
        return NumberRange(low=numbers[0])
    return None


def _bound_op(label: str) -> str | None:
    """Returns "lte" if the label's number is an upper bound, and "gte" if it is a lower one."""
    if re.search(r"\d\s*\+|[>≥]", label):
        return "gte"
    if re.search("[<≤]", label):
        return "lte"
    op = find_meaning(label, _BOUND_LABELS)
    if op and _is_negated(label, op):
        return "gte" if op == "lte" else "lte"
    return op


def _is_negated(label: str, op: str) -> bool:
    """Returns whether the words before the number end in a negation and a bound, as in "no more than 5"."""
    words = split_words(re.split(r"\d", label, maxsplit=1)[0])
    bounds = word_table(_BOUND_LABELS)[op]
    for position, word in enumerate(words):
        rest = " ".join(words[position + 1 :])
        if word in word_list("request.negations") and (rest in bounds or rest.removesuffix(" than") in bounds):
            return True
    return False


def constraint_range(constraint: Constraint) -> NumberRange | None:
    """Returns the range that a constraint allows, whether by its operator or by a value such as "under $20"."""
    values = constraint.texts
    if constraint.op == "eq":
        return parse_range(values[0]) if len(values) == 1 else None
    bounds = [bound for value in values if (bound := parse_cell_value(value)) is not None]
    if not bounds or constraint.op in ("in", "not"):
        return None
    low = -math.inf if constraint.op == "lte" else min(bounds)
    high = math.inf if constraint.op == "gte" else max(bounds)
    return NumberRange(low, high)
