"""Finds the habits that hold across sites, so that they can be applied on a site with no history."""

from collections import defaultdict

from asusual.core.habits import ConstraintValue, Habit, RivalValue, habit_id
from asusual.core.text.matching import singular_words
from asusual.core.vocabulary import word_table
from asusual.core.vocabulary.meanings import parse_keep_destination, parse_sort_order, parse_travel_mode
from asusual.memory.habits.dominant_values import MAX_RECENT_CHANCES, MIN_SHARE, MIN_SUPPORT
from asusual.memory.urls.param_names import SORT_DIRECTION_KEY, SORT_KEY, parse_param_name

# A habit seen on only one site may be specific to that site.
MIN_SITES = 2
# A new site may differ in ways that the known ones cannot show.
CROSS_SITE_DISCOUNT = 0.9


def generalise_habits(site_habits: list[Habit]) -> list[Habit]:
    """Returns a site-independent habit for each choice on which several sites' habits agree."""
    site_wide = [
        habit
        for habit in site_habits
        if habit.scope == "site" and habit.enabled and not (habit.split or habit.occasional or habit.opaque)
    ]
    directions = {habit.site: str(habit.value) for habit in site_wide if habit.key == SORT_DIRECTION_KEY}
    groups: defaultdict[tuple[str, ...], defaultdict[str, list[tuple[Habit, ConstraintValue]]]]
    groups = defaultdict(lambda: defaultdict(list))
    for habit in site_wide:
        if habit.site and (portable := _portable_choice(habit, directions.get(habit.site, ""))):
            key, value = portable
            groups[habit.kind, key, habit.op][" ".join(singular_words(str(value)))].append((habit, value))
    generalised = []
    for (_, key, _), by_value in sorted(groups.items()):
        agreeing, *others = sorted(by_value.values(), key=len, reverse=True)
        sites = len({habit.site for habit, _ in agreeing})
        share = sites / len({habit.site for group in by_value.values() for habit, _ in group})
        if sites >= MIN_SITES and share >= MIN_SHARE:
            generalised.append(_build_cross_site_habit(key, agreeing, others, share))
    return generalised


def _portable_choice(habit: Habit, direction: str) -> tuple[str, ConstraintValue] | None:
    """Returns the habit's key and value in words that apply on any site, or None if they are site-specific."""
    text = str(habit.value)
    portable: str | None
    if habit.kind == "sort":
        field, order_direction = parse_sort_order(f"{text} {direction}") if habit.key == SORT_KEY else (None, None)
        orders = [order for order in word_table("sort.labels") if order.startswith(f"{field} {order_direction or ''}")]
        return (SORT_KEY, word_table("sort.labels")[orders[0]][0]) if orders else None
    if habit.kind == "terminal_action":
        portable = parse_keep_destination(text)
        if not portable:
            return None
        return habit.key, portable.capitalize() if portable == "follow" else f"Add to {portable}"
    if habit.kind == "mode":
        portable = parse_travel_mode(text)
        return ("travel mode", portable) if portable else None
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
