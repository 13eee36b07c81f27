"""Tells a word for a country or region from a brand. English capitalises both: "Italian food", "Sony headphones"."""

from collections.abc import Sequence

from asusual.core.habits import Habit
from asusual.core.text.matching import contains_phrase
from asusual.memory.profile.statements import habit_value_texts, new_statement
from asusual.tools.embedder import Embedder

_NATIONALITY_EXAMPLES = ("a nationality", "from a country or region", "French", "Chinese")
# Words such as "Thai" and "Scandinavian" are about 0.5 to 0.7 like the nearest of those, and brands 0.4 at most.
MIN_NATIONALITY_SIMILARITY = 0.45


def reclassify_nationalities(statements: Sequence[Habit], embedder: Embedder) -> list[Habit]:
    """A statement whose brand is really an origin becomes one about a feature, as it would in small letters."""
    return [_as_feature(each) if _names_nationality(each, embedder) else each for each in statements]


def _names_nationality(statement: Habit, embedder: Embedder) -> bool:
    values = habit_value_texts(statement)
    # A name of several words is a brand even so: "French Connection".
    if (
        statement.key != "brand"
        or contains_phrase(statement.said or "", "brand")
        or any(" " in each for each in values)
    ):
        return False
    likeness = embedder.embed(values) @ embedder.embed(list(_NATIONALITY_EXAMPLES)).T
    return bool(likeness.max(axis=1).min() >= MIN_NATIONALITY_SIMILARITY)


def _as_feature(statement: Habit) -> Habit:
    kept = statement.model_dump(include={"op", "topics", "site", "required", "enabled"})
    return new_statement(
        statement.said or "", "exclude" if statement.op == "not" else "feature", statement.value, **kept
    )
