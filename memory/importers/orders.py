"""Order exports and their returns, an item a row. Only the columns named here are kept: no address, no payment."""

import hashlib
import re
from datetime import datetime

from asusual.core.events import Event
from asusual.core.sites import site_of
from asusual.core.vocabulary import says, terms
from asusual.memory.importers.fields import Layout, Row, attributes, cells, getter, named, names_in, plain_name, text_in
from asusual.memory.importers.prices import UNREADABLE, amount, decimal_sign
from asusual.memory.importers.source import DateOrder, PartlyRead, Unusable
from asusual.memory.importers.visits import names_utc, time_columns, time_getter

_AMAZON_ORDER = re.compile(r"[\dD]\d\d-\d{7}-\d{7}")
_ASIN = re.compile(r"[A-Z\d]{10}")
_CURRENCIES = {"€": "EUR", "£": "GBP", "₹": "INR", "US$": "USD"}
# The retired report existed only on the American site, and wrote MM/DD/YY.
_RETIRED_REPORT = {"purchasepriceperunit", "asinisbn"}
_NO = {"no", "false", "0", "n"}
_RETURN = re.compile(r"refund|return|reversal")
_DATE = re.compile(r"date|time")
# An order may also say until when it can be returned, or what was refunded of its postage or tax.
_NOT_OF_THE_ITEM = re.compile(r"by|until|window|eligib|deadline|shipping|tax")
_REFUNDED_SUM = re.compile(
    r"(?:amount|total)?(?:refund(?:ed)?|return|reversal)(?:amount|total)|(?:amount|total)?refund(?:ed)?"
)
_MOSTLY = 0.8
_SENT_BACK = re.compile(r"(?i)(?:fully |item )?(?:returned|refunded)|(?:return|refund) (?:complete|received|issued)d?")


def layout(sample: list[Row], saved: datetime) -> Layout | None:
    """`saved` is the file's own time, for rows that have none."""
    names = names_in(sample)
    return _returns(sample, names, saved) or _orders(sample, names)


def _orders(sample: list[Row], names: list[str]) -> Layout | None:
    dates = named(names, "order_date")
    # Amazon's order numbers look the same whatever language the header is in.
    numbered = any(_AMAZON_ORDER.fullmatch(text_in(cell) or "") for row in sample for cell in row.values())
    if not named(names, "product") or not (dates or named(names, "order_id") or (numbered and not named(names, "url"))):
        return None
    if not (timing := time_columns(dates + named(names, "order_day"), names if numbered else [], sample)):
        return None
    product, code = getter(names, "product"), getter(names, "product_code")
    price, currency = getter(names, "price"), getter(names, "currency")
    status, shop, gift_columns = getter(names, "order_status"), getter(names, "shop"), named(names, "gift")
    order, cell, decimal = getter(names, "order_id"), cells(names), decimal_sign(map(price, sample))
    refunded = _refund_columns(names)
    on_amazon = bool(named(names, "product_code")) or numbered
    # Amazon's own apps and partners stand in the column by name, not by host.
    usual_site = next(filter(None, (_host(shop(row)) for row in sample)), "amazon.com" if on_amazon else None)

    def event(row: Row, time: datetime) -> Event:
        if says(status(row) or "", "importing.orders.cancelled") or _has_cancelled_cell(row, product(row)):
            raise Unusable("a cancelled order", routine=True)
        if not (name := product(row)):
            raise Unusable("it names no product")
        site, paid = _host(shop(row)) or usual_site, amount(price(row), decimal)
        is_refund = paid.value is not None and paid.value < 0
        back = max((abs(amount(row.get(column), decimal).value or 0) for column in refunded), default=0)
        ordered = Event(
            time=time,
            action="cancel" if is_refund else "purchase",
            site=site,
            url=_product_page(site, code(row)),
            title=name,
            text=name,
            price=paid.value and abs(paid.value),
            currency=_currency(currency(row) or paid.currency),
            gift=any((text_in(row.get(column)) or "no").lower() not in _NO for column in gift_columns),
            attributes=attributes(
                category=cell(row, "category") or cell(row, "department"),
                brand=cell(row, "brand"),
                seller=cell(row, "seller"),
            ),
            order=_order_key(order(row)),
            returned=not is_refund and bool(_SENT_BACK.fullmatch(status(row) or "") or back >= (paid.value or 0) > 0),
        )
        if paid.unreadable:
            raise PartlyRead(ordered, UNREADABLE)
        return ordered

    return Layout("orders", time_getter(timing), event, _usual_order(names), in_utc=names_utc(timing))


