"""Describes a change in words, by comparing the profile before and after it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from asusual.core.habits import Habit
from asusual.core.skills import Skill
from asusual.memory.documents.records import StoredInference
from asusual.memory.habits.wording import format_habit

MAX_SUMMARY_SENTENCES = 4

ProfileDifference = tuple[str, list[Habit | Skill | StoredInference]]


@dataclass
class ProfileSnapshot:
    habits: list[Habit]
    deleted: list[Habit]
    skills: list[Skill]
    inferences: list[StoredInference]


def diff_profiles(before: ProfileSnapshot, after: ProfileSnapshot) -> Iterator[ProfileDifference]:
    """Yields a sentence for each habit, skill or inference that differs, with the versions that it describes."""
    yield from _diff_habits(before, after)
    old_skills = {skill.id: skill for skill in before.skills}
    new_skills = {skill.id: skill for skill in after.skills}
    for skill_id in new_skills | old_skills:
        versions = old_skills.get(skill_id), new_skills.get(skill_id)
        if sentence := _describe_skill_change(*versions):
            yield sentence, [skill for skill in versions if skill]
    old_entries = {entry.id: entry for entry in before.inferences}
    for entry in after.inferences:
        if entry.id in old_entries and (sentence := _describe_inference_change(old_entries[entry.id], entry)):
            yield sentence, [entry]


def _diff_habits(before: ProfileSnapshot, after: ProfileSnapshot) -> Iterator[ProfileDifference]:
    old_habits = {habit.id: habit for habit in before.habits if not habit.deleted}
    new_habits = {habit.id: habit for habit in after.habits if not habit.deleted}
    deleted_before = {habit.id for habit in before.deleted}
    deleted_after = {habit.id for habit in after.deleted}
    for habit_id in new_habits | old_habits:
        old, new = old_habits.get(habit_id), new_habits.get(habit_id)
        is_listed_as_deleted = habit_id in (deleted_before if new else deleted_after)
        if old != new and (sentence := _describe_habit_change(old, new, is_listed_as_deleted)):
            yield sentence, [habit for habit in (old, new) if habit]


def format_differences(differences: Iterable[ProfileDifference]) -> str:
    sentences = [sentence for sentence, _ in differences]
    if (more := len(sentences) - MAX_SUMMARY_SENTENCES) > 0:
        sentences[MAX_SUMMARY_SENTENCES:] = [f"And {more} more."]
    return " ".join(sentences)


def _describe_habit_change(old: Habit | None, new: Habit | None, is_listed_as_deleted: bool) -> str | None:
    if new is None:
        return f"{'Deleted' if is_listed_as_deleted else 'Removed'}: {format_habit(old)}" if old else None
    text = format_habit(new)
    off_note = "" if new.enabled else " It is switched off."
    if old is None:
        if is_listed_as_deleted:
            return f"Restored: {text}{off_note}"
        if new.said and not new.enabled:
            return f"No longer true: {text}"
        return f"{'Remembered' if new.said else 'Added'}: {text}{off_note}"
    if (old.source, new.source) == ("user", "history"):
        return f"Back to what your history says: {text}{off_note}"
    if (old.op, old.value, old.unit) != (new.op, new.value, new.unit):
        on_note = " It is switched on again." if new.enabled and not old.enabled else ""
        return f"Changed: {text} It replaces: {format_habit(old)}{off_note}{on_note}"
    if old.required != new.required:
        return f"{'Always required from now on' if new.required else 'No longer always required'}: {text}"
    if old.enabled != new.enabled:
        return f"Switched {'on' if new.enabled else 'off'}: {text}"
    is_confirmed = (old.source, old.said) != (new.source, new.said)
    return f"Confirmed, so your history will not change it: {text}{off_note}" if is_confirmed else None


def _describe_inference_change(old: StoredInference, new: StoredInference) -> str | None:
    if old.edit.deleted != new.edit.deleted:
        return f"{'Deleted' if new.edit.deleted else 'Restored'}: {new.current_text}"
    if old.current_text != new.current_text:
        return f"Changed: {new.current_text} It replaces: {old.current_text}"
    return f"Switched {'on' if new.edit.enabled else 'off'}: {new.current_text}" if old.edit != new.edit else None


def _describe_skill_change(old: Skill | None, new: Skill | None) -> str | None:
    if new is None:
        return f"Deleted the skill “{old.name}”." if old else None
    if old is None:
        return f"Added the skill “{new.name}”."
    if old.name != new.name:
        return f"Renamed the skill “{old.name}” to “{new.name}”."
    if old.steps != new.steps:
        return f"Replaced the steps of the skill “{new.name}”."
    if (old.enabled, old.is_retired) != (new.enabled, new.is_retired):
        return f"Switched {'on' if new.enabled and not new.is_retired else 'off'} the skill “{new.name}”."
    return None
