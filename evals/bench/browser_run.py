"""A whole run through `Agent`, with its checkpoints and checks, and a scripted model that answers at once."""

import json
import re
import tempfile
import time
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field

from asusual.agent import Agent
from asusual.core.errors import BrowserError
from asusual.core.page import Action
from asusual.core.settings import Settings
from asusual.nodes.checker.model import SYSTEM as CHECKING
from asusual.nodes.policy.model import SYSTEM as ACTING
from asusual.tools.browser.connection import connect

_OUTCOME = "The note is written"


class _Script(BaseChatModel):
    """One action a call, as browser-use's scripted model gives."""

    left: list[Action] = Field(default_factory=list)

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        reply = self._reply(messages[0].text, messages[-1].text)
        return ChatResult(generations=[ChatGeneration(message=AIMessage(json.dumps(reply)))])

    def _reply(self, system: str, prompt: str) -> dict[str, Any]:
        if system.startswith(CHECKING):
            quotes = re.findall(r"sent (Note: [^;\n]*)", prompt)[-1:]
            return {
                "verdicts": [{"id": id, "quotes": quotes, "holds": "yes"} for id in ("task:outcome-1", "task:request")]
            }
        if not system.startswith(ACTING):
            return {"goal": "other", "outcomes": [_OUTCOME]}
        if not self.left:
            return {"then": "finish"}
        action = self.left.pop(0)
        assert action.target
        number = re.findall(rf"\[(\d+)\] (?:textbox )?{action.target.name}\b", prompt.rpartition("<page>")[2])
        return {"actions": [{"do": action.kind, "on": number[0], "value": action.value or ""}]}


async def time_whole_run(settings: Settings, url: str, task: str, actions: list[Action]) -> float:
    """Seconds from the request to the result, in a Chromium that is running already.

    A run with no actions comes first and is not timed, so that imports and the embedder are loaded.
    """
    connection, script = await connect(settings, None, None, None), _Script()
    assert connection.chromium
    local = {
        "cdp_url": connection.chromium.cdp_url,
        "allowed_sites": ["127.0.0.1"],
        "database_url": "",
        "chroma_url": "",
    }
    models = dict.fromkeys((f"{role}_model" for role in ("extractor", "policy", "checker")), script)
    try:
        with tempfile.TemporaryDirectory() as home:
            async with Agent(home=home, max_steps=len(actions) + 1, **local, **models) as agent:
                await agent.arun(task, start_url=url)
                script.left, began = list(actions), time.perf_counter()
                result = await agent.arun(task, start_url=url)
                seconds = time.perf_counter() - began
    finally:
        await connection.close()
    if result.status != "done":
        raise BrowserError(f"The benchmark's run was not done: {result.reason}")
    return seconds