def _returns(sample: list[Row], names: list[str], saved: datetime) -> Layout | None:
    """A table of returns or refunds. Most name only the order, and `memory/returns.py` finds the item."""
    about = [name for name in names if _RETURN.search(plain_name(name)) and not _NOT_OF_THE_ITEM.search(name.lower())]
    own_dates = sorted((name for name in about if _DATE.search(plain_name(name))), key=plain_name)
    dates = own_dates + [name for name in names if _DATE.search(plain_name(name)) and name not in own_dates]
    if not (about and named(names, "order_id")):
        return None
    # A table of orders may have such columns too, but then few of its rows have the date of a return.
    has_items = named(names, "product") and (named(names, "price") or len(dates) > len(own_dates))
    if has_items and not _mostly_filled(sample, own_dates):
        return None
    # Amazon's list of return requests has no dates, but it is the only one that names the items.
    is_undated = not dates and named(names, "product") and _mostly_filled(sample, about)
    if not (timing := time_columns(dates, [], sample)) and not is_undated:
        return None
    sums = _refund_columns(names) + [name for name in names if plain_name(name) == "amount"]
    decimal = decimal_sign(row.get(column) for row in sample for column in sums)
    order, shop, currency = (getter(names, meaning) for meaning in ("order_id", "shop", "currency"))
    product, code = getter(names, "product"), getter(names, "product_code")
    statuses = [name for name in names if plain_name(name).endswith(("status", "state"))]

    def when(row: Row) -> object:
        if is_undated:
            return saved.isoformat()
        # A parcel that is still on its way has only the day on which the return was asked for.
        return text_in(time_getter(timing)(row)) or _first_filled(row, dates)

    def event(row: Row, time: datetime) -> Event:
        if any(says(text_in(row.get(column)) or "", "importing.orders.cancelled") for column in statuses):
            raise Unusable("a return that was called off", routine=True)
        if not (key := _order_key(order(row))):
            raise Unusable("it names no order")
        site, name, written = _host(shop(row)), product(row), _first_filled(row, sums)
        # An exchange has words in place of a sum.
        back = amount(None if re.fullmatch(r"[A-Za-z ]+", written or "") else written, decimal)
        if not (back.value or back.unreadable or _first_filled(row, [it for it in about if it not in sums])):
            raise Unusable("nothing was sent back or refunded", routine=True)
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
            raise PartlyRead(returned, UNREADABLE)
        return returned

    return Layout("returns", when, event, _usual_order(names), in_utc=names_utc(timing))


def _usual_order(names: list[str]) -> DateOrder | None:
    return "mdy" if _RETIRED_REPORT & set(map(plain_name, names)) else None


def _first_filled(row: Row, columns: list[str]) -> str | None:
    return next(filter(None, (text_in(row.get(column)) for column in columns)), None)


def _mostly_filled(sample: list[Row], columns: list[str]) -> bool:
    return sum(bool(_first_filled(row, columns)) for row in sample) > _MOSTLY * len(sample)


def _refund_columns(names: list[str]) -> list[str]:
    """Those that hold the sum paid back."""
    return [name for name in names if _REFUNDED_SUM.fullmatch(plain_name(name))]


def _order_key(number: str | None) -> str | None:
    """The number itself is not kept: with it, a shop's support desk tells of the order."""
    return number and hashlib.blake2b(number.casefold().encode(), digest_size=8).hexdigest()


def _product_page(site: str | None, code: str | None) -> str | None:
    return f"https://www.{site}/dp/{code}" if site and "amazon" in site and _ASIN.fullmatch(code or "") else None


def _currency(written: str | None) -> str | None:
    return written and _CURRENCIES.get(written.upper(), written.upper())


def _has_cancelled_cell(row: Row, product: str | None) -> bool:
    """For a status under a name that is not known."""
    cells = {(text_in(cell) or "").casefold() for cell in row.values()} - {(product or "").casefold()}
    return not cells.isdisjoint(terms("importing.orders.cancelled"))


def _host(shop: str | None) -> str | None:
    return site_of(shop) if shop and "." in shop and " " not in shop else None
