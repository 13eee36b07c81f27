"""Reads shops' exports of returns and refunds.

Most rows name only the order. `memory/ingestion/refunds.py` later works out which item was returned.
"""

import re
from datetime import datetime

from asusual.core.events import Event
from asusual.core.vocabulary import contains_listed_phrase
from asusual.memory.importers.formats.orders import (
    currency_code,
    default_date_order,
    hash_order_number,
    product_url,
    refund_amount_columns,
    site_of_shop,
)
from asusual.memory.importers.source import InputFile, PartlyReadRow, Row, RowFormat, UnusableRow
from asusual.memory.importers.tabular.columns import columns_are_utc, find_time_columns, time_getter
from asusual.memory.importers.tabular.fields import (
    cell_text,
    column_names,
    find_columns,
    first_filled,
    getter_by_meaning,
    normalise_column_name,
)
from asusual.memory.importers.tabular.prices import REASON_BAD_PRICE, detect_decimal_separator, parse_price_cell

_RETURN_COLUMN = re.compile(r"refund|return|reversal")
_DATE_COLUMN = re.compile(r"date|time")
# Columns such as "Return by" and "Shipping refund" do not mean that the item was returned.
_NON_ITEM_COLUMN = re.compile(r"by|until|window|eligib|deadline|shipping|tax")
# A table of orders may have columns about returns too, but fills them in few of its rows.
_MIN_FILLED_SHARE = 0.8


def detect_format(sample: list[Row], file: InputFile) -> RowFormat | None:
    names = column_names(sample)
    return_columns = [name for name in names if _is_return_column(name)]
    if not (return_columns and find_columns(names, "order_id")):
        return None
    return_dates = sorted(filter(_is_date_column, return_columns), key=normalise_column_name)
    other_dates = [name for name in names if _is_date_column(name) and name not in return_dates]
    date_columns = return_dates + other_dates
    has_products = bool(find_columns(names, "product"))
    could_be_orders = has_products and (find_columns(names, "price") or other_dates)
    if could_be_orders and not _mostly_filled(sample, return_dates):
        return None
    # Amazon's list of return requests has no dates, but is its only list of returns that names the items.
    is_undated = not date_columns and has_products and _mostly_filled(sample, return_columns)
    time_columns = find_time_columns(date_columns, [], sample)
    if not time_columns and not is_undated:
        return None

    def get_time(row: Row) -> object:
        if is_undated:
            return file.modified.isoformat()
        # While the parcel is on its way, the row has only the date on which the return was requested.
        return cell_text(time_getter(time_columns)(row)) or first_filled(row, date_columns)

    reader = _ReturnReader(names, sample, return_columns, is_undated=is_undated)
    return RowFormat(
        "returns", get_time, reader.to_event, default_date_order(names), in_utc=columns_are_utc(time_columns)
    )


class _ReturnReader:
    """Converts the rows of one table of returns, whose columns are looked up once."""

    def __init__(self, names: list[str], sample: list[Row], return_columns: list[str], *, is_undated: bool) -> None:
        self._is_undated = is_undated
        self._order_number = getter_by_meaning(names, "order_id")
        self._shop = getter_by_meaning(names, "shop")
        self._currency = getter_by_meaning(names, "currency")
        self._product = getter_by_meaning(names, "product")
        self._product_code = getter_by_meaning(names, "product_code")
        self._status_columns = [name for name in names if normalise_column_name(name).endswith(("status", "state"))]
        self._amount_columns = refund_amount_columns(names)
        self._amount_columns += [name for name in names if normalise_column_name(name) == "amount"]
        self._detail_columns = [name for name in return_columns if name not in self._amount_columns]
        self._decimal = detect_decimal_separator(row.get(column) for row in sample for column in self._amount_columns)

    def to_event(self, row: Row, time: datetime) -> Event:
        statuses = (cell_text(row.get(column)) or "" for column in self._status_columns)
        if any(contains_listed_phrase(status, "importing.cancelled") for status in statuses):
            raise UnusableRow("a return that was called off", routine=True)
        if not (order := hash_order_number(self._order_number(row))):
            raise UnusableRow("it names no order")
        site, name = site_of_shop(self._shop(row)), self._product(row)
        amount = first_filled(row, self._amount_columns)
        if amount and re.fullmatch(r"[A-Za-z ]+", amount):  # an exchange has words in place of an amount
            amount = None
        refund = parse_price_cell(amount, self._decimal)
        if not (refund.value or refund.unreadable or first_filled(row, self._detail_columns)):
            raise UnusableRow("nothing was sent back or refunded", routine=True)
        event = Event(
            time=time,
            action="cancel",
            site=site,
            url=product_url(site, self._product_code(row)),
            title=name or "Return or refund",
            text=name,
            price=refund.value and abs(refund.value),
            currency=currency_code(self._currency(row) or refund.currency),
            order=order,
            # The file's time changes with each export, so the order identifies the event instead.
            origin=order if self._is_undated else None,
        )
        if refund.unreadable:
            raise PartlyReadRow(event, REASON_BAD_PRICE)
        return event


def _is_return_column(name: str) -> bool:
    return bool(_RETURN_COLUMN.search(normalise_column_name(name))) and not _NON_ITEM_COLUMN.search(name.lower())


def _is_date_column(name: str) -> bool:
    return bool(_DATE_COLUMN.search(normalise_column_name(name)))


def _mostly_filled(sample: list[Row], columns: list[str]) -> bool:
    return sum(bool(first_filled(row, columns)) for row in sample) > _MIN_FILLED_SHARE * len(sample)
