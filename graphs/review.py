"""The `review` node: the user ticks, edits and adds steps, and exactly that is run."""

from asusual.core.constraints import Evidence, Question, Request, Resolution
from asusual.core.errors import InputError
from asusual.core.results import Planned, Resolved
from asusual.graphs.node import Context
from asusual.graphs.outcome import resolution_of
from asusual.graphs.replies import wait_for_reply
from asusual.nodes.policy.offline.rules import RulePolicy
from asusual.nodes.review import Revision


def review_question(lead: str = "") -> Question:
    return Question(id="review", kind="review", text=f"{lead} Run this plan?".strip(), options=["yes", "no"])


async def review(context: Context) -> str:
    run, runtime = context.run, context.runtime
    reply = await wait_for_reply(context)
    if reply.approve is False:
        return run.give_up("planning", "You turned the plan down.")

    async def read(text: str) -> Resolution:
        request = Request(text=text, now=run.job.request.now, start_url=run.job.request.start_url)
        return await runtime.roles.extractor.extract(request, Evidence(sites=run.job.sites))

    can_improvise = runtime.roles.executor is not None or not isinstance(runtime.roles.policy, RulePolicy)
    revision = Revision(run.job, read, allowed_sites=runtime.settings.allowed_sites, can_improvise=can_improvise)
    try:
        run.job, run.books.waived = await revision.apply(reply.plan or run.job.plan, reply.constraints or [])
    except InputError as error:
        run.questions = [review_question(f"{error} Nothing was changed.")]
        return "review"
    run.books.to_review, run.books.reviewed = False, True
    context.tell(Resolved(resolution=resolution_of(run)))
    context.tell(Planned(plan=run.job.plan))
    return "execute"
