"""Times whole runs through `Agent`, checkpoints and checks included, with a scripted model that answers at once."""

import asyncio
import json
import re
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field

from asusual.agent import Agent
from asusual.core.errors import BrowserError
from asusual.core.page import Action
from asusual.core.settings import Settings
from asusual.evals.bench.common import isolated_settings
from asusual.nodes.checker.model.checker import CHECKER_PROMPT
from asusual.nodes.policy.model.policy import POLICY_PROMPT
from asusual.tools.browser.cdp.connection import connect_browser

_OUTCOME = "The note is written"


class _ScriptedChatModel(BaseChatModel):
    """Plays the extractor, policy and checker. It gives one action a call, like browser-use's scripted model.

    It reads the prompts with regexes, so it depends on how the page outline and sent form values are worded.
    """

    remaining: list[Action] = Field(default_factory=list)

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        reply = self._reply(messages[0].text, messages[-1].text)
        return ChatResult(generations=[ChatGeneration(message=AIMessage(json.dumps(reply)))])

    def _reply(self, system: str, prompt: str) -> dict[str, Any]:
        if system.startswith(CHECKER_PROMPT):
            quotes = re.findall(r"sent (Note: [^;\n]*)", prompt)[-1:]
            return {
                "verdicts": [
                    {"id": check_id, "quotes": quotes, "holds": "yes"}
                    for check_id in ("task:outcome-1", "task:request")
                ]
            }
        if not system.startswith(POLICY_PROMPT):
            return {"goal": "other", "outcomes": [_OUTCOME]}
        if not self.remaining:
            return {"then": "finish"}
        action = self.remaining.pop(0)
        assert action.target
        element_ids = re.findall(rf"\[(\d+)\] (?:textbox )?{action.target.name}\b", prompt.rpartition("<page>")[2])
        return {"actions": [{"do": action.kind, "on": element_ids[0], "value": action.value or ""}]}


class AgentRunTimer:
    """Times one request twice: driven by the model, and then as a replay of the skill that the first run saved."""

    def __init__(self, agent: Agent, model: _ScriptedChatModel, url: str, task: str) -> None:
        self._agent, self._model, self._url, self._task = agent, model, url, task

    async def time_model_run(self, actions: list[Action]) -> float:
        memory = self._agent.memory()
        for skill in await asyncio.to_thread(memory.skills):
            await asyncio.to_thread(memory.delete_skill, skill.id)
        self._model.remaining = list(actions)
        return await self._time_run(is_replay=False)

    async def time_replay(self) -> float:
        return await self._time_run(is_replay=True)

    async def _time_run(self, *, is_replay: bool) -> float:
        """Returns the seconds from request to result. Raises if the run failed or was not of the expected kind."""
        started = time.perf_counter()
        result = await self._agent.arun(self._task, start_url=self._url)
        seconds = time.perf_counter() - started
        if result.status != "done":
            raise BrowserError(f"The benchmark's run was not done: {result.reason}")
        if bool(result.skills) != is_replay or ("policy" in result.usage) == is_replay:
            actual = "not a replay" if is_replay else "a replay"
            raise BrowserError(f"The benchmark's run was {actual}, so its time would mislead.")
        return seconds


@asynccontextmanager
async def open_run_timer(settings: Settings, url: str, task: str, most_actions: int) -> AsyncIterator[AgentRunTimer]:
    """Starts Chromium and an agent that is connected to it, so that the timed runs exclude the launch.

    An untimed run with no actions comes first, to load the imports and the embedder.
    """
    connection, model = await connect_browser(settings, None, None, None), _ScriptedChatModel()
    assert connection.chromium
    overrides: dict[str, Any] = {"cdp_url": connection.chromium.cdp_url, "allowed_sites": ["127.0.0.1"]}
    overrides |= {"use_skills": True, "learn_from_runs": True}
    models = dict.fromkeys((f"{role}_model" for role in ("extractor", "policy", "checker")), model)
    try:
        with tempfile.TemporaryDirectory() as home:
            agent_settings = isolated_settings(Path(home)) | overrides | models
            async with Agent(max_steps=most_actions + 1, **agent_settings) as agent:
                await agent.arun(task, start_url=url)
                yield AgentRunTimer(agent, model, url, task)
    finally:
        await connection.close()
