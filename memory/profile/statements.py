"""Preferences that the user states. A statement is stored as a habit, with the user's words in `said`."""

from collections.abc import Sequence
from datetime import UTC, datetime

from asusual.core.constraints import Constraint
from asusual.core.habits import ConstraintKind, ConstraintOp, ConstraintValue, Habit, habit_id
from asusual.core.text.matching import singular_words
from asusual.core.vocabulary import find_meaning

# Enough to see how a preference came about.
MAX_EARLIER_STATEMENTS = 5


def new_statement(
    said: str,
    key: str,
    value: ConstraintValue,
    *,
    kind: ConstraintKind = "attribute",
    op: ConstraintOp = "eq",
    unit: str | None = None,
    topics: Sequence[str] = (),
    site: str | None = None,
    required: bool = False,
    enabled: bool = True,
) -> Habit:
    """Builds the habit for a statement. One that is not `enabled` retracts an earlier one: "I am no longer vegan"."""
    # A user can avoid many things and want many features, so those values are part of the id. They have only one size.
    one_of_many = singular_words(str(value)) if op == "not" or key == "feature" else ()
    return Habit(
        id=habit_id(site, kind, canonical_key(key), "said", *singular_words(" ".join(topics)), *one_of_many),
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


def canonical_key(key: str) -> str:
    """Returns a key's canonical form, which is the same for "colour" and "Color"."""
    return find_meaning(key, "filters.synonyms") or " ".join(singular_words(key))


def habit_value_texts(habit: Habit) -> list[str]:
    return Constraint(kind=habit.kind, key=habit.key, value=habit.value).texts


def merge_statements(habits: Sequence[Habit], statements: Sequence[Habit]) -> list[Habit]:
    """Returns the habits with the statements added in order. Each replaces the user's earlier ones on its subject."""
    habits = list(habits)
    for statement in statements:
        replaced = [old for old in habits if old.source == "user" and _supersedes(statement, old)]
        earlier = [
            words for old in replaced for words in (_statement_text(old), *old.said_before) if words != statement.said
        ]
        update = {"said_before": list(dict.fromkeys(earlier))[:MAX_EARLIER_STATEMENTS], "last_seen": datetime.now(UTC)}
        habits = [*(old for old in habits if old not in replaced), statement.model_copy(update=update)]
    return habits


def _statement_text(habit: Habit) -> str:
    return habit.said or Constraint(**habit.model_dump(include={"kind", "key", "op", "value", "unit"})).describe()


def _supersedes(new: Habit, old: Habit) -> bool:
    if new.id == old.id:
        return True
    same_scope = new.site == old.site and _topic_stems(new) == _topic_stems(old)
    same_values = {*map(singular_words, habit_value_texts(new))} == {*map(singular_words, habit_value_texts(old))}
    if same_values and ("not" in (new.op, old.op) or not new.enabled):
        # "Never Sony again" ends every liking for Sony. "I like Sony headphones" leaves it excluded elsewhere.
        return same_scope or (new.site is None and not new.topics)
    is_single_valued = "not" not in (new.op, old.op) and new.key != "feature" and new.enabled
    return (
        same_scope
        and is_single_valued
        and (new.kind == "site") == (old.kind == "site")
        and _comparison_key(new) == _comparison_key(old)
    )


def _topic_stems(habit: Habit) -> set[tuple[str, ...]]:
    return {*map(singular_words, habit.topics)} if habit.scope == "topic" else set()


def _comparison_key(habit: Habit) -> str:
    return habit.kind if habit.kind in ("sort", "site", "terminal_action") else canonical_key(habit.key)
