"""The nodes of `execute` that look and choose: observe, check, decide and detect_loop."""

import asyncio

from langgraph.graph import END

from asusual.core.constraints import Constraint, Need
from asusual.core.execution import Decision, Note, PlanStep, Situation, StepResult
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
    await asyncio.to_thread(context.store.learn_labels, await current_page(context))
    await add_browsed_source(context, await current_page(context))
    if pending := context.run.pending:
        bill_changed = await approvals.reload_if_bill_changed(context, pending)
        pipeline.relocate_pending(context.run, await current_page(context), bill_changed=bill_changed)


async def check(context: NodeContext) -> None:
    await update_checks(context, await current_page(context))


async def decide(context: NodeContext) -> str:
    run, page = context.run, await current_page(context)
    if run.pending:
        return "guard"
    while (situation := await _policy_situation(context, page)).step and not context.stop_if_out_of_tokens():
        # No policy is asked at a bot wall, so that none can try to get round it.
        decision = Decision(kind="hand_over") if page.wall else await context.runtime.roles.policy.decide(situation)
        await _record_decision(context, page, decision)
        if decision.kind == "skill":
            skills.start_called_skill(run, decision)
            await update_checks(context, page)
            continue
        if decision.kind == "step_failed" and skills.is_replaying(run) and not page.error:
            skills.abandon_replay(run, decision.reason)
            if context.runtime.roles.supports_free_text_steps:  # the model goes on from the step that broke
                continue
            if skills.restart_without_skills(run):
                break
        if decision.kind == "act" and decision.action:
            if context.stop_if_out_of_steps():
                break
            pipeline.propose(run, decision.action, page)
            return "guard"
        if decision.kind == "hand_over":
            await prepare_hand_over(context, page, decision.reason or "This page needs you.", decision.cause)
            return "hand_over"
        if decision.kind == "need" and decision.need:
            if _add_need(run, decision.need):
                await prepare_for_pause(context)
                break
            decision.reason = f'The page asks for "{decision.need.key}", and I do not know what it should be.'
        if not _close_plan_steps(run, decision):
            break
    return END


async def _policy_situation(context: NodeContext, page: Page) -> Situation:
    """A replay needs neither trails nor other skills."""
    if not skills.is_replaying(context.run):
        await load_trails(context)
        await load_skills(context)
    return build_situation(context, page)


async def _record_decision(context: NodeContext, page: Page, decision: Decision) -> None:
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
    """A policy may replace a soft constraint, or add one. It cannot change a hard one, or the site."""
    by_id = {constraint.id: constraint for constraint in run.job.constraints}
    fixed = {c.id for c in run.job.constraints if c.hard or c.kind == "site"} | {c.id for c in run.books.waived}
    for new in revised:
        if new.id not in fixed and new.kind != "site":
            by_id[new.id] = new
            run.trail.checks = [check for check in run.trail.checks if check.constraint_id != new.id]
    run.job.constraints = list(by_id.values())


def _add_need(run: Run, need: Need) -> bool:
    needs = run.job.request.needs
    run.books.looking_up = len(needs) < MAX_NEEDS and all(need.key != earlier.key for earlier in needs)
    if run.books.looking_up:
        needs.append(need)
    return run.books.looking_up


def _close_plan_steps(run: Run, decision: Decision) -> bool:
    """Whether the plan goes on."""
    done = decision.kind in ("step_done", "finish")
    while step := run.trail.current_plan_step(run.job.plan):
        run.trail.results.append(StepResult(plan_step=step.id, done=done, reason=decision.reason, cause=decision.cause))
        if decision.kind != "finish":
            break
    run.trail.loop = None
    failures = {result.plan_step for result in run.trail.results if not result.done}
    needed = [step for step in run.job.plan.steps if step.id in failures and _is_required_step(step, run)]
    # A list that missed one constraint is still better with the others. Nothing is picked from it.
    following = run.trail.current_plan_step(run.job.plan)
    return following is not None and (not needed or all(step.kind == "refine" for step in (*needed, following)))


def _is_required_step(step: PlanStep, run: Run) -> bool:
    served = [constraint for constraint in run.job.constraints if constraint.id in step.constraint_ids]
    return not served or any(constraint.hard for constraint in served)


async def detect_loop(context: NodeContext) -> str | None:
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
