"""The nodes that take an action (`guard`, `act`, `verify`) and those that wait on the user (`approve`, `confirm`)."""

from asusual.core.constraints import Question
from asusual.core.execution import Verdict
from asusual.core.text.formatting import format_action
from asusual.graphs.common.browser import (
    current_page,
    delete_approval_screenshot,
    prepare_for_pause,
    save_approval_screenshot,
)
from asusual.graphs.common.interrupts import wait_for_reply
from asusual.graphs.common.node import NodeContext
from asusual.graphs.execute import approvals, pipeline


async def guard(context: NodeContext) -> str | None:
    """Decides whether the pending action may be taken, is refused, or needs the user's approval.

    Reads `pending` and the page. Writes `pending.clearance`, and `pending.verdict` for a refusal or `questions` for an
    approval.
    """
    run, pending = context.run, pipeline.pending_of(context.run)
    live = context.runtime.browsers.get(run.run_id)
    if live is None or live.page is None:  # the run was resumed here
        pipeline.relocate_pending(run, await current_page(context))
    if pending.verdict or await pipeline.authorise(context) != "needs_approval":
        return None
    run.questions = [approvals.build_approval_question(run, pending, await current_page(context))]
    await save_approval_screenshot(context, pending.action)
    await approvals.snapshot_bill(context, pending)
    await prepare_for_pause(context)
    return "approve"


async def approve(context: NodeContext) -> None:
    """Waits for the user to approve the pending action. Reads `questions`. Writes `books.approved`."""
    run, pending = context.run, pipeline.pending_of(context.run)
    reply = await wait_for_reply(context)
    await delete_approval_screenshot(context)
    if reply.approve:
        approvals.grant(run, pending)
    else:
        run.give_up("action", f"You said no, so I did not {format_action(pending.action)}.", "declined")


async def act(context: NodeContext) -> None:
    """Performs the pending action, unless it was refused. Reads `pending`. Writes any change to the journal first."""
    await pipeline.perform(context)


async def verify(context: NodeContext) -> str | None:
    """Has the verifier judge the action, and records the step.

    Reads `pending` and the pages before and after it. Appends to `trail.steps` and clears `pending`. If the run was
    interrupted during a change, it writes `questions` instead.
    """
    run, pending = context.run, pipeline.pending_of(context.run)
    if await pipeline.record_outcome(context):
        return None
    text = (
        f"The run was cut off just as I went to {format_action(pending.action)} at {run.books.url}. "
        "Please look at the site: did that go through?"
    )
    run.questions = [Question(id="went-through", kind="approval", text=text, options=["yes", "no"])]
    return "confirm"


async def confirm(context: NodeContext) -> None:
    """Waits for the user to say whether an interrupted change went through.

    Reads `questions`. On a yes it writes `pending.verdict`; on a no it withdraws the change from the journal.
    """
    pending = pipeline.pending_of(context.run)
    reply = await wait_for_reply(context)
    if reply.approve:
        pending.verdict = Verdict(outcome="worked", seen="You confirmed that it went through.")
        pending.recovered = True
    else:
        await pipeline.withdraw_from_journal(context)
