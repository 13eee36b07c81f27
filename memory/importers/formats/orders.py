"""Order exports and their returns, an item a row. Only the columns named here are kept: no address, no payment."""

import hashlib
import re
from datetime import datetime

from asusual.core.events import Event
from asusual.core.vocabulary import contains_listed_phrase, word_list
from asusual.core.web.sites import site_of
from asusual.memory.importers.formats.visits import columns_are_utc, find_time_columns, time_getter
from asusual.memory.importers.source import DateOrder, PartlyReadRow, UnusableRow
from asusual.memory.importers.tabular.fields import (
    Row,
    RowFormat,
    build_attributes,
    cell_text,
    column_names,
    find_columns,
    getter_by_meaning,
    getter_by_name,
    normalise_column_name,
)
from asusual.memory.importers.tabular.prices import REASON_BAD_PRICE, detect_decimal_separator, parse_price_cell

_AMAZON_ORDER = re.compile(r"[\dD]\d\d-\d{7}-\d{7}")
_ASIN = re.compile(r"[A-Z\d]{10}")
_CURRENCIES = {"€": "EUR", "£": "GBP", "₹": "INR", "US$": "USD"}
# The retired report existed only on the American site, and wrote MM/DD/YY.
_LEGACY_REPORT_COLUMNS = {"purchasepriceperunit", "asinisbn"}
_FALSE_VALUES = {"no", "false", "0", "n"}
_RETURN_COLUMN = re.compile(r"refund|return|reversal")
_DATE_COLUMN = re.compile(r"date|time")
# An order may also say until when it can be returned, or what was refunded of its postage or tax.
_NON_ITEM_COLUMN = re.compile(r"by|until|window|eligib|deadline|shipping|tax")
_REFUND_AMOUNT_COLUMN = re.compile(
    r"(?:amount|total)?(?:refund(?:ed)?|return|reversal)(?:amount|total)|(?:amount|total)?refund(?:ed)?"
)
_MIN_FILLED_SHARE = 0.8
_RETURNED_STATUS = re.compile(
    r"(?i)(?:fully |item )?(?:returned|refunded)|(?:return|refund) (?:complete|received|issued)d?"
)


def detect_format(sample: list[Row], saved: datetime) -> RowFormat | None:
    """`saved` is the file's own time, for rows that have none."""
    names = column_names(sample)
    return _detect_returns(sample, names, saved) or _detect_orders(sample, names)


def _detect_orders(sample: list[Row], names: list[str]) -> RowFormat | None:
    dates = find_columns(names, "order_date")
    # Amazon's order numbers look the same whatever language the header is in.
    numbered = any(_AMAZON_ORDER.fullmatch(cell_text(cell) or "") for row in sample for cell in row.values())
    if not find_columns(names, "product") or not (
        dates or find_columns(names, "order_id") or (numbered and not find_columns(names, "url"))
    ):
        return None
    if not (timing := find_time_columns(dates + find_columns(names, "order_day"), names if numbered else [], sample)):
        return None
    product, code = getter_by_meaning(names, "product"), getter_by_meaning(names, "product_code")
    price, currency = getter_by_meaning(names, "price"), getter_by_meaning(names, "currency")
    status, shop, gift_columns = (
        getter_by_meaning(names, "order_status"),
        getter_by_meaning(names, "shop"),
        find_columns(names, "gift"),
    )
    order, cell, decimal = (
        getter_by_meaning(names, "order_id"),
        getter_by_name(names),
        detect_decimal_separator(map(price, sample)),
    )
    refunded = _refund_columns(names)
    on_amazon = bool(find_columns(names, "product_code")) or numbered
    # Amazon's own apps and partners stand in the column by name, not by host.
    usual_site = next(filter(None, (_host(shop(row)) for row in sample)), "amazon.com" if on_amazon else None)

    def event(row: Row, time: datetime) -> Event:
        if contains_listed_phrase(status(row) or "", "importing.cancelled") or _has_cancelled_cell(row, product(row)):
            raise UnusableRow("a cancelled order", routine=True)
        if not (name := product(row)):
            raise UnusableRow("it names no product")
        site, paid = _host(shop(row)) or usual_site, parse_price_cell(price(row), decimal)
        is_refund = paid.value is not None and paid.value < 0
        back = max((abs(parse_price_cell(row.get(column), decimal).value or 0) for column in refunded), default=0)
        ordered = Event(
            time=time,
            action="cancel" if is_refund else "purchase",
            site=site,
            url=_product_page(site, code(row)),
            title=name,
            text=name,
            price=paid.value and abs(paid.value),
            currency=_currency(currency(row) or paid.currency),
            gift=any((cell_text(row.get(column)) or "no").lower() not in _FALSE_VALUES for column in gift_columns),
            attributes=build_attributes(
                category=cell(row, "category") or cell(row, "department"),
                brand=cell(row, "brand"),
                seller=cell(row, "seller"),
            ),
            order=_hash_order_number(order(row)),
            returned=not is_refund
            and bool(_RETURNED_STATUS.fullmatch(status(row) or "") or back >= (paid.value or 0) > 0),
        )
        if paid.unreadable:
            raise PartlyReadRow(ordered, REASON_BAD_PRICE)
        return ordered

    return RowFormat("orders", time_getter(timing), event, _default_date_order(names), in_utc=columns_are_utc(timing))


