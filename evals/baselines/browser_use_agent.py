"""browser-use's own Agent as the executor, unguarded."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from asusual.core.errors import AsusualError, SettingsError
from asusual.core.execution import Job, StepResult, Trail
from asusual.core.page import Action, Browser
from asusual.core.runs.usage import record_usage
from asusual.core.settings import Settings, load_settings
from asusual.tools.chat.role_models import NO_MODEL

if TYPE_CHECKING:
    from asusual.tools.browser.agents.stock import StockAgentResult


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
        account = await self.run(task, browser.cdp_url)
        record_usage("executor", account.usage)
        done, reason = account.claims_success, "" if account.claims_success else account.error
        results = [StepResult(plan_step=step.id, done=done, reason=reason) for step in job.plan.steps]
        return Trail(steps=account.steps, results=results, answer=account.answer)

    async def run(self, task: str, cdp_url: str, start_url: str | None = None) -> "StockAgentResult":
        """Runs the Agent on a task in plain words, with no other role of ours."""
        adapter = await asyncio.to_thread(import_module, "asusual.tools.browser.agents.stock")  # it takes seconds
        account: StockAgentResult = await adapter.run_with_model(task, cdp_url, self._model, self._settings, start_url)
        if account.error and not account.usage.calls:  # it swallows errors, so a wrong key would pass for a low score
            raise AsusualError(f"browser-use's Agent got no answer from its model: {account.error}")
        return account
