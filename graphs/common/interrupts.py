"""Pauses a run until the user replies, and handles the replies that the two kinds of plan review share."""

import asyncio
from itertools import count

from langchain_core.messages import HumanMessage
from langgraph.config import get_config
from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt

from asusual.core.constraints import Question
from asusual.core.errors import InputError
from asusual.core.results import PlanEdit, Reply
from asusual.core.runs.result_builder import result_of
from asusual.core.runs.state import Run
from asusual.graphs.common.node import NodeContext, UnclearReply, langgraph_task_id
from asusual.graphs.common.reply_classifier import parse_reply_with_model
from asusual.graphs.state import Json
from asusual.memory.runs.run_log import RunLog


async def wait_for_reply(context: NodeContext) -> Reply:
    """Interrupts the graph with the result so far, and returns the user's reply to `run.questions`.

    LangGraph runs a resumed node again from its top, so call this before any side effect. A reply that does not fit
    raises `UnclearReply`, which ends the node. Interrupting again in the same node would have a model read the earlier
    reply twice, perhaps with two outcomes.
    """
    run, result = context.run, result_of(context.run)
    result.reason = context.cursor.unclear or result.reason
    payload = result.model_dump(mode="json")
    await _skip_stale_replies(context, payload)
    raw_reply = interrupt(payload)
    if isinstance(raw_reply, str) and raw_reply.strip():
        context.messages.append(HumanMessage(raw_reply))
    try:
        reply = await parse_reply_with_model(context.runtime.models, raw_reply, run.questions)
    except InputError as error:
        raise UnclearReply(str(error)) from None
    run.questions = []
    return reply


async def _skip_stale_replies(context: NodeContext, payload: Json) -> None:
    """Consumes any replies that were already there when the question was first asked.

    They belong to an earlier question. After a crash LangGraph hands the last reply to the next interrupt, so one "yes"
    could approve a second payment.
    """
    log, run_id = RunLog(context.store), context.run.run_id
    task_id = langgraph_task_id(get_config())
    if (stale_count := await asyncio.to_thread(log.early_replies, run_id, task_id)) is not None:
        for _ in range(stale_count):
            interrupt(payload)
        return
    # `interrupt` returns each waiting reply in turn, and raises when there is none left.
    for stale_count in count():
        try:
            interrupt(payload)
        except GraphInterrupt:
            await asyncio.to_thread(log.record_early_replies, run_id, task_id, stale_count)
            raise


def review_question(text: str, lead: str = "") -> Question:
    return Question(id="review", kind="review", text=f"{lead} {text}".strip(), options=["yes", "no"])


def decline_plan(run: Run) -> None:
    run.give_up("planning", "You turned the plan down.", "declined")


def refuse_plan_edit(run: Run, edit: PlanEdit, error: InputError, question: str) -> None:
    """Records why the edit cannot be run, and asks the review question again."""
    edit.refusal = str(error)
    run.books.plan_edit = edit
    run.questions = [review_question(question, f"{error} Nothing was changed.")]


def end_review(run: Run) -> None:
    run.books.to_review = False
    run.books.reviewed = True
    run.books.plan_edit = None
