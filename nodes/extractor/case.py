"""All that is known while one request is resolved."""

from dataclasses import dataclass
from functools import cached_property

from asusual.core.constraints import Constraint, Evidence, Intent
from asusual.core.habits import Habit, SiteNotes
from asusual.memory.habits.orders import is_favourite, is_of_things
from asusual.memory.habits.scope import applies
from asusual.memory.things.kinds import is_kind
from asusual.nodes.common.choices import as_known
from asusual.nodes.common.habits import from_habit, habits_at
from asusual.nodes.extractor.draft import Draft
from asusual.nodes.extractor.filling.filler import Filler
from asusual.nodes.reading.read import Reading
from asusual.tools.embedder import Embedder


@dataclass
class Case:
    draft: Draft
    reading: Reading
    intent: Intent
    evidence: Evidence
    site: str | None
    embedder: Embedder

    @cached_property
    def notes(self) -> SiteNotes | None:
        return next((notes for notes in self.evidence.sites if notes.site == self.site), None)

    @cached_property
    def habits(self) -> list[Habit]:
        habits, recounted = self.evidence.habits, self.evidence.favourites
        if recounted is not None:
            habits = [habit for habit in habits if not is_favourite(habit)] + recounted
        return [habit for habit in habits_at(self.site, habits) if habit.kind != "site"]

    @cached_property
    def filler(self) -> Filler:
        return Filler.of(self.reading, self.evidence, self.site, self.draft.request.now, self.embedder)

    def in_scope(self, habit: Habit) -> bool:
        # Coffee pods are very like a coffee maker, but their brand says nothing of its.
        if is_of_things(habit) and habit.scope == "topic":
            return any(is_kind(topic, self.intent.subject) for topic in habit.topics)
        return applies(habit, self.intent.subject, self.embedder)

    def apply(self, habit: Habit, *, hard: bool) -> None:
        """Add the habit, and those that are chosen together with it."""
        for each in (habit, *self._companions(habit)):
            constraint = from_habit(each, hard=hard)
            self.draft.add(constraint if constraint.via else self.known(constraint))

    def known(self, constraint: Constraint) -> Constraint:
        return as_known(constraint, self.draft.choices)

    def _companions(self, habit: Habit) -> list[Habit]:
        """A sort's direction, the other end of a range, or a second box of the same filter."""
        if habit.source == "user" or is_of_things(habit) or habit.kind not in ("sort", "filter", "attribute"):
            return []
        return [
            other
            for other in self.habits
            if other is not habit and other.enabled and not other.split and self.in_scope(other)
            if (other.source, other.site, other.kind) == (habit.source, habit.site, habit.kind)
            if (other.key != habit.key if habit.kind == "sort" else other.key == habit.key)
        ]
