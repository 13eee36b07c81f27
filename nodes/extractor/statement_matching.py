"""Decides which of the user's statements and exclusions apply to a request.

A statement is a preference that the user put into words ("I wear a medium"), and an exclusion is one that rules
something out ("never Acme"). Both are stored as habits whose source is "user", and so are edits and saved answers.
Only statements have `said`, the user's own words.
"""

from collections.abc import Sequence

from asusual.core.constraints import Constraint, Intent, Request
from asusual.core.habits import Habit
from asusual.core.text.matching import contains_phrase, either_contains, singular_words, singularise
from asusual.memory.habits.scope import MIN_SAME_KIND_SIMILARITY, habit_applies_to
from asusual.memory.profile.statements import canonical_key, habit_value_texts
from asusual.nodes.common.choices import is_same_choice
from asusual.nodes.common.habits import habits_for_slot
from asusual.nodes.parsing.parts.slots import PreferenceSlot, slot_from_name, value_type_of
from asusual.nodes.parsing.request import parse_request
from asusual.nodes.parsing.scanner import compile_pattern
from asusual.tools.embedder import Embedder

# A shared word makes any two names similar, so a topic that only modifies the subject needs a higher similarity:
# "coffee beans" are coffee, but a "shoe rack" is not a shoe.
MIN_MODIFIER_SIMILARITY = 0.8
# A category such as "clothing" is further from its members than they are from each other.
MIN_CATEGORY_SIMILARITY = 0.5
# A statement with no topic ranks below every statement about the request's subject.
GENERAL_RELEVANCE = 0.1


class StatementMatcher:
    """Selects the statements and exclusions for one request from all the habits that were retrieved for it."""

    def __init__(self, request: Request, intent: Intent, habits: Sequence[Habit], embedder: Embedder) -> None:
        self._intent = intent
        self._habits = habits
        self._embedder = embedder
        subjects = [intent.subject, *(item.subject for item in intent.items)]
        self._subjects = [subject for subject in subjects if subject.strip()]
        self._slots = [*parse_request(request.text).slots, *(slot_from_name(need.key) for need in request.needs)]

    def statements(self) -> list[Habit]:
        """Returns the most relevant statement for each choice. Ties go to one for this site, and then to the latest.

        A choice has no statement if an edit or answer outranks it, or if a later exclusion names its value.
        """
        scored = [
            (self._relevance(habit), habit)
            for habit in self._habits
            if habit.source == "user" and habit.enabled and not is_exclusion(habit) and habit.kind != "site"
        ]

        def rank(entry: tuple[float, Habit]) -> tuple[float, bool, float]:
            relevance, habit = entry
            return relevance, bool(habit.site), _last_seen_timestamp(habit)

        winners: list[Habit] = []
        for relevance, habit in sorted(scored, key=rank, reverse=True):
            is_settled = habit.key != "feature" and any(_compete(habit, other) for other in winners)
            if relevance and not is_settled:
                winners.append(habit)
        exclusions = self._exclusions_in_scope()
        return [habit for habit in winners if habit.said and not _is_excluded_later(habit, exclusions)]

    def exclusions(self) -> list[Habit]:
        """Returns the exclusions that apply, except those that a later statement has lifted for this subject."""
        liked = [value for habit in self.statements() for value in habit_value_texts(habit)]
        return [exclusion for exclusion in self._exclusions_in_scope() if not is_named_in(exclusion, liked)]

    def habits(self) -> list[Habit]:
        """Returns the habits to give to an extractor that knows nothing of statements.

        The statements that apply come first, with their scope widened so that it is not tested again. The other
        statements are dropped. Exclusions are included only for a slot that asks for them, such as "my allergies".
        """
        statements = self.statements()
        avoided = [
            exclusion.model_copy(update={"key": slot.name})
            for slot in self._slots
            if slot.value_type == "avoid"
            for exclusion in self.exclusions()
            if exclusion.kind != "site"
        ]
        others = [
            habit
            for habit in self._habits
            if habit.kind == "site" or not (habit.said or is_exclusion(habit))
            if habit.source != "user" or not any(_compete(habit, statement) for statement in statements)
        ]
        return [*(habit.model_copy(update={"scope": "everywhere"}) for habit in (*statements, *avoided)), *others]

    def _exclusions_in_scope(self) -> list[Habit]:
        def is_in_scope(habit: Habit) -> bool:
            is_named = any(contains_phrase(subject, topic) for subject in self._subjects for topic in habit.topics)
            return habit.scope != "topic" or is_named or self._best_topic_similarity(habit) > 0

        return [habit for habit in self._habits if habit.enabled and is_exclusion(habit) and is_in_scope(habit)]

    def _relevance(self, habit: Habit) -> float:
        """Scores a statement from 0, if it does not apply to the request, to 1, if it is about this very subject."""
        slots = [slot for slot in self._slots if self._alludes_to(slot, habit)]
        if habit.scope == "topic":
            if any(contains_phrase(slot.name, topic) for slot in slots for topic in habit.topics):
                return 1.0
            if similarity := self._best_topic_similarity(habit):
                return similarity
            return MIN_CATEGORY_SIMILARITY if has_implied_topic(habit) and self._overrules_habit(habit) else 0.0

        # "My size is 9" and "I like Sony" do not say for what, so they apply only when that choice comes up.
        is_conditional = habit.said and not habit.site and habit.kind in ("attribute", "location")
        is_subject = any(singular_words(subject)[-1:] == singular_words(habit.key)[-1:] for subject in self._subjects)
        is_route_start = habit.kind == "location" and self._intent.goal == "form" and habit.key == "home"
        applies = not is_conditional or slots or is_subject or is_route_start or self._overrules_habit(habit)
        return GENERAL_RELEVANCE if applies else 0.0

    def _alludes_to(self, slot: PreferenceSlot, habit: Habit) -> bool:
        # Specific sizes and places must match by name: a waist is not "my size", and a postcode is not "my airport".
        if value_type_of(habit.key) in ("place", "size") and habit.key not in ("home", "size") and not habit.topics:
            return either_contains(habit.key, slot.name)
        return bool(habits_for_slot(slot, [habit], self._embedder))

    def _overrules_habit(self, statement: Habit) -> bool:
        """Returns whether a learned habit for the same choice applies to this subject.

        Both values must have digits or neither, because a size in letters is on another scale than one in numbers.
        """
        return any(
            habit.source == "history"
            and _compete(statement, habit)
            and _has_digits(habit) == _has_digits(statement)
            and any(habit_applies_to(habit, subject, self._embedder) for subject in self._subjects)
            for habit in self._habits
        )

    def _best_topic_similarity(self, habit: Habit) -> float:
        threshold = MIN_CATEGORY_SIMILARITY if has_implied_topic(habit) else MIN_SAME_KIND_SIMILARITY
        pairs = ((subject, topic) for subject in self._subjects for topic in habit.topics)
        return max((self._topic_similarity(subject, topic, threshold) for subject, topic in pairs), default=0.0)

    def _topic_similarity(self, subject: str, topic: str, threshold: float) -> float:
        """Returns 1 if the subject ends in the topic, 0 if they are unrelated, and otherwise their cosine."""
        name = compile_pattern(r" @prepositions .*").sub("", subject)  # "shoes for hiking" -> "shoes"
        name_words, topic_words = singular_words(name), singular_words(topic)
        if name_words[-len(topic_words) :] == topic_words:
            return 1.0
        # The singular is embedded because all plurals are somewhat similar: "shoes" is nearer to "jeans" than "shoe".
        name_vector, topic_vector = self._embedder.embed([name, singularise(topic)])
        cosine = min(float(name_vector @ topic_vector), 0.99)
        if name_words[-1:] == topic_words[-1:]:
            return max(cosine, threshold)
        if contains_phrase(name, topic):
            threshold = MIN_MODIFIER_SIMILARITY
        return cosine if cosine >= threshold else 0.0


