"""Runs browser-use's Agent unmodified and without the guard, as the baseline for evals and benchmarks."""

import asyncio
import json
import logging
import math
import re
import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args
from urllib.parse import urlsplit

from asusual.core.errors import BrowserError
from asusual.core.events import Target
from asusual.core.execution import Step, Verdict
from asusual.core.page import Action, ActionKind
from asusual.core.runs.usage import Usage
from asusual.core.settings import Settings
from asusual.core.utils.telemetry import without_telemetry
from asusual.tools.browser.agents.import_cleanup import remove_default_downloads_folder

with without_telemetry():
    from browser_use.agent.service import Agent
    from browser_use.browser.profile import BrowserProfile
    from browser_use.browser.session import BrowserSession
    from browser_use.llm.openai.chat import ChatOpenAI
    from browser_use.llm.schema import SchemaOptimizer
    from browser_use.llm.views import ChatInvokeCompletion

# The time for a step's actions, on top of the wait for its model.
STEP_TIMEOUT_S = 120
_ACTION_KINDS = {
    "input": "type",
    "select_dropdown": "select",
    "send_keys": "press",
    "go_back": "back",
    "search": "navigate",
}

logging.getLogger("browser_use").addHandler(logging.NullHandler())
remove_default_downloads_folder()


@dataclass
class StockAgentResult:
    """The Agent's own report of its run, which is not verified."""

    steps: list[Step]
    claims_success: bool
    answer: str | None
    error: str
    final_url: str | None
    usage: Usage


async def run_stock_agent_with_model(
    task: str, cdp_url: str, model: str, settings: Settings, start_url: str | None = None
) -> StockAgentResult:
    """Runs a task in the browser at `cdp_url`, within the budgets of steps and seconds. The browser stays open."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temp_folder:
        # With a start URL, the Agent is restricted to that host, which also keeps it from opening local files.
        hosts = [urlsplit(start_url).hostname] if start_url else None
        session = _build_session(cdp_url, Path(temp_folder), keep_alive=True, allowed_domains=hosts)
        agent = await asyncio.to_thread(_build_agent, task, session, model, settings, start_url)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(settings.max_seconds):
                    await agent.run(max_steps=settings.max_steps)
        finally:
            await session.stop()
            await asyncio.to_thread(shutil.rmtree, agent.agent_directory, ignore_errors=True)
    history, usage = agent.history, await agent.token_cost_service.get_usage_summary()
    return StockAgentResult(
        steps=_steps_from_history(history.history),
        claims_success=bool(history.is_successful()),
        answer=history.final_result() if history.is_done() else None,
        error=next(filter(None, reversed(history.errors())), ""),
        final_url=next(filter(None, reversed(history.urls())), None),
        usage=Usage(
            calls=usage.entry_count, input_tokens=usage.total_prompt_tokens, output_tokens=usage.total_completion_tokens
        ),
    )


def _build_session(cdp_url: str, temp_folder: Path, **profile_options: Any) -> BrowserSession:
    profile = BrowserProfile(
        cdp_url=cdp_url,
        user_data_dir=temp_folder,
        downloads_path=temp_folder,
        enable_default_extensions=False,
        **profile_options,
    )
    return BrowserSession(browser_profile=profile)


def _build_agent(
    task: str, session: BrowserSession, model: str, settings: Settings, start_url: str | None
) -> "Agent[Any, Any]":
    key, timeout = settings.openai_api_key, math.ceil(settings.model_timeout)
    llm = ChatOpenAI(
        model=model,
        base_url=settings.openai_base_url,
        api_key=key.get_secret_value() if key else "none",
        timeout=timeout,
        max_retries=settings.model_retries,
    )
    return Agent(
        task,
        llm,
        browser_session=session,
        initial_actions=[{"navigate": {"url": start_url, "new_tab": False}}] if start_url else None,
        use_vision=settings.vision,
        use_judge=False,
        directly_open_url=False,
        enable_signal_handler=False,
        llm_timeout=timeout,
        step_timeout=timeout + STEP_TIMEOUT_S,
    )


def _steps_from_history(items: list[Any]) -> list[Step]:
    """Converts the Agent's history to steps. An item holds the page before its actions, so the next has the result."""
    steps: list[Step] = []
    for item, following in zip(items, [*items[1:], *items[-1:]], strict=True):
        actions = item.model_output.action if item.model_output else []
        for action, element, result in zip(actions, item.state.interacted_element, item.result, strict=False):
            command: dict[str, dict[str, Any]] = action.model_dump(exclude_none=True) or {"done": {}}
            name, parameters = next(iter(command.items()))
            kind: Any = _ACTION_KINDS.get(name, name)
            if kind in get_args(ActionKind):
                value = next(
                    (str(parameters[key]) for key in ("url", "text", "keys", "query") if key in parameters), None
                )
                target = Target(name=element.ax_name) if element else None
                steps.append(
                    Step(
                        number=len(steps) + 1,
                        action=Action(kind=kind, target=target, value=value),
                        verdict=Verdict(outcome="blocked" if result.error else "worked", seen=result.error or ""),
                        url_before=item.state.url,
                        url=following.state.url,
                        title=following.state.title,
                        before=item.state.url,
                        after=following.state.url,
                    )
                )
    return steps


