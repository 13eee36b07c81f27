"""Marks the purchases that were sent back. An order and its return come in different files, in either order."""

from collections import defaultdict
from collections.abc import Collection
from itertools import combinations

from asusual.core.events import Event
from asusual.core.text.strings import format_count
from asusual.memory.database import UserDatabase

# A refund is the price less any discount, plus tax, which is at most 27%.
MIN_REFUND_RATIO, MAX_REFUND_RATIO = 0.8, 1.3
# Less than this share of the price makes good a late delivery or a scratch, and the thing was kept.
MAX_GOODWILL_RATIO = 0.5
PRICE_TOLERANCE = 0.011
# Every choice of an order's items is tried, which for more would take long and prove little.
MAX_ORDER_ITEMS = 10


def mark_returned_purchases(ledger: UserDatabase, orders: Collection[str]) -> list[str]:
    """For the orders with these keys. Returns what the user should be told."""
    with ledger.lock("learn"), ledger.transaction():
        by_order: defaultdict[str | None, list[Event]] = defaultdict(list)
        for event in ledger.events.with_order_key():
            if event.order in orders:
                by_order[event.order].append(event)
        returned: dict[str, Event] = {}
        unclear = 0
        for events in by_order.values():
            bought = [event for event in events if event.action == "purchase"]
            refunds = [event for event in events if event.action == "cancel" and bought]
            # One return is listed in several files. Where one names the item, the sums need not be guessed at.
            refunds = [refund for refund in refunds if _purchases_named_by(refund, bought)] or refunds
            found = [_refunded_purchases(refund, bought) for refund in refunds]
            returned |= {item.id: item for items in found for item in items or () if not item.returned}
            unclear += None in found and not any(found)
        ledger.update_events([event.model_copy(update={"returned": True}) for event in returned.values()])
    if not unclear:
        return []
    return [
        f"In {format_count(unclear, 'order')} of several items, a return does not say which went back, "
        "so all still count as bought."
    ]


def _purchases_named_by(refund: Event, bought: list[Event]) -> list[Event]:
    return [it for it in bought if (refund.url and it.url == refund.url) or (refund.text and it.text == refund.text)]


def _refunded_purchases(refund: Event, bought: list[Event]) -> list[Event] | None:
    """What went back. None if that cannot be told."""
    named = _purchases_named_by(refund, bought)
    if refund.text and not named and refund.time == bought[0].time:  # a voucher, as a line of the order itself
        return []
    items, back = named or bought, refund.price
    prices = [item.price for item in items if item.price is not None]
    if back and len(prices) == len(items) and back < MAX_GOODWILL_RATIO * min(prices):
        return []
    if named or len(items) == 1:
        return items
    if not back or len(prices) < len(items) or len(items) > MAX_ORDER_ITEMS:
        return None
    choices = [list(some) for size in range(len(items)) for some in combinations(items, size + 1)]
    totals = [(sum(item.price or 0 for item in some), some) for some in choices]
    exact = [some for total, some in totals if abs(total - back) < PRICE_TOLERANCE]
    near = exact or [some for total, some in totals if MIN_REFUND_RATIO * total <= back <= MAX_REFUND_RATIO * total]
    # Where several choices fit, only what is in all of them is certain.
    return [item for item in items if near and all(item in some for some in near)] or None
