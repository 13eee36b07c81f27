"""Reads shops' order exports, which have one item per row.

Only the columns named here are imported, so postal addresses and payment details never are.
"""

import hashlib
import re
from datetime import datetime

from asusual.core.events import Event
from asusual.core.vocabulary import contains_listed_phrase, word_list
from asusual.core.web.sites import site_of
from asusual.memory.importers.source import DateOrder, InputFile, PartlyReadRow, Row, RowFormat, UnusableRow
from asusual.memory.importers.tabular.columns import columns_are_utc, find_time_columns, time_getter
from asusual.memory.importers.tabular.fields import (
    build_attributes,
    cell_text,
    column_names,
    find_columns,
    getter_by_meaning,
    getter_by_name,
    normalise_column_name,
)
from asusual.memory.importers.tabular.prices import REASON_BAD_PRICE, detect_decimal_separator, parse_price_cell

# "112-1234567-1234567". It looks the same whatever language the header is in.
_AMAZON_ORDER_NUMBER = re.compile(r"[\dD]\d\d-\d{7}-\d{7}")
_ASIN = re.compile(r"[A-Z\d]{10}")
_CURRENCIES = {"€": "EUR", "£": "GBP", "₹": "INR", "US$": "USD"}
# Columns of Amazon's retired order report, which existed only on the American site and wrote MM/DD/YY.
_LEGACY_REPORT_COLUMNS = {"purchasepriceperunit", "asinisbn"}
_FALSE_VALUES = {"no", "false", "0", "n"}
# The normalised form of "Refund Amount", "Total Refunded" and the like.
_REFUND_AMOUNT_COLUMN = re.compile(
    r"(?:amount|total)?(?:refund(?:ed)?|return|reversal)(?:amount|total)|(?:amount|total)?refund(?:ed)?"
)
_RETURNED_STATUS = re.compile(
    r"(?i)(?:fully |item )?(?:returned|refunded)|(?:return|refund) (?:complete|received|issued)d?"
)


def detect_format(sample: list[Row], file: InputFile) -> RowFormat | None:
    names = column_names(sample)
    date_columns = find_columns(names, "order_date")
    has_amazon_numbers = any(
        _AMAZON_ORDER_NUMBER.fullmatch(cell_text(cell) or "") for row in sample for cell in row.values()
    )
    is_about_orders = (
        date_columns or find_columns(names, "order_id") or (has_amazon_numbers and not find_columns(names, "url"))
    )
    if not (is_about_orders and find_columns(names, "product")):
        return None
    likely_columns = date_columns + find_columns(names, "order_day")
    if not (time_columns := find_time_columns(likely_columns, names if has_amazon_numbers else [], sample)):
        return None
    reader = _OrderReader(names, sample, on_amazon=has_amazon_numbers or bool(find_columns(names, "product_code")))
    return RowFormat(
        "orders",
        time_getter(time_columns),
        reader.to_event,
        default_date_order(names),
        in_utc=columns_are_utc(time_columns),
    )


class _OrderReader:
    """Converts the rows of one table of orders, whose columns are looked up once."""

    def __init__(self, names: list[str], sample: list[Row], *, on_amazon: bool) -> None:
        self._cell = getter_by_name(names)
        self._product = getter_by_meaning(names, "product")
        self._product_code = getter_by_meaning(names, "product_code")
        self._price = getter_by_meaning(names, "price")
        self._currency = getter_by_meaning(names, "currency")
        self._status = getter_by_meaning(names, "order_status")
        self._shop = getter_by_meaning(names, "shop")
        self._order_number = getter_by_meaning(names, "order_id")
        self._gift_columns = find_columns(names, "gift")
        self._refund_columns = refund_amount_columns(names)
        self._decimal = detect_decimal_separator(map(self._price, sample))
        # For rows whose shop is not a host: Amazon lists its own apps and partners by name.
        sites = (site_of_shop(self._shop(row)) for row in sample)
        self._default_site = next(filter(None, sites), "amazon.com" if on_amazon else None)

    def to_event(self, row: Row, time: datetime) -> Event:
        if self._is_cancelled(row):
            raise UnusableRow("a cancelled order", routine=True)
        if not (name := self._product(row)):
            raise UnusableRow("it names no product")
        site = site_of_shop(self._shop(row)) or self._default_site
        paid = parse_price_cell(self._price(row), self._decimal)
        is_refund = paid.value is not None and paid.value < 0
        event = Event(
            time=time,
            action="cancel" if is_refund else "purchase",
            site=site,
            url=product_url(site, self._product_code(row)),
            title=name,
            text=name,
            price=paid.value and abs(paid.value),
            currency=currency_code(self._currency(row) or paid.currency),
            gift=any(
                (cell_text(row.get(column)) or "no").lower() not in _FALSE_VALUES for column in self._gift_columns
            ),
            attributes=build_attributes(
                category=self._cell(row, "category") or self._cell(row, "department"),
                brand=self._cell(row, "brand"),
                seller=self._cell(row, "seller"),
            ),
            order=hash_order_number(self._order_number(row)),
            returned=not is_refund and self._was_returned(row, paid.value or 0),
        )
        if paid.unreadable:
            raise PartlyReadRow(event, REASON_BAD_PRICE)
        return event

    def _is_cancelled(self, row: Row) -> bool:
        if contains_listed_phrase(self._status(row) or "", "importing.cancelled"):
            return True
        # The status column may have an unknown name, so check every cell but the product's.
        cells = {(cell_text(cell) or "").casefold() for cell in row.values()}
        cells.discard((self._product(row) or "").casefold())
        return not cells.isdisjoint(word_list("importing.cancelled"))

    def _was_returned(self, row: Row, price: float) -> bool:
        """Returns whether the status says so, or the whole price was refunded."""
        if _RETURNED_STATUS.fullmatch(self._status(row) or ""):
            return True
        refunds = (abs(parse_price_cell(row.get(column), self._decimal).value or 0) for column in self._refund_columns)
        return 0 < price <= max(refunds, default=0)


def default_date_order(names: list[str]) -> DateOrder | None:
    return "mdy" if _LEGACY_REPORT_COLUMNS & set(map(normalise_column_name, names)) else None


def refund_amount_columns(names: list[str]) -> list[str]:
    return [name for name in names if _REFUND_AMOUNT_COLUMN.fullmatch(normalise_column_name(name))]


def hash_order_number(number: str | None) -> str | None:
    """Returns a digest to store instead of the number, with which anyone could ask the shop about the order."""
    if not number:
        return None
    return hashlib.blake2b(number.casefold().encode(), digest_size=8).hexdigest()


def product_url(site: str | None, code: str | None) -> str | None:
    """Returns the product's page on Amazon, the only shop whose URLs can be derived from a product code."""
    return f"https://www.{site}/dp/{code}" if site and "amazon" in site and _ASIN.fullmatch(code or "") else None


def currency_code(currency: str | None) -> str | None:
    return currency and _CURRENCIES.get(currency.upper(), currency.upper())


def site_of_shop(shop: str | None) -> str | None:
    """Returns the site if the shop is given as a host ("Amazon.de"), and None if it is a name ("Whole Foods")."""
    return site_of(shop) if shop and "." in shop and " " not in shop else None
