"""The last two nodes of the agent graph: `terminate` and `finish`."""

import asyncio

from asusual.core.execution import Check, Judgement
from asusual.core.runs.result_builder import result_of
from asusual.core.web.fingerprint import page_fingerprint
from asusual.graphs.common import skills
from asusual.graphs.common.browser import current_page
from asusual.graphs.common.node import NodeContext
from asusual.graphs.common.situation import build_situation, update_checks
from asusual.graphs.hosting.conversation import result_message
from asusual.graphs.research.sources import end_browsing
from asusual.memory.runs.run_log import RunLog

MAX_REPLANS = 2  # enough to try another route, and then one more


async def terminate(context: NodeContext) -> str:
    """Has the terminator judge the run on the final checks, and decides whether to plan again.

    Reads `job`, `trail` and the page. Writes `judgement` and `trail.checks`, and `job.setback` before a new plan.
    """
    if context.run.job.intent.report:  # the browser only gathered sources, and the fact checker judges the report
        await end_browsing(context)
        return "write"
    run, page = context.run, await current_page(context)
    await update_checks(context, page, moment="final")
    run.books.last_page = page_fingerprint(page)
    judgement = await context.runtime.roles.terminator.judge(build_situation(context, page))
    run.judgement = judgement
    run.trail.checks = _lower_checks(run.trail.checks, judgement)
    # A reviewed plan is run exactly as it was approved, so no other takes its place.
    may_replan = run.books.replans < MAX_REPLANS and not run.books.reviewed
    within_budget = len(run.trail.steps) < context.runtime.settings.max_steps
    if judgement.outcome != "go_on" or not may_replan or not within_budget or context.stop_if_out_of_tokens():
        return "finish"
    run.books.replans += 1
    run.job.setback = judgement.feedback or judgement.reason
    skills.abandon_replay(run, judgement.reason)
    return "plan"


async def finish(context: NodeContext) -> None:
    """Closes the browser, saves the result and learns a skill from the run.

    Reads the whole run. Writes the graph's output: `result` and a message.
    """
    await context.runtime.browsers.close(context.run.run_id)
    result = result_of(context.run)
    await asyncio.to_thread(RunLog(context.store).end, result)
    await skills.learn_from_run(context, result)
    context.update["result"] = result.model_dump(mode="json")
    context.messages.append(result_message(result))


def _lower_checks(checks: list[Check], judgement: Judgement) -> list[Check]:
    """Applies the terminator's checks. It may overrule a check that was met, but can never make one met."""
    lowered = {check.constraint_id: check for check in judgement.checks if check.status != "met"}
    return [lowered.get(check.constraint_id, check) if check.status == "met" else check for check in checks]
