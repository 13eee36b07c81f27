"""Runs browser-use's Agent without a browser: it is shown a page and proposes actions for the caller to carry out.

It gets no CDP URL, none of its built-in tools and no file system, so it cannot act, accept a dialog or read a secret,
whatever its model replies. It keeps its own prompt, memory and planning.
"""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel, Field, create_model, field_validator

from asusual.core.page import Page
from asusual.core.utils.telemetry import without_telemetry
from asusual.tools.browser.agents.import_cleanup import remove_default_downloads_folder
from asusual.tools.chat.chat import Chat

with without_telemetry():
    from browser_use.agent.service import Agent
    from browser_use.agent.views import ActionResult, AgentOutput, AgentState, AgentStepInfo
    from browser_use.browser.views import BrowserStateSummary
    from browser_use.dom.views import SerializedDOMState
    from browser_use.llm.views import ChatInvokeCompletion
    from browser_use.tools.service import Tools

# The number of past steps in the prompt. Each carries the Agent's memory forward, so older ones add little.
MAX_HISTORY_ITEMS = 20
_UNLIMITED = 1_000_000
# The last prompt is left out of the state, because it holds the page and the user's history.
_SAVED_STATE_FIELDS: dict[str, Any] = {
    **dict.fromkeys(("n_steps", "plan", "current_plan_item_index", "plan_generation_step"), True),
    "last_model_output": {"evaluation_previous_goal", "memory", "next_goal"},
    "message_manager_state": {"agent_history_items"},
}
_log = logging.getLogger("browser_use.Agent")
logging.getLogger("browser_use").addHandler(logging.NullHandler())
remove_default_downloads_folder()


@dataclass
class AgentProposal:
    actions: list[BaseModel]
    """Instances of the models that `GuardedAgent` was given."""
    memory: str
    state: dict[str, Any]
    """The Agent's state as plain JSON, to pass to the next call, which may be in another process."""


class GuardedAgent:
    """One instance can serve any number of concurrent runs. The constructor blocks."""

    def __init__(self, chat: Chat, actions: Mapping[str, type[BaseModel]], instructions: str) -> None:
        """`actions` maps each action's name to a model of its parameters, whose docstring describes it to the Agent."""
        self._chat, self._actions = chat, actions
        listed = (f"- {name}({', '.join(model.model_fields)}): {model.__doc__}" for name, model in actions.items())
        self._instructions = "\n".join([instructions, "<actions>", *listed, "</actions>"])
        self._tools: Tools[Any] = Tools()
        self._tools.registry.registry.actions.clear()
        for name, parameters in actions.items():
            self._tools.action(parameters.__doc__ or "", param_model=parameters)(_stub_action(name))
        self._reply = _build_reply_model(self._tools.registry.create_action_model(), list(actions))

    async def propose(
        self,
        task: str,
        page: Page,
        describe: Callable[[float], str],
        state: Mapping[str, Any] | None,
        results: Sequence[str],
    ) -> AgentProposal | None:
        """Runs one step of the Agent. Returns None if its model gives no usable answer.

        `describe` renders the page and its context at a given fraction of their usual size. `state` comes from the last
        proposal, and `results` says what happened to that proposal's actions.
        """
        model = _ChatAdapter(self._chat, self._reply, describe, page.screenshot)
        agent = await asyncio.to_thread(self._build_agent, task, page, model, _restore_state(state, results))
        try:
            await agent.step(AgentStepInfo(step_number=agent.state.n_steps - 1, max_steps=_UNLIMITED))
        except _NoReply:
            return None
        output = agent.state.last_model_output
        assert output
        chosen = (next(iter(action.model_dump(exclude_unset=True).items())) for action in output.action)
        return AgentProposal(
            actions=[self._actions[name].model_validate(parameters) for name, parameters in chosen],
            memory=output.memory or "",
            state=agent.state.model_dump(mode="json", include=_SAVED_STATE_FIELDS),
        )

    def _build_agent(self, task: str, page: Page, model: Any, state: AgentState) -> "_ProposeOnlyAgent":
        session: Any = _StubBrowserSession(page)
        return _ProposeOnlyAgent(
            task,
            model,
            browser_session=session,
            tools=self._tools,
            injected_agent_state=state,
            extend_system_message=self._instructions,
            max_history_items=MAX_HISTORY_ITEMS,
            use_vision=False,
            use_judge=False,
            directly_open_url=False,
            enable_signal_handler=False,
            message_compaction=False,
            # The graph enforces the limits on loops, steps and time.
            loop_detection_enabled=False,
            llm_timeout=_UNLIMITED,
            # It would otherwise shorten long queries, which hold the user's filters.
            _url_shortening_limit=_UNLIMITED,
        )


