"""A value that the user has switched off or deleted must not come back by another road."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint
from asusual.core.habits import Habit
from asusual.core.text.matching import either_contains
from asusual.core.vocabulary.meanings import parse_keep_destination, parse_sort_order
from asusual.memory.habits.scope import habit_applies_to
from asusual.nodes.common.choices import is_same_choice
from asusual.nodes.common.habits import SCOPES, constraint_from_habit, habits_for_site
from asusual.tools.embedder import Embedder

_BOUND_OPS = ("lte", "gte", "between")


def repeats_disabled_habit(constraint: Constraint, habits: Sequence[Habit]) -> bool:
    """Whether an inference says again what one of the habits that are off said."""
    return constraint.source == "history" and any(
        not habit.enabled and _is_equivalent(constraint, constraint_from_habit(habit, hard=False)) for habit in habits
    )


def habits_not_overridden(site: str | None, habits: Sequence[Habit], subject: str, embedder: Embedder) -> list[Habit]:
    """The habits of a site, without those that repeat a narrower one which is off for this subject."""
    near = habits_for_site(site, habits)
    off = [habit for habit in near if not habit.enabled and habit_applies_to(habit, subject, embedder)]
    return [
        habit
        for habit in near
        if not repeats_disabled_habit(
            constraint_from_habit(habit, hard=False),
            [each for each in off if SCOPES.index(each.scope) < SCOPES.index(habit.scope)],
        )
    ]


def _is_equivalent(new: Constraint, old: Constraint) -> bool:
    if (new.kind == "site") != (old.kind == "site") or (new.op == "not") != (old.op == "not"):
        return False
    same_key = is_same_choice(new.kind, new.key, old.kind, old.key)
    # A limit that is worked out again from the same purchases may be rounded differently.
    if new.op in _BOUND_OPS or old.op in _BOUND_OPS:
        return same_key
    if new.kind == old.kind == "sort" and parse_sort_order(str(new.value)).is_compatible_with(
        parse_sort_order(str(old.value))
    ):
        return True
    if new.kind == old.kind == "terminal_action" and parse_keep_destination(str(new.value)):
        return parse_keep_destination(str(new.value)) == parse_keep_destination(str(old.value))
    # A bare number or letter is the same value only for the same thing.
    return any(
        either_contains(one, other) and (same_key or min(len(one), len(other)) > 2)
        for one in new.texts
        for other in old.texts
    )
