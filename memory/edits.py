"""The user's own word on their habits and runs: it outlasts imports and beats inference."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import ValidationError

from asusual.core.feedback import Feedback
from asusual.core.habits import Habit
from asusual.memory.ledger import Ledger

EDIT, HIDDEN, FEEDBACK = "edit", "hidden", "feedback"
# What the history says of a habit, as against what the user says.
_COUNTED = ("support", "chances", "evidence", "last_seen")


class Edits:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._records = ledger.records

    def save(self, habit: Habit) -> None:
        with self._ledger.transaction():
            self._records.delete(HIDDEN, habit.id)
            self._records.put(EDIT, habit.id, habit.model_dump(mode="json"))

    def drop(self, habit_id: str) -> None:
        """Back to what the history says."""
        with self._ledger.transaction():
            self._records.delete(EDIT, habit_id)
            self._records.delete(HIDDEN, habit_id)

    def hide(self, habit_id: str) -> None:
        with self._ledger.transaction():
            self._records.delete(EDIT, habit_id)
            self._records.put(HIDDEN, habit_id, {})

    def applied_to(self, learned: list[Habit]) -> list[Habit]:
        """A deleted habit stays, switched off, so that its value is not inferred again from the same events."""
        edits = {record.id: Habit.model_validate(record.data) for record in reversed(self._records.list(EDIT))}
        hidden = {record.id for record in self._records.list(HIDDEN)}
        habits = []
        for habit in learned:
            edit = edits.pop(habit.id, None)
            if habit.id in hidden:
                edit = habit.model_copy(update={"enabled": False, "deleted": True})
            elif edit and edit.source == "history":  # only switched off, so it goes on following the history
                edit = habit.model_copy(update={"enabled": edit.enabled})
            elif edit and (edit.op, edit.value) == (habit.op, habit.value):
                edit = edit.model_copy(update={name: getattr(habit, name) for name in _COUNTED})
            habits.append(edit or habit)
        return [*habits, *edits.values()]

    def save_feedback(self, feedback: Feedback) -> None:
        self._records.put(FEEDBACK, _key(feedback), feedback.model_dump(mode="json"))

    def feedback(self) -> list[Feedback]:
        given = (Feedback.model_validate(record.data) for record in self._records.list(FEEDBACK))
        return sorted(given, key=lambda feedback: feedback.time)

    def exported(self) -> Iterator[dict[str, Any]]:
        for record in reversed(self._records.list(EDIT)):
            yield {"asusual": EDIT, "habit": record.data}
        for record in reversed(self._records.list(HIDDEN)):
            yield {"asusual": HIDDEN, "id": record.id}
        for feedback in self.feedback():
            yield {"asusual": FEEDBACK, "feedback": feedback.model_dump(mode="json")}

    def restore(self, lines: Iterable[dict[str, Any]]) -> int:
        """Takes in an export's edits, except where the user has spoken here. Returns how many were unreadable."""
        unreadable = 0
        for line in lines:
            try:
                if line["asusual"] == EDIT and not self._spoken((habit := Habit.model_validate(line["habit"])).id):
                    self.save(habit)
                elif line["asusual"] == HIDDEN and not self._spoken(str(line["id"])):
                    self.hide(str(line["id"]))
                elif line["asusual"] == FEEDBACK:
                    feedback = Feedback.model_validate(line["feedback"])
                    if not self._records.get(FEEDBACK, _key(feedback)):
                        self.save_feedback(feedback)
            except (KeyError, ValidationError):
                unreadable += 1
        return unreadable

    def _spoken(self, habit_id: str) -> bool:
        return any(self._records.get(kind, habit_id) for kind in (EDIT, HIDDEN))


def _key(feedback: Feedback) -> str:
    """It starts with the run's id, so that forgetting the run takes it along."""
    return f"{feedback.run_id}:{feedback.constraint_id or ''}"
