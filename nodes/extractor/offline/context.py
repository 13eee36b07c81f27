"""The state that the steps of the offline extractor share while they resolve one request."""

from dataclasses import dataclass
from functools import cached_property

from asusual.core.constraints import Constraint, Evidence, Intent
from asusual.core.habits import Habit, SiteNotes
from asusual.memory.habits.purchases import is_favourite_habit, is_item_habit
from asusual.memory.habits.scope import habit_applies_to
from asusual.memory.things.matching import kind_matches_subject
from asusual.nodes.common.choices import match_site_choice
from asusual.nodes.common.habits import constraint_from_habit, habits_for_site
from asusual.nodes.extractor.draft import ResolutionDraft
from asusual.nodes.extractor.offline.slot_filling.filler import SlotFiller
from asusual.nodes.parsing.request import ParsedRequest
from asusual.tools.embedder import Embedder


@dataclass
class ExtractionContext:
    draft: ResolutionDraft
    parsed: ParsedRequest
    intent: Intent
    evidence: Evidence
    site: str | None
    embedder: Embedder

    @cached_property
    def notes(self) -> SiteNotes | None:
        return next((notes for notes in self.evidence.sites if notes.site == self.site), None)

    @cached_property
    def habits(self) -> list[Habit]:
        """The habits that hold on the site, with favourites replaced by those counted for this subject."""
        habits, recounted = self.evidence.habits, self.evidence.favourites
        if recounted is not None:
            habits = [habit for habit in habits if not is_favourite_habit(habit)] + recounted
        return [habit for habit in habits_for_site(self.site, habits) if habit.kind != "site"]

    @cached_property
    def filler(self) -> SlotFiller:
        return SlotFiller.from_evidence(self.parsed, self.evidence, self.site, self.draft.request.now, self.embedder)

    def in_scope(self, habit: Habit) -> bool:
        """Returns whether the habit applies to the request's subject."""
        # Similarity is too loose for purchases: the brand of coffee pods says nothing about a coffee maker's.
        if is_item_habit(habit) and habit.scope == "topic":
            return any(kind_matches_subject(topic, self.intent.subject) for topic in habit.topics)
        return habit_applies_to(habit, self.intent.subject, self.embedder)

    def apply_habit(self, habit: Habit, *, hard: bool) -> None:
        """Adds the habit to the draft, with the habits that are chosen together with it."""
        for applied in (habit, *self._companions(habit)):
            constraint = constraint_from_habit(applied, hard=hard)
            self.draft.add(constraint if constraint.via else self.match_site_choice(constraint))

    def match_site_choice(self, constraint: Constraint) -> Constraint:
        return match_site_choice(constraint, self.draft.choices)

    def _companions(self, habit: Habit) -> list[Habit]:
        """Returns the habits that go with this one: a sort's direction, a range's other end, a filter's other boxes."""
        if habit.source == "user" or is_item_habit(habit) or habit.kind not in ("sort", "filter", "attribute"):
            return []
        return [
            other
            for other in self.habits
            if other is not habit and other.enabled and not other.split and self.in_scope(other)
            if (other.source, other.site, other.kind) == (habit.source, habit.site, habit.kind)
            if (other.key != habit.key if habit.kind == "sort" else other.key == habit.key)
        ]
