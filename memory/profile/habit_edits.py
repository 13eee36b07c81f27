"""The user's own word on their habits and runs: it outlasts imports and beats inference."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from asusual.core.feedback import Feedback
from asusual.core.habits import Habit
from asusual.memory.database import UserDatabase
from asusual.memory.database.records import Record
from asusual.memory.habits.identity import habits_share_choice, possible_habit_ids

HABIT_EDIT_KIND, DELETED_HABIT_KIND, FEEDBACK_KIND = "edit", "hidden", "feedback"
# What the history says of a habit, as against what the user says.
_COUNTED_FIELDS = ("support", "chances", "evidence", "last_seen")
ORIGINAL_HABIT_KEY = "original"
# Enough to know a habit again. Its topics and evidence are left out: they go when their events are forgotten.
_IDENTIFYING_FIELDS = {"id", "kind", "key", "op", "value", "site", "via"}


@dataclass(frozen=True)
class _HabitEdit:
    id: str
    habit: Habit | None
    """None if the user deleted it."""
    original: Habit | None
    """What had been learned when the user changed it, if anything."""
    former: Habit | None = None
    """Of a deleted habit: the user's version of it, which restoring brings back."""

    @classmethod
    def of(cls, kind: str, id: str, data: dict[str, Any]) -> "_HabitEdit":
        habit = Habit.model_validate(data) if kind == HABIT_EDIT_KIND or "value" in data else None
        original = Habit.model_validate(data[ORIGINAL_HABIT_KEY]) if data.get(ORIGINAL_HABIT_KEY) else None
        return cls(id, habit, original) if kind == HABIT_EDIT_KIND else cls(id, None, original, habit)

    def is_of(self, learned: Habit) -> bool:
        if learned.id == self.id:
            return True
        if self.original:
            return any(habits_share_choice(each, learned) for each in (self.original, self.habit) if each)
        return (not self.habit or self.habit.site == learned.site) and self.id in possible_habit_ids(learned)

    def apply_to(self, learned: list[Habit]) -> list[Habit]:
        """What stands in the profile for the learned habits that it is of. The first bears the edit's id."""
        if self.habit and (self.habit.source == "user" or not learned):
            return [_merge_learned(self.habit, learned)]
        # A deleted habit stays, switched off, so that its value is not inferred again by another road.
        state = {"enabled": self.habit.enabled} if self.habit else {"enabled": False, "deleted": True}
        habits = sorted(learned, key=lambda habit: habit.id != self.id) or filter(None, [self.original])
        return [it.model_copy(update=state | ({} if at else {"id": self.id})) for at, it in enumerate(habits)]


def _merge_learned(edited: Habit, learned: list[Habit]) -> Habit:
    """The user's value, reaching as far as the habits that it replaces have come to reach."""
    for habit in learned:
        if (habit.op, habit.value) == (edited.op, edited.value):
            edited = edited.model_copy(update={name: getattr(habit, name) for name in _COUNTED_FIELDS})
        if edited.scope == "topic":
            topics = list(dict.fromkeys([*edited.topics, *habit.topics]))
            edited = edited.model_copy(update={"scope": habit.scope, "topics": topics})
    return edited


