"""The nodes of `execute` that look and choose: observe, decide and detect_loop."""

from asusual.core.constraints import Constraint, Question
from asusual.core.execution import Decision, Note, PlanStep, Situation, StepResult
from asusual.core.page import Action, Expectation
from asusual.graphs.browsing import current_page, found_again, live_browser, look_at, put_away
from asusual.graphs.node import Context
from asusual.graphs.replies import wait_for_reply
from asusual.graphs.stages import spent_budget
from asusual.graphs.state import Pending, Run

MOST_NEEDS = 8  # more than any one form asks for; it stops a policy that asks for ever


async def observe(context: Context) -> str:
    run = context.run
    page = await current_page(context)
    # An action that waited for approval: its control is found anew, and the guard looks again.
    if run.pending and (action := found_again(run.pending.action, page, run.pending.item)):
        run.pending.action = action
        return "assess"
    run.pending = None
    return "decide"


async def decide(context: Context) -> str:
    run, settings = context.run, context.runtime.settings
    situation = look_at(context, await current_page(context))
    if situation.step is None:
        return "terminate"
    if ended := spent_budget(context):
        return ended
    decision = await context.runtime.roles.policy.decide(situation)
    _take_in(context, situation, decision)

    if decision.kind == "act" and decision.action:
        if len(run.trail.steps) >= settings.max_steps:
            return run.give_up("termination", f"The step budget of {settings.max_steps} is used up.")
        element = situation.page.element(decision.action.element)
        # The page, not the policy, says what a control is called; and only the user accepts a dialog.
        named = {"target": element.target if element else decision.action.target, "accept_dialog": None}
        run.pending = Pending(action=decision.action.model_copy(update=named))
        return "assess"
    if decision.kind == "hand_over":
        text = f"{decision.reason or 'This page needs you.'} Do it in the browser at {situation.page.url}. Go on?"
        run.questions = [Question(id="hand-over", kind="hand_over", text=text, options=["yes", "no"])]
        await put_away(context)
        return "hand_over"
    if decision.kind == "need" and (need := decision.need):
        needs = run.job.request.needs
        if len(needs) < MOST_NEEDS and all(need.key != earlier.key for earlier in needs):
            needs.append(need)
            await put_away(context)
            return "retrieve"
        decision.reason = f"The page asks for {need.key}, and nothing says what it should be."
    return _close_steps(run, situation, decision)


def _take_in(context: Context, situation: Situation, decision: Decision) -> None:
    run, page = context.run, situation.page
    _revise(run, decision.revised)
    if decision.note:
        run.trail.notes.append(Note(text=decision.note, url=page.url, title=page.title))
    run.trail.answer = decision.answer or run.trail.answer
    run.trail.findings = decision.findings or run.trail.findings
    look_at(context, page, decision.quotes)


def _revise(run: Run, revised: list[Constraint]) -> None:
    """A page may sharpen a constraint. It may not move the run to another site, or soften what is hard."""
    by_id = {constraint.id: constraint for constraint in run.job.constraints}
    waived = {constraint.id for constraint in run.books.waived}
    for new in revised:
        old = by_id.get(new.id, new)
        if "site" not in (new.kind, old.kind) and new.id not in waived:
            by_id[new.id] = new.model_copy(update={"hard": new.hard or old.hard})
            if new.value != old.value:
                run.trail.checks = [check for check in run.trail.checks if check.constraint_id != new.id]
    run.job.constraints = list(by_id.values())


def _close_steps(run: Run, situation: Situation, decision: Decision) -> str:
    done = decision.kind in ("step_done", "finish")
    while step := situation.step:
        run.trail.results.append(StepResult(plan_step=step.id, done=done, reason=decision.reason))
        if decision.kind != "finish":
            break
    run.trail.loop = None
    failures = {result.plan_step for result in run.trail.results if not result.done}
    needed = [step for step in run.job.plan.steps if step.id in failures and _is_needed(step, run)]
    # A list that missed one constraint is still better with the others. Nothing is picked from it.
    going_on = situation.step and (not needed or all(step.kind == "refine" for step in (*needed, situation.step)))
    return "decide" if going_on else "terminate"


def _is_needed(step: PlanStep, run: Run) -> bool:
    served = [constraint for constraint in run.job.constraints if constraint.id in step.constraint_ids]
    return not served or any(constraint.hard for constraint in served)


async def hand_over(context: Context) -> str:
    if not (await wait_for_reply(context)).approve:
        return context.run.give_up("environment", "The site needed you, and you chose to stop.")
    return "observe"


async def detect_loop(context: Context) -> str:
    trail = context.run.trail
    loop = trail.loop = await context.runtime.roles.loop_detector.detect(trail.steps)
    if loop and loop.recovery in ("replan", "stop"):
        return "terminate"
    if loop and loop.recovery == "wait":
        live = await live_browser(context)
        live.page = await live.browser.perform(Action(kind="wait", expect=Expectation(kind="nothing")))
    return "observe"
