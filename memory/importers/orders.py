"""Amazon's order exports, one item a row. Only the columns named here are kept: never an address or a payment."""

import re
from datetime import datetime

from asusual.core.events import Event
from asusual.core.sites import site_of
from asusual.core.vocabulary import says, terms
from asusual.memory.importers.fields import Layout, Row, amount, getter, named, names_in, plain_name, text_in
from asusual.memory.importers.source import Unusable
from asusual.memory.importers.visits import names_utc, time_columns, time_getter

_AMAZON_ORDER = re.compile(r"[\dD]\d\d-\d{7}-\d{7}")
_ASIN = re.compile(r"[A-Z\d]{10}")
_CURRENCIES = {"€": "EUR", "£": "GBP", "₹": "INR", "US$": "USD"}
# The retired report existed only on the American site, and wrote MM/DD/YY.
_RETIRED_REPORT = {"purchasepriceperunit", "asinisbn"}
_NO = {"no", "false", "0", "n"}


def layout(sample: list[Row]) -> Layout | None:
    names = names_in(sample)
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
    on_amazon = bool(named(names, "product_code")) or numbered
    # Amazon's own apps and partners stand in the column by name, not by host.
    usual_site = next(filter(None, (_host(shop(row)) for row in sample)), "amazon.com" if on_amazon else None)

    def event(row: Row, time: datetime) -> Event:
        if says(status(row) or "", "importing.orders.cancelled") or _has_cancelled_cell(row, product(row)):
            raise Unusable("a cancelled order", routine=True)
        if not (name := product(row)):
            raise Unusable("it names no product")
        site, asin = _host(shop(row)) or usual_site, code(row) or ""
        paid, sign = amount(price(row))
        unit = (currency(row) or sign or "").upper()
        return Event(
            time=time,
            action="purchase",
            site=site,
            url=f"https://www.{site}/dp/{asin}" if site and "amazon" in site and _ASIN.fullmatch(asin) else None,
            title=name,
            text=name,
            price=paid,
            currency=_CURRENCIES.get(unit, unit) or None,
            gift=any((text_in(row.get(column)) or "no").lower() not in _NO for column in gift_columns),
        )

    retired = _RETIRED_REPORT & set(map(plain_name, names))
    return Layout("orders", time_getter(timing), event, "mdy" if retired else None, in_utc=names_utc(timing))


def _has_cancelled_cell(row: Row, product: str | None) -> bool:
    """For a status under a name that is not known."""
    cells = {(text_in(cell) or "").casefold() for cell in row.values()} - {(product or "").casefold()}
    return not cells.isdisjoint(terms("importing.orders.cancelled"))


def _host(shop: str | None) -> str | None:
    return site_of(shop) if shop and "." in shop and " " not in shop else None
