"""From a site's segments to its habits, and from several sites' habits to those that hold everywhere."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from asusual.core.events import Event
from asusual.core.habits import Habit, Rival, SiteNotes, Value, habit_id
from asusual.core.meanings import keep_meaning, sort_meaning, travel_meaning
from asusual.core.text import stems
from asusual.core.vocabulary import senses
from asusual.memory.habits.chosen import chosen_parameters, could_be_choice
from asusual.memory.habits.controls import Control
from asusual.memory.habits.counting import Count
from asusual.memory.habits.defaults import defaults_of
from asusual.memory.habits.dialect import dialect_of
from asusual.memory.habits.labels import Labels
from asusual.memory.habits.notes import notes_of
from asusual.memory.habits.orders import order_habits
from asusual.memory.habits.outcomes import finishers_of, outcome_of
from asusual.memory.habits.steps import Step, steps_of
from asusual.memory.habits.tally import MIN_SHARE, MIN_SUPPORT, WINDOW
from asusual.memory.urls.names import DIRECTION, SORT, name_of
from asusual.memory.urls.parts import Part
from asusual.memory.urls.read import UNKNOWN
from asusual.tools.embedder import Embedder

# What holds on one site may be about that site.
MIN_SITES = 2
# A new site may differ in ways that the known ones cannot show.
CARRY_OVER = 0.9

Trail = list[Step | Control]


class SiteLearning(NamedTuple):
    habits: list[Habit]
    notes: SiteNotes


def learn_site(site: str, segments: list[list[Event]], embedder: Embedder) -> SiteLearning:
    """Counts the choices in a site's segments, which are oldest first."""
    own = [[event for event in segment if not event.by_agent] for segment in segments]
    counted = [(events, trail) for events in own if (trail := steps_of(events, UNKNOWN, could_be_choice))]
    trails = _with_only_choices(counted)
    defaults = defaults_of(step for trail in trails for step in _steps(trail))
    finishers = finishers_of(trails)
    every = [outcome_of(trail, defaults, finishers) for trail in trails]
    labels = Labels(pick for outcome in every for pick in outcome.tried)
    outcomes = [outcome for outcome, (events, _) in zip(every, counted, strict=True) if _for_oneself(events)]
    slots = Counter(slot for outcome in outcomes for slot in outcome.picks)
    habits = [
        habit
        for slot, times in sorted(slots.items())
        if times >= MIN_SUPPORT
        for habit in Count.of(site, slot, outcomes, labels, embedder).habits()
    ]
    events = [event for segment in segments for event in segment]
    habits += order_habits(site, events, embedder)
    return SiteLearning(habits, notes_of(site, events, trails, labels, defaults))


def _with_only_choices(counted: list[tuple[list[Event], Trail]]) -> list[Trail]:
    """The trails, read again with what they show of the site's addresses."""
    trails = [trail for _, trail in counted]
    if (dialect := dialect_of(step for trail in trails for step in _steps(trail))) != UNKNOWN:
        trails = [steps_of(events, dialect, could_be_choice) for events, _ in counted]
    chosen = chosen_parameters([_steps(trail) for trail in trails])

    def is_choice(part: Part) -> bool:
        return part.use != "search" and part.parameter in chosen

    return [
        trail
        if all(is_choice(part) == could_be_choice(part) for step in _steps(trail) for part in step.written.parts)
        else steps_of(events, dialect, is_choice)
        for (events, _), trail in zip(counted, trails, strict=True)
    ]


def _steps(trail: Trail) -> list[Step]:
    return [item for item in trail if isinstance(item, Step)]


def _for_oneself(events: Sequence[Event]) -> bool:
    return not any(event.gift or event.action == "cancel" for event in events)


def generalise(site_habits: list[Habit]) -> list[Habit]:
    """The habits that mean the same on several sites, in words that fit any site."""
    wide = [
        it for it in site_habits if it.scope == "site" and it.enabled and not (it.split or it.occasional or it.opaque)
    ]
    directions = {habit.site: str(habit.value) for habit in wide if habit.key == DIRECTION}
    groups: defaultdict[tuple[str, ...], defaultdict[str, list[tuple[Habit, Value]]]]
    groups = defaultdict(lambda: defaultdict(list))
    for habit in wide:
        if habit.site and (meant := _meaning(habit, directions.get(habit.site, ""))):
            key, value = meant
            groups[habit.kind, key, habit.op][" ".join(stems(str(value)))].append((habit, value))
    found = []
    for (_, key, _), by_value in sorted(groups.items()):
        agreeing, *others = sorted(by_value.values(), key=len, reverse=True)
        sites = len({habit.site for habit, _ in agreeing})
        share = sites / len({habit.site for group in by_value.values() for habit, _ in group})
        if sites >= MIN_SITES and share >= MIN_SHARE:
            found.append(_everywhere(key, agreeing, others, share))
    return found


def _meaning(habit: Habit, direction: str) -> tuple[str, Value] | None:
    """A key and a value that another site would understand, if the habit has them."""
    text = str(habit.value)
    meant: str | None
    if habit.kind == "sort":
        field, way = sort_meaning(f"{text} {direction}") if habit.key == SORT else (None, None)
        orders = [order for order in senses("habit.orders") if order.startswith(f"{field} {way or ''}")]
        return (SORT, senses("habit.orders")[orders[0]][0]) if orders else None
    if habit.kind == "terminal_action":
        meant = keep_meaning(text)
        return (habit.key, meant.capitalize() if meant == "follow" else f"Add to {meant}") if meant else None
    if habit.kind == "mode":
        meant = travel_meaning(text)
        return ("travel mode", meant) if meant else None
    name = name_of(habit.key)
    understood = name.holds("filter.words") or name.holds("location.words") or habit.key in ("from", "to")
    return (habit.key, habit.value) if understood and (habit.op != "eq" or not text.isdigit()) else None


def _everywhere(
    key: str, agreeing: list[tuple[Habit, Value]], others: list[list[tuple[Habit, Value]]], share: float
) -> Habit:
    habits = [habit for habit, _ in agreeing]
    first, value = agreeing[0]
    return Habit(
        id=habit_id(None, first.kind, key, *([first.op] if first.op != "eq" else [])),
        kind=first.kind,
        key=key,
        op=first.op,
        value=value,
        unit=first.unit,
        scope="everywhere",
        support=sum(habit.support for habit in habits),
        chances=sum(habit.chances for habit in habits) + sum(habit.chances for group in others for habit, _ in group),
        confidence=round(CARRY_OVER * share * sum(habit.confidence for habit in habits) / len(habits), 3),
        evidence=[event for habit in habits for event in habit.evidence[-MIN_SUPPORT:]][-WINDOW:],
        last_seen=max((habit.last_seen for habit in habits if habit.last_seen), default=None),
        rivals=[Rival(value=group[0][1], support=sum(habit.support for habit, _ in group)) for group in others],
    )
