"""Feedback on a run, and what it changes in the profile."""

from datetime import UTC, datetime

from asusual.core.constraints import Constraint
from asusual.core.errors import InputError
from asusual.core.feedback import MEANINGS, Feedback, Rating
from asusual.core.habits import Habit, Value
from asusual.core.results import RunResult
from asusual.memory.habits.wording import plain_words
from asusual.memory.store import UserStore
from asusual.profile import Profile, habit_like, pinned


def give_feedback(
    store: UserStore, result: RunResult, verdict: str, constraint_id: str | None, value: str | None, note: str
) -> Feedback:
    rating = next((known for known in MEANINGS if known.casefold() == verdict.strip().casefold()), None)
    if rating is None:
        raise InputError(f"{verdict!r} is not a verdict. Choose from {', '.join(MEANINGS)}.")
    value = (value or "").strip() or None
    if value and (constraint_id is None or rating == "right"):
        raise InputError("A better value goes with one constraint, and with a verdict that says what was wrong.")
    profile = Profile(store)
    changed = [
        _correct(profile, _habit_behind(profile, constraint, result), rating, value)
        for constraint in _meant(result, rating, constraint_id, value)
    ]
    effects = [*map(_effect, changed), *(_withdraw_skills(store, result) if rating != "right" else ())]
    feedback = Feedback(
        run_id=result.run_id,
        constraint_id=constraint_id,
        verdict=rating,
        value=value,
        note=note,
        time=datetime.now(UTC),
        effect=" ".join(effects) or "Noted. Your profile is as it was.",
        habit_ids=[habit.id for habit in changed],
    )
    store.save_feedback(feedback)
    return feedback


def _withdraw_skills(store: UserStore, result: RunResult) -> list[str]:
    """One that was kept from this run or replayed in it. What the user did or showed is only switched off."""
    effects = []
    for skill in store.skills():
        if skill.origin and (skill.origin.run_id == result.run_id or skill.id in result.skills):
            store.skill_store.delete(skill)
            effects.append("I will not repeat that run as it was.")
        elif skill.id in result.skills and skill.enabled:
            store.skill_store.change(skill.id, lambda _: {"enabled": False})
            effects.append(f"Switched off the skill: {skill.name}.")
    return effects


def _meant(result: RunResult, rating: Rating, constraint_id: str | None, value: str | None) -> list[Constraint]:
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


def _habit_behind(profile: Profile, constraint: Constraint, result: RunResult) -> Habit:
    """A value found in free text has no counted habit, so one is made to hold the user's word on it."""
    habits = {habit.id: habit for habit in profile.habits()}
    if constraint.habit_id in habits:
        return habits[constraint.habit_id]
    site = next((str(each.value) for each in result.constraints if each.kind == "site"), None)
    topic = (result.intent.subject if result.intent else "") or (result.request if constraint.kind == "site" else "")
    return habit_like(constraint, site, topic)


def _correct(profile: Profile, habit: Habit, rating: Rating, value: str | None) -> Habit:
    if rating == "IGNORE":
        habit = pinned(habit).model_copy(update={"required": True})
        return profile.edit(habit, value, None, True)
    if rating == "NARROW" and habit.kind in ("filter", "attribute") and habit.op in ("eq", "in"):
        others: list[Value] = [value] if value else [rival.value for rival in habit.rivals]
        values = [each for some in (habit.value, *others) for each in (some if isinstance(some, list) else [some])]
        if others:
            return profile.edit(habit, list(dict.fromkeys(values)), "in", None)
    return profile.edit(habit, value, None, None if value else False)


def _effect(habit: Habit) -> str:
    lead = "Switched off" if not habit.enabled else "Always required from now on" if habit.required else "Changed"
    return f"{lead}: {plain_words(habit)}"
