"""The nodes that settle the steps: plan, and the user's review of the plan."""

from functools import partial

from asusual.core.constraints import Evidence, Request, Resolution
from asusual.core.errors import InputError
from asusual.core.execution import Findings
from asusual.core.results import PlanEdit, Planned, Resolved
from asusual.core.runs.result_builder import resolution_of
from asusual.graphs.common.interrupts import review_question, wait_for_reply
from asusual.graphs.common.node import NodeContext
from asusual.graphs.common.situation import copy_job
from asusual.nodes.review import PlanRevision

_REVIEW_QUESTION = "Run this plan?"


async def plan(context: NodeContext) -> None:
    run, trail = context.run, context.run.trail
    if run.job.plan.steps and not run.judgement:  # back from a look-up in mid-run, with the plan under way
        return
    made = await context.runtime.roles.planner.plan(copy_job(run.job))
    if not made.steps:
        if run.judgement:  # the setback stands
            run.judgement.outcome = "give_up"
        else:
            run.give_up("planning", made.obstacle or "I could not work out a plan for this.", made.cause)
        return
    run.job.plan, run.judgement = made, None
    trail.results, trail.loop, trail.skipped, trail.findings = [], None, {}, Findings()
    context.emit(Planned(plan=made))
    if not context.stop_if_out_of_tokens() and run.books.to_review:
        run.questions = [review_question(_REVIEW_QUESTION)]


async def review(context: NodeContext) -> str | None:
    """The user ticks, edits and adds steps, and exactly that is run."""
    run, runtime = context.run, context.runtime
    if not run.books.to_review:
        return None
    reply = await wait_for_reply(context)
    if reply.approve is False:
        run.give_up("planning", "You turned the plan down.", "declined")
        return None
    shown = run.books.plan_edit
    edit = PlanEdit(plan=reply.plan or run.job.plan, constraints=reply.constraints or [])
    if shown and not shown.refusal and not (reply.plan or reply.constraints):  # a plain yes to the reading
        edit = PlanEdit(plan=shown.plan, constraints=shown.constraints)
    allowed, can_improvise = runtime.settings.allowed_sites, runtime.roles.supports_free_text_steps
    revision = PlanRevision(
        run.job, partial(_resolve_edited_step, context), allowed_sites=allowed, can_improvise=can_improvise
    )
    edit.readings = revision.readings
    try:
        job, waived = await revision.apply(edit.plan, edit.constraints)
    except InputError as error:
        edit.refusal, edit.refused_step = str(error), revision.current_step
        run.books.plan_edit, run.questions = edit, [review_question(_REVIEW_QUESTION, f"{error} Nothing was changed.")]
        return "review"
    if reply.confirm_reading and not edit.readings.items() <= (shown.readings if shown else {}).items():
        texts = {step.id: step.text for step in edit.plan.steps}
        lead = " ".join(f"“{texts[id]}” was read as: {reading}." for id, reading in edit.readings.items())
        run.books.plan_edit, run.questions = edit, [review_question(_REVIEW_QUESTION, lead)]
        return "review"
    if job.skill and (job.amendments or job.constraints != run.job.constraints):
        job.skill.broke = "You changed the plan, and a skill can only be replayed as it is."
    run.job, run.books.waived, run.books.plan_edit = job, waived, None
    run.books.to_review, run.books.reviewed = False, True
    context.emit(Resolved(resolution=resolution_of(run)))
    context.emit(Planned(plan=run.job.plan))
    return None


async def _resolve_edited_step(context: NodeContext, text: str) -> Resolution:
    job, known = context.run.job, context.run.books.step_resolutions
    if text in known:
        return known[text].model_copy(deep=True)
    opened = next((step.value for step in job.plan.steps if step.kind == "open"), None)
    request = Request(text=text, now=job.request.now, start_url=job.request.start_url or opened, may_search=False)
    resolution = await context.runtime.roles.extractor.extract(request, Evidence(sites=job.sites))
    if not resolution.intent.not_understood:  # otherwise a model that is connected meanwhile gets its turn
        known[text] = resolution.model_copy(deep=True)
    return resolution
