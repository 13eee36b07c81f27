"""What counting shows in an order export: the product bought again and again, and the brand for a kind of thing."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from asusual.core.events import Event
from asusual.core.habits import Habit, Rival, habit_id
from asusual.core.vocabulary import says
from asusual.memory.habits.counting import MAX_RIVALS, MAX_TOPICS
from asusual.memory.habits.scope import related
from asusual.memory.habits.tally import MIN_SUPPORT, verdicts
from asusual.tools.embedder import Embedder

PRODUCT, BRAND = "product", "brand"
# Bounds the names that are embedded for one site.
LATEST_PURCHASES = 400
_DETAILS = re.compile(r",| [-–|(]| for | with ")


class Purchase(NamedTuple):
    event: Event
    product: str
    brand: str
    """Shops open a product's name with its brand."""
    thing: str
    """The name without brand and details."""

    @classmethod
    def of(cls, event: Event) -> "Purchase":
        name = _name(event)
        first, _, rest = name.partition(" ")
        branded = rest and first[0].isupper() and len(first) > 1 and not says(first, "habit.not_brands")
        return cls(event, name, first.strip(",:®™") if branded else "", _DETAILS.split(rest if branded else name)[0])

    def under(self, key: str) -> str:
        return self.product if key == PRODUCT else self.brand


def _name(event: Event) -> str:
    return " ".join((event.text or event.title or "").split())


def order_habits(site: str, events: Sequence[Event], embedder: Embedder) -> list[Habit]:
    """Only from purchases of a product with a page: prose about a purchase is read when a request asks."""
    cancelled = [_name(event) for event in events if event.action == "cancel"]
    purchases = []
    for event in reversed(events):
        if event.action != "purchase" or not event.url or event.gift or event.by_agent or not _name(event):
            continue
        if _name(event) in cancelled:
            cancelled.remove(_name(event))
        else:
            purchases.append(Purchase.of(event))
    purchases = purchases[:LATEST_PURCHASES][::-1]
    return [habit for key in (PRODUCT, BRAND) for habit in _habits(site, key, purchases, embedder)]


def _habits(site: str, key: str, purchases: list[Purchase], embedder: Embedder) -> list[Habit]:
    habits: dict[str, Habit] = {}
    for value, own in _by_value(key, purchases).items():
        varied = key == PRODUCT or len({purchase.product for purchase in own}) > 1
        if not varied or len({purchase.event.time.date() for purchase in own}) < MIN_SUPPORT:
            continue
        near = related([each.thing for each in purchases], [each.thing for each in own], embedder).sum(axis=1)
        alike = [purchase for purchase, times in zip(purchases, near, strict=True) if times]
        # Several things in one order are one chance.
        days: defaultdict[date, list[tuple[str]]] = defaultdict(list)
        for purchase in alike:
            days[purchase.event.time.date()] += [(purchase.under(key).casefold(),)] if purchase.under(key) else []
        for verdict in verdicts(list(days.values())):
            if verdict.token != (value,):
                continue
            others = sorted((group for v, group in _by_value(key, alike).items() if v != value), key=len, reverse=True)
            habits[value] = Habit(
                id=habit_id(site, "attribute", key, value),
                kind="attribute",
                key=key,
                value=own[-1].under(key),
                site=site,
                scope="topic",
                topics=list(dict.fromkeys(purchase.thing for purchase in reversed(own)))[:MAX_TOPICS],
                support=verdict.support,
                chances=verdict.chances,
                confidence=verdict.confidence,
                split=verdict.split,
                evidence=[purchase.event.id for purchase in own[-verdict.support :]],
                last_seen=own[-1].event.time,
                rivals=[_rival(key, group) for group in others[:MAX_RIVALS]],
            )
    return list(habits.values())


def _by_value(key: str, purchases: list[Purchase]) -> dict[str, list[Purchase]]:
    groups: defaultdict[str, list[Purchase]] = defaultdict(list)
    for purchase in purchases:
        if purchase.under(key):
            groups[purchase.under(key).casefold()].append(purchase)
    return groups


def _rival(key: str, purchases: list[Purchase]) -> Rival:
    last, evidence = purchases[-1], [purchase.event.id for purchase in purchases]
    return Rival(value=last.under(key), support=len(purchases), last_seen=last.event.time, evidence=evidence)