def is_exclusion(habit: Habit) -> bool:
    return habit.source == "user" and habit.op == "not"


def is_named_in(habit: Habit, texts: Sequence[str]) -> bool:
    """Returns whether any of the texts contains one of the habit's values."""
    return any(contains_phrase(text, value) for text in texts for value in habit_value_texts(habit))


def has_implied_topic(habit: Habit) -> bool:
    """Returns whether a statement's topic is absent from its words, as "clothing" is from "I wear a medium"."""
    return bool(habit.said) and not any(contains_phrase(habit.said or "", topic) for topic in habit.topics)


def is_same_or_similar_choice(habit: Habit, other: Habit | Constraint) -> bool:
    """Extends `is_same_choice` to synonymous keys, and to an `other` with a narrower key ("shoe size" for "size")."""
    if is_same_choice(habit.kind, habit.key, other.kind, other.key):
        return True
    if not {habit.kind, other.kind} <= {"attribute", "filter"}:
        return False
    words = singular_words(habit.key)
    return canonical_key(habit.key) == canonical_key(other.key) or singular_words(other.key)[-len(words) :] == words


def _compete(habit: Habit, other: Habit) -> bool:
    """Returns whether both give a value for the same choice."""
    return "not" not in (habit.op, other.op) and is_same_or_similar_choice(habit, other)


def _is_excluded_later(statement: Habit, exclusions: Sequence[Habit]) -> bool:
    return any(
        is_named_in(exclusion, habit_value_texts(statement))
        and _last_seen_timestamp(exclusion) > _last_seen_timestamp(statement)
        for exclusion in exclusions
    )


def _has_digits(habit: Habit) -> bool:
    return any(map(str.isdigit, "".join(habit_value_texts(habit))))


def _last_seen_timestamp(habit: Habit) -> float:
    return habit.last_seen.timestamp() if habit.last_seen else 0.0
