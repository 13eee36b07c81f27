"""Applies the habits that a request does not mention, or mentions only as "the usual way"."""

from asusual.core.habits import Habit
from asusual.core.text.matching import contains_phrase
from asusual.memory.habits.purchases import is_item_habit
from asusual.memory.things.titles import BRAND_ATTRIBUTE
from asusual.memory.urls.param_names import SORT_DIRECTION_KEY
from asusual.nodes.common.choices import is_same_choice
from asusual.nodes.common.disabled_habits import repeats_disabled_habit
from asusual.nodes.common.habits import (
    MIN_ALLUDED_CONFIDENCE,
    MIN_UNSPOKEN_CONFIDENCE,
    candidate_constraints,
    is_reliable,
)
from asusual.nodes.extractor.offline.context import ExtractionContext

# On a site with this many events, the lack of a habit is a choice, so habits from other sites are not applied.
MIN_FAMILIAR_SITE_EVENTS = 30


def apply_unspoken_habits(context: ExtractionContext) -> None:
    draft = context.draft
    asks_for_usual_way = context.parsed.find_slot("everything") is not None
    count_before = len(draft.constraints)
    weak = _apply_reliable_habits(context, asks_for_usual_way)

    asks_for_usual_filter = any(
        slot.value_type == "everything" and contains_phrase(slot.name, "filter") for slot in context.parsed.slots
    )
    if asks_for_usual_filter and all(constraint.kind != "filter" for constraint in draft.constraints[count_before:]):
        _apply_most_used_filter(context, weak)
    if context.intent.goal != "form" and not context.intent.named and not any(habit.via for habit in context.habits):
        _apply_habitual_exclusions(context)

    nothing_inferred = all(
        constraint.kind == "site" or constraint.source == "request" for constraint in draft.constraints
    )
    if asks_for_usual_way and nothing_inferred and not draft.questions:
        _ask_for_usual_way(context, [habit for habit in weak if habit.enabled])


def _apply_reliable_habits(context: ExtractionContext, asks_for_usual_way: bool) -> list[Habit]:
    """Applies the reliable habits for choices that are still open, and returns those too weak to apply or disabled."""
    is_familiar_site = context.notes is not None and context.notes.events >= MIN_FAMILIAR_SITE_EVENTS
    weak: list[Habit] = []
    for habit in context.habits:
        if not _is_relevant_to_goal(context, habit) or not context.in_scope(habit):
            continue
        if context.draft.is_settled(habit.kind, habit.key):
            continue
        # A borrowed habit was learned on other sites. Any earlier habit for the same choice overrules it.
        is_borrowed = habit.scope == "everywhere" and habit.source != "user"
        rivals = [other for other in weak if is_same_choice(habit.kind, habit.key, other.kind, other.key)]
        if is_borrowed and (is_familiar_site or rivals):
            continue
        # Switching a habit off also blocks broader ones, except for filters and attributes, which can have many values.
        if habit.kind not in ("filter", "attribute") and any(not rival.enabled for rival in rivals):
            continue
        if is_reliable(habit, MIN_UNSPOKEN_CONFIDENCE):
            context.apply_habit(habit, hard=(asks_for_usual_way and not is_borrowed) or habit.key == "from")
        else:
            weak.append(habit)
    return weak


def _apply_habitual_exclusions(context: ExtractionContext) -> None:
    draft = context.draft
    for exclusion in context.filler.habitual_exclusions():
        is_mentioned = any(
            contains_phrase(constraint.describe(), exclusion.texts[0]) for constraint in draft.constraints
        )
        if is_mentioned or draft.is_settled(exclusion.kind, exclusion.key):
            continue
        if not repeats_disabled_habit(exclusion, context.habits):
            draft.add(exclusion.model_copy(update={"hard": False}))


def _apply_most_used_filter(context: ExtractionContext, weak: list[Habit]) -> None:
    """Resolves "my usual filter" to the one that is set most often, when no filter is a strong habit."""
    usual = [
        habit
        for habit in weak
        if habit.kind == "filter" and habit.scope != "everywhere" and is_reliable(habit, MIN_ALLUDED_CONFIDENCE)
    ]
    if usual:
        context.apply_habit(max(usual, key=lambda habit: habit.support), hard=True)
    else:
        context.draft.ask("attribute", "way", "Your history shows no usual filter for this. Which do you want?")


def _is_relevant_to_goal(context: ExtractionContext, habit: Habit) -> bool:
    intent = context.intent
    if habit.kind == "terminal_action":
        return context.parsed.implies_usual_action
    if habit.kind == "location" and habit.key.split()[0] in ("from", "to"):
        return intent.goal == "form" and habit.key == "from"
    # A direction is applied with its sort. A favourite product or channel does not mean that nothing else is wanted.
    if habit.key == SORT_DIRECTION_KEY or (is_item_habit(habit) and habit.key not in (BRAND_ATTRIBUTE, "size")):
        return False
    return habit.kind == "location" or not intent.named


def _ask_for_usual_way(context: ExtractionContext, weak: list[Habit]) -> None:
    if weak:
        habit = weak[0]
        text = (
            f"You have no settled habit here. Which {'sort order' if habit.kind == 'sort' else habit.key} do you want?"
        )
        context.draft.ask(habit.kind, habit.key, text, candidate_constraints(habit), habit.id)
    elif context.intent.goal in ("list", "open", "act") and not context.intent.named:
        context.draft.ask(
            "attribute", "way", "Your history shows no usual way for this. Which order or filters do you want?"
        )
