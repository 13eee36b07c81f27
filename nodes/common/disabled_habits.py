"""Keeps a habit that the user has disabled or deleted from being inferred again from other evidence."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint
from asusual.core.habits import BOUND_OPS, Habit
from asusual.core.text.matching import either_contains
from asusual.core.vocabulary.meanings import parse_keep_destination, parse_sort_order
from asusual.memory.habits.scope import habit_applies_to
from asusual.nodes.common.choices import is_same_choice
from asusual.nodes.common.habits import SCOPES, constraint_from_habit, habits_for_site
from asusual.tools.embedder import Embedder


def repeats_disabled_habit(constraint: Constraint, habits: Sequence[Habit]) -> bool:
    """Whether a constraint inferred from the history is equivalent to a disabled habit."""
    return constraint.source == "history" and any(
        not habit.enabled and _is_equivalent(constraint, constraint_from_habit(habit, hard=False)) for habit in habits
    )


def habits_not_overridden(site: str | None, habits: Sequence[Habit], subject: str, embedder: Embedder) -> list[Habit]:
    """Returns a site's habits, except those equivalent to a narrower habit that is disabled for this subject."""
    site_habits = habits_for_site(site, habits)
    disabled = [habit for habit in site_habits if not habit.enabled and habit_applies_to(habit, subject, embedder)]

    def is_overridden(habit: Habit) -> bool:
        narrower = [other for other in disabled if SCOPES.index(other.scope) < SCOPES.index(habit.scope)]
        return repeats_disabled_habit(constraint_from_habit(habit, hard=False), narrower)

    return [habit for habit in site_habits if not is_overridden(habit)]


def _is_equivalent(new: Constraint, old: Constraint) -> bool:
    if (new.kind == "site") != (old.kind == "site") or (new.op == "not") != (old.op == "not"):
        return False
    same_key = is_same_choice(new.kind, new.key, old.kind, old.key)
    # A limit that is worked out again from the same purchases may be rounded differently.
    if new.op in BOUND_OPS or old.op in BOUND_OPS:
        return same_key
    new_value, old_value = str(new.value), str(old.value)
    if new.kind == old.kind == "sort" and parse_sort_order(new_value).is_compatible_with(parse_sort_order(old_value)):
        return True
    if new.kind == old.kind == "terminal_action" and (destination := parse_keep_destination(new_value)):
        return destination == parse_keep_destination(old_value)
    # A value as short as "M" or "42" is the same only under the same key.
    return any(
        either_contains(one, other) and (same_key or min(len(one), len(other)) > 2)
        for one in new.texts
        for other in old.texts
    )
