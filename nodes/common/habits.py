"""Which counted habits a request calls on, and whether they are firm enough to act on."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint
from asusual.core.habits import ConstraintKind, Habit
from asusual.core.text.matching import contains_phrase, singular_words
from asusual.core.vocabulary import find_meaning
from asusual.core.vocabulary.meanings import parse_travel_mode
from asusual.core.web.sites import is_on_sites
from asusual.memory.habits.wording import format_habit_evidence
from asusual.memory.urls.param_names import SORT_DIRECTION_KEY
from asusual.nodes.common.choices import is_same_choice, route_end_of
from asusual.nodes.parsing.amounts import find_amounts
from asusual.nodes.parsing.parts.slots import PreferenceSlot, value_type_of
from asusual.nodes.parsing.scanner import matches_pattern
from asusual.tools.embedder import Embedder

# Unasked, a habit has to be right clearly more often than not.
MIN_UNSPOKEN_CONFIDENCE = 0.6
# When the user says that there is a habit, a plain lead is enough.
MIN_ALLUDED_CONFIDENCE = 0.45
# Two names for one filter, such as "fabric" and "material", are at least this alike; two filters are less.
MIN_FILTER_NAME_SIMILARITY = 0.68

SCOPES = ("topic", "site", "everywhere")  # the narrowest first

_KIND_BY_VALUE_TYPE: dict[str, ConstraintKind] = {
    "site": "site",
    "sort": "sort",
    "action": "terminal_action",
    "mode": "mode",
    "place": "location",
}


def constraint_kind_of(slot: PreferenceSlot) -> ConstraintKind:
    if slot.route_end:
        return "location"
    return _KIND_BY_VALUE_TYPE.get(
        slot.value_type, "filter" if slot.value_type in ("price", "rating", "reviews") else "attribute"
    )


def constraint_from_habit(habit: Habit, *, hard: bool) -> Constraint:
    edited = habit.source == "user"
    # Once the user alludes to it, the times that they made no such choice do not count against it.
    if_chosen = round((habit.support + 1) / (habit.chances + 2), 3) if hard and habit.occasional else 0
    return Constraint(
        **habit.model_dump(include={"kind", "key", "op", "value", "unit", "source", "evidence", "via"}),
        confidence=max(habit.confidence, if_chosen),
        # Nobody can tell what a bare code asks for, so a run cannot fail for want of it.
        hard=hard and not habit.opaque,
        why="you set this" if edited and not habit.said else format_habit_evidence(habit),
        habit_id=habit.id,
    )


def candidate_constraints(habit: Habit) -> list[Constraint]:
    """Every value that the user has chosen, the leader first."""
    leader = constraint_from_habit(habit, hard=True)
    rivals = [{"value": rival.value, "via": rival.via, "evidence": rival.evidence} for rival in habit.rivals]
    return [leader, *(leader.model_copy(update=rival) for rival in rivals)]


def is_reliable(habit: Habit, bar: float) -> bool:
    return habit.enabled and (habit.source == "user" or (not habit.split and habit.confidence >= bar))


def find_sort_direction(sort: Habit, habits: Sequence[Habit]) -> Habit | None:
    """The habit that goes with a sort, on a site that takes the direction apart from the column."""
    if sort.kind != "sort" or sort.source != "history":
        return None
    own = (each for each in habits if (each.key, each.site) == (SORT_DIRECTION_KEY, sort.site))
    return next((each for each in own if each.enabled and not each.split), None)


def habits_for_site(site: str | None, habits: Sequence[Habit]) -> list[Habit]:
    """The habits that can hold on a site: edits before inference, and the narrower scope before the wider."""
    near = [habit for habit in habits if habit.site is None or (site and is_on_sites(site, [habit.site]))]
    return sorted(near, key=lambda habit: (habit.source != "user", SCOPES.index(habit.scope), -habit.confidence))


def habits_for_slot(slot: PreferenceSlot, habits: Sequence[Habit], embedder: Embedder) -> list[Habit]:
    """The habits that a slot may refer to, in the order given."""
    if slot.value_type == "mode":
        return [habit for habit in habits if habit.kind == "mode" and parse_travel_mode(str(habit.value))]
    if slot.value_type in ("site", "sort", "action"):
        return [
            habit
            for habit in habits
            if habit.kind == _KIND_BY_VALUE_TYPE[slot.value_type] and habit.key != SORT_DIRECTION_KEY
        ]
    keyed = [habit for habit in habits if habit.kind in ("filter", "attribute", "location", "mode")]
    if slot.route_end:
        places = [habit for habit in keyed if habit.kind == "location"]
        named = [
            habit for habit in places if singular_words(habit.key) == singular_words(f"{slot.route_end} {slot.name}")
        ]
        return named or [
            habit
            for habit in places
            if route_end_of(habit.key) == slot.route_end and len(singular_words(habit.key)) == 1
        ]
    if named := [habit for habit in keyed if _matches_slot(slot, habit)]:
        return named
    keyed = [habit for habit in keyed if value_type_of(habit.key) in (None, "choice")]
    if slot.value_type != "choice" or not keyed:
        return []
    name, *keys = embedder.embed([slot.name, *(habit.key for habit in keyed)])
    return [habit for habit, key in zip(keyed, keys, strict=True) if name @ key >= MIN_FILTER_NAME_SIMILARITY]


def _matches_slot(slot: PreferenceSlot, habit: Habit) -> bool:
    if is_same_choice(constraint_kind_of(slot), slot.name, habit.kind, habit.key):
        return True
    if slot.value_type == "choice":
        telling = [
            word
            for word in singular_words(slot.name)
            if not matches_pattern(word, "@amounts.multi_valued|option|preference|type|filter")
        ]
        ours, theirs = (find_meaning(name, "filters.synonyms") for name in (slot.name, habit.key))
        return (ours is not None and ours == theirs) or any(contains_phrase(habit.key, word) for word in telling)
    measures = {amount.measure for amount in find_amounts(str(habit.value))}
    return value_type_of(habit.key) == slot.value_type or (
        value_type_of(habit.key) is None and slot.value_type in measures
    )
