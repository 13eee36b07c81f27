"""Stores the user's edits to their habits, and their feedback on runs.

Edits are kept apart from the learned habits and applied over them on every read, so they survive relearning.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from asusual.core.feedback import Feedback
from asusual.core.habits import Habit
from asusual.memory.database import UserDatabase
from asusual.memory.database.records import Record, parse_records
from asusual.memory.export_file import EXPORT_KIND_KEY, ExportLine, export_line, lines_of_kind, restore_lines
from asusual.memory.habits.identity import habits_share_choice, possible_habit_ids

HABIT_EDIT_KIND, DELETED_HABIT_KIND, FEEDBACK_KIND = "edit", "hidden", "feedback"
# The fields that are counted from the history. An edited habit keeps taking them from the learned one.
_COUNTED_FIELDS = ("support", "chances", "evidence", "last_seen")
ORIGINAL_HABIT_KEY = "original"
# Enough to recognise a habit. Topics and evidence are left out, since they must go when their events are forgotten.
_IDENTIFYING_FIELDS = {"id", "kind", "key", "op", "value", "site", "via"}


@dataclass(frozen=True)
class _HabitEdit:
    id: str
    habit: Habit | None
    """None if the user deleted it."""
    original: Habit | None
    """The learned habit at the time of the edit, if there was one."""
    former: Habit | None = None
    """For a deleted habit, the user's version of it, which restoring brings back."""

    @classmethod
    def of(cls, kind: str, habit_id: str, data: dict[str, Any]) -> "_HabitEdit":
        habit = Habit.model_validate(data) if kind == HABIT_EDIT_KIND or "value" in data else None
        original = Habit.model_validate(data[ORIGINAL_HABIT_KEY]) if data.get(ORIGINAL_HABIT_KEY) else None
        return cls(habit_id, habit, original) if kind == HABIT_EDIT_KIND else cls(habit_id, None, original, habit)

    def applies_to(self, learned: Habit) -> bool:
        """Returns whether this is an edit of the learned habit, whose id may have changed through relearning."""
        if learned.id == self.id:
            return True
        if self.original:
            return any(habits_share_choice(habit, learned) for habit in (self.original, self.habit) if habit)
        return (not self.habit or self.habit.site == learned.site) and self.id in possible_habit_ids(learned)

    def apply_to(self, learned: list[Habit]) -> list[Habit]:
        """Returns the profile's entries for the learned habits that it applies to. The first has the edit's id."""
        if self.habit and (self.habit.source == "user" or not learned):
            return [_merge_learned(self.habit, learned)]
        # A deleted habit stays in the profile, disabled, so that its value is not inferred again in another way.
        state = {"enabled": self.habit.enabled} if self.habit else {"enabled": False, "deleted": True}
        habits = sorted(learned, key=lambda habit: habit.id != self.id)
        if not habits and self.original:
            habits = [self.original]
        edited = [habit.model_copy(update=state) for habit in habits]
        if edited:
            edited[0] = edited[0].model_copy(update={"id": self.id})
        return edited


def _merge_learned(edited: Habit, learned: list[Habit]) -> Habit:
    """Returns the edited habit with the current counts and scope of the learned habits that it replaces."""
    for habit in learned:
        if (habit.op, habit.value) == (edited.op, edited.value):
            edited = edited.model_copy(update={name: getattr(habit, name) for name in _COUNTED_FIELDS})
        if edited.scope == "topic":
            topics = list(dict.fromkeys([*edited.topics, *habit.topics]))
            edited = edited.model_copy(update={"scope": habit.scope, "topics": topics})
    return edited


