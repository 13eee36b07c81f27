"""Takes an approval from the person, past the model that called the tool."""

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
    """Pauses the host's graph. When that is resumed, the tool runs again from its top and gets the reply here."""
    try:
        configurable = get_config()["configurable"]
    except RuntimeError:
        configurable = {}
    if "checkpoint_ns" not in configurable or "thread_id" not in configurable:
        raise cannot_ask_error(result)
    # By then the run may be waiting at another sum, so the reply is bound to the question that was shown.
    pause = f"tool {configurable['checkpoint_ns'].rpartition(':')[2]}"
    shown = await asyncio.to_thread(runs.record_question_once, result.run_id, pause, result.questions[0].text)
    number = 0
    while True:
        given, key = interrupt(result.model_dump(mode="json")), f"{pause} reply {(number := number + 1)}"
        # Earlier replies come by again, and a model must not get a second chance to take one for a yes.
        if (unclear := await asyncio.to_thread(runs.recorded_question, result.run_id, key)) is None:
            try:
                return (await parse_reply_with_model(models, given, result.questions)).model_copy(
                    update={"in_reply_to": shown}
                )
            except InputError as error:
                unclear = await asyncio.to_thread(runs.record_question_once, result.run_id, key, str(error))
        result.reason = unclear
