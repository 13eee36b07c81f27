"""Habits in what was bought, watched or read: a product bought again, the brand or size for a kind, a favourite."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date
from statistics import NormalDist

from asusual.core.events import Event
from asusual.core.habits import Habit, Rival, habit_id
from asusual.core.text import stems
from asusual.memory.habits.counting import MAX_RIVALS, MAX_TOPICS
from asusual.memory.habits.tally import MIN_SUPPORT, WINDOW, verdicts
from asusual.memory.things.kinds import CREATORS, is_product
from asusual.memory.things.titles import BRAND, KIND, is_thing, kind_of, name_of, with_brands
from asusual.tools.embedder import Embedder

PRODUCT = "product"
OF_PRODUCTS = (PRODUCT, BRAND, "size", "colour", "flavour", "scent")
# A favourite leads the runner-up by this many standard errors. With less, the two are split.
CLEAR_LEAD = 1.0

Groups = dict[str, list[Event]]


def is_of_things(habit: Habit) -> bool:
    """Whether it was counted here. A choice made on a page comes with the way to make it."""
    return habit.kind == "attribute" and habit.via is None and habit.source == "history" and habit.site is not None


def is_favourite(habit: Habit) -> bool:
    return is_of_things(habit) and habit.scope == "site" and habit.enabled


def kept_things(events: Sequence[Event]) -> list[Event]:
    """The things that the user chose for themselves and did not turn down, oldest first."""
    cancelled = [name_of(event) for event in events if event.action == "cancel" and not event.order]
    disliked = {name_of(event) for event in events if event.disliked}
    kept = []
    for event in reversed(events):
        if not is_thing(event) or not event.shows_preference or name_of(event) in disliked:
            continue
        if name_of(event) in cancelled:
            cancelled.remove(name_of(event))
        else:
            kept.append(event)
    return kept[::-1]


def order_habits(site: str, events: Sequence[Event], embedder: Embedder) -> list[Habit]:
    things = kept_things(events)
    by_kind = _grouped(list(filter(is_product, things)), lambda event: " ".join(stems(kind_of(event))[-2:]))
    by_kind |= _grouped(_varied(by_kind), lambda event: " ".join(["any", *stems(kind_of(event))[-1:]]))
    kinds = [with_brands(alike, embedder) for alike in by_kind.values() if _days(alike) >= MIN_SUPPORT]
    habits = []
    for key in OF_PRODUCTS:
        found = [habit for alike in kinds for habit in _for_a_kind(site, key, alike)]
        habits += [_joined(same) for same in _by_id(found)]
    return habits + favourites(site, [event for event in things if not is_product(event)])


def favourites(site: str, works: Sequence[Event]) -> list[Habit]:
    """The channel, artist or genre, and the one song or film, that the user came back to on the most days."""
    by_key = {key: _by_value(key, works) for key in (*CREATORS, "genre")}
    for kind, alike in _grouped(works, lambda event: event.attributes.get(KIND, "").partition(" ")[0]).items():
        # An episode that is returned to has only been left unfinished.
        by_key.setdefault(kind, _grouped([it for it in alike if "series" not in it.attributes], name_of))
    return [habit for key, groups in by_key.items() if (habit := _favourite(site, key, groups))]


def _favourite(site: str, key: str, groups: Groups) -> Habit | None:
    ranked = sorted(groups.values(), key=lambda events: (_days(events), events[-1].time), reverse=True)
    first, second = [*map(_days, ranked), 0, 0][:2]
    if first < MIN_SUPPORT:
        return None
    own, lead = ranked[0], (first - second) / math.sqrt(first + second)
    return Habit(
        id=habit_id(site, "attribute", key),
        kind="attribute",
        key=key,
        value=_value(key, own[-1]) or name_of(own[-1]),
        site=site,
        support=first,
        chances=sum(map(_days, ranked)),
        # The chance that it really leads, less the chance of a change of taste.
        confidence=round(NormalDist().cdf(lead) * (first + 1) / (first + 2), 3),
        split=lead < CLEAR_LEAD,
        evidence=[event.id for event in own[-WINDOW:]],
        last_seen=own[-1].time,
        rivals=[_rival(key, events) for events in ranked[1 : MAX_RIVALS + 1]],
    )


def _varied(by_kind: Groups) -> list[Event]:
    """The products of kinds too rare to count alone: "crew socks" and "ski socks" are then counted as socks."""
    rare = [event for alike in by_kind.values() if _days(alike) < MIN_SUPPORT for event in alike]
    return sorted(rare, key=lambda event: event.time)


def _for_a_kind(site: str, key: str, alike: list[Event]) -> list[Habit]:
    # Several things in one order are one chance.
    days: defaultdict[date, list[tuple[str]]] = defaultdict(list)
    for event in alike:
        if (value := _value(key, event)) or key == BRAND:
            days[event.time.date()] += [(value.casefold(),)] if value else []
    groups, habits = _by_value(key, alike), []
    for verdict in verdicts(list(days.values())):
        own = groups[str(verdict.token[0])]
        # The attributes of one product bought again say no more than the product does.
        if verdict.support < MIN_SUPPORT or (key != PRODUCT and len({*map(name_of, own)}) == 1):
            continue
        others = sorted((events for events in groups.values() if events is not own), key=len, reverse=True)
        habits.append(
            Habit(
                id=habit_id(site, "attribute", key, str(verdict.token[0])),
                kind="attribute",
                key=key,
                value=_value(key, own[-1]),
                site=site,
                scope="topic",
                topics=list(dict.fromkeys(map(kind_of, reversed(own))))[:MAX_TOPICS],
                support=verdict.support,
                chances=verdict.chances,
                confidence=verdict.confidence,
                split=verdict.split,
                evidence=[event.id for event in own[-verdict.support :]],
                last_seen=own[-1].time,
                rivals=[_rival(key, events) for events in others[:MAX_RIVALS]],
            )
        )
    return habits


def _by_id(habits: list[Habit]) -> list[list[Habit]]:
    same: defaultdict[str, list[Habit]] = defaultdict(list)
    for habit in sorted(habits, key=lambda habit: habit.split):
        same[habit.id].append(habit)
    return list(same.values())


def _joined(same: list[Habit]) -> Habit:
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


def _value(key: str, event: Event) -> str:
    return name_of(event) if key == PRODUCT else event.attributes.get(key, "")


def _by_value(key: str, events: Sequence[Event]) -> Groups:
    return _grouped(events, lambda event: _value(key, event))


def _grouped(events: Sequence[Event], by: Callable[[Event], str]) -> Groups:
    groups: defaultdict[str, list[Event]] = defaultdict(list)
    for event in events:
        if value := by(event):
            groups[value.casefold()].append(event)
    return groups


def _days(events: Sequence[Event]) -> int:
    """An evening of one channel is one choice."""
    return len({event.time.date() for event in events})


def _rival(key: str, events: list[Event]) -> Rival:
    last, evidence = events[-1], [event.id for event in events[-WINDOW:]]
    return Rival(
        value=_value(key, last) or name_of(last), support=_days(events), last_seen=last.time, evidence=evidence
    )
