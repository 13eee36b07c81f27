"""Habits in what was bought, watched or read: a product bought again, the brand or size for a kind, a favourite."""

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
    """Whether it was counted here. A choice made on a page comes with the way to make it."""
    return habit.kind == "attribute" and habit.via is None and habit.source == "history" and habit.site is not None


def is_favourite_habit(habit: Habit) -> bool:
    return is_item_habit(habit) and habit.scope == "site" and habit.enabled


def chosen_item_events(events: Sequence[Event]) -> list[Event]:
    """The things that the user chose for themselves and did not turn down, oldest first."""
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
    things = chosen_item_events(events)
    by_kind = _group_events(
        list(filter(is_product, things)), lambda event: " ".join(singular_words(thing_kind(event))[-2:])
    )
    by_kind |= _group_events(
        _products_of_rare_kinds(by_kind), lambda event: " ".join(["any", *singular_words(thing_kind(event))[-1:]])
    )
    kinds = [infer_brands(alike, embedder) for alike in by_kind.values() if _count_days(alike) >= MIN_SUPPORT]
    habits = []
    for key in PRODUCT_HABIT_KEYS:
        found = [habit for alike in kinds for habit in _habits_for_kind(site, key, alike)]
        habits += [_merge_habits(same) for same in _group_by_id(found)]
    return habits + learn_favourites(site, [event for event in things if not is_product(event)])


def learn_favourites(site: str, works: Sequence[Event]) -> list[Habit]:
    """The channel, artist or genre, and the one song or film, that the user came back to on the most days."""
    by_key = {key: _group_by_value(key, works) for key in (*CREATOR_ATTRIBUTES, "genre")}
    for kind, alike in _group_events(
        works, lambda event: event.attributes.get(KIND_ATTRIBUTE, "").partition(" ")[0]
    ).items():
        # An episode that is returned to has only been left unfinished.
        by_key.setdefault(kind, _group_events([it for it in alike if "series" not in it.attributes], thing_title))
    return [habit for key, groups in by_key.items() if (habit := _find_favourite(site, key, groups))]


def _find_favourite(site: str, key: str, groups: EventGroups) -> Habit | None:
    ranked = sorted(groups.values(), key=lambda events: (_count_days(events), events[-1].time), reverse=True)
    first, second = [*map(_count_days, ranked), 0, 0][:2]
    if first < MIN_SUPPORT:
        return None
    own, lead = ranked[0], (first - second) / math.sqrt(first + second)
    return Habit(
        id=habit_id(site, "attribute", key),
        kind="attribute",
        key=key,
        value=_attribute_value(key, own[-1]) or thing_title(own[-1]),
        site=site,
        support=first,
        chances=sum(map(_count_days, ranked)),
        # The chance that it really leads, less the chance of a change of taste.
        confidence=round(NormalDist().cdf(lead) * (first + 1) / (first + 2), 3),
        split=lead < MIN_LEAD_Z_SCORE,
        evidence=[event.id for event in own[-MAX_RECENT_CHANCES:]],
        last_seen=own[-1].time,
        rivals=[_build_rival(key, events) for events in ranked[1 : MAX_RIVALS + 1]],
    )


def _products_of_rare_kinds(by_kind: EventGroups) -> list[Event]:
    """The products of kinds too rare to count alone: "crew socks" and "ski socks" are then counted as socks."""
    rare = [event for alike in by_kind.values() if _count_days(alike) < MIN_SUPPORT for event in alike]
    return sorted(rare, key=lambda event: event.time)


def _habits_for_kind(site: str, key: str, alike: list[Event]) -> list[Habit]:
    # Several things in one order are one chance.
    days: defaultdict[date, list[tuple[str]]] = defaultdict(list)
    for event in alike:
        if (value := _attribute_value(key, event)) or key == BRAND_ATTRIBUTE:
            days[event.time.date()] += [(value.casefold(),)] if value else []
    groups, habits = _group_by_value(key, alike), []
    for verdict in find_dominant_values(list(days.values())):
        own = groups[str(verdict.choice_id[0])]
        # The attributes of one product bought again say no more than the product does.
        if verdict.support < MIN_SUPPORT or (key != PRODUCT_KEY and len({*map(thing_title, own)}) == 1):
            continue
        others = sorted((events for events in groups.values() if events is not own), key=len, reverse=True)
        habits.append(
            Habit(
                id=habit_id(site, "attribute", key, str(verdict.choice_id[0])),
                kind="attribute",
                key=key,
                value=_attribute_value(key, own[-1]),
                site=site,
                scope="topic",
                topics=list(dict.fromkeys(map(thing_kind, reversed(own))))[:MAX_TOPICS],
                support=verdict.support,
                chances=verdict.chances,
                confidence=verdict.confidence,
                split=verdict.split,
                evidence=[event.id for event in own[-verdict.support :]],
                last_seen=own[-1].time,
                rivals=[_build_rival(key, events) for events in others[:MAX_RIVALS]],
            )
        )
    return habits


def _group_by_id(habits: list[Habit]) -> list[list[Habit]]:
    same: defaultdict[str, list[Habit]] = defaultdict(list)
    for habit in sorted(habits, key=lambda habit: habit.split):
        same[habit.id].append(habit)
    return list(same.values())


def _merge_habits(same: list[Habit]) -> Habit:
    """One brand or size for several kinds of thing is one habit."""
    same = [habit for habit in same if habit.split == same[0].split]
    return same[0].model_copy(
        update={
            "topics": [topic for habit in same for topic in habit.topics],
            "support": sum(habit.support for habit in same),
            "chances": sum(habit.chances for habit in same),
            "evidence": [id for habit in same for id in habit.evidence],
        }
    )


def _attribute_value(key: str, event: Event) -> str:
    return thing_title(event) if key == PRODUCT_KEY else event.attributes.get(key, "")


def _group_by_value(key: str, events: Sequence[Event]) -> EventGroups:
    return _group_events(events, lambda event: _attribute_value(key, event))


def _group_events(events: Sequence[Event], by: Callable[[Event], str]) -> EventGroups:
    groups: defaultdict[str, list[Event]] = defaultdict(list)
    for event in events:
        if value := by(event):
            groups[value.casefold()].append(event)
    return groups


def _count_days(events: Sequence[Event]) -> int:
    """An evening of one channel is one choice."""
    return len({event.time.date() for event in events})


def _build_rival(key: str, events: list[Event]) -> RivalValue:
    last, evidence = events[-1], [event.id for event in events[-MAX_RECENT_CHANCES:]]
    return RivalValue(
        value=_attribute_value(key, last) or thing_title(last),
        support=_count_days(events),
        last_seen=last.time,
        evidence=evidence,
    )
