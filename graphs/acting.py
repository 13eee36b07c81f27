"""The nodes of `execute` that take an action through the pipeline: guard, act and verify, and their pauses."""

from asusual.core.constraints import Question
from asusual.core.execution import Verdict
from asusual.core.phrasing import action_phrase
from asusual.graphs import approvals, pipeline
from asusual.graphs.browsing import current_page, delete_approval_screenshot, put_away, save_approval_screenshot
from asusual.graphs.interrupts import wait_for_reply
from asusual.graphs.node import Context


async def guard(context: Context) -> str | None:
    run, pending = context.run, pipeline.pending_of(context.run)
    live = context.runtime.browsers.get(run.run_id)
    if live is None or live.page is None:  # the run was resumed here
        pipeline.locate_again(run, await current_page(context))
    if pending.verdict or await pipeline.clear(context):
        return None
    run.questions = [approvals.question_for(run, pending, await current_page(context))]
    await save_approval_screenshot(context, pending.action)
    await approvals.note_bill(context, pending)
    await put_away(context)
    return "approve"


async def approve(context: Context) -> None:
    run, pending = context.run, pipeline.pending_of(context.run)
    reply = await wait_for_reply(context)
    await delete_approval_screenshot(context)
    if reply.approve:
        approvals.grant(run, pending)
    else:
        run.give_up("action", f"You said no, so I did not {action_phrase(pending.action)}.", "declined")


async def act(context: Context) -> None:
    await pipeline.perform(context)


async def verify(context: Context) -> str | None:
    run, pending = context.run, pipeline.pending_of(context.run)
    if await pipeline.conclude(context):
        return None
    text = (
        f"The run was cut off just as I went to {action_phrase(pending.action)} at {run.books.url}. "
        "Please look at the site: did that go through?"
    )
    run.questions = [Question(id="went-through", kind="approval", text=text, options=["yes", "no"])]
    return "confirm"


async def confirm(context: Context) -> None:
    pending = pipeline.pending_of(context.run)
    if (await wait_for_reply(context)).approve:
        pending.verdict, pending.recovered = Verdict(outcome="worked", seen="You confirmed that it went through."), True
    else:
        await pipeline.withdraw(context)
