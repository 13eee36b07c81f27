"""The nodes that settle the steps: plan, and the user's review of the plan."""

from asusual.core.constraints import Evidence, Question, Request, Resolution
from asusual.core.errors import InputError
from asusual.core.execution import Findings
from asusual.core.outcome import resolution_of
from asusual.core.results import Planned, Resolved
from asusual.graphs.copies import copy_job
from asusual.graphs.interrupts import wait_for_reply
from asusual.graphs.node import Context
from asusual.nodes.review import Revision


async def plan(context: Context) -> None:
    run, trail = context.run, context.run.trail
    if run.job.plan.steps and not run.judgement:  # back from a look-up in mid-run, with the plan under way
        return
    made = await context.runtime.roles.planner.plan(copy_job(run.job))
    if not made.steps:
        if run.judgement:  # the setback stands
            run.judgement.outcome = "give_up"
        else:
            run.give_up("planning", made.obstacle or "The planner gave no steps.")
        return
    run.job.plan, run.judgement = made, None
    trail.results, trail.loop, trail.skipped, trail.findings = [], None, {}, Findings()
    context.tell(Planned(plan=made))
    if not context.is_out_of_tokens() and run.books.to_review:
        run.questions = [_review_question()]


async def review(context: Context) -> str | None:
    """The user ticks, edits and adds steps, and exactly that is run."""
    run, runtime = context.run, context.runtime
    if not run.books.to_review:
        return None
    reply = await wait_for_reply(context)
    if reply.approve is False:
        run.give_up("planning", "You turned the plan down.")
        return None

    async def read(text: str) -> Resolution:
        opened = next((step.value for step in run.job.plan.steps if step.kind == "open"), None)
        start_url = run.job.request.start_url or opened
        request = Request(text=text, now=run.job.request.now, start_url=start_url, may_search=False)
        return await runtime.roles.extractor.extract(request, Evidence(sites=run.job.sites))

    allowed, can_improvise = runtime.settings.allowed_sites, runtime.roles.takes_free_steps
    offered = run.job.constraints
    revision = Revision(run.job, read, allowed_sites=allowed, can_improvise=can_improvise)
    try:
        run.job, run.books.waived = await revision.apply(reply.plan or run.job.plan, reply.constraints or [])
    except InputError as error:
        run.questions = [_review_question(f"{error} Nothing was changed.")]
        return "review"
    if run.job.skill and (run.job.amendments or run.job.constraints != offered):
        run.job.skill.broke = "You changed the plan, and a skill can only be replayed as it is."
    run.books.to_review, run.books.reviewed = False, True
    context.tell(Resolved(resolution=resolution_of(run)))
    context.tell(Planned(plan=run.job.plan))
    return None


def _review_question(lead: str = "") -> Question:
    return Question(id="review", kind="review", text=f"{lead} Run this plan?".strip(), options=["yes", "no"])