def _stub_action(name: str) -> Callable[..., Any]:
    async def action(params: BaseModel) -> None:
        raise RuntimeError(f"{name} is only ever proposed")

    action.__name__ = name
    return action


def _build_reply_model(action: type[BaseModel], names: list[str]) -> type[AgentOutput]:
    """Returns the Agent's reply model, without the schema keywords that strict servers reject."""

    def reject_unknown_actions(entries: Any) -> Any:
        for entry in entries if isinstance(entries, list) else []:
            if isinstance(entry, dict) and (unknown := entry.keys() - names):
                raise ValueError(f"there is no action {min(unknown)!r} here, only {', '.join(names)}")
        return entries

    validators: Any = {"known": field_validator("action", mode="before")(reject_unknown_actions)}
    actions: Any = list[action]  # type: ignore[valid-type]
    return create_model(
        "AgentOutput", __base__=AgentOutput, __validators__=validators, action=(actions, Field(min_length=1))
    )


def _restore_state(saved: Mapping[str, Any] | None, results: Sequence[str]) -> AgentState:
    if not saved:
        return AgentState()
    state = AgentState.model_validate({**saved, "last_model_output": {**saved["last_model_output"], "action": []}})
    state.last_result = [ActionResult(long_term_memory=line) for line in results]
    return state


class _NoReply(Exception):
    pass


@dataclass
class _ChatAdapter:
    """Presents a `Chat` as a browser-use model, so that our settings, retries and usage counts apply."""

    chat: Chat
    reply: type[AgentOutput]
    describe: Callable[[float], str]
    screenshot: str | None
    model = name = model_name = provider = "asusual"
    _verified_api_keys = True

    async def ainvoke(self, messages: list[Any], *args: Any, **kwargs: Any) -> Any:
        system, *rest = (message.text for message in messages)
        # Replace the Agent's empty description of the page with ours, and drop its step count.
        before, _, after = "\n".join(rest).rpartition("<browser_state>")
        after_step_info = after.partition("</step_info>")[2]

        def write(fraction: float) -> str:
            return f"{before}<browser_state>\n{self.describe(fraction)}\n</browser_state>{after_step_info}"

        reply = await self.chat.try_ask(system, write, self.reply, image=self.screenshot)
        if reply is None:
            raise _NoReply
        return ChatInvokeCompletion(completion=reply, usage=None)


class _StubBrowserSession:
    """Stands in for a `BrowserSession`. The page's text is put into the prompt by `_ChatAdapter`."""

    browser_profile = SimpleNamespace(demo_mode=False, downloads_path=None)

    def __init__(self, page: Page) -> None:
        self._page = page

    async def wait_if_captcha_solving(self) -> None:
        pass

    async def get_browser_state_summary(self, **_: Any) -> BrowserStateSummary:
        empty = SerializedDOMState(_root=None, selector_map={})
        return BrowserStateSummary(dom_state=empty, url=self._page.url, title=self._page.title, tabs=[])


class _ProposeOnlyAgent(Agent[Any, Any]):
    """An Agent with everything disabled that would act, write to disk or swallow an error."""

    @property
    def logger(self) -> logging.Logger:
        # The base class creates a logger per instance, and loggers are never freed.
        return _log

    async def multi_act(self, actions: Any) -> list[ActionResult]:
        return []

    async def _handle_step_error(self, error: Exception) -> None:
        raise error

    async def _finalize(self, browser_state_summary: Any) -> None:
        self.state.n_steps += 1

    def _set_file_system(self, file_system_path: str | None = None) -> None:
        self.file_system = None  # type: ignore[assignment]

    def _set_screenshot_service(self) -> None:
        pass

    def _setup_action_models(self) -> None:
        # `_ChatAdapter` already has the reply model, and rebuilding it would slow each step.
        self.AgentOutput = AgentOutput

    async def _update_action_models_for_page(self, page_url: str) -> None:
        pass
