"""From a site's segments to its habits, and from several sites' habits to those that hold everywhere."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from asusual.core.events import Event
from asusual.core.habits import ConstraintValue, Habit, RivalValue, SiteNotes, habit_id
from asusual.core.text.matching import singular_words
from asusual.core.vocabulary import word_table
from asusual.core.vocabulary.meanings import parse_keep_destination, parse_sort_order, parse_travel_mode
from asusual.memory.habits.choices.catalogue import ChoiceCatalogue
from asusual.memory.habits.choices.controls import ControlUse
from asusual.memory.habits.choices.defaults import find_site_defaults
from asusual.memory.habits.choices.final_choices import find_final_choices, find_terminal_buttons
from asusual.memory.habits.choices.page_views import PageView, build_page_views
from asusual.memory.habits.choices.parameters import could_be_choice, find_chosen_parameters
from asusual.memory.habits.choices.url_hints import learn_url_hints
from asusual.memory.habits.counting import HabitCounter
from asusual.memory.habits.dominant_values import MAX_RECENT_CHANCES, MIN_SHARE, MIN_SUPPORT
from asusual.memory.habits.purchases import learn_purchase_habits
from asusual.memory.habits.site_notes import build_site_notes
from asusual.memory.urls.param_names import SORT_DIRECTION_KEY, SORT_KEY, parse_param_name
from asusual.memory.urls.parsing import NO_URL_HINTS
from asusual.memory.urls.parts import UrlPart
from asusual.tools.embedder import Embedder

# What holds on one site may be about that site.
MIN_SITES = 2
# A new site may differ in ways that the known ones cannot show.
CROSS_SITE_DISCOUNT = 0.9

ViewsAndActions = list[PageView | ControlUse]


class SiteHabits(NamedTuple):
    habits: list[Habit]
    notes: SiteNotes


def learn_site(site: str, segments: list[list[Event]], embedder: Embedder) -> SiteHabits:
    """Counts the choices in a site's segments, which are oldest first."""
    own = [[event for event in segment if not event.by_agent] for segment in segments]
    counted = [(events, trail) for events in own if (trail := build_page_views(events, NO_URL_HINTS, could_be_choice))]
    trails = _reparse_with_site_hints(counted)
    defaults = find_site_defaults(step for trail in trails for step in _page_views(trail))
    finishers = find_terminal_buttons(trails)
    every = [find_final_choices(trail, defaults, finishers) for trail in trails]
    labels = ChoiceCatalogue(pick for outcome in every for pick in outcome.tried)
    outcomes = [outcome for outcome, (events, _) in zip(every, counted, strict=True) if _shows_own_preference(events)]
    slots = Counter(slot for outcome in outcomes for slot in outcome.chosen)
    habits = [
        habit
        for slot, times in sorted(slots.items())
        if times >= MIN_SUPPORT
        for habit in HabitCounter.for_group(site, slot, outcomes, labels, embedder).habits()
    ]
    events = [event for segment in segments for event in segment]
    habits += learn_purchase_habits(site, events, embedder)
    return SiteHabits(habits, build_site_notes(site, events, trails, labels, defaults))


def _reparse_with_site_hints(counted: list[tuple[list[Event], ViewsAndActions]]) -> list[ViewsAndActions]:
    """The trails, read again with what they show of the site's addresses."""
    trails = [trail for _, trail in counted]
    if (dialect := learn_url_hints(step for trail in trails for step in _page_views(trail))) != NO_URL_HINTS:
        trails = [build_page_views(events, dialect, could_be_choice) for events, _ in counted]
    chosen = find_chosen_parameters([_page_views(trail) for trail in trails])

    def is_choice(part: UrlPart) -> bool:
        return part.use != "search" and part.param_id in chosen

    return [
        trail
        if all(
            is_choice(part) == could_be_choice(part) for step in _page_views(trail) for part in step.unfiltered.parts
        )
        else build_page_views(events, dialect, is_choice)
        for (events, _), trail in zip(counted, trails, strict=True)
    ]


def _page_views(trail: ViewsAndActions) -> list[PageView]:
    return [item for item in trail if isinstance(item, PageView)]


def _shows_own_preference(events: Sequence[Event]) -> bool:
    return not any(event.gift or event.action == "cancel" for event in events)


def generalise_habits(site_habits: list[Habit]) -> list[Habit]:
    """The habits that mean the same on several sites, in words that fit any site."""
    wide = [
        it for it in site_habits if it.scope == "site" and it.enabled and not (it.split or it.occasional or it.opaque)
    ]
    directions = {habit.site: str(habit.value) for habit in wide if habit.key == SORT_DIRECTION_KEY}
    groups: defaultdict[tuple[str, ...], defaultdict[str, list[tuple[Habit, ConstraintValue]]]]
    groups = defaultdict(lambda: defaultdict(list))
    for habit in wide:
        if habit.site and (meant := _portable_choice(habit, directions.get(habit.site, ""))):
            key, value = meant
            groups[habit.kind, key, habit.op][" ".join(singular_words(str(value)))].append((habit, value))
    found = []
    for (_, key, _), by_value in sorted(groups.items()):
        agreeing, *others = sorted(by_value.values(), key=len, reverse=True)
        sites = len({habit.site for habit, _ in agreeing})
        share = sites / len({habit.site for group in by_value.values() for habit, _ in group})
        if sites >= MIN_SITES and share >= MIN_SHARE:
            found.append(_build_cross_site_habit(key, agreeing, others, share))
    return found


def _portable_choice(habit: Habit, direction: str) -> tuple[str, ConstraintValue] | None:
    """A key and a value that another site would understand, if the habit has them."""
    text = str(habit.value)
    meant: str | None
    if habit.kind == "sort":
        field, way = parse_sort_order(f"{text} {direction}") if habit.key == SORT_KEY else (None, None)
        orders = [order for order in word_table("sort.labels") if order.startswith(f"{field} {way or ''}")]
        return (SORT_KEY, word_table("sort.labels")[orders[0]][0]) if orders else None
    if habit.kind == "terminal_action":
        meant = parse_keep_destination(text)
        return (habit.key, meant.capitalize() if meant == "follow" else f"Add to {meant}") if meant else None
    if habit.kind == "mode":
        meant = parse_travel_mode(text)
        return ("travel mode", meant) if meant else None
    name = parse_param_name(habit.key)
    understood = (
        name.has_word_in("url.filter.words") or name.has_word_in("url.location.words") or habit.key in ("from", "to")
    )
    return (habit.key, habit.value) if understood and (habit.op != "eq" or not text.isdigit()) else None


def _build_cross_site_habit(
    key: str,
    agreeing: list[tuple[Habit, ConstraintValue]],
    others: list[list[tuple[Habit, ConstraintValue]]],
    share: float,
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
        confidence=round(CROSS_SITE_DISCOUNT * share * sum(habit.confidence for habit in habits) / len(habits), 3),
        evidence=[event for habit in habits for event in habit.evidence[-MIN_SUPPORT:]][-MAX_RECENT_CHANCES:],
        last_seen=max((habit.last_seen for habit in habits if habit.last_seen), default=None),
        rivals=[RivalValue(value=group[0][1], support=sum(habit.support for habit, _ in group)) for group in others],
    )
