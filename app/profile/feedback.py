"""Records feedback on a run, and corrects the habits and skills that the run used."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from asusual.core.constraints import Constraint
from asusual.core.errors import InputError
from asusual.core.feedback import FEEDBACK_LABELS, Feedback, FeedbackVerdict
from asusual.core.habits import ConstraintValue, Habit
from asusual.core.results import RunResult
from asusual.memory.habits.wording import format_habit
from asusual.memory.store import UserStore
from asusual.profile.editor import ProfileEditor, habit_from_constraint, pin_habit

# The stored verdicts are MyScholarQA's terms. Each can also be given as a plain word.
RATING_BY_WORD: dict[str, FeedbackVerdict] = {
    "right": "right",
    "unwanted": "OVERCLAIM",
    "wrong": "DOMAIN",
    "narrow": "NARROW",
    "vague": "UNINFORM",
    "missed": "IGNORE",
}


def apply_feedback(
    store: UserStore, result: RunResult, verdict: str, constraint_id: str | None, value: str | None, note: str
) -> Feedback:
    """Saves the feedback and its corrections as one change that can be undone. See `Agent.feedback`."""
    ratings = RATING_BY_WORD | {label.casefold(): label for label in FEEDBACK_LABELS}
    if (rating := ratings.get(verdict.strip().casefold())) is None:
        raise InputError(f"“{verdict}” is not a verdict. Choose from {', '.join(RATING_BY_WORD)}.")
    value = (value or "").strip() or None
    if value and (constraint_id is None or rating == "right"):
        raise InputError("A better value goes with one constraint, and with a verdict that says what was wrong.")
    profile = ProfileEditor(store)
    with store.profile_change() as change:
        not_undone = _undo_earlier_feedback(
            store, result.run_id, constraint_id, of_whole_run=rating == "right" and not constraint_id
        )
        changed = [
            _correct_habit(profile, _habit_for_constraint(profile, constraint, result), rating, value)
            for constraint in _constraints_to_correct(result, rating, constraint_id, value)
        ]
        if rating != "right":
            _withdraw_skills(store, result)
        change_text = change.describe()
        effects = [change_text]
        if rating == "right":
            effects += _describe_remaining_edits(profile, not_undone)
        feedback = Feedback(
            run_id=result.run_id,
            constraint_id=constraint_id,
            verdict=rating,
            value=value,
            note=note,
            time=datetime.now(UTC),
            effect=" ".join(filter(None, effects)) or "Noted. That changes nothing in your profile.",
            habit_ids=[habit.id for habit in changed],
            change_id=change.id if change_text else None,
        )
        store.save_feedback(feedback)
    return feedback


def _undo_earlier_feedback(
    store: UserStore, run_id: str, constraint_id: str | None, *, of_whole_run: bool
) -> list[Feedback]:
    """Undoes the corrections that a new rating replaces, latest first. Returns those that could not be undone."""
    tried: list[str | None] = []
    while True:
        earlier = [
            feedback
            for feedback in store.feedback()
            if feedback.run_id == run_id
            and feedback.verdict != "right"
            and (of_whole_run or feedback.constraint_id == constraint_id)
        ]
        untried = [feedback.change_id for feedback in earlier if feedback.change_id and feedback.change_id not in tried]
        if not untried:
            return earlier
        tried.append(untried[-1])
        with suppress(InputError):
            store.change_log.undo(untried[-1])


def _describe_remaining_edits(profile: ProfileEditor, corrections: list[Feedback]) -> list[str]:
    """Returns a sentence for each habit that is still edited or switched off by these corrections."""
    habit_ids = {habit_id for correction in corrections for habit_id in correction.habit_ids}
    return [
        f"This stays {'as you changed it' if habit.enabled else 'switched off'}, and your profile can change it: "
        + format_habit(habit)
        for habit in profile.habits()
        if habit.id in habit_ids and (habit.source == "user" or not habit.enabled)
    ]


def _withdraw_skills(store: UserStore, result: RunResult) -> None:
    """Stops using the skills that a badly rated run created or replayed.

    A skill that was learned from a run is deleted. One from the history or a demonstration is only switched off.
    """
    for skill in store.skills():
        if skill.origin and (skill.origin.run_id == result.run_id or skill.id in result.skills):
            store.skill_store.delete(skill)
        elif skill.id in result.skills and skill.enabled:
            store.skill_store.update(skill.id, lambda _: {"enabled": False})


def _constraints_to_correct(
    result: RunResult, rating: FeedbackVerdict, constraint_id: str | None, value: str | None
) -> list[Constraint]:
    """Returns the constraints whose habits must change. Those stated in the request itself have no habit."""
    selected = [constraint for constraint in result.constraints if constraint.id == constraint_id]
    if constraint_id is not None and not selected:
        known_ids = ", ".join(constraint.id for constraint in result.constraints) or "none"
        raise InputError(f"Run {result.run_id} has no constraint {constraint_id!r}. It has: {known_ids}.")
    if rating == "right" or (rating == "UNINFORM" and not value):
        return []
    if constraint_id is None and rating == "IGNORE":
        left_out = {check.constraint_id for check in result.not_applied}
        selected = [
            constraint for constraint in result.constraints if constraint.id in left_out and not constraint.hard
        ]
    return [constraint for constraint in selected if constraint.source != "request" and constraint.kind != "episode"]


def _habit_for_constraint(profile: ProfileEditor, constraint: Constraint, result: RunResult) -> Habit:
    """Returns the habit behind a constraint. A value found in free text has none, so a new habit is built for it."""
    habits = {habit.id: habit for habit in profile.habits()}
    if constraint.habit_id in habits:
        return habits[constraint.habit_id]
    site = next((str(other.value) for other in result.constraints if other.kind == "site"), None)
    topic = (result.intent.subject if result.intent else "") or (result.request if constraint.kind == "site" else "")
    return habit_from_constraint(constraint, site, topic)


def _correct_habit(profile: ProfileEditor, habit: Habit, rating: FeedbackVerdict, value: str | None) -> Habit:
    """Edits a habit according to the rating.

    IGNORE makes it required. NARROW widens it to accept `value`, or else the other values that the user has chosen.
    Otherwise it takes `value`, or is switched off if there is none.
    """
    if rating == "IGNORE":
        habit = pin_habit(habit).model_copy(update={"required": True})
        return profile.edit(habit, value, None, True)
    if rating == "NARROW" and habit.kind in ("filter", "attribute") and habit.op in ("eq", "in"):
        others: list[ConstraintValue] = [value] if value else [rival.value for rival in habit.rivals]
        values: list[Any] = []
        for value_or_list in (habit.value, *others):
            values += value_or_list if isinstance(value_or_list, list) else [value_or_list]
        if others:
            return profile.edit(habit, list(dict.fromkeys(values)), "in", True)
    return profile.edit(habit, value, None, bool(value))