class HabitEdits:
    def __init__(self, ledger: UserDatabase) -> None:
        self._ledger = ledger
        self._records = ledger.records

    def save(self, habit: Habit) -> None:
        with self._ledger.transaction():
            self._put(_HabitEdit(habit.id, habit, self._original(habit.id)))

    def reset_habit(self, habit_id: str) -> None:
        """Back to what the history says."""
        with self._ledger.transaction():
            learned = self._learned_as(habit_id)
            for id in {habit_id, *(edit.id for edit in self._all() if any(map(edit.is_of, learned)))}:
                self._records.delete(HABIT_EDIT_KIND, id)
                self._records.delete(DELETED_HABIT_KIND, id)

    def delete_habit(self, habit_id: str) -> None:
        with self._ledger.transaction():
            edit = self._saved(habit_id)
            self._put(
                _HabitEdit(habit_id, None, self._original(habit_id), (edit.habit or edit.former) if edit else None)
            )

    def restore_habit(self, habit_id: str) -> None:
        """Brings a deleted habit back as it was when it was deleted."""
        with self._ledger.transaction():
            if (edit := self._saved(habit_id)) and edit.former:
                self.save(edit.former)
            else:
                self.reset_habit(habit_id)

    def deleted_habits(self, learned: list[Habit]) -> list[Habit]:
        """As they were when they were deleted, the latest first."""
        hidden = (edit for edit in self._all() if edit.habit is None)
        found = (edit.former or next(iter(edit.apply_to(list(filter(edit.is_of, learned)))), None) for edit in hidden)
        return [habit.model_copy(update={"deleted": True}) for habit in found if habit]

    def is_learned(self, habit_id: str) -> bool:
        """Whether the history says anything about the profile's entry of that id."""
        return bool(self._learned_as(habit_id))

    def apply_to(self, learned: list[Habit]) -> list[Habit]:
        """The profile. Where several edits have come to be of one habit, the latest holds."""
        replaced: dict[str, list[Habit]] = {}
        added: list[Habit] = []
        for edit in self._all():
            own = list(filter(edit.is_of, learned))
            if free := [habit for habit in own if habit.id not in replaced]:
                replaced |= {habit.id: [] for habit in free} | {free[0].id: edit.apply_to(free)}
            elif not own:
                added = [*edit.apply_to([]), *added]
        return [*(each for habit in learned for each in replaced.get(habit.id, [habit])), *added]

    def _all(self) -> list[_HabitEdit]:
        """Newest first."""
        return list(map(_edit_from_record, reversed(self._oldest_first())))

    def _oldest_first(self) -> list[Record]:
        return sorted(
            [*self._records.list(HABIT_EDIT_KIND), *self._records.list(DELETED_HABIT_KIND)],
            key=lambda record: record.updated,
        )

    def _saved(self, habit_id: str) -> _HabitEdit | None:
        record = self._records.get(HABIT_EDIT_KIND, habit_id) or self._records.get(DELETED_HABIT_KIND, habit_id)
        return _edit_from_record(record) if record else None

    def _learned_as(self, habit_id: str) -> list[Habit]:
        """The learned habits behind the profile's entry of that id."""
        edit = self._saved(habit_id)
        return [it for it in self._ledger.sites.habits() if (edit.is_of(it) if edit else it.id == habit_id)]

    def _original(self, habit_id: str) -> Habit | None:
        edit = self._saved(habit_id)
        return edit.original if edit and edit.original else next(iter(self._learned_as(habit_id)), None)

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
        given = (Feedback.model_validate(record.data) for record in self._records.list(FEEDBACK_KIND))
        return sorted(given, key=lambda feedback: feedback.time)

    def export_lines(self) -> Iterator[dict[str, Any]]:
        for record in self._oldest_first():
            said = {"habit": record.data} if record.kind == HABIT_EDIT_KIND else {"id": record.id, **record.data}
            yield {"asusual": record.kind, **said}
        for record in reversed(self._records.list(FEEDBACK_KIND)):
            yield {"asusual": FEEDBACK_KIND, "feedback": record.data}

    def restore(self, lines: Iterable[dict[str, Any]]) -> int:
        """Takes in an export's edits, except where the user has spoken here. Returns how many were unreadable."""
        unreadable = 0
        for line in lines:
            try:
                if line["asusual"] == HABIT_EDIT_KIND:
                    self._put_if_new(_HabitEdit.of(HABIT_EDIT_KIND, line["habit"]["id"], line["habit"]))
                elif line["asusual"] == DELETED_HABIT_KIND:
                    self._put_if_new(_HabitEdit.of(DELETED_HABIT_KIND, str(line["id"]), line))
                elif line["asusual"] == FEEDBACK_KIND:
                    feedback = Feedback.model_validate(line["feedback"])
                    if not self._records.get(FEEDBACK_KIND, _feedback_id(feedback)):
                        self.save_feedback(feedback)
            except (KeyError, TypeError, ValidationError):
                unreadable += 1
        return unreadable

    def _put_if_new(self, edit: _HabitEdit) -> None:
        with self._ledger.transaction():
            if not any(it.id == edit.id or (edit.original and it.is_of(edit.original)) for it in self._all()):
                self._put(edit)


def _edit_from_record(record: Record) -> _HabitEdit:
    return _HabitEdit.of(record.kind, record.id, record.data)


def _feedback_id(feedback: Feedback) -> str:
    """It starts with the run's id, so that forgetting the run takes it along."""
    return f"{feedback.run_id}:{feedback.constraint_id or ''}"
