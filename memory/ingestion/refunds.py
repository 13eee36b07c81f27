"""Marks the purchases that were returned. An order and its refund come in separate files, and either may come first."""

from collections import defaultdict
from collections.abc import Collection
from itertools import combinations

from asusual.core.events import Event
from asusual.core.text.strings import format_count
from asusual.memory.database import UserDatabase

# A refund is the price less any discount, plus tax, which is at most 27%.
MIN_REFUND_RATIO, MAX_REFUND_RATIO = 0.8, 1.3
# A refund below this share of the price is compensation, say for a late delivery, and the item was kept.
MAX_GOODWILL_RATIO = 0.5
PRICE_TOLERANCE = 0.011  # one cent of rounding
# Every subset of an order's items is tried. With more items that is slow, and some subset would match by chance.
MAX_ORDER_ITEMS = 10


def mark_returned_purchases(database: UserDatabase, orders: Collection[str]) -> list[str]:
    """Matches refunds to purchases in the orders with these keys, and returns any notices for the user."""
    with database.lock("learn"), database.transaction():
        by_order: defaultdict[str | None, list[Event]] = defaultdict(list)
        for event in database.events.with_order_key():
            if event.order in orders:
                by_order[event.order].append(event)
        returned: dict[str, Event] = {}
        unclear_orders = 0
        for events in by_order.values():
            purchases = [event for event in events if event.action == "purchase"]
            refunds = [event for event in events if event.action == "cancel" and purchases]
            # A return may be listed in several files. If any names the item, there is no need to guess from amounts.
            refunds = [refund for refund in refunds if _purchases_named_by(refund, purchases)] or refunds
            matches = [_refunded_purchases(refund, purchases) for refund in refunds]
            returned |= {item.id: item for items in matches for item in items or () if not item.returned}
            if None in matches and not any(matches):
                unclear_orders += 1
        database.update_events([event.model_copy(update={"returned": True}) for event in returned.values()])
    if not unclear_orders:
        return []
    return [
        f"In {format_count(unclear_orders, 'order')} of several items, a return does not say which went back, "
        "so all still count as bought."
    ]


def _purchases_named_by(refund: Event, purchases: list[Event]) -> list[Event]:
    return [
        item
        for item in purchases
        if (refund.url and item.url == refund.url) or (refund.text and item.text == refund.text)
    ]


def _refunded_purchases(refund: Event, purchases: list[Event]) -> list[Event] | None:
    """Returns the purchases that the refund is for: [] if nothing was returned, and None if that is unclear."""
    named = _purchases_named_by(refund, purchases)
    if refund.text and not named and refund.time == purchases[0].time:  # a voucher, as a line of the order itself
        return []
    items, amount = named or purchases, refund.price
    prices = [item.price for item in items if item.price is not None]
    if amount and len(prices) == len(items) and amount < MAX_GOODWILL_RATIO * min(prices):
        return []
    if named or len(items) == 1:
        return items
    if not amount or len(prices) < len(items) or len(items) > MAX_ORDER_ITEMS:
        return None
    return _items_adding_up_to(amount, items)


def _items_adding_up_to(amount: float, items: list[Event]) -> list[Event] | None:
    """Returns the items whose prices explain the amount, exactly if possible, or None if none certainly does."""
    subsets = [list(subset) for size in range(len(items)) for subset in combinations(items, size + 1)]
    totals = [(sum(item.price or 0 for item in subset), subset) for subset in subsets]
    exact = [subset for total, subset in totals if abs(total - amount) < PRICE_TOLERANCE]
    matching = exact or [
        subset for total, subset in totals if MIN_REFUND_RATIO * total <= amount <= MAX_REFUND_RATIO * total
    ]
    if not matching:
        return None
    # If several subsets match, only the items in all of them are certain.
    return [item for item in items if all(item in subset for subset in matching)] or None
