"""browser-use's own Agent, with its default settings and a scripted model, for the benchmark to stand beside."""

import asyncio
import json
import logging
import re
import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from asusual.core.errors import BrowserError
from asusual.core.page import Action
from asusual.core.quiet import quiet_import

with quiet_import():
    from browser_use.agent.service import Agent
    from browser_use.browser.profile import BrowserProfile
    from browser_use.browser.session import BrowserSession
    from browser_use.llm.schema import SchemaOptimizer
    from browser_use.llm.views import ChatInvokeCompletion


@dataclass
class Call:
    """One call to a model: when it came, and the characters in its messages and in its reply's schema."""

    time: float
    messages: int
    schema: int


@dataclass
class _Script:
    """A model that answers at once. It finds each control by its id attribute, the target's name in lower case."""

    actions: list[Action]
    calls: list[Call] = field(default_factory=list)
    model = name = model_name = provider = "scripted"
    _verified_api_keys = True

    async def ainvoke(self, messages: list[Any], output_format: Any = None, **_: Any) -> Any:
        began = time.perf_counter()
        schema = self.calls[0].schema if self.calls else _size(output_format)
        self.calls.append(Call(began, sum(len(message.text) for message in messages), schema))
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


async def run_stock_agent(cdp_url: str, task: str, actions: list[Action], scratch: Path) -> tuple[list[Call], float]:
    """Does the actions on the page that the browser shows. There is one call before each, and one at the end.

    Also gives the seconds that its run took.
    """
    logging.getLogger("browser_use").addHandler(logging.NullHandler())
    profile = BrowserProfile(
        cdp_url=cdp_url, user_data_dir=scratch, downloads_path=scratch, enable_default_extensions=False
    )
    session, script = BrowserSession(browser_profile=profile), _Script(actions)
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


def _size(reply: Any) -> int:
    return len(json.dumps(SchemaOptimizer.create_optimized_json_schema(reply)))
