"""Recognises a habit after later history has changed its scope, and with that its id."""

from asusual.core.habits import Habit, habit_id
from asusual.core.text.matching import singular_words
from asusual.memory.urls.param_names import parse_param_name


def habits_share_choice(one: Habit, other: Habit) -> bool:
    """Returns whether both habits make the same choice on the same site, even under different labels."""
    if one.site != other.site:
        return False
    if one.via and other.via and one.via.raw and (one.via.param, one.via.raw) == (other.via.param, other.via.raw):
        return True
    same_value = one.op == other.op and str(one.value).casefold() == str(other.value).casefold()
    return same_value and singular_words(one.key) == singular_words(other.key)


def possible_habit_ids(habit: Habit) -> set[str]:
    """Returns every id that the habit could have under any scope, to match edits that store only an id.

    This mirrors how `HabitCounter` builds ids, so the two must change together.
    """
    via = habit.via
    keys = {habit.key}
    if via and via.param:
        keys.add(parse_param_name(via.param).key)
    value = str(habit.value)
    suffixes: list[tuple[str, ...]] = [(value, str(via.presses if via else 1))]
    if via and via.raw:
        suffixes += [(via.raw, value), (via.raw, via.raw.replace("_", " "))]
    if not (via and via.spelling and via.spelling.multiple):
        suffixes.append(())
    bounds = {(), (habit.op,)}
    return {
        habit_id(habit.site, habit.kind, key, *bound, *suffix)
        for key in keys
        for bound in bounds
        for suffix in suffixes
    }
