"""The `review` node: the user ticks, edits and adds steps, and exactly that is run."""

from asusual.graphs.node import Context
from asusual.graphs.replies import wait_for_reply


async def review(context: Context) -> str:
    run = context.run
    reply = wait_for_reply(run)
    if reply.approve is False:
        return run.give_up("planning", "You turned the plan down.")
    run.books.to_review, run.books.reviewed = False, True
    run.job.plan = reply.plan or run.job.plan
    return "execute"
