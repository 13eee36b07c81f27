"""Numbers with what they measure, as requests and histories spell them."""

import re
from functools import lru_cache
from typing import NamedTuple

from asusual.core.habits import ConstraintOp
from asusual.core.text.quantities import parse_number
from asusual.nodes.parsing.scanner import compile_pattern, exact_sense

# A space separates thousands only before a currency, since "size 10 250 ml" is two numbers.
_NUMBER = (
    r"(?:[1-9]\d{0,2}(?:(?:[,.]\d{3})+|(?:\s\d{3})+(?=(?:,\d\d?)?\s?@amounts.currencies*))(?:[.,]\d\d?)?(?!\d)"
    r"|\d+(?:\.\d+|,\d\d?(?!\d))?|\.\d+)(?:k\b)?|@amounts.numbers*"
)
_UNIT = r"(?:@amounts.units*|@amounts.currencies*)"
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
    if spelled := exact_sense(text.replace("-", " "), "amounts.numbers"):
        return float(spelled)
    number = parse_number(text, is_price=is_price) or 0.0
    return number * (1000 if text.lower().endswith("k") else 1)


def _amount_from_match(found: re.Match[str]) -> ParsedAmount:
    unit = (found["unit"] or found["late_unit"] or "").lower() or None
    currency = exact_sense(unit, "amounts.currencies") or exact_sense(found["sign"], "amounts.currencies")
    measure = (
        "price" if currency else exact_sense(unit, "amounts.units") or exact_sense(found["label"], "amounts.labels")
    )
    low, high = (
        _amount_value(text or found["low"], is_price=measure == "price") for text in found.group("low", "high")
    )
    if measure is None and low.is_integer() and int(low) in _YEARS and "," not in found["low"]:
        measure = "year"
    bound = exact_sense(found["before"], "amounts.bound_prefixes") or exact_sense(
        found["after"], "amounts.bound_suffixes"
    )
    op: ConstraintOp = "lte" if bound == "lte" else "gte" if bound or found["plus"] or found["plus_after"] else "eq"
    if high > low:
        op = "between"
    return ParsedAmount(measure, op, low, max(low, high), currency or unit, *found.span())


@lru_cache(maxsize=4096)
def find_amounts(text: str) -> tuple[ParsedAmount, ...]:
    """Every amount but clock times."""
    text = compile_pattern(CLOCK_TIME).sub(lambda found: "¦" * len(found[0]), text)
    amounts: list[ParsedAmount] = []
    position = 0
    while found := compile_pattern(_AMOUNT).search(text, position):
        if found["and"] and "between" not in found[0].lower():
            found = compile_pattern(_AMOUNT).search(text, found.start(), found.start("and")) or found
        amounts.append(_amount_from_match(found))
        position = found.end()
    return tuple(amounts)
