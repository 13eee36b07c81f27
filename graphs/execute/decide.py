"""The nodes that look at the page and choose an action: `observe`, `check`, `decide` and `detect_loop`."""

import asyncio

from langgraph.graph import END

from asusual.core.constraints import Constraint, Need
from asusual.core.execution import Decision, Note, PlanStep, Situation, StepResult, current_plan_step
from asusual.core.page import Action, Expectation, Page
from asusual.core.runs.state import Run
from asusual.graphs.common import skills
from asusual.graphs.common.browser import current_page, ensure_browser, prepare_for_pause
from asusual.graphs.common.node import NodeContext
from asusual.graphs.common.situation import build_situation, copy_trail, load_skills, load_trails, update_checks
from asusual.graphs.execute import approvals, pipeline
from asusual.graphs.execute.hand_over import prepare_hand_over
from asusual.graphs.research.sources import add_browsed_source

MAX_NEEDS = 8  # more than any one form asks for; it stops a policy that asks for ever


async def observe(context: NodeContext) -> None:
    """Reads the page, and saves the labels that it shows for the site's codes.

    Writes `books.url`, and `research.sources` in a research run. After a pause it finds the control of `pending` again.
    """
    await asyncio.to_thread(context.store.learn_labels, await current_page(context))
    await add_browsed_source(context, await current_page(context))
    if pending := context.run.pending:
        bill_changed = await approvals.reload_if_bill_changed(context, pending)
        pipeline.relocate_pending(context.run, await current_page(context), bill_changed=bill_changed)


async def check(context: NodeContext) -> None:
    """Has the checker test the constraints against the page. Reads `job` and `trail`. Writes `trail.checks`."""
    await update_checks(context, await current_page(context))


async def decide(context: NodeContext) -> str:
    """Asks the policy until it chooses an action, needs the user or the memory, or has no plan step left.

    Reads `job`, `trail` and the page. Writes `pending` for an action, `questions` for a hand-over, `job.request.needs`
    for a look-up, and `trail.results` for each plan step that ends.
    """
    run, page = context.run, await current_page(context)
    if run.pending:  # it has waited for an approval, or is to be tried again
        return "guard"
    while True:
        situation = await _policy_situation(context, page)
        if not situation.step or context.stop_if_out_of_tokens():
            return END
        # No policy is asked at a bot wall, so that none can try to get round it.
        decision = Decision(kind="hand_over") if page.wall else await context.runtime.roles.policy.decide(situation)
        await _record_decision(context, page, decision)
        if next_node := await _follow_decision(context, page, decision):
            return next_node


async def _follow_decision(context: NodeContext, page: Page, decision: Decision) -> str | None:
    """Acts on a decision. Returns the next node, or None to ask the policy again."""
    run = context.run
    if decision.kind == "skill":
        skills.start_called_skill(run, decision)
        await update_checks(context, page)
        return None
    if decision.kind == "step_failed" and skills.is_replaying(run) and not page.error:
        skills.abandon_replay(run, decision.reason)
        if context.runtime.roles.supports_free_text_steps:  # the model goes on from the step that broke
            return None
        if skills.restart_without_skills(run):
            return END
    if decision.kind == "act" and decision.action:
        if context.stop_if_out_of_steps():
            return END
        pipeline.propose(run, decision.action, page)
        return "guard"
    if decision.kind == "hand_over":
        await prepare_hand_over(context, page, decision.reason or "This page needs you.", decision.cause)
        return "hand_over"
    if decision.kind == "need" and decision.need:
        if _add_need(run, decision.need):
            await prepare_for_pause(context)
            return END
        decision.reason = f'The page asks for "{decision.need.key}", and I do not know what it should be.'
    _close_plan_steps(run, decision)
    return None if _can_continue_plan(run) else END


