"""Habits that a request does not mention, or only as "the usual way"."""

from asusual.core.habits import Habit
from asusual.core.text import mentions
from asusual.memory.habits.orders import is_of_things
from asusual.memory.things.titles import BRAND
from asusual.memory.urls.names import DIRECTION
from asusual.nodes.common.choices import same_choice
from asusual.nodes.common.habits import LIKELY, STRONG, candidates_of, is_firm
from asusual.nodes.common.vetoes import is_vetoed
from asusual.nodes.extractor.case import Case

# With this many events on a site, having no habit there is a habit too.
FAMILIAR_EVENTS = 30


def apply_unspoken(case: Case) -> None:
    draft, alluded = case.draft, case.reading.slot("everything") is not None
    familiar = case.notes is not None and case.notes.events >= FAMILIAR_EVENTS
    weak: list[Habit] = []
    before = len(draft.constraints)
    for habit in case.habits:
        if not _bears_on_goal(case, habit) or not case.in_scope(habit) or draft.settles(habit.kind, habit.key):
            continue
        borrowed = habit.scope == "everywhere" and habit.source != "user"
        overruled = any(
            same_choice(habit.kind, habit.key, each.kind, each.key) and (borrowed or not each.enabled) for each in weak
        )
        if (borrowed and familiar) or (overruled and (borrowed or habit.kind not in ("filter", "attribute"))):
            continue
        if is_firm(habit, STRONG):
            case.apply(habit, hard=(alluded and not borrowed) or habit.key == "from")
        else:
            weak.append(habit)
    if any(slot.sort == "everything" and mentions(slot.name, "filter") for slot in case.reading.slots) and all(
        each.kind != "filter" for each in draft.constraints[before:]
    ):
        _apply_leading_filter(case, weak)
    if case.intent.goal != "form" and not case.intent.named and not any(habit.via for habit in case.habits):
        for constraint in case.filler.avoided():
            is_said = any(mentions(each.describe(), constraint.texts[0]) for each in draft.constraints)
            if (
                not is_said
                and not draft.settles(constraint.kind, constraint.key)
                and not is_vetoed(constraint, case.habits)
            ):
                draft.add(constraint.model_copy(update={"hard": False}))
    if (
        alluded
        and not draft.questions
        and all(each.kind == "site" or each.source == "request" for each in draft.constraints)
    ):
        _ask_for_way(case, [habit for habit in weak if habit.enabled])


def _apply_leading_filter(case: Case, weak: list[Habit]) -> None:
    """Where no filter is a strong habit, "my usual filter" is the one that is set most often."""
    usual = [
        habit for habit in weak if habit.kind == "filter" and habit.scope != "everywhere" and is_firm(habit, LIKELY)
    ]
    if usual:
        case.apply(max(usual, key=lambda habit: habit.support), hard=True)
    else:
        case.draft.ask("attribute", "way", "Your history shows no usual filter for this. Which do you want?")


def _bears_on_goal(case: Case, habit: Habit) -> bool:
    intent = case.intent
    if habit.kind == "terminal_action":
        return case.reading.acquires
    if habit.kind == "location" and habit.key.split()[0] in ("from", "to"):
        return intent.goal == "form" and habit.key == "from"
    # To have bought one product again, or watched one channel most, is no wish to see nothing else.
    if habit.key == DIRECTION or (is_of_things(habit) and habit.key not in (BRAND, "size")):
        return False
    return habit.kind == "location" or not intent.named


def _ask_for_way(case: Case, weak: list[Habit]) -> None:
    if weak:
        habit = weak[0]
        text = (
            f"You have no settled habit here. Which {'sort order' if habit.kind == 'sort' else habit.key} do you want?"
        )
        case.draft.ask(habit.kind, habit.key, text, candidates_of(habit), habit.id)
    elif case.intent.goal in ("list", "open", "act") and not case.intent.named:
        case.draft.ask(
            "attribute", "way", "Your history shows no usual way for this. Which order or filters do you want?"
        )
