"""Learns habits from what was bought, watched or read: repeat purchases, the usual brand or size, and favourites."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date
from statistics import NormalDist

from asusual.core.events import Event
from asusual.core.habits import Habit, RivalValue, habit_id
from asusual.core.text.matching import singular_words
from asusual.memory.habits.counting import MAX_RIVALS, MAX_TOPICS
from asusual.memory.habits.dominant_values import MAX_RECENT_CHANCES, MIN_SUPPORT, find_dominant_values
from asusual.memory.things.matching import CREATOR_ATTRIBUTES, is_product
from asusual.memory.things.titles import (
    BRAND_ATTRIBUTE,
    KIND_ATTRIBUTE,
    infer_brands,
    is_thing,
    thing_kind,
    thing_title,
)
from asusual.tools.embedder import Embedder

PRODUCT_KEY = "product"
PRODUCT_HABIT_KEYS = (PRODUCT_KEY, BRAND_ATTRIBUTE, "size", "colour", "flavour", "scent")
# A favourite leads the runner-up by this many standard errors. With less, the two are split.
MIN_LEAD_Z_SCORE = 1.0

EventGroups = dict[str, list[Event]]


def is_item_habit(habit: Habit) -> bool:
    """Returns whether the habit was learned by this module. A habit learned from a page has a `via`."""
    return habit.kind == "attribute" and habit.via is None and habit.source == "history" and habit.site is not None


def is_favourite_habit(habit: Habit) -> bool:
    return is_item_habit(habit) and habit.scope == "site" and habit.enabled


def chosen_item_events(events: Sequence[Event]) -> list[Event]:
    """Returns the events for items that the user chose for themselves and did not cancel or dislike, oldest first."""
    cancelled = [thing_title(event) for event in events if event.action == "cancel" and not event.order]
    disliked = {thing_title(event) for event in events if event.disliked}
    kept = []
    for event in reversed(events):
        if not is_thing(event) or not event.shows_preference or thing_title(event) in disliked:
            continue
        if thing_title(event) in cancelled:
            cancelled.remove(thing_title(event))
        else:
            kept.append(event)
    return kept[::-1]


def learn_purchase_habits(site: str, events: Sequence[Event], embedder: Embedder) -> list[Habit]:
    """Returns the usual product, brand, size and so on for each kind of product, and the favourite works."""
    items = chosen_item_events(events)
    by_kind = _group_events(
        list(filter(is_product, items)), lambda event: " ".join(singular_words(thing_kind(event))[-2:])
    )
    by_kind |= _group_events(
        _products_of_rare_kinds(by_kind), lambda event: " ".join(["any", *singular_words(thing_kind(event))[-1:]])
    )
    kinds = [
        infer_brands(kind_events, embedder)
        for kind_events in by_kind.values()
        if _count_days(kind_events) >= MIN_SUPPORT
    ]
    habits = []
    for key in PRODUCT_HABIT_KEYS:
        kind_habits = [habit for kind_events in kinds for habit in _habits_for_kind(site, key, kind_events)]
        habits += [_merge_habits(habits_with_id) for habits_with_id in _group_by_id(kind_habits)]
    return habits + learn_favourites(site, [event for event in items if not is_product(event)])


def learn_favourites(site: str, works: Sequence[Event]) -> list[Habit]:
    """Returns the creator, the genre and the single work (a song, a film) that the user chose on the most days."""
    by_key = {key: _group_by_value(key, works) for key in (*CREATOR_ATTRIBUTES, "genre")}
    by_kind = _group_events(works, lambda event: event.attributes.get(KIND_ATTRIBUTE, "").partition(" ")[0])
    for kind, kind_events in by_kind.items():
        # Returning to an episode of a series means that it was unfinished, not that it is a favourite.
        standalone = [event for event in kind_events if "series" not in event.attributes]
        by_key.setdefault(kind, _group_events(standalone, thing_title))
    return [habit for key, groups in by_key.items() if (habit := _find_favourite(site, key, groups))]


def _find_favourite(site: str, key: str, groups: EventGroups) -> Habit | None:
    ranked = sorted(groups.values(), key=lambda events: (_count_days(events), events[-1].time), reverse=True)
    first, second = [*map(_count_days, ranked), 0, 0][:2]
    if first < MIN_SUPPORT:
        return None
    value_events, lead = ranked[0], (first - second) / math.sqrt(first + second)
    return Habit(
        id=habit_id(site, "attribute", key),
        kind="attribute",
        key=key,
        value=_attribute_value(key, value_events[-1]) or thing_title(value_events[-1]),
        site=site,
        support=first,
        chances=sum(map(_count_days, ranked)),
        # The probability that it really leads, discounted for a possible change of taste.
        confidence=round(NormalDist().cdf(lead) * (first + 1) / (first + 2), 3),
        split=lead < MIN_LEAD_Z_SCORE,
        evidence=[event.id for event in value_events[-MAX_RECENT_CHANCES:]],
        last_seen=value_events[-1].time,
        rivals=[_build_rival(key, events) for events in ranked[1 : MAX_RIVALS + 1]],
    )


def _products_of_rare_kinds(by_kind: EventGroups) -> list[Event]:
    """Returns products whose kind is too rare to count alone, so "crew socks" and "ski socks" can count as socks."""
    rare = [
        event for kind_events in by_kind.values() if _count_days(kind_events) < MIN_SUPPORT for event in kind_events
    ]
    return sorted(rare, key=lambda event: event.time)


def _habits_for_kind(site: str, key: str, kind_events: list[Event]) -> list[Habit]:
    # Purchases on one day are one chance. A product with no known brand is still a chance for a brand.
    days: defaultdict[date, list[tuple[str]]] = defaultdict(list)
    for event in kind_events:
        if value := _attribute_value(key, event):
            days[event.time.date()].append((value.casefold(),))
        elif key == BRAND_ATTRIBUTE:
            days.setdefault(event.time.date(), [])
    groups, habits = _group_by_value(key, kind_events), []
    for dominant in find_dominant_values(list(days.values())):
        value_events = groups[str(dominant.choice_id[0])]
        # If it was always the same product, its attributes add nothing to the habit for the product.
        if dominant.support < MIN_SUPPORT or (key != PRODUCT_KEY and len({*map(thing_title, value_events)}) == 1):
            continue
        others = sorted((events for events in groups.values() if events is not value_events), key=len, reverse=True)
        habits.append(
            Habit(
                id=habit_id(site, "attribute", key, str(dominant.choice_id[0])),
                kind="attribute",
                key=key,
                value=_attribute_value(key, value_events[-1]),
                site=site,
                scope="topic",
                topics=list(dict.fromkeys(map(thing_kind, reversed(value_events))))[:MAX_TOPICS],
                support=dominant.support,
                chances=dominant.chances,
                confidence=dominant.confidence,
                split=dominant.split,
                evidence=[event.id for event in value_events[-dominant.support :]],
                last_seen=value_events[-1].time,
                rivals=[_build_rival(key, events) for events in others[:MAX_RIVALS]],
            )
        )
    return habits


def _group_by_id(habits: list[Habit]) -> list[list[Habit]]:
    habits_with_id: defaultdict[str, list[Habit]] = defaultdict(list)
    for habit in sorted(habits, key=lambda habit: habit.split):
        habits_with_id[habit.id].append(habit)
    return list(habits_with_id.values())


def _merge_habits(habits_with_id: list[Habit]) -> Habit:
    """Merges habits with one id, such as one brand for several kinds of product. Split ones yield to firm ones."""
    habits_with_id = [habit for habit in habits_with_id if habit.split == habits_with_id[0].split]
    return habits_with_id[0].model_copy(
        update={
            "topics": [topic for habit in habits_with_id for topic in habit.topics],
            "support": sum(habit.support for habit in habits_with_id),
            "chances": sum(habit.chances for habit in habits_with_id),
            "evidence": [event_id for habit in habits_with_id for event_id in habit.evidence],
        }
    )


def _attribute_value(key: str, event: Event) -> str:
    return thing_title(event) if key == PRODUCT_KEY else event.attributes.get(key, "")


def _group_by_value(key: str, events: Sequence[Event]) -> EventGroups:
    return _group_events(events, lambda event: _attribute_value(key, event))


def _group_events(events: Sequence[Event], key_of: Callable[[Event], str]) -> EventGroups:
    groups: defaultdict[str, list[Event]] = defaultdict(list)
    for event in events:
        if value := key_of(event):
            groups[value.casefold()].append(event)
    return groups


def _count_days(events: Sequence[Event]) -> int:
    """Counts days rather than events, so that an evening spent on one channel is one choice."""
    return len({event.time.date() for event in events})


def _build_rival(key: str, events: list[Event]) -> RivalValue:
    last, evidence = events[-1], [event.id for event in events[-MAX_RECENT_CHANCES:]]
    return RivalValue(
        value=_attribute_value(key, last) or thing_title(last),
        support=_count_days(events),
        last_seen=last.time,
        evidence=evidence,
    )
