"""Finds amounts in text, such as "under $50", "4+ stars" or "between 2 and 3 hours"."""

import re
from functools import lru_cache
from typing import NamedTuple

from asusual.core.habits import ConstraintOp
from asusual.core.text.quantities import parse_number
from asusual.nodes.parsing.scanner import CONSUMED_MARK, compile_pattern, exact_sense

# A space separates thousands only before a currency, since "size 10 250 ml" is two numbers.
_NUMBER = (
    r"(?:[1-9]\d{0,2}(?:(?:[,.]\d{3})+|(?:\s\d{3})+(?=(?:,\d\d?)?\s?@amounts.currencies*))(?:[.,]\d\d?)?(?!\d)"
    r"|\d+(?:\.\d+|,\d\d?(?!\d))?|\.\d+)(?:k\b)?|@amounts.numbers*"
)
_UNIT = r"(?:@amounts.units*|@amounts.currencies*)"
# An optional label and bound, a number or range, and an optional unit and bound: "price under 20 euros".
_AMOUNT = (
    r"(?:(?P<label>@amounts.labels*):?\s*(?:of |is )?)?"
    r"(?:(?P<before>@amounts.bound_prefixes*)\s*|between |from (?=\S+ to ))?"
    rf"(?P<sign>[$€£¥₹])?(?<![\w:./])(?P<low>{_NUMBER})"
    rf"(?:(?:{_UNIT})?(?:\s*[-–]\s*| to |(?P<and> and ))[$€£¥₹]?(?P<high>{_NUMBER}))?(?!\d|[.:]\d)"
    rf"(?P<plus>\+)?(?:[\s-]?(?P<unit>{_UNIT}))?(?P<plus_after>\+)?(?: (?P<after>@amounts.bound_suffixes*))?"
    rf"(?(after)(?: (?P<late_unit>{_UNIT}))?)(?!\w)"
)
_HOUR = r"\d{1,2}(?::\d\d)?"
_AM_PM = r"\s?[ap]\.?m\b"
# "7pm", "before 18:30", "9-11am"
CLOCK_TIME = (
    rf"(?:(?:after|before|by|until) )?(?<![\w:$.])(?:{_HOUR}(?:{_AM_PM})?(?:\s?[-–]\s?| to | through ){_HOUR}{_AM_PM}"
    rf"|\d\d?:\d\d(?:\s?[-–]\s?| to ){_HOUR}|{_HOUR}{_AM_PM}|\d\d?:\d\d)"
)
_YEARS = range(1900, 2100)


class ParsedAmount(NamedTuple):
    measure: str | None
    """`price`, `rating`, `party`... or None for a bare number."""
    op: ConstraintOp
    low: float
    high: float
    unit: str | None
    start: int
    end: int

    @property
    def value(self) -> float | list[str | float]:
        return [self.low, self.high] if self.op == "between" else self.low


def _amount_value(text: str, *, is_price: bool) -> float:
    """Converts digits or a number word to a number: "2k" -> 2000, "twenty" -> 20."""
    if spelled := exact_sense(text.replace("-", " "), "amounts.numbers"):
        return float(spelled)
    number = parse_number(text, is_price=is_price) or 0.0
    return number * (1000 if text.lower().endswith("k") else 1)


def _amount_from_match(match: re.Match[str]) -> ParsedAmount:
    unit = (match["unit"] or match["late_unit"] or "").lower() or None
    currency = exact_sense(unit, "amounts.currencies") or exact_sense(match["sign"], "amounts.currencies")
    measure = (
        "price" if currency else exact_sense(unit, "amounts.units") or exact_sense(match["label"], "amounts.labels")
    )
    low, high = (
        _amount_value(text or match["low"], is_price=measure == "price") for text in match.group("low", "high")
    )
    if measure is None and low.is_integer() and int(low) in _YEARS and "," not in match["low"]:
        measure = "year"
    bound = exact_sense(match["before"], "amounts.bound_prefixes") or exact_sense(
        match["after"], "amounts.bound_suffixes"
    )
    op: ConstraintOp = "eq"
    if high > low:
        op = "between"
    elif bound == "lte":
        op = "lte"
    elif bound or match["plus"] or match["plus_after"]:
        op = "gte"
    return ParsedAmount(measure, op, low, max(low, high), currency or unit, *match.span())


@lru_cache(maxsize=4096)
def find_amounts(text: str) -> tuple[ParsedAmount, ...]:
    """Returns every amount in the text, in order. Clock times are not amounts."""
    text = compile_pattern(CLOCK_TIME).sub(lambda match: CONSUMED_MARK * len(match[0]), text)
    amounts: list[ParsedAmount] = []
    position = 0
    while match := compile_pattern(_AMOUNT).search(text, position):
        if match["and"] and "between" not in match[0].lower():
            # Without "between", "2 and 3" is two amounts and not a range.
            match = compile_pattern(_AMOUNT).search(text, match.start(), match.start("and")) or match
        amounts.append(_amount_from_match(match))
        position = match.end()
    return tuple(amounts)