def _detect_returns(sample: list[Row], names: list[str], saved: datetime) -> RowFormat | None:
    """A table of returns or refunds. Most name only the order, and `memory/ingestion/refunds.py` finds the item."""
    about = [
        name
        for name in names
        if _RETURN_COLUMN.search(normalise_column_name(name)) and not _NON_ITEM_COLUMN.search(name.lower())
    ]
    own_dates = sorted(
        (name for name in about if _DATE_COLUMN.search(normalise_column_name(name))), key=normalise_column_name
    )
    dates = own_dates + [
        name for name in names if _DATE_COLUMN.search(normalise_column_name(name)) and name not in own_dates
    ]
    if not (about and find_columns(names, "order_id")):
        return None
    # A table of orders may have such columns too, but then few of its rows have the date of a return.
    has_items = find_columns(names, "product") and (find_columns(names, "price") or len(dates) > len(own_dates))
    if has_items and not _mostly_filled(sample, own_dates):
        return None
    # Amazon's list of return requests has no dates, but it is the only one that names the items.
    is_undated = not dates and find_columns(names, "product") and _mostly_filled(sample, about)
    if not (timing := find_time_columns(dates, [], sample)) and not is_undated:
        return None
    sums = _refund_columns(names) + [name for name in names if normalise_column_name(name) == "amount"]
    decimal = detect_decimal_separator(row.get(column) for row in sample for column in sums)
    order, shop, currency = (getter_by_meaning(names, meaning) for meaning in ("order_id", "shop", "currency"))
    product, code = getter_by_meaning(names, "product"), getter_by_meaning(names, "product_code")
    statuses = [name for name in names if normalise_column_name(name).endswith(("status", "state"))]

    def when(row: Row) -> object:
        if is_undated:
            return saved.isoformat()
        # A parcel that is still on its way has only the day on which the return was asked for.
        return cell_text(time_getter(timing)(row)) or _first_filled(row, dates)

    def event(row: Row, time: datetime) -> Event:
        if any(contains_listed_phrase(cell_text(row.get(column)) or "", "importing.cancelled") for column in statuses):
            raise UnusableRow("a return that was called off", routine=True)
        if not (key := _hash_order_number(order(row))):
            raise UnusableRow("it names no order")
        site, name, written = _host(shop(row)), product(row), _first_filled(row, sums)
        # An exchange has words in place of a sum.
        back = parse_price_cell(None if re.fullmatch(r"[A-Za-z ]+", written or "") else written, decimal)
        if not (back.value or back.unreadable or _first_filled(row, [it for it in about if it not in sums])):
            raise UnusableRow("nothing was sent back or refunded", routine=True)
        returned = Event(
            time=time,
            action="cancel",
            site=site,
            url=_product_page(site, code(row)),
            title=name or "Return or refund",
            text=name,
            price=back.value and abs(back.value),
            currency=_currency(currency(row) or back.currency),
            order=key,
            origin=key if is_undated else None,
        )
        if back.unreadable:
            raise PartlyReadRow(returned, REASON_BAD_PRICE)
        return returned

    return RowFormat("returns", when, event, _default_date_order(names), in_utc=columns_are_utc(timing))


def _default_date_order(names: list[str]) -> DateOrder | None:
    return "mdy" if _LEGACY_REPORT_COLUMNS & set(map(normalise_column_name, names)) else None


def _first_filled(row: Row, columns: list[str]) -> str | None:
    return next(filter(None, (cell_text(row.get(column)) for column in columns)), None)


def _mostly_filled(sample: list[Row], columns: list[str]) -> bool:
    return sum(bool(_first_filled(row, columns)) for row in sample) > _MIN_FILLED_SHARE * len(sample)


def _refund_columns(names: list[str]) -> list[str]:
    """Those that hold the sum paid back."""
    return [name for name in names if _REFUND_AMOUNT_COLUMN.fullmatch(normalise_column_name(name))]


def _hash_order_number(number: str | None) -> str | None:
    """The number itself is not kept: with it, a shop's support desk tells of the order."""
    return number and hashlib.blake2b(number.casefold().encode(), digest_size=8).hexdigest()


def _product_page(site: str | None, code: str | None) -> str | None:
    return f"https://www.{site}/dp/{code}" if site and "amazon" in site and _ASIN.fullmatch(code or "") else None


def _currency(written: str | None) -> str | None:
    return written and _CURRENCIES.get(written.upper(), written.upper())


def _has_cancelled_cell(row: Row, product: str | None) -> bool:
    """For a status under a name that is not known."""
    cells = {(cell_text(cell) or "").casefold() for cell in row.values()} - {(product or "").casefold()}
    return not cells.isdisjoint(word_list("importing.cancelled"))


def _host(shop: str | None) -> str | None:
    return site_of(shop) if shop and "." in shop and " " not in shop else None
