"""An open slot is filled from a firm habit or from recurring evidence, or else asked about. It is never guessed."""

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

# "My brand" carries over to things this much like those it was chosen for: less than an unspoken habit needs.
MIN_RELATED_TOPIC_SIMILARITY = 0.4
# The usual one of several places has been gone to this many times as often as the others together.
MIN_PLACE_LEAD_RATIO = 2

_HABIT_ONLY_VALUE_TYPES = ("sort", "action", "mode")


def fill_slots(case: ExtractionContext, slots: Sequence[PreferenceSlot]) -> None:
    unknown = []
    for slot in slots:
        if slot.value_type in ("site", "everything"):
            continue
        habits = [each for each in habits_for_slot(slot, case.habits, case.embedder) if not _is_recounted(case, each)]
        kind, key = (
            (habits[0].kind, habits[0].key) if habits else (constraint_kind_of(slot), slot.route_end or slot.name)
        )
        if case.draft.is_settled(kind, key):
            continue
        if slot.route_end and value_type_of(slot.name) != "place" and not slot.required:
            _fill_place(case, slot, habits)
        elif habits or slot.value_type in _HABIT_ONLY_VALUE_TYPES or slot.route_end or _past_choices(case, kind, key):
            _fill_from_habits(case, slot, habits)
        else:
            unknown.append(slot)
    if unknown:
        _fill_from_events(case, unknown)


def _is_recounted(case: ExtractionContext, habit: Habit) -> bool:
    """The orders of the request's own kind are counted afresh, from all shops, beside any edit that is for them."""
    if is_item_habit(habit):
        return habit.scope == "topic" and not (habit.key == PRODUCT_KEY and case.in_scope(habit))
    return bool(case.evidence.things) and not case.in_scope(habit)


def _fill_from_habits(case: ExtractionContext, slot: PreferenceSlot, habits: list[Habit]) -> None:
    # A place that is often gone to is no reason to go there now.
    usable = [] if slot.route_end == "to" and slot.required else habits
    reaching = [each for each in usable if case.in_scope(each)] or [
        each for each in usable if _has_related_topic(case, each)
    ]
    # A topic is chosen in place of a subject, not for one.
    if len(usable) == 1 and (not case.intent.subject or find_meaning(slot.name, "filters.synonyms") == "shelf"):
        reaching = usable
    if (
        reaching
        and is_reliable(reaching[0], MIN_ALLUDED_CONFIDENCE)
        and _is_among_options(slot, str(reaching[0].value))
    ):
        case.apply_habit(reaching[0], hard=True)
        return
    kind, key = (habits[0].kind, habits[0].key) if habits else (constraint_kind_of(slot), slot.route_end or slot.name)
    candidates = [each for habit in habits if habit.enabled for each in candidate_constraints(habit)]
    candidates = candidates or _past_choices(case, kind, key)
    if kind == "terminal_action" and not candidates:
        candidates = [stated_constraint(kind, key, KEEP_LABELS[place]) for place in ("cart", "wish list")]
    candidates = [stated_constraint(kind, key, option) for option in slot.options] or candidates
    overridden = reaching[0].id if reaching else None
    case.draft.ask(
        kind, key, _question_text(slot, bool(habits or _past_choices(case, kind, key))), candidates, overridden
    )


def _past_choices(case: ExtractionContext, kind: ConstraintKind, key: str) -> list[Constraint]:
    """The values that the user has chosen on the site, too seldom for a habit; the latest first."""
    chosen = [
        each for each in case.draft.choices if not each.default and is_same_choice(kind, key, each.kind, each.key)
    ]
    return [
        Constraint(**each.model_dump(exclude={"default"}, include=set(Constraint.model_fields)))
        for each in reversed(chosen)
    ]


def _has_related_topic(case: ExtractionContext, habit: Habit) -> bool:
    if not case.intent.subject or not habit.topics or habit.source == "user" or habit.kind == "location":
        return False
    subject, *topics = case.embedder.embed([case.intent.subject, *habit.topics])
    return any(subject @ topic >= MIN_RELATED_TOPIC_SIMILARITY for topic in topics)


def _is_among_options(slot: PreferenceSlot, value: str) -> bool:
    return not slot.options or any(either_contains(option, value) for option in slot.options)


def _fill_place(case: ExtractionContext, slot: PreferenceSlot, habits: list[Habit]) -> None:
    """Of the places gone to, "my usual gym" is the one that bears the name, if it clearly leads."""
    end, noun = str(slot.route_end), " ".join(singular_words(slot.name)[-1:])
    if habits and habits[0].key != end and habits[0].enabled:
        case.apply_habit(habits[0].model_copy(update={"key": end}), hard=True)
        return
    places = {str(each.value): each for habit in habits if habit.enabled for each in candidate_constraints(habit)}
    for choice in case.draft.choices:
        if choice.kind == "location" and route_end_of(choice.key) == end:
            places.setdefault(str(choice.value), stated_constraint("location", end, choice.value))
    named = sorted(
        (each for name, each in places.items() if contains_phrase(name, noun)), key=lambda each: -len(each.evidence)
    )
    times = [len(each.evidence) or 1 for each in named]
    if times and times[0] > max(MIN_PLACE_LEAD_RATIO * sum(times[1:]), 1):
        counted = {
            "confidence": round(times[0] / (sum(times) + 1), 2),
            "why": f"{times[0]} of your {sum(times)} trips to one",
        }
        case.draft.add(named[0].model_copy(update=counted))
    else:
        case.draft.ask(
            "location", end, _question_text(slot, bool(named)), named or list(places.values()), about=slot.name
        )


def _fill_from_events(case: ExtractionContext, slots: list[PreferenceSlot]) -> None:
    for slot, found in case.filler.fill(slots).items():
        values = [each for each in found.values if not repeats_disabled_habit(each, case.habits)]
        if found.is_sure and found.values[0] in values and not case.draft.answered(constraint_kind_of(slot), slot.name):
            case.draft.add(case.match_site_choice(values[0]))
        elif slot.tentative:
            case.intent.not_understood.append(slot.name)
        else:
            options = [stated_constraint(constraint_kind_of(slot), slot.name, option) for option in slot.options]
            case.draft.ask(constraint_kind_of(slot), slot.name, _question_text(slot, bool(values)), options or values)


def _question_text(slot: PreferenceSlot, has_evidence: bool) -> str:
    if slot.value_type == "action":
        return "What should I do with the item?"
    name = "sort order" if slot.value_type == "sort" else slot.name
    if slot.required:
        return f"Which {name.lower()} do you want?"
    if slot.value_type == "avoid":
        return f"Your history does not settle your {name}. What should I leave out?"
    return f"Your history does not {'settle' if has_evidence else 'show'} your usual {name}. Which do you want?"
