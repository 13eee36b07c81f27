"""Roles and views of the history that have one capability removed, to measure what it contributes."""

from collections.abc import Sequence

from asusual.core.constraints import Evidence, Request
from asusual.core.execution import Decision, Loop, Situation, Step, Verdict
from asusual.core.habits import Habit, SiteNotes
from asusual.core.history import History
from asusual.core.page import Action, Page
from asusual.core.roles import Policy, Retriever
from asusual.evals.baselines.common import HistoryView, HistoryWithoutSkills


class AblatedRetriever:
    """Wraps a retriever so that it sees the history only through a restricted view."""

    def __init__(self, retriever: Retriever, view: type[HistoryView]) -> None:
        self._retriever, self._view = retriever, view

    async def retrieve(self, request: Request, history: History) -> Evidence:
        return await self._retriever.retrieve(request, self._view.of(history))


class HistoryWithoutFacts(HistoryView):
    """Hides episodes, pages and events."""

    def _nothing(self, *_: object, **__: object) -> Sequence[object]:
        return []

    recall = pages_meant = search = events_by_id = latest = trails = trails_holding = _nothing


class HistoryWithoutPreferences(HistoryWithoutSkills):
    """Hides habits, skills, and what is known of how to set a choice on a site."""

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
    """Finishes as soon as the site is open, so that a terminator is also tested on unfinished work."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self.step_kinds = getattr(policy, "step_kinds", ["task"])

    async def decide(self, situation: Situation) -> Decision:
        step = situation.step
        return await self._policy.decide(situation) if step and step.kind == "open" else Decision(kind="finish")
