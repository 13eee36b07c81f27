"""Takes an approval from the person, past the model that called the tool."""

import asyncio

from langgraph.config import get_config
from langgraph.types import interrupt

from asusual.core.errors import InputError
from asusual.core.replies import understand
from asusual.core.results import Reply, RunResult
from asusual.memory.runlog import RunLog


def cannot_ask(result: RunResult) -> InputError:
    return InputError(
        "Only the user can answer this, and this app cannot ask them. Nothing was approved. "
        f"They can answer with `asusual resume {result.run_id}`, or on the page of `asusual ui`."
    )


async def ask_by_interrupt(result: RunResult, runs: RunLog) -> Reply:
    """Pauses the host's graph. When that is resumed, the tool runs again from its top and gets the reply here."""
    try:
        configurable = get_config()["configurable"]
    except RuntimeError:
        configurable = {}
    if "checkpoint_ns" not in configurable or "thread_id" not in configurable:
        raise cannot_ask(result)
    # By then the run may be waiting at another sum, so the reply is bound to the question that was shown.
    pause = f"tool {configurable['checkpoint_ns'].rpartition(':')[2]}"
    shown = await asyncio.to_thread(runs.first_asked, result.run_id, pause, result.questions[0].text)
    while True:
        try:
            reply = understand(interrupt(result.model_dump(mode="json")), result.questions)
        except InputError as error:
            result.reason = str(error)
        else:
            return reply.model_copy(update={"in_reply_to": shown})
