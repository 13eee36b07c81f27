"""Finds the habits in one choice group of a site, each at the widest scope that its evidence supports."""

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
# Limits on the work for one group: how many chances are searched for topics, and how much a habit stores.
MAX_TOPIC_CHANCES = 4 * MAX_RECENT_CHANCES
MAX_TOPICS = 12
MAX_RIVALS = 5
# An occasional habit is not followed in most chances, so its confidence is capped.
MAX_OCCASIONAL_CONFIDENCE = 0.5

Scope = Literal["site", "topic"]


@dataclass
class HabitCounter:
    """Finds the habits in one choice group. `chances` are oldest first."""

    site: str
    group: ChoiceGroup
    chances: list[SegmentChoices]
    catalogue: ChoiceCatalogue
    embedder: Embedder

    @classmethod
    def for_group(
        cls,
        site: str,
        group: ChoiceGroup,
        segments: Sequence[SegmentChoices],
        catalogue: ChoiceCatalogue,
        embedder: Embedder,
    ) -> "HabitCounter":
        """Builds a counter. Its chances are the segments that reached a kind of page where the group was chosen."""
        page_kinds = {
            page_kind
            for segment in segments
            for observed in segment.chosen.get(group, ())
            for page_kind in observed.page_kinds
        }
        chances = [
            segment for segment in segments if group in segment.chosen or not page_kinds.isdisjoint(segment.page_kinds)
        ]
        set_by_control = sum(any(observed.control for observed in segment.chosen.get(group, ())) for segment in chances)
        if set_by_control >= MIN_SUPPORT:
            # A value that was only a side effect of another control is no rival of what the user chooses by hand.
            chances = [segment for segment in chances if not any(map(_was_side_effect, segment.chosen.get(group, ())))]
        return cls(
            site,
            group,
            [segment.with_browsed_subject(page_kinds) for segment in chances[-MAX_TOPIC_CHANCES:]],
            catalogue,
            embedder,
        )

    def habits(self) -> list[Habit]:
        """Returns the regular habits and, where those cover only some topics, any better supported occasional ones."""
        regular = self._regular()
        if any(
            habit.scope == "site"
            or habit.kind != "filter"
            or contains_listed_phrase(habit.key, "filters.product_specific")
            for habit in regular
        ):
            return regular
        # A filter that is regular for one topic may still be used occasionally for others.
        best_support = max((habit.support for habit in regular), default=0)
        return regular + [habit for habit in self._occasional() if habit.support > best_support]

    def _occasional(self) -> list[Habit]:
        """Returns what the user chooses when they choose at all, which is enough to resolve "my usual colour"."""
        with_choice = [segment for segment in self.chances if segment.chosen.get(self.group)]
        chosen = [[observed.choice_id for observed in segment.chosen[self.group]] for segment in with_choice]
        dominants = [
            dominant
            for dominant in find_dominant_values(chosen) or find_plurality_value(chosen)
            if dominant.support >= MIN_SUPPORT
        ]
        if not dominants or len(with_choice) == len(self.chances):
            return []
        part, key = with_choice[0].chosen[self.group][0].part, self.catalogue.choice(dominants[0].choice_id).key
        is_narrow = (part and part.is_category) or contains_listed_phrase(key, "filters.product_specific")
        scope: Scope = "topic" if is_narrow else "site"
        habits = self._habits(dominants, with_choice, scope)
        for habit in habits:
            habit.occasional = True
            habit.confidence = min(habit.confidence, MAX_OCCASIONAL_CONFIDENCE)
        return habits

    def _regular(self) -> list[Habit]:
        """Returns the habits that hold in most chances, across the site or else within a topic."""
        dominants = self._dominant_values(self.chances)
        observations = [observed for segment in self.chances for observed in segment.chosen.get(self.group, ())]
        if not observations:
            return []
        if observations[0].part and observations[0].part.is_category:
            return self._categories(dominants)
        latest = self.catalogue.choice(observations[-1].choice_id)
        if latest.kind not in ("filter", "attribute"):
            site_wide = self._habits(dominants, self.chances, "site")
            return site_wide or (self._places(observations) if latest.kind == "location" else [])
        is_product_specific = contains_listed_phrase(latest.key, "filters.product_specific")
        if dominants and not dominants[0].split:
            is_narrow = (
                is_product_specific
                and 0 < count_distinct_kinds(self._topics(dominants[0]), self.embedder) < MIN_KINDS_FOR_SITE_SCOPE
            )
            if not is_narrow:
                return self._habits(dominants, self.chances, "site")
        return self._by_topic(observations, is_product_specific) or self._habits(
            dominants, self.chances, "topic" if is_product_specific else "site"
        )

    def _dominant_values(self, chances: Sequence[SegmentChoices]) -> list[DominantValue]:
        return find_dominant_values(
            [[observed.choice_id for observed in segment.chosen.get(self.group, ())] for segment in chances]
        )

    def _choosing(
        self, choice_id: ChoiceId, chances: Sequence[SegmentChoices]
    ) -> list[tuple[SegmentChoices, ObservedChoice]]:
        """Returns each time that this value was chosen, with its segment."""
        return [
            (segment, observed)
            for segment in chances
            for observed in segment.chosen.get(self.group, ())
            if observed.choice_id == choice_id
        ]

    def _topics(self, dominant: DominantValue) -> list[str]:
        return _distinct_subjects([segment for segment, _ in self._choosing(dominant.choice_id, self.chances)])

    def _categories(self, dominants: list[DominantValue]) -> list[Habit]:
        """Returns habits for categories.

        A category is usually just what was being browsed, so it is site-wide only if it narrowed several searches or
        pages.
        """
        # Browsing another category is not a change of taste, so chances before a change point count too.
        steady = [
            dominant
            for dominant in dominants
            if dominant.support >= MIN_STEADY_SHARE * len(self.chances[-MAX_RECENT_CHANCES:])
        ]
        habits = []
        for dominant in steady:
            chosen = self._choosing(dominant.choice_id, self.chances)
            searches = sum(segment.searched for segment, _ in chosen)
            pages = {observed.view.parsed.page_path for _, observed in chosen if observed.view}
            scope: Scope = "site" if max(searches, len(pages)) >= MIN_SUPPORT else "topic"
            habits.append(self._habit(dominant, self.chances, scope, shares_key=len(steady) > 1))
        return habits

    def _places(self, observations: list[ObservedChoice]) -> list[Habit]:
        """Returns a topic habit for each place that recurs, for when no single place dominates."""
        habits = []
        for choice_id, times in Counter(observed.choice_id for observed in observations).most_common(MAX_RIVALS):
            if times < MIN_SUPPORT:
                continue
            chances = [segment for segment, _ in self._choosing(choice_id, self.chances)]
            for dominant in self._dominant_values(chances)[:1]:
                habit = self._habit(dominant, chances, "topic", shares_key=True)
                habits.append(habit.model_copy(update={"topics": [str(habit.value)]}))
        return habits

    def _by_topic(self, observations: list[ObservedChoice], is_product_specific: bool) -> list[Habit]:
        """Counts each value again, among only the chances whose subjects are like those that it was chosen for."""
        habits: dict[ChoiceId, Habit] = {}
        subjects = [segment.subject for segment in self.chances]
        for choice_id, times in Counter(observed.choice_id for observed in observations).most_common(MAX_RIVALS):
            chosen_for = [segment.subject for segment, _ in self._choosing(choice_id, self.chances) if segment.subject]
            if times < MIN_SUPPORT or not chosen_for:
                continue
            if not is_product_specific:
                # Keep only subjects that recur, or three unrelated uses would count as three of three.
                neighbours = same_kind_matrix(chosen_for, chosen_for, self.embedder).sum(axis=1)
                chosen_for = [
                    subject for subject, count in zip(chosen_for, neighbours, strict=True) if count >= MIN_SUPPORT
                ]
            if not chosen_for:
                continue
            matches = same_kind_matrix(subjects, chosen_for, self.embedder).sum(axis=1)
            chances = [segment for segment, count in zip(self.chances, matches, strict=True) if count]
            for dominant in self._dominant_values(chances):
                if is_product_specific or (
                    not dominant.split and dominant.support >= MIN_STEADY_SHARE * dominant.chances
                ):
                    habits.setdefault(dominant.choice_id, self._habit(dominant, chances, "topic", shares_key=True))
        return list(habits.values())

    def _habits(self, dominants: list[DominantValue], chances: Sequence[SegmentChoices], scope: Scope) -> list[Habit]:
        return [self._habit(dominant, chances, scope, shares_key=len(dominants) > 1) for dominant in dominants]

    def _habit(
        self, dominant: DominantValue, chances: Sequence[SegmentChoices], scope: Scope, *, shares_key: bool
    ) -> Habit:
        """Builds a habit. With `shares_key`, other habits may have the same key, so the value goes into its id."""
        choice = self.catalogue.choice(dominant.choice_id)
        chosen = self._choosing(dominant.choice_id, chances[dominant.since :])
        companions = {observed.choice_id for segment, _ in chosen for observed in segment.chosen[self.group]}
        counts = Counter(observed.choice_id for segment in chances for observed in segment.chosen.get(self.group, ()))
        rivals = [choice_id for choice_id, _ in counts.most_common() if choice_id not in companions][:MAX_RIVALS]
        kind, key, bound = self.group
        return Habit(
            id=habit_id(self.site, kind, key, *filter(None, [bound]), *(dominant.choice_id[-2:] if shares_key else ())),
            kind=choice.kind,
            key=choice.key,
            op=choice.op,
            value=choice.value,
            via=choice.via,
            opaque=choice.opaque,
            site=self.site,
            scope=scope,
            topics=_distinct_subjects(chances if dominant.split else [segment for segment, _ in chosen]),
            support=dominant.support,
            chances=dominant.chances,
            confidence=dominant.confidence,
            evidence=_evidence(chosen),
            last_seen=chosen[-1][1].event.time,
            split=dominant.split,
            rivals=[self._rival(choice_id, chances) for choice_id in rivals],
        )

    def _rival(self, choice_id: ChoiceId, chances: Sequence[SegmentChoices]) -> RivalValue:
        choice, chosen = self.catalogue.choice(choice_id), self._choosing(choice_id, chances)
        return RivalValue(
            value=choice.value,
            via=choice.via,
            support=len(chosen),
            last_seen=chosen[-1][1].event.time,
            evidence=_evidence(chosen),
        )


def _evidence(chosen: list[tuple[SegmentChoices, ObservedChoice]]) -> list[str]:
    """Returns one event id for each choice: the page that showed it, or else the action that made it."""
    return [observed.event.id for _, observed in chosen[-MAX_RECENT_CHANCES:] if observed.event.id]


def _was_side_effect(observed: ObservedChoice) -> bool:
    return bool(observed.view and observed.part and is_side_effect(observed.view, observed.part))


def _distinct_subjects(segments: Sequence[SegmentChoices]) -> list[str]:
    """Returns the segments' distinct subjects, latest first."""
    subjects = {segment.subject.casefold(): segment.subject for segment in reversed(segments) if segment.subject}
    return list(subjects.values())[:MAX_TOPICS]
