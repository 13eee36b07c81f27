"""Habits that a request does not mention, or only as "the usual way"."""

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

# With this many events on a site, having no habit there is a habit too.
MIN_FAMILIAR_SITE_EVENTS = 30


def apply_unspoken_habits(case: ExtractionContext) -> None:
    draft, alluded = case.draft, case.parsed.find_slot("everything") is not None
    familiar = case.notes is not None and case.notes.events >= MIN_FAMILIAR_SITE_EVENTS
    weak: list[Habit] = []
    before = len(draft.constraints)
    for habit in case.habits:
        if not _is_relevant_to_goal(case, habit) or not case.in_scope(habit) or draft.is_settled(habit.kind, habit.key):
            continue
        borrowed = habit.scope == "everywhere" and habit.source != "user"
        overruled = any(
            is_same_choice(habit.kind, habit.key, each.kind, each.key) and (borrowed or not each.enabled)
            for each in weak
        )
        if (borrowed and familiar) or (overruled and (borrowed or habit.kind not in ("filter", "attribute"))):
            continue
        if is_reliable(habit, MIN_UNSPOKEN_CONFIDENCE):
            case.apply_habit(habit, hard=(alluded and not borrowed) or habit.key == "from")
        else:
            weak.append(habit)
    if any(
        slot.value_type == "everything" and contains_phrase(slot.name, "filter") for slot in case.parsed.slots
    ) and all(each.kind != "filter" for each in draft.constraints[before:]):
        _apply_most_used_filter(case, weak)
    if case.intent.goal != "form" and not case.intent.named and not any(habit.via for habit in case.habits):
        for constraint in case.filler.habitual_exclusions():
            is_said = any(contains_phrase(each.describe(), constraint.texts[0]) for each in draft.constraints)
            if (
                not is_said
                and not draft.is_settled(constraint.kind, constraint.key)
                and not repeats_disabled_habit(constraint, case.habits)
            ):
                draft.add(constraint.model_copy(update={"hard": False}))
    if (
        alluded
        and not draft.questions
        and all(each.kind == "site" or each.source == "request" for each in draft.constraints)
    ):
        _ask_for_usual_way(case, [habit for habit in weak if habit.enabled])


def _apply_most_used_filter(case: ExtractionContext, weak: list[Habit]) -> None:
    """Where no filter is a strong habit, "my usual filter" is the one that is set most often."""
    usual = [
        habit
        for habit in weak
        if habit.kind == "filter" and habit.scope != "everywhere" and is_reliable(habit, MIN_ALLUDED_CONFIDENCE)
    ]
    if usual:
        case.apply_habit(max(usual, key=lambda habit: habit.support), hard=True)
    else:
        case.draft.ask("attribute", "way", "Your history shows no usual filter for this. Which do you want?")


def _is_relevant_to_goal(case: ExtractionContext, habit: Habit) -> bool:
    intent = case.intent
    if habit.kind == "terminal_action":
        return case.parsed.implies_usual_action
    if habit.kind == "location" and habit.key.split()[0] in ("from", "to"):
        return intent.goal == "form" and habit.key == "from"
    # To have bought one product again, or watched one channel most, is no wish to see nothing else.
    if habit.key == SORT_DIRECTION_KEY or (is_item_habit(habit) and habit.key not in (BRAND_ATTRIBUTE, "size")):
        return False
    return habit.kind == "location" or not intent.named


def _ask_for_usual_way(case: ExtractionContext, weak: list[Habit]) -> None:
    if weak:
        habit = weak[0]
        text = (
            f"You have no settled habit here. Which {'sort order' if habit.kind == 'sort' else habit.key} do you want?"
        )
        case.draft.ask(habit.kind, habit.key, text, candidate_constraints(habit), habit.id)
    elif case.intent.goal in ("list", "open", "act") and not case.intent.named:
        case.draft.ask(
            "attribute", "way", "Your history shows no usual way for this. Which order or filters do you want?"
        )
