"""Feedback on a run, and what it changes in the profile."""

from contextlib import suppress
from datetime import UTC, datetime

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
    ratings = RATING_BY_WORD | {known.casefold(): known for known in FEEDBACK_LABELS}
    if (rating := ratings.get(verdict.strip().casefold())) is None:
        raise InputError(f"“{verdict}” is not a verdict. Choose from {', '.join(RATING_BY_WORD)}.")
    value = (value or "").strip() or None
    if value and (constraint_id is None or rating == "right"):
        raise InputError("A better value goes with one constraint, and with a verdict that says what was wrong.")
    profile = ProfileEditor(store)
    with store.profile_change() as change:
        standing = _undo_earlier_feedback(
            store, result.run_id, constraint_id, of_whole_run=rating == "right" and not constraint_id
        )
        changed = [
            _correct_habit(profile, _habit_for_constraint(profile, constraint, result), rating, value)
            for constraint in _constraints_to_correct(result, rating, constraint_id, value)
        ]
        if rating != "right":
            _withdraw_skills(store, result)
        effects = [
            done := change.describe(),
            *(_describe_remaining_edits(profile, standing) if rating == "right" else ()),
        ]
        feedback = Feedback(
            run_id=result.run_id,
            constraint_id=constraint_id,
            verdict=rating,
            value=value,
            note=note,
            time=datetime.now(UTC),
            effect=" ".join(filter(None, effects)) or "Noted. That changes nothing in your profile.",
            habit_ids=[habit.id for habit in changed],
            change_id=change.id if done else None,
        )
        store.save_feedback(feedback)
    return feedback


def _undo_earlier_feedback(
    store: UserStore, run_id: str, constraint_id: str | None, *, of_whole_run: bool
) -> list[Feedback]:
    """Undoes the corrections that a new verdict replaces, the latest first. Returns those that cannot be undone."""
    tried: list[str | None] = []
    while True:
        earlier = [
            it
            for it in store.feedback()
            if it.run_id == run_id and it.verdict != "right" and (of_whole_run or it.constraint_id == constraint_id)
        ]
        if not (untried := [it.change_id for it in earlier if it.change_id and it.change_id not in tried]):
            return earlier
        tried.append(untried[-1])
        with suppress(InputError):
            store.change_log.undo(untried[-1])


def _describe_remaining_edits(profile: ProfileEditor, corrections: list[Feedback]) -> list[str]:
    ids = {id for each in corrections for id in each.habit_ids}
    return [
        f"This stays {'as you changed it' if habit.enabled else 'switched off'}, and your profile can change it: "
        + format_habit(habit)
        for habit in profile.habits()
        if habit.id in ids and (habit.source == "user" or not habit.enabled)
    ]


def _withdraw_skills(store: UserStore, result: RunResult) -> None:
    """One that was kept from this run or replayed in it. What the user did or showed is only switched off."""
    for skill in store.skills():
        if skill.origin and (skill.origin.run_id == result.run_id or skill.id in result.skills):
            store.skill_store.delete(skill)
        elif skill.id in result.skills and skill.enabled:
            store.skill_store.update(skill.id, lambda _: {"enabled": False})


def _constraints_to_correct(
    result: RunResult, rating: FeedbackVerdict, constraint_id: str | None, value: str | None
) -> list[Constraint]:
    """The constraints whose habits are to change. What the request itself stated is no part of the profile."""
    named = [each for each in result.constraints if each.id == constraint_id]
    if constraint_id is not None and not named:
        known = ", ".join(each.id for each in result.constraints) or "none"
        raise InputError(f"Run {result.run_id} has no constraint {constraint_id!r}. It has: {known}.")
    if rating == "right" or (rating == "UNINFORM" and not value):
        return []
    if constraint_id is None and rating == "IGNORE":
        left_out = {check.constraint_id for check in result.not_applied}
        named = [each for each in result.constraints if each.id in left_out and not each.hard]
    return [each for each in named if each.source != "request" and each.kind != "episode"]


def _habit_for_constraint(profile: ProfileEditor, constraint: Constraint, result: RunResult) -> Habit:
    """A value found in free text has no counted habit, so one is made to hold the user's word on it."""
    habits = {habit.id: habit for habit in profile.habits()}
    if constraint.habit_id in habits:
        return habits[constraint.habit_id]
    site = next((str(each.value) for each in result.constraints if each.kind == "site"), None)
    topic = (result.intent.subject if result.intent else "") or (result.request if constraint.kind == "site" else "")
    return habit_from_constraint(constraint, site, topic)


def _correct_habit(profile: ProfileEditor, habit: Habit, rating: FeedbackVerdict, value: str | None) -> Habit:
    if rating == "IGNORE":
        habit = pin_habit(habit).model_copy(update={"required": True})
        return profile.edit(habit, value, None, True)
    if rating == "NARROW" and habit.kind in ("filter", "attribute") and habit.op in ("eq", "in"):
        others: list[ConstraintValue] = [value] if value else [rival.value for rival in habit.rivals]
        values = [each for some in (habit.value, *others) for each in (some if isinstance(some, list) else [some])]
        if others:
            return profile.edit(habit, list(dict.fromkeys(values)), "in", True)
    return profile.edit(habit, value, None, bool(value))
