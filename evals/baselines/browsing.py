"""browser-use's own Agent as the executor."""

import asyncio
import logging
import shutil
import tempfile
from pathlib import Path
from typing import Any, get_args

from asusual.core.errors import SettingsError
from asusual.core.events import Target
from asusual.core.execution import Job, Step, StepResult, Trail, Verdict
from asusual.core.meter import Usage, count
from asusual.core.page import Action, ActionKind, Browser
from asusual.core.quiet import quiet_import
from asusual.core.settings import Settings, load_settings
from asusual.tools.chat.models import NO_MODEL

_KINDS = {"input": "type", "select_dropdown": "select", "send_keys": "press", "go_back": "back", "search": "navigate"}


class BrowserUseAgent:
    """It needs a model, by name. It drives the run's browser itself: the allowed sites hold, the guard does not."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings = settings or load_settings()
        self._model = settings.policy_model or settings.model or NO_MODEL
        if self._model.lower() == NO_MODEL:
            raise SettingsError("The baseline BrowserUseAgent needs a model's name. Set ASUSUAL_MODEL.")

    async def execute(self, job: Job, browser: Browser) -> Trail:
        if start := next((step.value for step in job.plan.steps if step.kind == "open"), None):
            await browser.perform(Action(kind="navigate", value=start))
        wishes = [f"- {each.describe()}{'' if each.hard else ' (where the site allows)'}" for each in job.constraints]
        task = "\n".join([job.request.text, "The site is open. This person's preferences:", *wishes])
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            agent = await asyncio.to_thread(self._agent, task, browser.cdp_url, Path(scratch))
            try:
                history = await agent.run(max_steps=self._settings.max_steps)
            finally:
                await agent.browser_session.stop()
                await asyncio.to_thread(shutil.rmtree, agent.agent_directory, ignore_errors=True)
        if used := history.usage:
            tokens = {"input_tokens": used.total_prompt_tokens, "output_tokens": used.total_completion_tokens}
            count("executor", Usage(calls=used.entry_count, **tokens))
        done, reason = bool(history.is_successful()), next(filter(None, reversed(history.errors())), "")
        results = [StepResult(plan_step=step.id, done=done, reason="" if done else reason) for step in job.plan.steps]
        return Trail(steps=_steps(history.history), results=results, answer=history.final_result())

    def _agent(self, task: str, cdp_url: str, scratch: Path) -> Any:
        with quiet_import():
            from browser_use import Agent, BrowserProfile, BrowserSession, ChatOpenAI

        logging.getLogger("browser_use").addHandler(logging.NullHandler())
        settings, key = self._settings, self._settings.openai_api_key
        model = ChatOpenAI(
            model=self._model,
            base_url=settings.openai_base_url,
            api_key=key.get_secret_value() if key else "none",
            timeout=settings.model_timeout,
            max_retries=settings.model_retries,
        )
        profile = BrowserProfile(
            cdp_url=cdp_url,
            user_data_dir=scratch,
            downloads_path=scratch,
            enable_default_extensions=False,
            keep_alive=True,
        )
        return Agent(
            task,
            model,
            browser_session=BrowserSession(browser_profile=profile),
            use_vision=settings.vision,
            use_judge=False,
            directly_open_url=False,
            enable_signal_handler=False,
        )


def _steps(items: list[Any]) -> list[Step]:
    """Its own account. Each item holds the page before its actions, so the next one tells where they led."""
    steps: list[Step] = []
    for item, following in zip(items, [*items[1:], *items[-1:]], strict=True):
        actions = item.model_output.action if item.model_output else []
        for action, element, result in zip(actions, item.state.interacted_element, item.result, strict=False):
            order: dict[str, dict[str, Any]] = action.model_dump(exclude_none=True) or {"done": {}}
            name, given = next(iter(order.items()))
            kind: Any = _KINDS.get(name, name)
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
