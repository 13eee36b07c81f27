"""Whole runs through `Agent`, with their checkpoints and checks, and a scripted model that answers at once."""

import asyncio
import json
import re
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field

from asusual.agent import Agent
from asusual.core.errors import BrowserError
from asusual.core.page import Action
from asusual.core.settings import Settings
from asusual.nodes.checker.model.checker import CHECKER_PROMPT as CHECKING
from asusual.nodes.policy.model.policy import POLICY_PROMPT as ACTING
from asusual.tools.browser.cdp.connection import connect_browser

_OUTCOME = "The note is written"


class _ScriptedChatModel(BaseChatModel):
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


class AgentRunTimer:
    """The same request, first with the model's help and then as a replay of the skill that this left."""

    def __init__(self, agent: Agent, script: _ScriptedChatModel, url: str, task: str) -> None:
        self._agent, self._script, self._url, self._task = agent, script, url, task

    async def time_model_run(self, actions: list[Action]) -> float:
        memory = self._agent.memory()
        for skill in await asyncio.to_thread(memory.skills):
            await asyncio.to_thread(memory.delete_skill, skill.id)
        self._script.left = list(actions)
        return await self._seconds(is_replay=False)

    async def time_replay(self) -> float:
        return await self._seconds(is_replay=True)

    async def _seconds(self, *, is_replay: bool) -> float:
        """From the request to the result."""
        began = time.perf_counter()
        result = await self._agent.arun(self._task, start_url=self._url)
        seconds = time.perf_counter() - began
        if result.status != "done":
            raise BrowserError(f"The benchmark's run was not done: {result.reason}")
        if bool(result.skills) != is_replay or ("policy" in result.usage) == is_replay:
            raise BrowserError(f"The benchmark's run was {'not ' * is_replay}a replay, so its time would mislead.")
        return seconds


@asynccontextmanager
async def open_run_timer(settings: Settings, url: str, task: str, most_actions: int) -> AsyncIterator[AgentRunTimer]:
    """In a Chromium that is running already.

    A run with no actions comes first and is not timed, so that imports and the embedder are loaded.
    """
    connection, script = await connect_browser(settings, None, None, None), _ScriptedChatModel()
    assert connection.chromium
    local: dict[str, Any] = {"cdp_url": connection.chromium.cdp_url, "allowed_sites": ["127.0.0.1"]}
    local |= {"database_url": "", "chroma_url": "", "use_skills": True, "learn_from_runs": True}
    models = dict.fromkeys((f"{role}_model" for role in ("extractor", "policy", "checker")), script)
    try:
        with tempfile.TemporaryDirectory() as home:
            async with Agent(home=home, max_steps=most_actions + 1, **local, **models) as agent:
                await agent.arun(task, start_url=url)
                yield AgentRunTimer(agent, script, url, task)
    finally:
        await connection.close()
