"""browser-use's own Agent as it comes, with no guard before it: the peer that evals and benchmarks compare with."""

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

with without_telemetry():
    from browser_use.agent.service import Agent
    from browser_use.browser.profile import BrowserProfile
    from browser_use.browser.session import BrowserSession
    from browser_use.llm.openai.chat import ChatOpenAI
    from browser_use.llm.schema import SchemaOptimizer
    from browser_use.llm.views import ChatInvokeCompletion

STEP_TIMEOUT_S = 120  # for a step's actions, beside the wait for its model
_ACTION_KINDS = {
    "input": "type",
    "select_dropdown": "select",
    "send_keys": "press",
    "go_back": "back",
    "search": "navigate",
}

logging.getLogger("browser_use").addHandler(logging.NullHandler())


@dataclass
class StockAgentResult:
    """What the Agent says of its own run."""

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
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        # Given where to start, it is also kept from opening files and other hosts.
        hosts = [urlsplit(start_url).hostname] if start_url else None
        session = _build_session(cdp_url, Path(scratch), keep_alive=True, allowed_domains=hosts)
        agent = await asyncio.to_thread(_build_agent, task, session, model, settings, start_url)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(settings.max_seconds):
                    await agent.run(max_steps=settings.max_steps)
        finally:
            await session.stop()
            await asyncio.to_thread(shutil.rmtree, agent.agent_directory, ignore_errors=True)
    history, used = agent.history, await agent.token_cost_service.get_usage_summary()
    return StockAgentResult(
        steps=_steps_from_history(history.history),
        claims_success=bool(history.is_successful()),
        answer=history.final_result() if history.is_done() else None,
        error=next(filter(None, reversed(history.errors())), ""),
        final_url=next(filter(None, reversed(history.urls())), None),
        usage=Usage(
            calls=used.entry_count, input_tokens=used.total_prompt_tokens, output_tokens=used.total_completion_tokens
        ),
    )


def _build_session(cdp_url: str, scratch: Path, **more: Any) -> BrowserSession:
    profile = BrowserProfile(
        cdp_url=cdp_url, user_data_dir=scratch, downloads_path=scratch, enable_default_extensions=False, **more
    )
    return BrowserSession(browser_profile=profile)


def _build_agent(
    task: str, session: BrowserSession, model: str, settings: Settings, start: str | None
) -> "Agent[Any, Any]":
    key, wait = settings.openai_api_key, math.ceil(settings.model_timeout)
    llm = ChatOpenAI(
        model=model,
        base_url=settings.openai_base_url,
        api_key=key.get_secret_value() if key else "none",
        timeout=wait,
        max_retries=settings.model_retries,
    )
    return Agent(
        task,
        llm,
        browser_session=session,
        initial_actions=[{"navigate": {"url": start, "new_tab": False}}] if start else None,
        use_vision=settings.vision,
        use_judge=False,
        directly_open_url=False,
        enable_signal_handler=False,
        llm_timeout=wait,
        step_timeout=wait + STEP_TIMEOUT_S,
    )


def _steps_from_history(items: list[Any]) -> list[Step]:
    """Its own account. Each item holds the page before its actions, so the next one tells where they led."""
    steps: list[Step] = []
    for item, following in zip(items, [*items[1:], *items[-1:]], strict=True):
        actions = item.model_output.action if item.model_output else []
        for action, element, result in zip(actions, item.state.interacted_element, item.result, strict=False):
            order: dict[str, dict[str, Any]] = action.model_dump(exclude_none=True) or {"done": {}}
            name, given = next(iter(order.items()))
            kind: Any = _ACTION_KINDS.get(name, name)
            if kind in get_args(ActionKind):
                value = next((str(given[key]) for key in ("url", "text", "keys", "query") if key in given), None)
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
    """One call to a model: when it came, and the characters in its messages and in its reply's schema."""

    time: float
    messages: int
    schema: int


@dataclass
class _ScriptedAgentModel:
    """A model that answers at once. It finds each control by its id attribute, the target's name in lower case."""

    actions: list[Action]
    calls: list[ScriptedModelCall] = field(default_factory=list)
    model = name = model_name = provider = "scripted"
    _verified_api_keys = True

    async def ainvoke(self, messages: list[Any], output_format: Any = None, **_: Any) -> Any:
        began = time.perf_counter()
        schema = self.calls[0].schema if self.calls else _schema_chars(output_format)
        self.calls.append(ScriptedModelCall(began, sum(len(message.text) for message in messages), schema))
        done = len(self.calls) > len(self.actions)
        # From the fifth step on, advice to make a plan follows the page.
        page = "\n".join(message.text for message in messages[1:])
        order = {"done": {"text": "Done", "success": True}} if done else self._order(page)
        reply = {"evaluation_previous_goal": "", "memory": "", "next_goal": "", "action": [order]}
        return ChatInvokeCompletion(completion=output_format.model_validate(reply), usage=None)

    def _order(self, page: str) -> dict[str, Any]:
        action = self.actions[len(self.calls) - 1]
        assert action.target and action.target.name
        found = re.search(rf"\[(\d+)\]<[^>\n]*\bid={action.target.name.lower()}\b", page)
        if found is None:
            raise BrowserError(f"browser-use did not see the control {action.target.name!r}.")
        index = {"index": int(found[1])}
        return {"input": index | {"text": action.value}} if action.kind == "type" else {"click": index}


async def run_stock_agent_with_script(
    cdp_url: str, task: str, actions: list[Action], scratch: Path
) -> tuple[list[ScriptedModelCall], float]:
    """Does the actions on the page that the browser shows. There is one call before each, and one at the end.

    Also gives the seconds that its run took.
    """
    session, script = _build_session(cdp_url, scratch), _ScriptedAgentModel(actions)
    llm: Any = script
    agent: Agent[Any, Any] = Agent(
        task, llm, browser_session=session, use_judge=False, enable_signal_handler=False, max_failures=1
    )
    began = time.perf_counter()
    try:
        await agent.run(max_steps=len(actions) + 5)
        seconds = time.perf_counter() - began
    finally:
        await session.kill()
        await asyncio.to_thread(shutil.rmtree, agent.agent_directory, ignore_errors=True)
    return script.calls, seconds


def _schema_chars(reply: Any) -> int:
    return len(json.dumps(SchemaOptimizer.create_optimized_json_schema(reply)))
