"""The extractor that needs no model: it reads the request by rule and fills what is open from counted evidence."""

import asyncio
from dataclasses import replace

from asusual.core.constraints import Constraint, Evidence, Need, Request, Resolution
from asusual.core.habits import Habit
from asusual.core.text import mentions, stems
from asusual.memory.habits.scope import applies
from asusual.nodes.extractor.choices import as_known, filters_in_subject, journey_end
from asusual.nodes.extractor.draft import Draft
from asusual.nodes.extractor.follow_up import carry_over
from asusual.nodes.extractor.habits import (
    LIKELY,
    STRONG,
    candidates_of,
    from_habit,
    habits_at,
    habits_for,
    is_firm,
    kind_for,
)
from asusual.nodes.extractor.reading.allusions import Slot, sort_of
from asusual.nodes.extractor.reading.read import read
from asusual.nodes.extractor.reading.site_names import named_sites
from asusual.nodes.extractor.reading.statements import KEEP_LABELS, stated
from asusual.nodes.extractor.whereabouts import settle_page, settle_site
from asusual.tools.embedder import Embedder

# With this many events on a site, having no habit there is a habit too.
FAMILIAR_EVENTS = 30


class CountingExtractor:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    async def extract(self, request: Request, evidence: Evidence) -> Resolution:
        return await asyncio.to_thread(lambda: _Resolver(request, evidence, self._embedder).resolve())


