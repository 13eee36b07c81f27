"""The nodes that settle a run's steps: `plan` and `review`."""

from functools import partial

from asusual.core.constraints import Evidence, Request, Resolution
from asusual.core.errors import InputError
from asusual.core.execution import Findings
from asusual.core.results import PlanEdit, Planned, Reply, Resolved
from asusual.core.runs.result_builder import resolution_of
from asusual.core.runs.state import Run
from asusual.graphs.common.interrupts import decline_plan, end_review, refuse_plan_edit, review_question, wait_for_reply
from asusual.graphs.common.node import NodeContext
from asusual.graphs.common.situation import copy_job
from asusual.nodes.review import PlanRevision

_REVIEW_QUESTION = "Run this plan?"


async def plan(context: NodeContext) -> None:
    """Asks the planner for a plan.

    Reads `job`. Writes `job.plan`, resets the parts of `trail` that belong to one plan, and sets `questions` if the
    user wants to review it.
    """
    run, trail = context.run, context.run.trail
    if run.job.plan.steps and not run.judgement:  # back from a look-up in mid-run, with the plan under way
        return
    new_plan = await context.runtime.roles.planner.plan(copy_job(run.job))
    if not new_plan.steps:
        if run.judgement:  # there is no second plan, so the terminator's reason for the first one's failure stands
            run.judgement.outcome = "give_up"
        else:
            run.give_up("planning", new_plan.obstacle or "I could not work out a plan for this.", new_plan.cause)
        return
    run.job.plan, run.judgement = new_plan, None
    trail.results, trail.loop, trail.skipped, trail.findings = [], None, {}, Findings()
    context.emit(Planned(plan=new_plan))
    if not context.stop_if_out_of_tokens() and run.books.to_review:
        run.questions = [review_question(_REVIEW_QUESTION)]


async def review(context: NodeContext) -> str | None:
    """Waits for the user to approve or edit the plan, if they asked to. The approved plan is run exactly as it is.

    Reads the reply and `job.plan`. Writes `job` and `books.waived`. If the edit is refused or has to be confirmed, it
    writes `books.plan_edit` and `questions` instead, and runs again.
    """
    run, runtime = context.run, context.runtime
    if not run.books.to_review:
        return None
    reply = await wait_for_reply(context)
    if reply.approve is False:
        decline_plan(run)
        return None

    last_edit = run.books.plan_edit
    edit = _edit_from_reply(reply, run)
    revision = PlanRevision(
        run.job,
        partial(_resolve_edited_step, context),
        allowed_sites=runtime.settings.allowed_sites,
        can_improvise=runtime.roles.supports_free_text_steps,
    )
    edit.readings = revision.readings  # `apply` fills these in
    try:
        job, waived = await revision.apply(edit.plan, edit.constraints)
    except InputError as error:
        edit.refused_step = revision.current_step
        refuse_plan_edit(run, edit, error, _REVIEW_QUESTION)
        return "review"

    shown_readings = last_edit.readings if last_edit else {}
    if reply.confirm_reading and not edit.readings.items() <= shown_readings.items():
        run.books.plan_edit = edit
        run.questions = [review_question(_REVIEW_QUESTION, _format_readings(edit))]
        return "review"

    if job.skill and (job.amendments or job.constraints != run.job.constraints):
        job.skill.broke = "You changed the plan, and a skill can only be replayed as it is."
    run.job, run.books.waived = job, waived
    end_review(run)
    context.emit(Resolved(resolution=resolution_of(run)))
    context.emit(Planned(plan=run.job.plan))
    return None


def _edit_from_reply(reply: Reply, run: Run) -> PlanEdit:
    """Returns the edit that the reply makes. A plain yes confirms the last edit, unless that was refused."""
    last_edit = run.books.plan_edit
    if last_edit and not last_edit.refusal and not (reply.plan or reply.constraints):
        return PlanEdit(plan=last_edit.plan, constraints=last_edit.constraints)
    return PlanEdit(plan=reply.plan or run.job.plan, constraints=reply.constraints or [])


def _format_readings(edit: PlanEdit) -> str:
    texts = {step.id: step.text for step in edit.plan.steps}
    return " ".join(f"“{texts[step_id]}” was read as: {reading}." for step_id, reading in edit.readings.items())


async def _resolve_edited_step(context: NodeContext, text: str) -> Resolution:
    """Has the extractor read a step that the user wrote. The result is cached, so that what they confirm is run."""
    job, cache = context.run.job, context.run.books.step_resolutions
    if text in cache:
        return cache[text].model_copy(deep=True)
    opened_url = next((step.value for step in job.plan.steps if step.kind == "open"), None)
    request = Request(text=text, now=job.request.now, start_url=job.request.start_url or opened_url, may_search=False)
    resolution = await context.runtime.roles.extractor.extract(request, Evidence(sites=job.sites))
    if not resolution.intent.not_understood:  # a failure is not cached, as the user may yet connect a model
        cache[text] = resolution.model_copy(deep=True)
    return resolution
