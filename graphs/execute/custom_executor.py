"""Runs a swapped-in executor in place of the `execute` subgraph. Its actions pass through the same pipeline."""

from asusual.core.execution import Step, StepResult
from asusual.core.page import Action, ActionEffect, Page
from asusual.core.web.signature import ActionSignature
from asusual.graphs.common.browser import current_page, ensure_browser
from asusual.graphs.common.node import NodeContext
from asusual.graphs.common.situation import copy_job, load_trails, sanitise_reported_step, update_checks
from asusual.graphs.execute import pipeline
from asusual.graphs.research.sources import add_browsed_source
from asusual.tools.browser.registry import LiveBrowser


class _OutOfSteps(Exception):
    """Raised through the executor, to stop it when the run's step budget is spent."""


class _GuardedBrowser:
    """The `Browser` that an executor is given. An executor cannot pause, so actions that need approval are refused."""

    def __init__(self, context: NodeContext, live: LiveBrowser) -> None:
        self._context, self._live = context, live

    @property
    def cdp_url(self) -> str:
        self._context.run.books.was_unwatched = True
        return self._live.browser.cdp_url

    async def observe(self) -> Page:
        live = await ensure_browser(self._context)
        live.page = None
        return await self._checked_page()

    async def perform(self, action: Action) -> Page:
        if self._context.stop_if_out_of_steps():
            raise _OutOfSteps
        refusal = await pipeline.perform_unattended(self._context, action)
        page = await self._checked_page()
        if refusal is not None:
            return page.model_copy(update={"effect": ActionEffect(refused="not_allowed", detail=refusal)})
        return page

    async def _checked_page(self) -> Page:
        page = await current_page(self._context)
        await add_browsed_source(self._context, page)
        await update_checks(self._context, page)
        return page


async def execute(context: NodeContext) -> None:
    """Has the executor carry out the whole plan. Reads `job`. Writes `trail`."""
    run, executor = context.run, context.runtime.roles.executor
    assert executor, "the graph has this node only when an executor was given"
    browser = _GuardedBrowser(context, await ensure_browser(context))
    await browser.observe()
    await load_trails(context)
    first_new_step = len(run.trail.steps)
    try:
        reported = await executor.execute(copy_job(run.job), browser)
    except _OutOfSteps:
        return
    # What it did through `cdp_url` is known only from its own report, which is no evidence for the checker.
    recorded = {_comparison_key(step) for step in run.trail.steps[first_new_step:]}
    for step in reported.steps:
        if _comparison_key(step) not in recorded:
            run.trail.steps.append(sanitise_reported_step(step, number=len(run.trail.steps) + 1))
    run.trail.results = reported.results or [StepResult(plan_step=step.id, done=True) for step in run.job.plan.steps]
    run.trail.notes, run.trail.answer = [*run.trail.notes, *reported.notes], reported.answer
    await browser.observe()


def _comparison_key(step: Step) -> tuple[ActionSignature, str]:
    """Identifies a step without its control, which the pipeline names from the page and an executor may not."""
    return ActionSignature.of(step.action).without_control(), step.url
