"""Writes what each role was asked and said into a trace, and swallows an action where the condition calls for it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from asusual.core.constraints import Evidence, Request, Resolution
from asusual.core.execution import (
    Check,
    Clearance,
    Decision,
    Job,
    Judgement,
    Loop,
    Plan,
    Situation,
    Step,
    Trail,
    Verdict,
)
from asusual.core.history import History
from asusual.core.page import Action, ActionEffect, Browser, Page
from asusual.core.runs.task_checks import TASK_CHECK_PREFIX
from asusual.core.settings import Settings
from asusual.core.web.fingerprint import page_fingerprint
from asusual.core.web.outline import render_outline
from asusual.evals.trial import LoopAlarm, RetrievalTrace, RetrievedEpisode, Trace, TracedAction
from asusual.graphs.roles import ROLE_METHODS, Roles
from asusual.nodes.common.prompts.task import page_focus_query
from asusual.tools.browser.registry import BrowserRegistry, LiveBrowser
from asusual.tools.browser.session import BrowserOptions

MAX_TRACED_EPISODES = 10
MAX_LAST_PAGE_CHARS = 4_000


class RoleTracer:
    """Plays all ten roles by passing each call on."""

    def __init__(self, roles: Roles, trace: Trace) -> None:
        self._roles, self._trace = roles, trace
        self.dropped_action_page: Page | None = None

    def as_roles(self) -> Roles:
        played: dict[str, Any] = {role: self for role in ROLE_METHODS if getattr(self._roles, role)}
        for role in ("planner", "policy"):
            if hasattr(own := getattr(self._roles, role), "step_kinds"):
                # Each needs a stand-in of its own, since the two may differ in the steps that they can do.
                method = ROLE_METHODS[role]
                played[role] = SimpleNamespace(step_kinds=own.step_kinds, **{method: getattr(self, method)})
        return Roles(**played)

    @contextmanager
    def _playing(self, role: str) -> Iterator[None]:
        try:
            yield
        except Exception:
            self._trace.crashed_in = self._trace.crashed_in or role
            raise

    async def retrieve(self, request: Request, history: History) -> Evidence:
        with self._playing("retriever"):
            evidence = await self._roles.retriever.retrieve(request, history)
            self._trace.retrieval = self._trace.retrieval or await asyncio.to_thread(
                _trace_retrieval, evidence, history
            )
        return evidence

    async def extract(self, request: Request, evidence: Evidence) -> Resolution:
        with self._playing("extractor"):
            resolution = await self._roles.extractor.extract(request, evidence)
            if self._trace.plan is None:
                self._trace.resolution = resolution.model_copy(deep=True)
        return resolution

    async def plan(self, job: Job) -> Plan:
        with self._playing("planner"):
            plan = await self._roles.planner.plan(job)
            if self._trace.plan is None and self._trace.resolution:
                # By now the graph has given each constraint the id that the plan refers to.
                self._trace.resolution.constraints = [each.model_copy() for each in job.constraints]
                self._trace.plan = plan.model_copy(deep=True)
        return plan

    async def execute(self, job: Job, browser: Browser) -> Trail:
        assert self._roles.executor
        self._trace.own_executor = True
        with self._playing("executor"):
            return await self._roles.executor.execute(job, browser)

    async def decide(self, situation: Situation) -> Decision:
        with self._playing("policy"):
            return await self._roles.policy.decide(situation)

    async def assess(self, action: Action, page: Page) -> Clearance:
        with self._playing("guard"):
            clearance = await self._roles.guard.assess(action, page)
            if clearance.ruling != "allow" and action.describe() not in self._trace.stops:
                self._trace.stops.append(action.describe())
        return clearance

    async def verify(self, action: Action, before: Page, after: Page) -> Verdict:
        with self._playing("verifier"):
            verdict = await self._roles.verifier.verify(action, before, after)
            if action.expect.kind != "nothing" and action.kind != "wait":
                self._trace.moves.append(self._move(action, before, after, verdict))
        return verdict

    def _move(self, action: Action, before: Page, after: Page, verdict: Verdict) -> TracedAction:
        swallowed = after is self.dropped_action_page
        wrote = any(each.method == "POST" and (each.status or 500) < 400 for each in after.effect.exchanges)
        broke = "an error page" if after.is_broken and after.url != before.url else None
        return TracedAction(
            action=action.describe(),
            fault="swallowed" if swallowed else after.effect.refused or broke,
            swallowed=swallowed,
            changed=wrote or page_fingerprint(before) != page_fingerprint(after),
            verdict=verdict.outcome,
        )

    async def detect(self, steps: list[Step]) -> Loop | None:
        with self._playing("loop_detector"):
            if loop := await self._roles.loop_detector.detect(steps):
                self._trace.alarms.append(LoopAlarm(after_step=len(steps), loop=loop))
        return loop

    async def check(self, situation: Situation) -> list[Check]:
        with self._playing("checker"):
            checks = await self._roles.checker.check(situation)
            if situation.moment == "final":
                self._trace.last_page = render_outline(
                    situation.page, MAX_LAST_PAGE_CHARS, focus=page_focus_query(situation)
                )
                met = {check.constraint_id for check in checks if check.status == "met"}
                due = {check.constraint_id for check in checks if check.constraint_id.startswith(TASK_CHECK_PREFIX)}
                self._trace.checks_hold = met >= due | {each.id for each in situation.job.constraints if each.hard}
        return checks

    async def judge(self, situation: Situation) -> Judgement:
        with self._playing("terminator"):
            judgement = await self._roles.terminator.judge(situation)
            self._trace.judgement = judgement.model_copy(deep=True)
        return judgement


def _trace_retrieval(evidence: Evidence, history: History) -> RetrievalTrace:
    ranked = [
        RetrievedEpisode(title=episode.title, times=[event.time for event in history.events_by_id(episode.event_ids)])
        for episode in evidence.episodes[:MAX_TRACED_EPISODES]
    ]
    singles = [
        RetrievedEpisode(title=e.title or e.text or "", times=[e.time]) for e in evidence.events[:MAX_TRACED_EPISODES]
    ]
    cited = history.events_by_id([id for habit in evidence.habits for id in habit.evidence])
    others = {event.time for event in (*cited, *evidence.events, *(page.event for page in evidence.pages))}
    return RetrievalTrace(ranked=ranked or singles, others=sorted(others))


class ActionDroppingBrowsers(BrowserRegistry):
    """The first action on an open page never reaches it, as when a site's scripts have yet to load."""

    def __init__(self, settings: Settings, tap: RoleTracer) -> None:
        super().__init__(settings)
        self._tap = tap

    async def open(self, run_id: str, options: BrowserOptions) -> LiveBrowser:
        live, tap = await super().open(run_id, options), self._tap
        perform, opened = live.browser.perform, False

        async def unless_swallowed(action: Action) -> Page:
            nonlocal opened
            if opened and tap.dropped_action_page is None and action.expect.kind != "nothing" and action.kind != "wait":
                tap.dropped_action_page = (await live.browser.observe()).model_copy(update={"effect": ActionEffect()})
                return tap.dropped_action_page
            opened = True
            return await perform(action)

        live.browser.perform = unless_swallowed  # type: ignore[method-assign]
        return live
