"""The habits under one key of one site, each at the widest scope that its evidence bears."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from asusual.core.habits import Habit, RivalValue, habit_id
from asusual.core.vocabulary import contains_listed_phrase
from asusual.memory.habits.choices.catalogue import ChoiceCatalogue
from asusual.memory.habits.choices.defaults import is_side_effect
from asusual.memory.habits.choices.final_choices import ChoiceGroup, ObservedChoice, SegmentChoices
from asusual.memory.habits.choices.page_views import ChoiceId
from asusual.memory.habits.dominant_values import (
    MAX_RECENT_CHANCES,
    MIN_STEADY_SHARE,
    MIN_SUPPORT,
    DominantValue,
    find_dominant_values,
    find_plurality_value,
)
from asusual.memory.habits.scope import count_distinct_kinds, same_kind_matrix
from asusual.tools.embedder import Embedder

# A brand or a size is site-wide once it was chosen for this many kinds of thing.
MIN_KINDS_FOR_SITE_SCOPE = 3
# Bounds on what one key can cost: the chances searched for topics, and what a habit carries about.
MAX_TOPIC_CHANCES = 4 * MAX_RECENT_CHANCES
MAX_TOPICS = 12
MAX_RIVALS = 5
# Most chances pass without it, so the next is no likelier than this to go its way.
MAX_OCCASIONAL_CONFIDENCE = 0.5


@dataclass
class HabitCounter:
    site: str
    slot: ChoiceGroup
    chances: list[SegmentChoices]
    labels: ChoiceCatalogue
    embedder: Embedder

    @classmethod
    def for_group(
        cls,
        site: str,
        slot: ChoiceGroup,
        outcomes: Sequence[SegmentChoices],
        labels: ChoiceCatalogue,
        embedder: Embedder,
    ) -> "HabitCounter":
        """A chance is a segment that reached a kind of page on which this has ever been chosen."""
        marks = {mark for outcome in outcomes for pick in outcome.chosen.get(slot, ()) for mark in pick.page_kinds}
        chances = [
            outcome for outcome in outcomes if slot in outcome.chosen or not marks.isdisjoint(outcome.page_kinds)
        ]
        if sum(any(pick.control for pick in outcome.chosen.get(slot, ())) for outcome in chances) >= MIN_SUPPORT:
            # What came along with another choice is no rival of what the user picks by hand.
            chances = [outcome for outcome in chances if not any(map(_was_side_effect, outcome.chosen.get(slot, ())))]
        return cls(
            site,
            slot,
            [outcome.with_browsed_subject(marks) for outcome in chances[-MAX_TOPIC_CHANCES:]],
            labels,
            embedder,
        )

    def habits(self) -> list[Habit]:
        regular = self._regular()
        if any(
            it.scope == "site" or it.kind != "filter" or contains_listed_phrase(it.key, "filters.product_specific")
            for it in regular
        ):
            return regular
        # A filter that is firm for one topic may still be the one used now and then for the others.
        most = max((habit.support for habit in regular), default=0)
        return regular + [habit for habit in self._occasional() if habit.support > most]

    def _occasional(self) -> list[Habit]:
        """What the user chooses when they choose at all: enough to say what "my usual colour" is."""
        made = [outcome for outcome in self.chances if outcome.chosen.get(self.slot)]
        chosen = [[pick.choice_id for pick in outcome.chosen[self.slot]] for outcome in made]
        found = [
            verdict
            for verdict in find_dominant_values(chosen) or find_plurality_value(chosen)
            if verdict.support >= MIN_SUPPORT
        ]
        if not found or len(made) == len(self.chances):
            return []
        part, key = made[0].chosen[self.slot][0].part, self.labels.choice(found[0].choice_id).key
        is_narrow = (part and part.is_category) or contains_listed_phrase(key, "filters.product_specific")
        habits = [self._habit(verdict, made, "topic" if is_narrow else "site", len(found) > 1) for verdict in found]
        for habit in habits:
            habit.occasional, habit.confidence = True, min(habit.confidence, MAX_OCCASIONAL_CONFIDENCE)
        return habits

    def _regular(self) -> list[Habit]:
        found = self._verdicts(self.chances)
        picks = [pick for outcome in self.chances for pick in outcome.chosen.get(self.slot, ())]
        if not picks:
            return []
        if picks[0].part and picks[0].part.is_category:
            return self._shelves(found)
        kind, key = (choice := self.labels.choice(picks[-1].choice_id)).kind, choice.key
        if kind not in ("filter", "attribute"):
            wide = [self._habit(verdict, self.chances, "site", len(found) > 1) for verdict in found]
            return wide or (self._places(picks) if kind == "location" else [])
        of_things = contains_listed_phrase(key, "filters.product_specific")
        if found and not found[0].split:
            narrow = (
                of_things and 0 < count_distinct_kinds(self._topics(found[0]), self.embedder) < MIN_KINDS_FOR_SITE_SCOPE
            )
            if not narrow:
                return [self._habit(verdict, self.chances, "site", len(found) > 1) for verdict in found]
        return self._by_topic(picks, of_things) or [
            self._habit(verdict, self.chances, "topic" if of_things else "site", len(found) > 1) for verdict in found
        ]

    def _verdicts(self, chances: Sequence[SegmentChoices]) -> list[DominantValue]:
        return find_dominant_values(
            [[pick.choice_id for pick in outcome.chosen.get(self.slot, ())] for outcome in chances]
        )

    def _choosing(
        self, token: ChoiceId, chances: Sequence[SegmentChoices]
    ) -> list[tuple[SegmentChoices, ObservedChoice]]:
        return [(each, pick) for each in chances for pick in each.chosen.get(self.slot, ()) if pick.choice_id == token]

    def _topics(self, verdict: DominantValue) -> list[str]:
        return _distinct_subjects([outcome for outcome, _ in self._choosing(verdict.choice_id, self.chances)])

    def _shelves(self, found: list[DominantValue]) -> list[Habit]:
        """A category is what is being browsed, and reaches no further unless it narrows lists of other things."""
        # Moving on to another category is no drift, so the earlier chances count too.
        steady = [
            verdict
            for verdict in found
            if verdict.support >= MIN_STEADY_SHARE * len(self.chances[-MAX_RECENT_CHANCES:])
        ]
        habits = []
        for verdict in steady:
            chosen = self._choosing(verdict.choice_id, self.chances)
            searches = sum(outcome.searched for outcome, _ in chosen)
            pages = {pick.view.parsed.page_path for _, pick in chosen if pick.view}
            wide = max(searches, len(pages)) >= MIN_SUPPORT
            habits.append(self._habit(verdict, self.chances, "site" if wide else "topic", len(steady) > 1))
        return habits

    def _places(self, picks: list[ObservedChoice]) -> list[Habit]:
        """A place gone to again and again, among many others, is the usual one of its kind."""
        habits = []
        for token, times in Counter(pick.choice_id for pick in picks).most_common(MAX_RIVALS):
            chances = [outcome for outcome, _ in self._choosing(token, self.chances)]
            for verdict in self._verdicts(chances)[:1] if times >= MIN_SUPPORT else ():
                habit = self._habit(verdict, chances, "topic", True)
                habits.append(habit.model_copy(update={"topics": [str(habit.value)]}))
        return habits

    def _by_topic(self, picks: list[ObservedChoice], of_things: bool) -> list[Habit]:
        """Counts each value again among only the chances about the things that it was chosen for."""
        habits: dict[ChoiceId, Habit] = {}
        subjects = [outcome.subject for outcome in self.chances]
        for token, times in Counter(pick.choice_id for pick in picks).most_common(MAX_RIVALS):
            chosen_for = [outcome.subject for outcome, _ in self._choosing(token, self.chances) if outcome.subject]
            if times < MIN_SUPPORT or not chosen_for:
                continue
            if not of_things:
                # Three scattered uses would otherwise be three of three.
                company = same_kind_matrix(chosen_for, chosen_for, self.embedder).sum(axis=1)
                chosen_for = [subject for subject, near in zip(chosen_for, company, strict=True) if near >= MIN_SUPPORT]
            if not chosen_for:
                continue
            about = same_kind_matrix(subjects, chosen_for, self.embedder).sum(axis=1)
            chances = [outcome for outcome, near in zip(self.chances, about, strict=True) if near]
            for verdict in self._verdicts(chances):
                if of_things or (not verdict.split and verdict.support >= MIN_STEADY_SHARE * verdict.chances):
                    habits.setdefault(verdict.choice_id, self._habit(verdict, chances, "topic", True))
        return list(habits.values())

    def _habit(
        self,
        verdict: DominantValue,
        chances: Sequence[SegmentChoices],
        scope: Literal["site", "topic"],
        shares_key: bool,
    ) -> Habit:
        choice = self.labels.choice(verdict.choice_id)
        chosen = self._choosing(verdict.choice_id, chances[verdict.since :])
        companions = {pick.choice_id for outcome, _ in chosen for pick in outcome.chosen[self.slot]}
        counts = Counter(pick.choice_id for outcome in chances for pick in outcome.chosen.get(self.slot, ()))
        rivals = [token for token, _ in counts.most_common() if token not in companions][:MAX_RIVALS]
        kind, key, bound = self.slot
        return Habit(
            id=habit_id(self.site, kind, key, *filter(None, [bound]), *(verdict.choice_id[-2:] if shares_key else ())),
            kind=choice.kind,
            key=choice.key,
            op=choice.op,
            value=choice.value,
            via=choice.via,
            opaque=choice.opaque,
            site=self.site,
            scope=scope,
            topics=_distinct_subjects(chances if verdict.split else [outcome for outcome, _ in chosen]),
            support=verdict.support,
            chances=verdict.chances,
            confidence=verdict.confidence,
            evidence=self._evidence(chosen),
            last_seen=chosen[-1][1].event.time,
            split=verdict.split,
            rivals=[self._rival(token, chances) for token in rivals],
        )

    def _rival(self, token: ChoiceId, chances: Sequence[SegmentChoices]) -> RivalValue:
        choice, chosen = self.labels.choice(token), self._choosing(token, chances)
        return RivalValue(
            value=choice.value,
            via=choice.via,
            support=len(chosen),
            last_seen=chosen[-1][1].event.time,
            evidence=self._evidence(chosen),
        )

    def _evidence(self, chosen: list[tuple[SegmentChoices, ObservedChoice]]) -> list[str]:
        """One event for each time: the page that showed the choice, or else the action."""
        return [pick.event.id for _, pick in chosen[-MAX_RECENT_CHANCES:] if pick.event.id]


def _was_side_effect(pick: ObservedChoice) -> bool:
    return bool(pick.view and pick.part and is_side_effect(pick.view, pick.part))


def _distinct_subjects(outcomes: Sequence[SegmentChoices]) -> list[str]:
    """Their subjects, the latest first."""
    subjects = {outcome.subject.casefold(): outcome.subject for outcome in reversed(outcomes) if outcome.subject}
    return list(subjects.values())[:MAX_TOPICS]
