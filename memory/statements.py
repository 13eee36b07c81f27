"""What the user has told the memory. A statement is a habit with their own words as its evidence."""

from collections.abc import Sequence
from datetime import UTC, datetime

from asusual.core.constraints import Constraint
from asusual.core.habits import Habit, Kind, Op, Value, habit_id
from asusual.core.text import stems
from asusual.core.vocabulary import sense

# Enough to see how a preference came about.
MOST_EARLIER = 5


def new_statement(
    said: str,
    key: str,
    value: Value,
    *,
    kind: Kind = "attribute",
    op: Op = "eq",
    unit: str | None = None,
    topics: Sequence[str] = (),
    site: str | None = None,
    required: bool = False,
    enabled: bool = True,
) -> Habit:
    """One that is not `enabled` takes back an earlier one: "I am no longer vegan"."""
    # One may avoid any number of things and want any number of features, but has one size.
    one_of_many = stems(str(value)) if op == "not" or key == "feature" else ()
    return Habit(
        id=habit_id(site, kind, plain_key(key), "said", *stems(" ".join(topics)), *one_of_many),
        kind=kind,
        key=key,
        op=op,
        value=value,
        unit=unit,
        site=site,
        scope="topic" if topics else "site" if site else "everywhere",
        topics=list(topics),
        confidence=1.0,
        required=enabled and required,
        enabled=enabled,
        source="user",
        said=said,
    )


def plain_key(key: str) -> str:
    """The same for "colour" and "Color"."""
    return sense(key, "request.synonyms") or " ".join(stems(key))


def values_of(habit: Habit) -> list[str]:
    return Constraint(kind=habit.kind, key=habit.key, value=habit.value).texts


def after_statements(habits: Sequence[Habit], statements: Sequence[Habit]) -> list[Habit]:
    """The habits once these are told, in order. Each takes the place of what the user had said of the same thing."""
    habits = list(habits)
    for statement in statements:
        replaced = [old for old in habits if old.source == "user" and _replaces(statement, old)]
        earlier = [words for old in replaced for words in (_words(old), *old.said_before) if words != statement.said]
        kept = {"said_before": list(dict.fromkeys(earlier))[:MOST_EARLIER], "last_seen": datetime.now(UTC)}
        habits = [*(old for old in habits if old not in replaced), statement.model_copy(update=kept)]
    return habits


def _words(habit: Habit) -> str:
    return habit.said or Constraint(**habit.model_dump(include={"kind", "key", "op", "value", "unit"})).describe()


def _replaces(new: Habit, old: Habit) -> bool:
    if new.id == old.id:
        return True
    same_scope = new.site == old.site and _topic(new) == _topic(old)
    if {*map(stems, values_of(new))} == {*map(stems, values_of(old))} and (
        "not" in (new.op, old.op) or not new.enabled
    ):
        # "Never Sony again" ends every liking for Sony. "I like Sony headphones" leaves it excluded elsewhere.
        return same_scope or (new.site is None and not new.topics)
    is_single = "not" not in (new.op, old.op) and new.key != "feature" and new.enabled
    return same_scope and is_single and (new.kind == "site") == (old.kind == "site") and _key(new) == _key(old)


def _topic(habit: Habit) -> set[tuple[str, ...]]:
    return {*map(stems, habit.topics)} if habit.scope == "topic" else set()


def _key(habit: Habit) -> str:
    return habit.kind if habit.kind in ("sort", "site", "terminal_action") else plain_key(habit.key)
