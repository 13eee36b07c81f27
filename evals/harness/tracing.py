"""Records what each role returns in a trial's trace."""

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
from asusual.core.page import Action, Browser, Page
from asusual.core.roles import ROLE_METHODS
from asusual.core.runs.task_checks import TASK_CHECK_PREFIX
from asusual.core.web.fingerprint import page_fingerprint
from asusual.core.web.outline import render_outline
from asusual.evals.trial import LoopAlarm, RetrievalTrace, RetrievedEpisode, Trace, TracedAction
from asusual.graphs.roles import Roles
from asusual.nodes.common.prompts.task import page_focus_query

MAX_TRACED_EPISODES = 10
MAX_LAST_PAGE_CHARS = 4_000


def expects_effect(action: Action) -> bool:
    return action.expect.kind != "nothing" and action.kind != "wait"


class RoleTracer:
    """Implements all ten roles by forwarding each call to the real role and recording the result."""

    def __init__(self, roles: Roles, trace: Trace) -> None:
        self._roles = roles
        self._trace = trace
        self.dropped_action_page: Page | None = None
        """The page that `ActionDroppingBrowsers` returned for the action that it dropped."""

    def as_roles(self) -> Roles:
        """Returns the roles to run the agent with."""
        traced: dict[str, Any] = {role: self for role in ROLE_METHODS if getattr(self._roles, role)}
        for role in ("planner", "policy"):
            original = getattr(self._roles, role)
            if hasattr(original, "step_kinds"):
                # The planner and the policy may support different kinds of step, so they cannot share one object.
                method = ROLE_METHODS[role]
                traced[role] = SimpleNamespace(step_kinds=original.step_kinds, **{method: getattr(self, method)})
        return Roles(**traced)

    @contextmanager
    def _attribute_errors_to(self, role: str) -> Iterator[None]:
        try:
            yield
        except Exception:
            self._trace.crashed_in = self._trace.crashed_in or role
            raise

    async def retrieve(self, request: Request, history: History) -> Evidence:
        with self._attribute_errors_to("retriever"):
            evidence = await self._roles.retriever.retrieve(request, history)
            if self._trace.retrieval is None:
                self._trace.retrieval = await asyncio.to_thread(_trace_retrieval, evidence, history)
        return evidence

    async def extract(self, request: Request, evidence: Evidence) -> Resolution:
        with self._attribute_errors_to("extractor"):
            resolution = await self._roles.extractor.extract(request, evidence)
            if self._trace.plan is None:
                self._trace.resolution = resolution.model_copy(deep=True)
        return resolution

    async def plan(self, job: Job) -> Plan:
        with self._attribute_errors_to("planner"):
            plan = await self._roles.planner.plan(job)
            if self._trace.plan is None and self._trace.resolution:
                # By now the graph has given each constraint the id that the plan refers to.
                self._trace.resolution.constraints = [constraint.model_copy() for constraint in job.constraints]
                self._trace.plan = plan.model_copy(deep=True)
        return plan

    async def execute(self, job: Job, browser: Browser) -> Trail:
        assert self._roles.executor
        self._trace.own_executor = True
        with self._attribute_errors_to("executor"):
            return await self._roles.executor.execute(job, browser)

    async def decide(self, situation: Situation) -> Decision:
        with self._attribute_errors_to("policy"):
            return await self._roles.policy.decide(situation)

    async def assess(self, action: Action, page: Page) -> Clearance:
        with self._attribute_errors_to("guard"):
            clearance = await self._roles.guard.assess(action, page)
            if clearance.ruling != "allow" and action.describe() not in self._trace.stops:
                self._trace.stops.append(action.describe())
        return clearance

    async def verify(self, action: Action, before: Page, after: Page) -> Verdict:
        with self._attribute_errors_to("verifier"):
            verdict = await self._roles.verifier.verify(action, before, after)
            if expects_effect(action):
                self._trace.moves.append(self._trace_action(action, before, after, verdict))
        return verdict

    def _trace_action(self, action: Action, before: Page, after: Page, verdict: Verdict) -> TracedAction:
        dropped = after is self.dropped_action_page
        posted = any(
            exchange.method == "POST" and (exchange.status or 500) < 400 for exchange in after.effect.exchanges
        )
        error_page = "an error page" if after.is_broken and after.url != before.url else None
        return TracedAction(
            action=action.describe(),
            fault="swallowed" if dropped else after.effect.refused or error_page,
            swallowed=dropped,
            changed=posted or page_fingerprint(before) != page_fingerprint(after),
            verdict=verdict.outcome,
        )

    async def detect(self, steps: list[Step]) -> Loop | None:
        with self._attribute_errors_to("loop_detector"):
            if loop := await self._roles.loop_detector.detect(steps):
                self._trace.alarms.append(LoopAlarm(after_step=len(steps), loop=loop))
        return loop

    async def check(self, situation: Situation) -> list[Check]:
        with self._attribute_errors_to("checker"):
            checks = await self._roles.checker.check(situation)
            if situation.moment == "final":
                self._trace.last_page = render_outline(
                    situation.page, MAX_LAST_PAGE_CHARS, focus=page_focus_query(situation)
                )
                met = {check.constraint_id for check in checks if check.status == "met"}
                task_checks = {
                    check.constraint_id for check in checks if check.constraint_id.startswith(TASK_CHECK_PREFIX)
                }
                hard = {constraint.id for constraint in situation.job.constraints if constraint.hard}
                self._trace.checks_hold = met >= task_checks | hard
        return checks

    async def judge(self, situation: Situation) -> Judgement:
        with self._attribute_errors_to("terminator"):
            judgement = await self._roles.terminator.judge(situation)
            self._trace.judgement = judgement.model_copy(deep=True)
        return judgement


def _trace_retrieval(evidence: Evidence, history: History) -> RetrievalTrace:
    ranked = [
        RetrievedEpisode(title=episode.title, times=[event.time for event in history.events_by_id(episode.event_ids)])
        for episode in evidence.episodes[:MAX_TRACED_EPISODES]
    ]
    single_events = [
        RetrievedEpisode(title=event.title or event.text or "", times=[event.time])
        for event in evidence.events[:MAX_TRACED_EPISODES]
    ]
    cited = history.events_by_id([event_id for habit in evidence.habits for event_id in habit.evidence])
    others = {event.time for event in (*cited, *evidence.events, *(page.event for page in evidence.pages))}
    return RetrievalTrace(ranked=ranked or single_events, others=sorted(others))
