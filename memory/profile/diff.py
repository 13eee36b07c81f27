"""Says what a change did, by comparing the profile before and after it."""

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
    """A sentence for each habit or skill that differs, with the versions of it that the sentence is about."""
    old_habits, new_habits = ({it.id: it for it in state.habits if not it.deleted} for state in (before, after))
    was_deleted, is_deleted = ({it.id for it in state.deleted} for state in (before, after))
    for id in new_habits | old_habits:
        old, new = old_habits.get(id), new_habits.get(id)
        if old != new and (sentence := _describe_habit_change(old, new, id in (was_deleted if new else is_deleted))):
            yield sentence, [it for it in (old, new) if it]
    old_skills, new_skills = ({it.id: it for it in state.skills} for state in (before, after))
    for id in new_skills | old_skills:
        versions = old_skills.get(id), new_skills.get(id)
        if sentence := _describe_skill_change(*versions):
            yield sentence, [it for it in versions if it]
    old_entries = {it.id: it for it in before.inferences}
    for entry in after.inferences:
        if entry.id in old_entries and (sentence := _describe_inference_change(old_entries[entry.id], entry)):
            yield sentence, [entry]


def format_differences(found: Iterable[ProfileDifference]) -> str:
    sentences = [sentence for sentence, _ in found]
    more = len(sentences[MAX_SUMMARY_SENTENCES:])
    return " ".join(sentences[:MAX_SUMMARY_SENTENCES] + [f"And {more} more."] * bool(more))


def _describe_habit_change(old: Habit | None, new: Habit | None, is_listed_as_deleted: bool) -> str | None:
    if new is None:
        return f"{'Deleted' if is_listed_as_deleted else 'Removed'}: {format_habit(old)}" if old else None
    text, is_off = format_habit(new), " It is switched off." * (not new.enabled)
    if old is None:
        if new.said and not new.enabled and not is_listed_as_deleted:
            return f"No longer true: {text}"
        return f"{'Restored' if is_listed_as_deleted else 'Remembered' if new.said else 'Added'}: {text}{is_off}"
    if (old.source, new.source) == ("user", "history"):
        return f"Back to what your history says: {text}{is_off}"
    if (old.op, old.value, old.unit) != (new.op, new.value, new.unit):
        is_on = " It is switched on again." * (new.enabled and not old.enabled)
        return f"Changed: {text} It replaces: {format_habit(old)}{is_off}{is_on}"
    if old.required != new.required:
        return f"{'Always required from now on' if new.required else 'No longer always required'}: {text}"
    if old.enabled != new.enabled:
        return f"Switched {'on' if new.enabled else 'off'}: {text}"
    is_confirmed = (old.source, old.said) != (new.source, new.said)
    return f"Confirmed, so your history will not change it: {text}{is_off}" if is_confirmed else None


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
