"""The habits under one key of one site, each at the widest scope that its evidence bears."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from asusual.core.habits import Habit, Rival, habit_id
from asusual.core.vocabulary import says
from asusual.memory.habits.defaults import came_along
from asusual.memory.habits.labels import Labels
from asusual.memory.habits.outcomes import Outcome, Pick, Slot
from asusual.memory.habits.scope import kinds_among, related
from asusual.memory.habits.steps import Token
from asusual.memory.habits.tally import MIN_SUPPORT, STEADY, WINDOW, Verdict, plurality, verdicts
from asusual.tools.embedder import Embedder

# A brand or a size is site-wide once it was chosen for this many kinds of thing.
KINDS_FOR_SITE = 3
# Bounds on what one key can cost: the chances searched for topics, and what a habit carries about.
TOPIC_WINDOW = 4 * WINDOW
MAX_TOPICS = 12
MAX_RIVALS = 5
# Most chances pass without it, so the next is no likelier than this to go its way.
OCCASIONAL_CONFIDENCE = 0.5


@dataclass
class Count:
    site: str
    slot: Slot
    chances: list[Outcome]
    labels: Labels
    embedder: Embedder

    @classmethod
    def of(cls, site: str, slot: Slot, outcomes: Sequence[Outcome], labels: Labels, embedder: Embedder) -> "Count":
        """A chance is a segment that reached a kind of page on which this has ever been chosen."""
        marks = {mark for outcome in outcomes for pick in outcome.picks.get(slot, ()) for mark in pick.marks}
        chances = [outcome for outcome in outcomes if slot in outcome.picks or not marks.isdisjoint(outcome.marks)]
        if sum(any(pick.control for pick in outcome.picks.get(slot, ())) for outcome in chances) >= MIN_SUPPORT:
            # What came along with another choice is no rival of what the user picks by hand.
            chances = [outcome for outcome in chances if not any(map(_came_along, outcome.picks.get(slot, ())))]
        return cls(site, slot, [outcome.about(marks) for outcome in chances[-TOPIC_WINDOW:]], labels, embedder)

    def habits(self) -> list[Habit]:
        regular = self._regular()
        if any(it.scope == "site" or it.kind != "filter" or says(it.key, "habit.bound_to_things") for it in regular):
            return regular
        # A filter that is firm for one topic may still be the one used now and then for the others.
        most = max((habit.support for habit in regular), default=0)
        return regular + [habit for habit in self._occasional() if habit.support > most]

    def _occasional(self) -> list[Habit]:
        """What the user chooses when they choose at all: enough to say what "my usual colour" is."""
        made = [outcome for outcome in self.chances if outcome.picks.get(self.slot)]
        chosen = [[pick.token for pick in outcome.picks[self.slot]] for outcome in made]
        found = [verdict for verdict in verdicts(chosen) or plurality(chosen) if verdict.support >= MIN_SUPPORT]
        if not found or len(made) == len(self.chances):
            return []
        part, key = made[0].picks[self.slot][0].part, self.labels.choice(found[0].token).key
        is_narrow = (part and part.browsed) or says(key, "habit.bound_to_things")
        habits = [self._habit(verdict, made, "topic" if is_narrow else "site", len(found) > 1) for verdict in found]
        for habit in habits:
            habit.occasional, habit.confidence = True, min(habit.confidence, OCCASIONAL_CONFIDENCE)
        return habits

    def _regular(self) -> list[Habit]:
        found = self._verdicts(self.chances)
        picks = [pick for outcome in self.chances for pick in outcome.picks.get(self.slot, ())]
        if not picks:
            return []
        if picks[0].part and picks[0].part.browsed:
            return self._shelves(found)
        kind, key = (choice := self.labels.choice(picks[-1].token)).kind, choice.key
        if kind not in ("filter", "attribute"):
            wide = [self._habit(verdict, self.chances, "site", len(found) > 1) for verdict in found]
            return wide or (self._places(picks) if kind == "location" else [])
        of_things = says(key, "habit.bound_to_things")
        if found and not found[0].split:
            narrow = of_things and 0 < kinds_among(self._topics(found[0]), self.embedder) < KINDS_FOR_SITE
            if not narrow:
                return [self._habit(verdict, self.chances, "site", len(found) > 1) for verdict in found]
        return self._by_topic(picks, of_things) or [
            self._habit(verdict, self.chances, "topic" if of_things else "site", len(found) > 1) for verdict in found
        ]

    def _verdicts(self, chances: Sequence[Outcome]) -> list[Verdict]:
        return verdicts([[pick.token for pick in outcome.picks.get(self.slot, ())] for outcome in chances])

    def _choosing(self, token: Token, chances: Sequence[Outcome]) -> list[tuple[Outcome, Pick]]:
        return [(each, pick) for each in chances for pick in each.picks.get(self.slot, ()) if pick.token == token]

    def _topics(self, verdict: Verdict) -> list[str]:
        return _distinct([outcome for outcome, _ in self._choosing(verdict.token, self.chances)])

    def _shelves(self, found: list[Verdict]) -> list[Habit]:
        """A category is what is being browsed, and reaches no further unless it narrows lists of other things."""
        # Moving on to another category is no drift, so the earlier chances count too.
        steady = [verdict for verdict in found if verdict.support >= STEADY * len(self.chances[-WINDOW:])]
        habits = []
        for verdict in steady:
            chosen = self._choosing(verdict.token, self.chances)
            searches = sum(outcome.searched for outcome, _ in chosen)
            pages = {pick.step.parsed.page for _, pick in chosen if pick.step}
            wide = max(searches, len(pages)) >= MIN_SUPPORT
            habits.append(self._habit(verdict, self.chances, "site" if wide else "topic", len(steady) > 1))
        return habits

    def _places(self, picks: list[Pick]) -> list[Habit]:
        """A place gone to again and again, among many others, is the usual one of its kind."""
        habits = []
        for token, times in Counter(pick.token for pick in picks).most_common(MAX_RIVALS):
            chances = [outcome for outcome, _ in self._choosing(token, self.chances)]
            for verdict in self._verdicts(chances)[:1] if times >= MIN_SUPPORT else ():
                habit = self._habit(verdict, chances, "topic", True)
                habits.append(habit.model_copy(update={"topics": [str(habit.value)]}))
        return habits

    def _by_topic(self, picks: list[Pick], of_things: bool) -> list[Habit]:
        """Counts each value again among only the chances about the things that it was chosen for."""
        habits: dict[Token, Habit] = {}
        subjects = [outcome.subject for outcome in self.chances]
        for token, times in Counter(pick.token for pick in picks).most_common(MAX_RIVALS):
            chosen_for = [outcome.subject for outcome, _ in self._choosing(token, self.chances) if outcome.subject]
            if times < MIN_SUPPORT or not chosen_for:
                continue
            if not of_things:
                # Three scattered uses would otherwise be three of three.
                company = related(chosen_for, chosen_for, self.embedder).sum(axis=1)
                chosen_for = [subject for subject, near in zip(chosen_for, company, strict=True) if near >= MIN_SUPPORT]
            if not chosen_for:
                continue
            about = related(subjects, chosen_for, self.embedder).sum(axis=1)
            chances = [outcome for outcome, near in zip(self.chances, about, strict=True) if near]
            for verdict in self._verdicts(chances):
                if of_things or (not verdict.split and verdict.support >= STEADY * verdict.chances):
                    habits.setdefault(verdict.token, self._habit(verdict, chances, "topic", True))
        return list(habits.values())

    def _habit(
        self, verdict: Verdict, chances: Sequence[Outcome], scope: Literal["site", "topic"], shares_key: bool
    ) -> Habit:
        choice = self.labels.choice(verdict.token)
        chosen = self._choosing(verdict.token, chances[verdict.since :])
        companions = {pick.token for outcome, _ in chosen for pick in outcome.picks[self.slot]}
        counts = Counter(pick.token for outcome in chances for pick in outcome.picks.get(self.slot, ()))
        rivals = [token for token, _ in counts.most_common() if token not in companions][:MAX_RIVALS]
        kind, key, bound = self.slot
        return Habit(
            id=habit_id(self.site, kind, key, *filter(None, [bound]), *(verdict.token[-2:] if shares_key else ())),
            kind=choice.kind,
            key=choice.key,
            op=choice.op,
            value=choice.value,
            via=choice.via,
            opaque=choice.opaque,
            site=self.site,
            scope=scope,
            topics=_distinct(chances if verdict.split else [outcome for outcome, _ in chosen]),
            support=verdict.support,
            chances=verdict.chances,
            confidence=verdict.confidence,
            evidence=self._evidence(chosen),
            last_seen=chosen[-1][1].event.time,
            split=verdict.split,
            rivals=[self._rival(token, chances) for token in rivals],
        )

    def _rival(self, token: Token, chances: Sequence[Outcome]) -> Rival:
        choice, chosen = self.labels.choice(token), self._choosing(token, chances)
        return Rival(
            value=choice.value,
            via=choice.via,
            support=len(chosen),
            last_seen=chosen[-1][1].event.time,
            evidence=self._evidence(chosen),
        )

    def _evidence(self, chosen: list[tuple[Outcome, Pick]]) -> list[str]:
        """One event for each time: the page that showed the choice, or else the action."""
        return [pick.event.id for _, pick in chosen[-WINDOW:] if pick.event.id]


def _came_along(pick: Pick) -> bool:
    return bool(pick.step and pick.part and came_along(pick.step, pick.part))


def _distinct(outcomes: Sequence[Outcome]) -> list[str]:
    """Their subjects, the latest first."""
    subjects = {outcome.subject.casefold(): outcome.subject for outcome in reversed(outcomes) if outcome.subject}
    return list(subjects.values())[:MAX_TOPICS]
