"""Describes habits and their evidence in plain English."""

from collections.abc import Sequence

from asusual.core.habits import ConstraintValue, Habit, value_list
from asusual.core.vocabulary.meanings import parse_sort_order
from asusual.memory.habits.purchases import PRODUCT_KEY, is_item_habit
from asusual.memory.urls.param_names import SORT_DIRECTION_KEY

_CHANCE_NOUNS = {"sort": "searches", "filter": "searches", "terminal_action": "items kept"}
_OP_PREFIXES = {"not": "anything but ", "lte": "at most ", "gte": "at least "}
_SORT_EXTREMES = {"date": ("oldest", "newest"), "activity": ("oldest", "newest"), "name": ("A", "Z")}
# Enough to show what kind of thing is meant.
MAX_TOPICS_SHOWN = 3


def format_habit_evidence(habit: Habit) -> str:
    """Returns the evidence for a habit, such as "8 of your last 9 searches"."""
    if habit.said:
        earlier = ", ".join(f"“{words}”" for words in habit.said_before)
        replaced = f", in place of {earlier}" if earlier else ""
        return f"you said “{habit.said}”{replaced}"
    if habit.source == "user" or not habit.chances:
        return "you said so"
    if habit.occasional:
        return f"{habit.support} of the last {habit.chances} times that you chose one"
    if is_item_habit(habit) and habit.scope == "site":
        return f"{habit.support} of your {habit.chances} choices of {habit.key}, each counted once a day"
    bought = habit.kind == "attribute" and habit.via is None
    noun = "orders" if bought else _CHANCE_NOUNS.get(habit.kind, "visits")
    counted = f"{habit.support} of your last {habit.chances} {noun}"
    if habit.scope == "everywhere":
        return f"{counted} on other sites"
    return f"{counted} like this one" if habit.scope == "topic" and habit.kind != "location" else counted


def format_habit(habit: Habit) -> str:
    """Returns the habit as one sentence, as the profile shows it."""
    if habit.kind == "site" and habit.source == "user" and not habit.site:
        topics = ", ".join(habit.topics[:MAX_TOPICS_SHOWN]) or "anything"
        return f"For {topics} you use {_format_value(habit, habit.value)}."
    where = f"On {habit.site}" if habit.site else "On any site"
    if habit.scope == "topic" and habit.topics and habit.topics != [habit.value] and habit.key != PRODUCT_KEY:
        where += f", for {', '.join(habit.topics[:MAX_TOPICS_SHOWN])},"
    if habit.occasional and habit.source == "history":
        where = f"{where.rstrip(',')}, now and then,"
    value = format_habit_value(habit)
    if habit.opaque and habit.via:
        return f"{where} you make a choice that the site calls “{habit.via.param}={habit.via.raw}”."
    if habit.split and habit.rivals:
        return (
            f"{where} you {_verb_phrase(habit, value)} about as often as {_format_value(habit, habit.rivals[0].value)}."
        )
    former = habit.rivals[0] if habit.rivals else None
    # `chances` counts only those since a change of taste, so a rival with more support than fits in them came before.
    drifted = former and habit.source == "history" and former.support > habit.chances - habit.support
    before = f"; it used to be {_format_value(habit, former.value)}" if former and drifted else ""
    return f"{where} you {_verb_phrase(habit, value)}{before}."


def format_habit_value(habit: Habit) -> str:
    """Returns the habit's value, spelling out a direction from a URL: "price asc" gives "“price”, lowest first"."""
    field, _, direction = str(habit.value).rpartition(" ")
    if habit.kind != "sort" or not field or direction not in ("asc", "desc"):
        return _format_value(habit, habit.value)
    first, last = _SORT_EXTREMES.get(parse_sort_order(field).field or "", ("lowest", "highest"))
    return f"“{field}”, {first if direction == 'asc' else last} first"


def _verb_phrase(habit: Habit, value: str) -> str:
    if habit.source == "user" and habit.op == "not":
        return f"never want {value.removeprefix(_OP_PREFIXES['not'])}"
    if habit.kind == "sort":
        return f"sort in the direction {value}" if habit.key == SORT_DIRECTION_KEY else f"sort by {value}"
    if habit.kind == "terminal_action":
        return f"finish with {value}"
    if habit.kind == "location" and habit.key in ("from", "to"):
        return f"go {habit.key} {value}"
    if habit.key == PRODUCT_KEY:
        return f"buy {value} again and again"
    if is_item_habit(habit) and habit.scope == "site":
        return f"come back most to the {habit.key} {value}"
    if habit.key == "feature":
        return f"choose {value}"
    if habit.kind == "site":
        return f"use {value} for {habit.key}"
    return f"choose {value}" if habit.key.casefold() in value.casefold() else f"choose {value} for {habit.key}"


def _format_value(habit: Habit, value: ConstraintValue) -> str:
    values = value_list(value)
    texts = [f"“{item}”" if isinstance(item, str) else f"{item:.10g}" for item in values]
    unit = f" {habit.unit}" if habit.unit else ""
    return _OP_PREFIXES.get(habit.op, "") + (" to " if habit.op == "between" else " or ").join(texts) + unit


def format_statements(statements: Sequence[Habit]) -> str:
    return " ".join(
        f"{'' if statement.enabled else 'No longer true: '}{format_habit(statement)}" for statement in statements
    )
