"""Numbers with what they measure, as requests and histories spell them."""

import re
from functools import lru_cache
from typing import NamedTuple

from price_parser import Price

from asusual.core.habits import Op
from asusual.nodes.reading.sentence import meaning, pattern

# A space separates thousands only before a currency, since "size 10 250 ml" is two numbers.
_NUMBER = (
    r"(?:[1-9]\d{0,2}(?:(?:[,.]\d{3})+|(?:\s\d{3})+(?=(?:,\d\d?)?\s?@amounts.currencies*))(?:[.,]\d\d?)?(?!\d)"
    r"|\d+(?:\.\d+|,\d\d?(?!\d))?|\.\d+)(?:k\b)?|@amounts.numbers*"
)
_UNIT = r"(?:@amounts.units*|@amounts.currencies*)"
_AMOUNT = (
    r"(?:(?P<label>@amounts.labels*):?\s*(?:of |is )?)?(?:(?P<before>@amounts.before*)\s*|between |from (?=\S+ to ))?"
    rf"(?P<sign>[$€£¥₹])?(?<![\w:./])(?P<low>{_NUMBER})"
    rf"(?:(?:{_UNIT})?(?:\s*[-–]\s*| to |(?P<and> and ))[$€£¥₹]?(?P<high>{_NUMBER}))?(?!\d|[.:]\d)"
    rf"(?P<plus>\+)?(?:[\s-]?(?P<unit>{_UNIT}))?(?P<plus_after>\+)?(?: (?P<after>@amounts.after*))?"
    rf"(?(after)(?: (?P<late_unit>{_UNIT}))?)(?!\w)"
)
_HOUR = r"\d{1,2}(?::\d\d)?"
_HALF = r"\s?[ap]\.?m\b"
CLOCK = (
    rf"(?:(?:after|before|by|until) )?(?<![\w:$.])(?:{_HOUR}(?:{_HALF})?(?:\s?[-–]\s?| to | through ){_HOUR}{_HALF}"
    rf"|\d\d?:\d\d(?:\s?[-–]\s?| to ){_HOUR}|{_HOUR}{_HALF}|\d\d?:\d\d)"
)
_YEARS = range(1900, 2100)


class Amount(NamedTuple):
    measure: str | None
    """`price`, `rating`, `party`... or None for a bare number."""
    op: Op
    low: float
    high: float
    unit: str | None
    start: int
    end: int

    @property
    def value(self) -> float | list[str | float]:
        return [self.low, self.high] if self.op == "between" else self.low


def _number(text: str, *, is_price: bool) -> float:
    if spelled := meaning(text.replace("-", " "), "amounts.numbers"):
        return float(spelled)
    # "1.250 €" is over a thousand, but "1.250 kg" and "$0.125" are not.
    is_fraction = re.fullmatch(r"0?\.\d+" if is_price else r"\d*\.\d+", text)
    number = Price.fromstring(text, decimal_separator="." if is_fraction else None).amount_float or 0.0
    return number * (1000 if text.lower().endswith("k") else 1)


def _amount(found: re.Match[str]) -> Amount:
    unit = (found["unit"] or found["late_unit"] or "").lower() or None
    currency = meaning(unit, "amounts.currencies") or meaning(found["sign"], "amounts.currencies")
    measure = "price" if currency else meaning(unit, "amounts.units") or meaning(found["label"], "amounts.labels")
    low, high = (_number(text or found["low"], is_price=measure == "price") for text in found.group("low", "high"))
    if measure is None and low.is_integer() and int(low) in _YEARS and "," not in found["low"]:
        measure = "year"
    bound = meaning(found["before"], "amounts.before") or meaning(found["after"], "amounts.after")
    op: Op = "lte" if bound == "lte" else "gte" if bound or found["plus"] or found["plus_after"] else "eq"
    if high > low:
        op = "between"
    return Amount(measure, op, low, max(low, high), currency or unit, *found.span())


@lru_cache(maxsize=4096)
def amounts_in(text: str) -> tuple[Amount, ...]:
    """Every amount but clock times."""
    text = pattern(CLOCK).sub(lambda found: "¦" * len(found[0]), text)
    amounts: list[Amount] = []
    position = 0
    while found := pattern(_AMOUNT).search(text, position):
        if found["and"] and "between" not in found[0].lower():
            found = pattern(_AMOUNT).search(text, found.start(), found.start("and")) or found
        amounts.append(_amount(found))
        position = found.end()
    return tuple(amounts)
