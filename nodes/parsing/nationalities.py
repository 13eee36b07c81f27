"""Distinguishes nationalities from brands, since English capitalises both: "Italian food", "Sony headphones"."""

from collections.abc import Sequence

from asusual.core.habits import Habit
from asusual.core.text.matching import contains_phrase
from asusual.memory.profile.statements import habit_value_texts, new_statement
from asusual.tools.embedder import Embedder

_NATIONALITY_EXAMPLES = ("a nationality", "from a country or region", "French", "Chinese")
# Words such as "Thai" and "Scandinavian" score about 0.5 to 0.7 against the nearest example, and brands at most 0.4.
MIN_NATIONALITY_SIMILARITY = 0.45


def reclassify_nationalities(statements: Sequence[Habit], embedder: Embedder) -> list[Habit]:
    """Turns each statement whose "brand" is really a nationality into a statement about a feature."""
    return [
        _as_feature(statement) if _names_nationality(statement, embedder) else statement for statement in statements
    ]


def _names_nationality(statement: Habit, embedder: Embedder) -> bool:
    values = habit_value_texts(statement)
    # A name of several words is a brand even if it contains a nationality: "French Connection".
    if (
        statement.key != "brand"
        or contains_phrase(statement.said or "", "brand")
        or any(" " in value for value in values)
    ):
        return False
    similarities = embedder.embed(values) @ embedder.embed(list(_NATIONALITY_EXAMPLES)).T
    return bool(similarities.max(axis=1).min() >= MIN_NATIONALITY_SIMILARITY)


def _as_feature(statement: Habit) -> Habit:
    unchanged_fields = statement.model_dump(include={"op", "topics", "site", "required", "enabled"})
    return new_statement(
        statement.said or "", "exclude" if statement.op == "not" else "feature", statement.value, **unchanged_fields
    )
