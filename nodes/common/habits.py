"""Selects the habits that a request refers to, and turns them into constraints."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint
from asusual.core.habits import ConstraintKind, Habit
from asusual.core.text.matching import contains_phrase, singular_words
from asusual.core.vocabulary import find_meaning
from asusual.core.vocabulary.meanings import parse_travel_mode
from asusual.core.web.sites import is_on_sites
from asusual.memory.habits.wording import format_habit_evidence
from asusual.memory.urls.param_names import SORT_DIRECTION_KEY
from asusual.nodes.common.choices import is_same_choice, route_end_of
from asusual.nodes.parsing.amounts import find_amounts
from asusual.nodes.parsing.parts.slots import PreferenceSlot, value_type_of
from asusual.nodes.parsing.scanner import matches_pattern
from asusual.tools.embedder import Embedder

# A habit that the request does not mention is applied only if it is right clearly more often than not.
MIN_UNSPOKEN_CONFIDENCE = 0.6
# When the request refers to a habit ("my usual size"), being the most frequent choice is enough.
MIN_ALLUDED_CONFIDENCE = 0.45
# Cosine similarity that separates two names for one filter ("fabric", "material") from two different filters.
MIN_FILTER_NAME_SIMILARITY = 0.68

SCOPES = ("topic", "site", "everywhere")  # the narrowest first

_GENERIC_SLOT_WORD = "@amounts.multi_valued|option|preference|type|filter"
_KIND_BY_VALUE_TYPE: dict[str, ConstraintKind] = {
    "site": "site",
    "sort": "sort",
    "action": "terminal_action",
    "mode": "mode",
    "place": "location",
}


def constraint_kind_of(slot: PreferenceSlot) -> ConstraintKind:
    if slot.route_end:
        return "location"
    if slot.value_type in ("price", "rating", "reviews"):
        return "filter"
    return _KIND_BY_VALUE_TYPE.get(slot.value_type, "attribute")


def constraint_from_habit(habit: Habit, *, hard: bool) -> Constraint:
    """Builds the constraint that applies a habit. Pass `hard` if the request refers to the habit."""
    confidence = habit.confidence
    if hard and habit.occasional:
        # The user has asked for it, so the times when they made no such choice at all do not count against it.
        confidence = max(confidence, round((habit.support + 1) / (habit.chances + 2), 3))
    is_edited = habit.source == "user" and not habit.said
    return Constraint(
        **habit.model_dump(include={"kind", "key", "op", "value", "unit", "source", "evidence", "via"}),
        confidence=confidence,
        # The meaning of an opaque code such as "f=8812" is unknown, so a run must not fail for lack of it.
        hard=hard and not habit.opaque,
        why="you set this" if is_edited else format_habit_evidence(habit),
        habit_id=habit.id,
    )


def candidate_constraints(habit: Habit) -> list[Constraint]:
    """Returns a constraint for the habit's value, followed by one for each rival value."""
    leader = constraint_from_habit(habit, hard=True)
    rivals = [{"value": rival.value, "via": rival.via, "evidence": rival.evidence} for rival in habit.rivals]
    return [leader, *(leader.model_copy(update=rival) for rival in rivals)]


def is_reliable(habit: Habit, min_confidence: float) -> bool:
    """Whether a habit can be applied without asking: the user set it, or its counts are clear enough."""
    return habit.enabled and (habit.source == "user" or (not habit.split and habit.confidence >= min_confidence))


def find_sort_direction(sort: Habit, habits: Sequence[Habit]) -> Habit | None:
    """Returns the direction habit for a sort habit, on a site with separate parameters for column and direction."""
    if sort.kind != "sort" or sort.source != "history":
        return None
    directions = (habit for habit in habits if (habit.key, habit.site) == (SORT_DIRECTION_KEY, sort.site))
    return next((habit for habit in directions if habit.enabled and not habit.split), None)


def habits_for_site(site: str | None, habits: Sequence[Habit]) -> list[Habit]:
    """Returns the habits that can apply on a site: the user's edits first, then by narrowest scope and confidence."""
    applicable = [habit for habit in habits if habit.site is None or (site and is_on_sites(site, [habit.site]))]
    return sorted(applicable, key=lambda habit: (habit.source != "user", SCOPES.index(habit.scope), -habit.confidence))


def habits_for_slot(slot: PreferenceSlot, habits: Sequence[Habit], embedder: Embedder) -> list[Habit]:
    """Returns the habits that a slot such as "my usual size" may refer to, in their original order."""
    if slot.value_type == "mode":
        return [habit for habit in habits if habit.kind == "mode" and parse_travel_mode(str(habit.value))]
    if slot.value_type in ("site", "sort", "action"):
        kind = _KIND_BY_VALUE_TYPE[slot.value_type]
        return [habit for habit in habits if habit.kind == kind and habit.key != SORT_DIRECTION_KEY]
    if slot.route_end:
        return _habits_for_route_end(slot, [habit for habit in habits if habit.kind == "location"])
    keyed = [habit for habit in habits if habit.kind in ("filter", "attribute", "location", "mode")]
    if by_name := [habit for habit in keyed if _matches_slot(slot, habit)]:
        return by_name
    if slot.value_type != "choice":
        return []
    return _habits_with_similar_key(slot.name, keyed, embedder)


def _habits_for_route_end(slot: PreferenceSlot, places: Sequence[Habit]) -> list[Habit]:
    """Prefers a habit whose key names the place ("to work") to one for that end of any route ("to")."""
    key_words = singular_words(f"{slot.route_end} {slot.name}")
    if named := [habit for habit in places if singular_words(habit.key) == key_words]:
        return named
    return [
        habit for habit in places if route_end_of(habit.key) == slot.route_end and len(singular_words(habit.key)) == 1
    ]


def _habits_with_similar_key(name: str, habits: Sequence[Habit], embedder: Embedder) -> list[Habit]:
    candidates = [habit for habit in habits if value_type_of(habit.key) in (None, "choice")]
    if not candidates:
        return []
    name_vector, *key_vectors = embedder.embed([name, *(habit.key for habit in candidates)])
    return [
        habit
        for habit, key_vector in zip(candidates, key_vectors, strict=True)
        if name_vector @ key_vector >= MIN_FILTER_NAME_SIMILARITY
    ]


def _matches_slot(slot: PreferenceSlot, habit: Habit) -> bool:
    if is_same_choice(constraint_kind_of(slot), slot.name, habit.kind, habit.key):
        return True
    if slot.value_type == "choice":
        meaning = find_meaning(slot.name, "filters.synonyms")
        if meaning is not None and meaning == find_meaning(habit.key, "filters.synonyms"):
            return True
        keywords = [word for word in singular_words(slot.name) if not matches_pattern(word, _GENERIC_SLOT_WORD)]
        return any(contains_phrase(habit.key, word) for word in keywords)
    if key_type := value_type_of(habit.key):
        return key_type == slot.value_type
    # The key says nothing, but a value such as "4 stars and up" shows what is measured.
    return any(amount.measure == slot.value_type for amount in find_amounts(str(habit.value)))