class HabitEdits:
    def __init__(self, database: UserDatabase) -> None:
        self._database = database
        self._records = database.records

    def save(self, habit: Habit) -> None:
        with self._database.transaction():
            self._put(_HabitEdit(habit.id, habit, self._original(habit.id)))

    def reset_habit(self, habit_id: str) -> None:
        """Removes the user's edits to a habit, so that the learned version applies again."""
        with self._database.transaction():
            learned = self._learned_habits_for(habit_id)
            for edit_id in {
                habit_id,
                *(edit.id for edit in self._newest_first() if any(map(edit.applies_to, learned))),
            }:
                self._records.delete(HABIT_EDIT_KIND, edit_id)
                self._records.delete(DELETED_HABIT_KIND, edit_id)

    def delete_habit(self, habit_id: str) -> None:
        with self._database.transaction():
            edit = self._saved_edit(habit_id)
            former = (edit.habit or edit.former) if edit else None
            self._put(_HabitEdit(habit_id, None, self._original(habit_id), former))

    def restore_habit(self, habit_id: str) -> None:
        """Brings a deleted habit back as it was when it was deleted."""
        with self._database.transaction():
            if (edit := self._saved_edit(habit_id)) and edit.former:
                self.save(edit.former)
            else:
                self.reset_habit(habit_id)

    def deleted_habits(self, learned: list[Habit]) -> list[Habit]:
        """Returns the deleted habits as they were when deleted, latest first."""
        deleted = []
        for edit in self._newest_first():
            if edit.habit is None:
                versions = [edit.former] if edit.former else edit.apply_to(list(filter(edit.applies_to, learned)))
                if versions:
                    deleted.append(versions[0].model_copy(update={"deleted": True}))
        return deleted

    def is_learned(self, habit_id: str) -> bool:
        """Returns whether a learned habit underlies the profile's entry with this id."""
        return bool(self._learned_habits_for(habit_id))

    def apply_to(self, learned: list[Habit]) -> list[Habit]:
        """Returns the learned habits with the edits applied. Of several edits to a habit, the latest wins."""
        replaced: dict[str, list[Habit]] = {}
        added: list[Habit] = []
        for edit in self._newest_first():
            targets = list(filter(edit.applies_to, learned))
            if unedited := [habit for habit in targets if habit.id not in replaced]:
                replaced |= {habit.id: [] for habit in unedited} | {unedited[0].id: edit.apply_to(unedited)}
            elif not targets:
                added = [*edit.apply_to([]), *added]
        return [*(entry for habit in learned for entry in replaced.get(habit.id, [habit])), *added]

    def _newest_first(self) -> list[_HabitEdit]:
        return parse_records(reversed(self._oldest_first()), _edit_from_record)

    def _oldest_first(self) -> list[Record]:
        return sorted(
            [*self._records.list(HABIT_EDIT_KIND), *self._records.list(DELETED_HABIT_KIND)],
            key=lambda record: record.updated,
        )

    def _saved_edit(self, habit_id: str) -> _HabitEdit | None:
        record = self._records.get(HABIT_EDIT_KIND, habit_id) or self._records.get(DELETED_HABIT_KIND, habit_id)
        return next(iter(parse_records([record], _edit_from_record)), None) if record else None

    def _learned_habits_for(self, habit_id: str) -> list[Habit]:
        """Returns the learned habits that underlie the profile's entry with this id."""
        edit = self._saved_edit(habit_id)
        return [
            habit
            for habit in self._database.sites.habits()
            if (edit.applies_to(habit) if edit else habit.id == habit_id)
        ]

    def _original(self, habit_id: str) -> Habit | None:
        edit = self._saved_edit(habit_id)
        return edit.original if edit and edit.original else next(iter(self._learned_habits_for(habit_id)), None)

    def _put(self, edit: _HabitEdit) -> None:
        habit = edit.habit or edit.former
        data = habit.model_dump(mode="json") if habit else {}
        if edit.original:
            data[ORIGINAL_HABIT_KEY] = edit.original.model_dump(mode="json", include=_IDENTIFYING_FIELDS)
        self._records.delete(DELETED_HABIT_KIND if edit.habit else HABIT_EDIT_KIND, edit.id)
        self._records.put(HABIT_EDIT_KIND if edit.habit else DELETED_HABIT_KIND, edit.id, data)

    def save_feedback(self, feedback: Feedback) -> None:
        self._records.put(FEEDBACK_KIND, _feedback_id(feedback), feedback.model_dump(mode="json"))

    def feedback(self) -> list[Feedback]:
        saved = self._records.load(FEEDBACK_KIND, Feedback).values()
        return sorted(saved, key=lambda feedback: feedback.time)

    def export_lines(self) -> Iterator[ExportLine]:
        for record in self._oldest_first():
            fields = {"habit": record.data} if record.kind == HABIT_EDIT_KIND else {"id": record.id, **record.data}
            yield export_line(record.kind, fields)
        for record in reversed(self._records.list(FEEDBACK_KIND)):
            yield export_line(FEEDBACK_KIND, {"feedback": record.data})

    def restore(self, lines: Iterable[ExportLine]) -> int:
        """Imports an export's edits and feedback without overwriting any. Returns the number of unreadable lines."""
        own_lines = lines_of_kind(lines, HABIT_EDIT_KIND, DELETED_HABIT_KIND, FEEDBACK_KIND)
        return restore_lines(own_lines, self._restore_line)

    def _restore_line(self, line: ExportLine) -> None:
        kind = line[EXPORT_KIND_KEY]
        if kind == HABIT_EDIT_KIND:
            self._put_if_new(_HabitEdit.of(kind, line["habit"]["id"], line["habit"]))
        elif kind == DELETED_HABIT_KIND:
            self._put_if_new(_HabitEdit.of(kind, str(line["id"]), line))
        else:
            feedback = Feedback.model_validate(line["feedback"])
            if not self._records.get(FEEDBACK_KIND, _feedback_id(feedback)):
                self.save_feedback(feedback)

    def _put_if_new(self, edit: _HabitEdit) -> None:
        with self._database.transaction():
            if not any(
                saved.id == edit.id or (edit.original and saved.applies_to(edit.original))
                for saved in self._newest_first()
            ):
                self._put(edit)


def _edit_from_record(record: Record) -> _HabitEdit:
    return _HabitEdit.of(record.kind, record.id, record.data)


def _feedback_id(feedback: Feedback) -> str:
    """Returns the record's id. It starts with the run's id, so that forgetting the run deletes the feedback too."""
    return f"{feedback.run_id}:{feedback.constraint_id or ''}"