class _Resolver:
    """One request's constraints, surest first: what is stated, what is alluded to, and what goes unsaid."""

    def __init__(self, request: Request, evidence: Evidence, embedder: Embedder) -> None:
        self.request, self.evidence, self.embedder = request, evidence, embedder
        names = named_sites(request.text, (notes.site for notes in evidence.sites))
        reading = read(request.text, tuple(names))
        reading = replace(reading, stated=(*reading.stated, *(stated("site", "site", site) for site in names.values())))
        self.reading, self.carried = carry_over(reading, request.previous)
        self.intent = self.reading.intent.model_copy()
        self.draft = Draft(request)
        if self.intent.goal == "revisit":
            settle_page(self.draft, self.intent, evidence, self.carried)
        self.site = settle_site(self.draft, self.reading, evidence, self.carried)
        self.notes = next((notes for notes in evidence.sites if notes.site == self.site), None)
        self.draft.choices = self.notes.choices if self.notes else []
        self.habits = [habit for habit in habits_at(self.site, evidence.habits) if habit.kind != "site"]

    def resolve(self) -> Resolution:
        draft = self.draft
        self._apply_stated()
        slots = [*self.reading.slots, *(_slot_of(need) for need in self.request.needs)]
        if self.intent.goal == "revisit":
            slots = [slot for slot in slots if slot.sort == "action" or slot.needed]
        for slot in slots:
            if slot.sort not in ("site", "everything"):
                self._fill(slot)
        for constraint in self.carried:
            if not draft.settles(constraint.kind, constraint.key) or constraint.key in ("feature", "exclude"):
                draft.add(constraint)
        if self.intent.goal != "revisit" and not self.reading.plain:
            self._apply_unspoken()
        if self.intent.goal == "form":
            self._complete_journey()
        if self.intent.goal in ("list", "open") and any(each.kind == "terminal_action" for each in draft.constraints):
            self.intent.goal = "act"
        return Resolution(
            intent=self.intent, constraints=draft.constraints, questions=draft.questions, notices=draft.notices
        )

    def _apply_stated(self) -> None:
        said = [as_known(each, self.draft.choices) for each in self.reading.stated if each.kind != "site"]
        if self.intent.goal in ("list", "open", "act") and not self.intent.named:
            self.intent.subject, filters = filters_in_subject(self.intent.subject, self.draft.choices)
            said += filters
        for constraint in said:
            self.draft.add(constraint)

    def _in_scope(self, habit: Habit) -> bool:
        return habit.scope != "topic" or applies(habit, self.intent.subject, self.embedder)

    def _fill(self, slot: Slot) -> None:
        """A slot is filled from a firm habit, or asked about. It is never guessed."""
        draft, kind = self.draft, kind_for(slot)
        habits = habits_for(slot, self.habits, self.embedder)
        key = habits[0].key if habits else slot.end or slot.name
        kind = habits[0].kind if habits else kind
        if draft.settles(kind, key) and (habits or slot.sort in ("sort", "action", "mode", "price") or slot.needed):
            return
        reaching = [habit for habit in habits if self._in_scope(habit)]
        if slot.end and sort_of(slot.name) != "place" and not (habits and habits[0].source == "user"):
            self._fill_place(slot, habits)
        elif reaching and is_firm(reaching[0], LIKELY):
            draft.add(self._constraint(reaching[0], hard=True))
        else:
            candidates = [each for habit in habits if habit.enabled for each in candidates_of(habit)]
            if kind == "terminal_action":
                candidates = candidates or [stated(kind, key, KEEP_LABELS[place]) for place in ("cart", "wish list")]
            candidates = [stated(kind, key, option) for option in slot.options] or candidates
            draft.ask(kind, key, _question(slot, bool(habits)), candidates, habits[0].id if habits else None)

    def _fill_place(self, slot: Slot, habits: list[Habit]) -> None:
        """ "My usual gym" is the one among the places gone to that bears the name, if only one recurs."""
        places = [each for habit in habits if habit.enabled for each in candidates_of(habit)]
        named = [each for each in places if mentions(str(each.value), stems(slot.name)[-1])]
        counts = sorted((len(each.evidence) for each in named), reverse=True)
        if counts and counts[0] >= 2 and counts[0] > 2 * sum(counts[1:]):
            place = max(named, key=lambda each: len(each.evidence))
            confidence = counts[0] / (sum(counts) + 1)
            self.draft.add(
                place.model_copy(update={"confidence": confidence, "why": f"the {slot.name} that you go to most"})
            )
        else:
            key = f"{slot.end} {slot.name}"
            self.draft.ask(
                "location",
                key,
                _question(slot, bool(named)),
                [each.model_copy(update={"key": key}) for each in named or places],
            )

    def _constraint(self, habit: Habit, *, hard: bool) -> Constraint:
        constraint = from_habit(habit, hard=hard)
        if habit.scope == "everywhere" or constraint.via is None:
            return as_known(constraint.model_copy(update={"via": None}), self.draft.choices)
        return constraint

    def _apply_unspoken(self) -> None:
        draft, alluded = self.draft, self.reading.slot("everything")
        familiar = self.notes is not None and self.notes.events >= FAMILIAR_EVENTS
        passed: list[Habit] = []
        for habit in self.habits:
            if not self._bears_on_goal(habit) or not self._in_scope(habit) or draft.settles(habit.kind, habit.key):
                continue
            if (
                habit.scope == "everywhere"
                and habit.source != "user"
                and (familiar or any((each.kind, each.key) == (habit.kind, habit.key) for each in passed))
            ):
                continue
            if is_firm(habit, STRONG):
                draft.add(self._constraint(habit, hard=alluded is not None and habit.scope != "everywhere"))
            else:
                passed.append(habit)
        personal = any(each.source != "request" and each.kind != "site" for each in draft.constraints)
        if alluded and not personal and not draft.questions:
            self._ask_for_way(passed)

    def _bears_on_goal(self, habit: Habit) -> bool:
        goal = self.intent.goal
        if habit.kind == "terminal_action":
            return self.reading.acquires and goal in ("list", "open") and not self.intent.question
        if habit.kind == "location" and journey_end(habit.key):
            return (
                goal == "form"
                and journey_end(habit.key) == "from"
                and (habit.source != "user" or len(stems(habit.key)) == 1)
            )
        return habit.kind in ("mode", "location") or not self.intent.named

    def _ask_for_way(self, weak: list[Habit]) -> None:
        if habit := next((habit for habit in weak if habit.enabled), None):
            text = f"You have no settled habit here. Which {habit.key.lower()} do you want?"
            self.draft.ask(habit.kind, habit.key, text, candidates_of(habit), habit.id)
        elif self.intent.goal != "form":
            self.draft.ask(
                "attribute", "way", "Your history shows no usual way for this. Which order or filters do you want?"
            )

    def _complete_journey(self) -> None:
        for end, name in (("from", "starting point"), ("to", "destination")):
            if not self.draft.settles("location", end):
                self._fill(Slot(name, "place", end=end, needed=True))
        for constraint in self.draft.constraints:
            if constraint.kind == "location" and constraint.why != "your answer":
                constraint.key = journey_end(constraint.key) or constraint.key


def _slot_of(need: Need) -> Slot:
    sort = sort_of(need.key) or "choice"
    end = journey_end(need.key) if len(stems(need.key)) == 1 else None
    return Slot(need.key, "place" if end else sort, end=end, needed=True, options=tuple(need.options))


def _question(slot: Slot, has_evidence: bool) -> str:
    if slot.sort == "action":
        return "What should I do with the item?"
    name = "sort order" if slot.sort == "sort" else slot.name
    if slot.needed:
        return f"Which {name.lower()} do you want?"
    return (
        f"Your history {'does not settle' if has_evidence else 'does not show'} your usual {name}. Which do you want?"
    )
