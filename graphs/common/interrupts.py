"""Pauses a run until the user replies."""

import asyncio
from itertools import count

from langchain_core.messages import HumanMessage
from langgraph.config import get_config
from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt

from asusual.core.constraints import Question
from asusual.core.errors import InputError
from asusual.core.results import Reply
from asusual.core.runs.result_builder import result_of
from asusual.graphs.common.node import NodeContext, UnclearReply
from asusual.graphs.common.reply_classifier import parse_reply_with_model
from asusual.graphs.state import Json
from asusual.memory.runs.run_log import RunLog


def review_question(text: str, lead: str = "") -> Question:
    return Question(id="review", kind="review", text=f"{lead} {text}".strip(), options=["yes", "no"])


async def wait_for_reply(context: NodeContext) -> Reply:
    """Interrupts with the result so far. A resumed node runs again from its top.

    A reply that does not fit ends the node, so that a model never reads the same words twice with two outcomes.
    """
    run, result = context.run, result_of(context.run)
    result.reason = context.cursor.unclear or result.reason
    waiting = result.model_dump(mode="json")
    await _skip_stale_replies(context, waiting)
    given = interrupt(waiting)
    if isinstance(given, str) and given.strip():
        context.messages.append(HumanMessage(given))
    try:
        reply = await parse_reply_with_model(context.runtime.models, given, run.questions)
    except InputError as error:
        raise UnclearReply(str(error)) from None
    run.questions = []
    return reply


async def _skip_stale_replies(context: NodeContext, waiting: Json) -> None:
    """A reply that is there before its question was put is an earlier question's.

    After a crash LangGraph hands the last reply to the next interrupt, so one "yes" could approve a second payment.
    """
    log, run_id = RunLog(context.store), context.run.run_id
    pause = get_config()["configurable"]["checkpoint_ns"].rpartition(":")[2]  # this execution of the node
    if (early := await asyncio.to_thread(log.early_replies, run_id, pause)) is not None:
        for _ in range(early):
            interrupt(waiting)
        return
    for early in count():
        try:
            interrupt(waiting)
        except GraphInterrupt:
            await asyncio.to_thread(log.record_early_replies, run_id, pause, early)
            raise
