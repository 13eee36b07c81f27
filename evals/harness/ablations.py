"""Roles that hand over gold, and roles with a part taken out. Only these ever show gold to the agent."""

import asyncio
from collections.abc import Sequence
from typing import Any, cast

from asusual.core.constraints import Evidence, Intent, Question, Request, Resolution
from asusual.core.events import Event
from asusual.core.execution import Decision, Loop, Situation, Step, Verdict
from asusual.core.habits import Habit, SiteNotes, habit_id
from asusual.core.history import History, RecalledPage
from asusual.core.page import Action, Page
from asusual.core.roles import Policy, Retriever
from asusual.core.skills import Skill
from asusual.core.web.sites import site_of
from asusual.evals.tasks import EvalTask, GoldLabels, GoldPreference
from asusual.nodes.parsing.parts.constraints import stated_constraint

ALL_EVENTS = 10**9
# A choice that is made less often than this is applied only when it is asked for, as a counted one would be.
MIN_REGULAR_SHARE = 0.5


class OracleRetriever:
    """The user's whole profile as habits, the page that is meant, and the events that show them."""

    def __init__(self, task: EvalTask) -> None:
        self._gold, self._url = task.gold or GoldLabels(), task.start_url or task.entry_url

    async def retrieve(self, request: Request, history: History) -> Evidence:
        return await asyncio.to_thread(self._evidence, history)

    def _evidence(self, history: History) -> Evidence:
        events, site, evidence = history.latest(ALL_EVENTS), site_of(self._url or ""), Evidence()
        for preference in (*self._gold.profile, *(p for p in self._gold.preferences if p not in self._gold.profile)):
            shown = [event for event in events if event.time in preference.evidence]
            evidence.events += shown
            if preference.constraint.kind == "episode":
                evidence.pages += [RecalledPage(event=each, episode_id="", score=1, why="given") for each in shown[:1]]
            elif preference.constraint.kind == "site":
                site = site_of(str(preference.constraint.value))
            else:
                evidence.habits.append(_habit_from_gold(preference, shown, site))
        if site:
            evidence.sites = [history.site_notes(site) or SiteNotes(site=site, home_url=f"https://{site}/")]
        return evidence


def _habit_from_gold(preference: GoldPreference, shown: list[Event], site: str | None) -> Habit:
    gold, occasional = preference.constraint, preference.share < MIN_REGULAR_SHARE
    return Habit(
        id=habit_id(site, gold.kind, gold.key),
        site=site,
        support=len(shown),
        chances=len(shown) if occasional else round(len(shown) / preference.share),
        confidence=max(preference.share, MIN_REGULAR_SHARE),
        occasional=occasional,
        evidence=[event.id for event in shown],
        **gold.model_dump(include={"kind", "key", "op", "value", "unit"}),
    )


class OracleExtractor:
    def __init__(self, task: EvalTask) -> None:
        self._task = task

    async def extract(self, request: Request, evidence: Evidence) -> Resolution:
        gold = self._task.gold or GoldLabels()
        if gold.unanswerable:
            return Resolution(questions=[Question(id="gold", text="Your history does not settle this. Which is it?")])
        constraints = [each.constraint for each in gold.needed]
        site = site_of(self._task.start_url or self._task.entry_url or "")
        if site and all(each.kind != "site" for each in constraints):
            constraints.append(stated_constraint("site", "site", site))
        numbered = [each.model_copy(update={"id": f"gold-{n}"}) for n, each in enumerate(constraints, 1)]
        return Resolution(intent=(gold.intent or Intent(summary=request.text)).model_copy(), constraints=numbered)


class AblatedRetriever:
    """Shows a retriever the history through a view."""

    def __init__(self, retriever: Retriever, view: type["HistoryView"]) -> None:
        self._retriever, self._view = retriever, view

    async def retrieve(self, request: Request, history: History) -> Evidence:
        return await self._retriever.retrieve(request, cast(History, self._view(history)))


class HistoryView:
    def __init__(self, history: History) -> None:
        self._history = history

    def __getattr__(self, name: str) -> Any:
        return getattr(self._history, name)


class HistoryWithoutFacts(HistoryView):
    def _nothing(self, *_: object, **__: object) -> Sequence[object]:
        return []

    recall = pages_meant = search = events_by_id = latest = trails = trails_holding = _nothing


class HistoryWithoutSkills(HistoryView):
    def skills(self) -> list[Skill]:
        return []


class HistoryWithoutPreferences(HistoryWithoutSkills):
    def habits(self) -> list[Habit]:
        return []

    def site_notes(self, site: str) -> SiteNotes | None:
        notes = self._history.site_notes(site)
        return notes and notes.model_copy(update={"choices": []})


class NoOpVerifier:
    async def verify(self, action: Action, before: Page, after: Page) -> Verdict:
        return Verdict(outcome="worked", seen="Not checked.")


class NoOpLoopDetector:
    async def detect(self, steps: list[Step]) -> Loop | None:
        return None


class EarlyFinishPolicy:
    """Calls the plan finished once the site is open, so that a terminator also meets work that is not done."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self.step_kinds = getattr(policy, "step_kinds", ["task"])

    async def decide(self, situation: Situation) -> Decision:
        step = situation.step
        return await self._policy.decide(situation) if step and step.kind == "open" else Decision(kind="finish")
