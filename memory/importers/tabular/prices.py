"""Parses prices as shops and spreadsheets write them.

This is stricter than `core.text.quantities.parse_number`, which guesses. An imported price is stored and habits are
learned from it, so one that could mean two things, such as "1.249", is reported as unreadable.
"""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from asusual.memory.importers.tabular.fields import cell_text

REASON_BAD_PRICE = "its price cannot be read, so it is kept without one"

_SCIENTIFIC = re.compile(r"(?i)[+-]?\d+(?:[.,]\d+)?e[+-]?\d+")
# Digits in groups of three, or of two as in India, and then any decimals.
_NUMBER = re.compile(
    r"(?P<whole>[1-9]\d{0,2}(?P<group>[.,' ])(?:\d{2,3}(?P=group))*\d{3}|\d*)(?:(?!(?P=group))[.,](?P<decimals>\d+))?"
)
# A number with its separators, wherever it is in a cell: "1.249,90" in "EUR 1.249,90".
_DIGITS = re.compile(r"(?:(?<![^\W\d_])[.,])?\d(?:[\d.,' ]*\d)?")
# "1.249" or "1,249", whose separator may mark thousands or decimals.
_THREE_DECIMALS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
# A separator that must be the decimal one, because the digits after it are not a group of three.
_DECIMALS = re.compile(r"\d([.,])(?:\d\d?|\d{4,})(?![\d.,])")
# "-5.00", "(5.00)" or "5.00-".
_NEGATIVE = re.compile(r"^[^\d]*-|\(.*\d.*\)|\d-$")
_MAX_PRICE_CHARS = 60


class PriceCell(NamedTuple):
    value: float | None = None
    currency: str | None = None
    unreadable: bool = False
    """True if the cell is not empty, but is not a price or is ambiguous."""


def detect_decimal_separator(cells: Iterable[object]) -> str | None:
    """Returns the decimal separator that a column's prices use, or None if they show none or disagree."""
    separators = {match[1] for cell in cells if (match := _DECIMALS.search((cell_text(cell) or "")[:_MAX_PRICE_CHARS]))}
    return separators.pop() if len(separators) == 1 else None


def parse_price_cell(cell: object, decimal: str | None = None) -> PriceCell:
    """Parses `$12.99`, `1.249,90 €`, `2.499E+01` or `(5.00)`. The column's `decimal` separator settles `1.249`."""
    if not (written := cell_text(cell)):
        return PriceCell()
    if len(written) > _MAX_PRICE_CHARS:
        return PriceCell(unreadable=True)
    # A spreadsheet keeps a cell as text with a leading apostrophe, or by writing it as a formula.
    text = unicodedata.normalize("NFKC", written).replace("’", "'").replace("−", "-").strip("'\"= ")
    decimal = "." if isinstance(cell, float) else decimal
    if _SCIENTIFIC.fullmatch(text):
        value = float(text.replace(",", "."))
        return PriceCell(value) if math.isfinite(value) else PriceCell(unreadable=True)
    return _parse_with_currency(text, decimal)


def _parse_with_currency(text: str, decimal: str | None) -> PriceCell:
    from price_parser import Price

    numbers = _DIGITS.findall(text)
    if not numbers and Price.fromstring(text).amount == 0:  # "Free"
        return PriceCell(0.0)
    if len(numbers) != 1:
        return PriceCell(unreadable=True)
    rest = text.replace(numbers[0], " ").strip(" +-(),")
    currency = Price.fromstring(f"1 {rest}").currency if rest else None
    # A country code may accompany the symbol, as in "CDN$". Other text, such as "k" or "%", changes the amount.
    has_only_currency = re.fullmatch(r"[A-Z]{0,3}", rest.replace(currency, "").strip(" -(.")) if currency else not rest
    if not has_only_currency or (value := _parse_number(numbers[0], decimal, bool(currency))) is None:
        return PriceCell(unreadable=True)
    return PriceCell(-value if _NEGATIVE.search(text) else value, currency)


def _parse_number(written: str, decimal: str | None, has_currency: bool) -> float | None:
    if ambiguous := _THREE_DECIMALS.fullmatch(written):
        # Shops write no more than two decimals, but a program that writes a bare number may.
        if not has_currency and ambiguous[1] == decimal:
            return float(written.replace(",", "."))
        if not has_currency and ambiguous[1] == "." and not decimal:
            return None
    if not (parts := _NUMBER.fullmatch(written)):
        return None
    whole = "".join(filter(str.isdecimal, parts["whole"]))
    return float(f"{whole or 0}.{parts['decimals'] or 0}")
