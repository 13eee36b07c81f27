"""Habits in plain words."""

from asusual.core.habits import Habit, Value
from asusual.core.meanings import sort_meaning
from asusual.memory.habits.orders import PRODUCT, is_of_things
from asusual.memory.urls.names import DIRECTION

_OCCASIONS = {"sort": "searches", "filter": "searches", "terminal_action": "items kept"}
_BOUNDS = {"not": "anything but ", "lte": "at most ", "gte": "at least "}
_ENDS = {"date": ("oldest", "newest"), "activity": ("oldest", "newest"), "name": ("A", "Z")}
# Enough to show what kind of thing is meant.
TOPICS_NAMED = 3


def evidence_words(habit: Habit) -> str:
    """Such as "8 of your last 9 searches"."""
    if habit.said:
        earlier = ", ".join(f"“{words}”" for words in habit.said_before)
        return f"you said “{habit.said}”{f', in place of {earlier}' if earlier else ''}"
    if habit.source == "user" or not habit.chances:
        return "you said so"
    if habit.occasional:
        return f"{habit.support} of the last {habit.chances} times that you chose one"
    if is_of_things(habit) and habit.scope == "site":
        return f"{habit.support} of your {habit.chances} choices of {habit.key}, each counted once a day"
    bought = habit.kind == "attribute" and habit.via is None
    counted = (
        f"{habit.support} of your last {habit.chances} {'orders' if bought else _OCCASIONS.get(habit.kind, 'visits')}"
    )
    if habit.scope == "everywhere":
        return f"{counted} on other sites"
    return f"{counted} like this one" if habit.scope == "topic" and habit.kind != "location" else counted


def plain_words(habit: Habit) -> str:
    """One sentence for the profile."""
    if habit.kind == "site" and habit.source == "user" and not habit.site:
        return f"For {', '.join(habit.topics[:TOPICS_NAMED]) or 'anything'} you use {_shown(habit, habit.value)}."
    where = f"On {habit.site}" if habit.site else "On any site"
    if habit.scope == "topic" and habit.topics and habit.topics != [habit.value] and habit.key != PRODUCT:
        where += f", for {', '.join(habit.topics[:TOPICS_NAMED])},"
    if habit.occasional and habit.source == "history":
        where = f"{where.rstrip(',')}, now and then,"
    value = value_words(habit)
    if habit.opaque and habit.via:
        return f"{where} you make a choice that the site calls “{habit.via.param}={habit.via.raw}”."
    if habit.split and habit.rivals:
        return f"{where} you {_doing(habit, value)} about as often as {_shown(habit, habit.rivals[0].value)}."
    former = habit.rivals[0] if habit.rivals else None
    # Only chances since the change are counted, so a rival that does not fit into them came before.
    drifted = former and habit.source == "history" and former.support > habit.chances - habit.support
    before = f"; it used to be {_shown(habit, former.value)}" if former and drifted else ""
    return f"{where} you {_doing(habit, value)}{before}."


def value_words(habit: Habit) -> str:
    """A sort that is known only from an address ends in its direction, which is spelled out: "price asc"."""
    field, _, ending = str(habit.value).rpartition(" ")
    if habit.kind != "sort" or not field or ending not in ("asc", "desc"):
        return _shown(habit, habit.value)
    first, last = _ENDS.get(sort_meaning(field).field or "", ("lowest", "highest"))
    return f"“{field}”, {first if ending == 'asc' else last} first"


def _doing(habit: Habit, value: str) -> str:
    if habit.source == "user" and habit.op == "not":
        return f"never want {value.removeprefix(_BOUNDS['not'])}"
    if habit.kind == "sort":
        return f"sort in the direction {value}" if habit.key == DIRECTION else f"sort by {value}"
    if habit.kind == "terminal_action":
        return f"finish with {value}"
    if habit.kind == "location" and habit.key in ("from", "to"):
        return f"go {habit.key} {value}"
    if habit.key == PRODUCT:
        return f"buy {value} again and again"
    if is_of_things(habit) and habit.scope == "site":
        return f"come back most to the {habit.key} {value}"
    if habit.key == "feature":
        return f"choose {value}"
    if habit.kind == "site":
        return f"use {value} for {habit.key}"
    return f"choose {value}" if habit.key.casefold() in value.casefold() else f"choose {value} for {habit.key}"


def _shown(habit: Habit, value: Value) -> str:
    values = value if isinstance(value, list) else [value]
    texts = [f"“{each}”" if isinstance(each, str) else f"{each:.10g}" for each in values]
    unit = f" {habit.unit}" if habit.unit else ""
    return _BOUNDS.get(habit.op, "") + (" to " if habit.op == "between" else " or ").join(texts) + unit
