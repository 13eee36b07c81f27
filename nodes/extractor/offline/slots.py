"""Fills a request's open slots from reliable habits or recurring evidence. If neither exists, it asks the user."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint
from asusual.core.habits import ConstraintKind, Habit
from asusual.core.text.matching import contains_phrase, either_contains, singular_words
from asusual.core.vocabulary import find_meaning
from asusual.memory.habits.purchases import PRODUCT_KEY, is_item_habit
from asusual.nodes.common.choices import is_same_choice, route_end_of
from asusual.nodes.common.disabled_habits import repeats_disabled_habit
from asusual.nodes.common.habits import (
    MIN_ALLUDED_CONFIDENCE,
    candidate_constraints,
    constraint_kind_of,
    habits_for_slot,
    is_reliable,
)
from asusual.nodes.extractor.offline.context import ExtractionContext
from asusual.nodes.parsing.parts.constraints import KEEP_LABELS, stated_constraint
from asusual.nodes.parsing.parts.slots import PreferenceSlot, value_type_of

# "My brand" carries over to subjects this similar to the habit's topics. An unspoken habit needs more.
MIN_RELATED_TOPIC_SIMILARITY = 0.4
# The usual one of several places has been visited over this many times as often as the others together.
MIN_PLACE_LEAD_RATIO = 2

_HABIT_ONLY_VALUE_TYPES = ("sort", "action", "mode")


def fill_slots(context: ExtractionContext, slots: Sequence[PreferenceSlot]) -> None:
    without_habit = []
    for slot in slots:
        if slot.value_type in ("site", "everything"):
            continue
        habits = [
            habit
            for habit in habits_for_slot(slot, context.habits, context.embedder)
            if not _is_recounted(context, habit)
        ]
        kind, key = _kind_and_key(slot, habits)
        if context.draft.is_settled(kind, key):
            continue
        if slot.route_end and value_type_of(slot.name) != "place" and not slot.required:
            _fill_place(context, slot, habits)
        elif (
            habits or slot.value_type in _HABIT_ONLY_VALUE_TYPES or slot.route_end or _past_choices(context, kind, key)
        ):
            _fill_from_habits(context, slot, habits)
        else:
            without_habit.append(slot)
    if without_habit:
        _fill_from_events(context, without_habit)


def _kind_and_key(slot: PreferenceSlot, habits: list[Habit]) -> tuple[ConstraintKind, str]:
    if habits:
        return habits[0].kind, habits[0].key
    return constraint_kind_of(slot), slot.route_end or slot.name


def _is_recounted(context: ExtractionContext, habit: Habit) -> bool:
    """Returns whether to ignore a habit, and count purchases of the requested kind from all shops instead."""
    if is_item_habit(habit):
        return habit.scope == "topic" and not (habit.key == PRODUCT_KEY and context.in_scope(habit))
    return bool(context.evidence.things) and not context.in_scope(habit)


def _fill_from_habits(context: ExtractionContext, slot: PreferenceSlot, habits: list[Habit]) -> None:
    """Applies the best habit for the slot if it is reliable, and otherwise asks, offering the known values."""
    best = _best_habit(context, slot, habits)
    if best and is_reliable(best, MIN_ALLUDED_CONFIDENCE) and _is_among_options(slot, str(best.value)):
        context.apply_habit(best, hard=True)
        return
    kind, key = _kind_and_key(slot, habits)
    past_choices = _past_choices(context, kind, key)
    candidates = [candidate for habit in habits if habit.enabled for candidate in candidate_constraints(habit)]
    candidates = candidates or past_choices
    if kind == "terminal_action" and not candidates:
        candidates = [stated_constraint(kind, key, KEEP_LABELS[place]) for place in ("cart", "wish list")]
    if slot.options:
        candidates = [stated_constraint(kind, key, option) for option in slot.options]
    text = _question_text(slot, has_evidence=bool(habits or past_choices))
    context.draft.ask(kind, key, text, candidates, best.id if best else None)


def _best_habit(context: ExtractionContext, slot: PreferenceSlot, habits: list[Habit]) -> Habit | None:
    if slot.route_end == "to" and slot.required:
        return None  # going somewhere often is no reason to go there now
    # A category or shelf is chosen instead of a subject, so its habit need not match the subject.
    if len(habits) == 1 and (not context.intent.subject or find_meaning(slot.name, "filters.synonyms") == "shelf"):
        return habits[0]
    in_scope = (habit for habit in habits if context.in_scope(habit))
    related = (habit for habit in habits if _has_related_topic(context, habit))
    return next(in_scope, None) or next(related, None)


def _past_choices(context: ExtractionContext, kind: ConstraintKind, key: str) -> list[Constraint]:
    """Returns the values that the user has chosen on the site, even if too seldom for a habit, latest first."""
    chosen = [
        choice
        for choice in context.draft.choices
        if not choice.default and is_same_choice(kind, key, choice.kind, choice.key)
    ]
    return [
        Constraint(**choice.model_dump(exclude={"default"}, include=set(Constraint.model_fields)))
        for choice in reversed(chosen)
    ]


def _has_related_topic(context: ExtractionContext, habit: Habit) -> bool:
    if not context.intent.subject or not habit.topics or habit.source == "user" or habit.kind == "location":
        return False
    subject, *topics = context.embedder.embed([context.intent.subject, *habit.topics])
    return any(subject @ topic >= MIN_RELATED_TOPIC_SIMILARITY for topic in topics)


def _is_among_options(slot: PreferenceSlot, value: str) -> bool:
    return not slot.options or any(either_contains(option, value) for option in slot.options)


def _fill_place(context: ExtractionContext, slot: PreferenceSlot, habits: list[Habit]) -> None:
    """Resolves a route end such as "my usual gym" to the place with "gym" in its name, if one clearly leads."""
    end = str(slot.route_end)
    if habits and habits[0].key != end and habits[0].enabled:
        # The habit is for this very place, as a saved answer with the key "to gym" is.
        context.apply_habit(habits[0].model_copy(update={"key": end}), hard=True)
        return
    places = {str(place.value): place for habit in habits if habit.enabled for place in candidate_constraints(habit)}
    for choice in context.draft.choices:
        if choice.kind == "location" and route_end_of(choice.key) == end:
            places.setdefault(str(choice.value), stated_constraint("location", end, choice.value))

    noun = " ".join(singular_words(slot.name)[-1:])
    matching = [place for name, place in places.items() if contains_phrase(name, noun)]
    matching.sort(key=lambda place: -len(place.evidence))
    trips = [len(place.evidence) or 1 for place in matching]
    if trips and trips[0] > max(MIN_PLACE_LEAD_RATIO * sum(trips[1:]), 1):
        confidence = round(trips[0] / (sum(trips) + 1), 2)
        why = f"{trips[0]} of your {sum(trips)} trips to one"
        context.draft.add(matching[0].model_copy(update={"confidence": confidence, "why": why}))
    else:
        text = _question_text(slot, has_evidence=bool(matching))
        context.draft.ask("location", end, text, matching or list(places.values()), about=slot.name)


def _fill_from_events(context: ExtractionContext, slots: list[PreferenceSlot]) -> None:
    for slot, estimate in context.filler.fill(slots).items():
        kind = constraint_kind_of(slot)
        values = [value for value in estimate.values if not repeats_disabled_habit(value, context.habits)]
        if estimate.is_sure and estimate.values[0] in values and not context.draft.answered(kind, slot.name):
            context.draft.add(context.match_site_choice(values[0]))
        elif slot.tentative:
            context.intent.not_understood.append(slot.name)
        else:
            options = [stated_constraint(kind, slot.name, option) for option in slot.options]
            context.draft.ask(kind, slot.name, _question_text(slot, has_evidence=bool(values)), options or values)


def _question_text(slot: PreferenceSlot, has_evidence: bool) -> str:
    if slot.value_type == "action":
        return "What should I do with the item?"
    name = "sort order" if slot.value_type == "sort" else slot.name
    if slot.required:
        return f"Which {name.lower()} do you want?"
    if slot.value_type == "avoid":
        return f"Your history does not settle your {name}. What should I leave out?"
    return f"Your history does not {'settle' if has_evidence else 'show'} your usual {name}. Which do you want?"
