"""Pauses a run until the user replies."""

import asyncio
from itertools import count

from langgraph.config import get_config
from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt

from asusual.core.errors import InputError
from asusual.core.outcome import result_of
from asusual.core.replies import understand
from asusual.core.results import Reply
from asusual.graphs.node import Context
from asusual.graphs.state import Json
from asusual.memory.runlog import RunLog


async def wait_for_reply(context: Context) -> Reply:
    """Interrupts with the result so far, until a reply fits. A resumed node runs again from its top."""
    run = context.run
    waiting = result_of(run)
    await _pass_over_early_replies(context, waiting.model_dump(mode="json"))
    while True:
        try:
            reply = understand(interrupt(waiting.model_dump(mode="json")), run.questions)
        except InputError as error:
            waiting.reason = str(error)
        else:
            run.questions = []
            return reply


async def _pass_over_early_replies(context: Context, waiting: Json) -> None:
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
            await asyncio.to_thread(log.ask, run_id, pause, early)
            raise