@dataclass
class ScriptedModelCall:
    """One call to the scripted model: its time, and the characters in its messages and in its reply's schema."""

    time: float
    messages: int
    schema: int


@dataclass
class _ScriptedAgentModel:
    """A fake model that replies at once with the next action.

    It finds each control by its `id` attribute, which must be the target's name in lower case.
    """

    actions: list[Action]
    calls: list[ScriptedModelCall] = field(default_factory=list)
    model = name = model_name = provider = "scripted"
    _verified_api_keys = True

    async def ainvoke(self, messages: list[Any], output_format: Any = None, **_: Any) -> Any:
        started = time.perf_counter()
        schema = self.calls[0].schema if self.calls else _schema_chars(output_format)
        self.calls.append(ScriptedModelCall(started, sum(len(message.text) for message in messages), schema))
        done = len(self.calls) > len(self.actions)
        # Search all messages, since from the fifth step the page is followed by advice to make a plan.
        page = "\n".join(message.text for message in messages[1:])
        command = {"done": {"text": "Done", "success": True}} if done else self._next_command(page)
        reply = {"evaluation_previous_goal": "", "memory": "", "next_goal": "", "action": [command]}
        return ChatInvokeCompletion(completion=output_format.model_validate(reply), usage=None)

    def _next_command(self, page: str) -> dict[str, Any]:
        action = self.actions[len(self.calls) - 1]
        assert action.target and action.target.name
        match = re.search(rf"\[(\d+)\]<[^>\n]*\bid={action.target.name.lower()}\b", page)
        if match is None:
            raise BrowserError(f"browser-use did not see the control {action.target.name!r}.")
        index = {"index": int(match[1])}
        return {"input": index | {"text": action.value}} if action.kind == "type" else {"click": index}


async def run_stock_agent_with_script(
    cdp_url: str, task: str, actions: list[Action], scratch: Path
) -> tuple[list[ScriptedModelCall], float]:
    """Has the Agent carry out the actions on the current page, and returns its model calls and the seconds taken.

    There is one call before each action, and one at the end.
    """
    session, script = _build_session(cdp_url, scratch), _ScriptedAgentModel(actions)
    llm: Any = script
    agent: Agent[Any, Any] = Agent(
        task, llm, browser_session=session, use_judge=False, enable_signal_handler=False, max_failures=1
    )
    started = time.perf_counter()
    try:
        await agent.run(max_steps=len(actions) + 5)
        seconds = time.perf_counter() - started
    finally:
        await session.kill()
        await asyncio.to_thread(shutil.rmtree, agent.agent_directory, ignore_errors=True)
    return script.calls, seconds


def _schema_chars(reply: Any) -> int:
    return len(json.dumps(SchemaOptimizer.create_optimized_json_schema(reply)))
