"""A value that the user has switched off or deleted must not come back by another road."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint
from asusual.core.habits import Habit
from asusual.core.meanings import keep_meaning, sort_meaning
from asusual.core.text import mentions
from asusual.memory.habits.scope import applies
from asusual.nodes.common.choices import same_choice
from asusual.nodes.common.habits import SCOPES, from_habit, habits_at
from asusual.tools.embedder import Embedder

_BOUNDS = ("lte", "gte", "between")


def is_vetoed(constraint: Constraint, habits: Sequence[Habit]) -> bool:
    """Whether an inference says again what one of the habits that are off said."""
    return constraint.source == "history" and any(
        not habit.enabled and _repeats(constraint, from_habit(habit, hard=False)) for habit in habits
    )


def unvetoed_at(site: str | None, habits: Sequence[Habit], subject: str, embedder: Embedder) -> list[Habit]:
    """The habits of a site, without those that repeat a narrower one which is off for this subject."""
    near = habits_at(site, habits)
    off = [habit for habit in near if not habit.enabled and applies(habit, subject, embedder)]
    return [
        habit
        for habit in near
        if not is_vetoed(
            from_habit(habit, hard=False),
            [each for each in off if SCOPES.index(each.scope) < SCOPES.index(habit.scope)],
        )
    ]


def _repeats(new: Constraint, old: Constraint) -> bool:
    if (new.kind == "site") != (old.kind == "site") or (new.op == "not") != (old.op == "not"):
        return False
    same_key = same_choice(new.kind, new.key, old.kind, old.key)
    # A limit that is worked out again from the same purchases may be rounded differently.
    if new.op in _BOUNDS or old.op in _BOUNDS:
        return same_key
    if new.kind == old.kind == "sort" and sort_meaning(str(new.value)).agrees(sort_meaning(str(old.value))):
        return True
    if new.kind == old.kind == "terminal_action" and keep_meaning(str(new.value)):
        return keep_meaning(str(new.value)) == keep_meaning(str(old.value))
    # A bare number or letter is the same value only for the same thing.
    return any(
        (mentions(one, other) or mentions(other, one)) and (same_key or min(len(one), len(other)) > 2)
        for one in new.texts
        for other in old.texts
    )