async def _policy_situation(context: NodeContext, page: Page) -> Situation:
    """Returns the policy's view of the run, with past trails and other skills unless a skill is being replayed."""
    if not skills.is_replaying(context.run):
        await load_trails(context)
        await load_skills(context)
    return build_situation(context, page)


async def _record_decision(context: NodeContext, page: Page, decision: Decision) -> None:
    """Stores a decision's notes, answer and findings, and updates the checks if it could affect them."""
    run, trail = context.run, context.run.trail
    _revise_soft_constraints(run, decision.revised)
    if decision.note:
        trail.notes.append(Note(text=decision.note, url=page.url, title=page.title, after_step=len(trail.steps)))
    trail.answer = decision.answer or trail.answer
    if decision.findings is not None:
        trail.findings = decision.findings
    newly_skipped = decision.skipped.items() - trail.skipped.items()
    trail.skipped |= decision.skipped
    if decision.quotes or decision.revised or newly_skipped:
        await update_checks(context, page, quotes=decision.quotes)


def _revise_soft_constraints(run: Run, revised: list[Constraint]) -> None:
    """Replaces or adds the policy's revised constraints. Hard, waived and site constraints cannot be changed."""
    by_id = {constraint.id: constraint for constraint in run.job.constraints}
    fixed_ids = {old.id for old in run.job.constraints if old.hard or old.kind == "site"} | {
        old.id for old in run.books.waived
    }
    for new in revised:
        if new.id not in fixed_ids and new.kind != "site":
            by_id[new.id] = new
            run.trail.checks = [check for check in run.trail.checks if check.constraint_id != new.id]
    run.job.constraints = list(by_id.values())


def _add_need(run: Run, need: Need) -> bool:
    """Requests a look-up in memory. Returns False if this key was looked up before, or too many others were."""
    needs = run.job.request.needs
    run.books.looking_up = len(needs) < MAX_NEEDS and all(need.key != earlier.key for earlier in needs)
    if run.books.looking_up:
        needs.append(need)
    return run.books.looking_up


def _close_plan_steps(run: Run, decision: Decision) -> None:
    """Records the end of the current plan step, or for `finish` of all that are left."""
    done = decision.kind in ("step_done", "finish")
    while step := current_plan_step(run.trail, run.job.plan):
        run.trail.results.append(StepResult(plan_step=step.id, done=done, reason=decision.reason, cause=decision.cause))
        if decision.kind != "finish":
            break
    run.trail.loop = None


def _can_continue_plan(run: Run) -> bool:
    """Returns whether there is a next plan step, and no failure that rules it out."""
    next_step = current_plan_step(run.trail, run.job.plan)
    if next_step is None:
        return False
    failed_ids = {result.plan_step for result in run.trail.results if not result.done}
    failed = [step for step in run.job.plan.steps if step.id in failed_ids and _is_required_step(step, run)]
    # If one required filter failed, the others still improve the list. But no item is picked from it.
    return not failed or all(step.kind == "refine" for step in (*failed, next_step))


def _is_required_step(step: PlanStep, run: Run) -> bool:
    """A step is optional only if all the constraints that it serves are soft."""
    served = [constraint for constraint in run.job.constraints if constraint.id in step.constraint_ids]
    return not served or any(constraint.hard for constraint in served)


async def detect_loop(context: NodeContext) -> str | None:
    """Asks the loop detector whether the run is stuck, and leaves the subgraph if only a new plan could help.

    Reads `trail.steps`. Writes `trail.loop`, which the policy sees at its next decision.
    """
    trail = context.run.trail
    if context.run.pending:  # it is to be tried again, so there is no new step
        return None
    loop = trail.loop = await context.runtime.roles.loop_detector.detect(copy_trail(trail).steps)
    if loop and loop.recovery in ("replan", "stop"):
        return END
    if loop and loop.recovery == "wait":
        live = await ensure_browser(context)
        live.page = await live.browser.perform(Action(kind="wait", expect=Expectation(kind="nothing")))
    return None
