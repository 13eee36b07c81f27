"""Runs a swapped-in executor. The guard, the step budget and the checks still stand between it and `done`."""

import time

from asusual.core.execution import StepResult, Verdict
from asusual.core.page import Action, Effect, Page
from asusual.graphs.acting import record
from asusual.graphs.browsers import Live
from asusual.graphs.browsing import current_page, live_browser, look_at
from asusual.graphs.node import Context
from asusual.graphs.state import Pending


class _OutOfSteps(Exception):
    pass


class _WatchedBrowser:
    """Records and checks every action. An executor cannot pause, so what needs approval is refused."""

    def __init__(self, context: Context, live: Live) -> None:
        self._context, self._live = context, live

    @property
    def cdp_url(self) -> str:
        return self._live.browser.cdp_url

    async def observe(self) -> Page:
        self._live.page = None
        page = await current_page(self._context)
        look_at(self._context, page)
        return page

    async def perform(self, action: Action) -> Page:
        context, roles = self._context, self._context.runtime.roles
        if len(context.run.trail.steps) >= context.runtime.settings.max_steps:
            raise _OutOfSteps
        before, began = await current_page(context), time.time()
        element = before.element(action.element)
        action = action.model_copy(update={"target": element.target if element else None, "accept_dialog": None})
        clearance = await roles.guard.assess(action, before)
        if clearance.ruling == "allow":
            after = self._live.page = await self._live.browser.perform(action)
            verdict = await roles.verifier.verify(action, before, after)
        else:
            after = before.model_copy(update={"effect": Effect(refused="not_allowed", detail=clearance.reason)})
            verdict = Verdict(outcome="blocked", seen=f"It needs approval. {clearance.reason}")
        context.run.pending = Pending(action=action, clearance=clearance, began=began)
        record(context, verdict, before, after)
        return after


async def execute(context: Context) -> str:
    run, executor = context.run, context.runtime.roles.executor
    assert executor, "the graph has this node only when an executor was given"
    browser = _WatchedBrowser(context, await live_browser(context))
    await browser.observe()
    try:
        told = await executor.execute(run.job, browser)
    except _OutOfSteps:
        return run.give_up("termination", f"The step budget of {context.runtime.settings.max_steps} is used up.")
    # One that drove the browser through `cdp_url` is the only source of its own steps.
    run.trail.steps = run.trail.steps or told.steps
    run.trail.results = told.results or [StepResult(plan_step=step.id, done=True) for step in run.job.plan.steps]
    run.trail.notes, run.trail.answer = told.notes, told.answer
    await browser.observe()
    return "terminate"
