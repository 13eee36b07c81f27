"""Asks the person for an approval directly, so that the model that called the tool cannot give it."""

import asyncio

from langgraph.config import get_config
from langgraph.types import interrupt

from asusual.core.errors import InputError
from asusual.core.results import Reply, RunResult
from asusual.graphs.common.reply_classifier import parse_reply_with_model
from asusual.memory.runs.run_log import RunLog
from asusual.tools.chat.role_models import RoleModels


def cannot_ask_error(result: RunResult) -> InputError:
    return InputError(
        "Only the user can answer this, and this app cannot ask them. Nothing was approved. "
        f"They can answer with `asusual resume {result.run_id}`, or on the page of `asusual ui`."
    )


async def ask_by_interrupt(result: RunResult, runs: RunLog, models: RoleModels) -> Reply:
    """Interrupts the host's graph with the run's question, and returns the person's reply.

    When the host resumes, LangGraph runs the tool again from the start, and `interrupt` returns the reply. An unclear
    reply interrupts again. Raises `InputError` outside a graph that has a thread.
    """
    try:
        configurable = get_config()["configurable"]
    except RuntimeError:
        configurable = {}
    if "checkpoint_ns" not in configurable or "thread_id" not in configurable:
        raise cannot_ask_error(result)
    # When the host resumes, the run may be waiting on another question, such as one with a different total. So the
    # question is recorded the first time, and the reply is bound to it.
    pause_key = f"tool {configurable['checkpoint_ns'].rpartition(':')[2]}"
    question = await asyncio.to_thread(runs.record_question_once, result.run_id, pause_key, result.questions[0].text)
    attempt = 0
    while True:
        answer = interrupt(result.model_dump(mode="json"))
        attempt += 1
        key = f"{pause_key} reply {attempt}"
        # LangGraph replays earlier replies. Those found unclear are recorded and skipped, so that a model does not get
        # a second chance to read one as a yes.
        if (problem := await asyncio.to_thread(runs.recorded_question, result.run_id, key)) is None:
            try:
                reply = await parse_reply_with_model(models, answer, result.questions)
                return reply.model_copy(update={"in_reply_to": question})
            except InputError as error:
                problem = await asyncio.to_thread(runs.record_question_once, result.run_id, key, str(error))
        result.reason = problem
