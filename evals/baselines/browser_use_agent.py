"""browser-use's own Agent as the executor, without our guard."""

from typing import TYPE_CHECKING

from asusual.core.errors import AsusualError, SettingsError
from asusual.core.execution import Job, StepResult, Trail
from asusual.core.page import Action, Browser
from asusual.core.runs.usage import record_usage
from asusual.core.settings import Settings, load_settings
from asusual.core.utils.imports import preload
from asusual.tools.chat.role_models import NO_MODEL

if TYPE_CHECKING:
    from asusual.tools.browser.agents.stock import StockAgentResult


class BrowserUseAgent:
    """An executor that drives the run's browser directly, so the allowed sites apply and the guard does not.

    It needs a model that is set by name, not as an object.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings = settings or load_settings()
        self._model = settings.policy_model or settings.model or NO_MODEL
        if self._model.lower() == NO_MODEL:
            raise SettingsError("The baseline BrowserUseAgent needs a model's name. Set ASUSUAL_MODEL.")

    async def execute(self, job: Job, browser: Browser) -> Trail:
        if start_url := next((step.value for step in job.plan.steps if step.kind == "open"), None):
            await browser.perform(Action(kind="navigate", value=start_url))
        preferences = [
            f"- {constraint.describe()}{'' if constraint.hard else ' (where the site allows)'}"
            for constraint in job.constraints
        ]
        task = "\n".join([job.request.text, "The site is open. This person's preferences:", *preferences])
        result = await self.run(task, browser.cdp_url)
        record_usage("executor", result.usage)
        done = result.claims_success
        reason = "" if done else result.error
        results = [StepResult(plan_step=step.id, done=done, reason=reason) for step in job.plan.steps]
        return Trail(steps=result.steps, results=results, answer=result.answer)

    async def run(self, task: str, cdp_url: str, start_url: str | None = None) -> "StockAgentResult":
        """Runs the Agent on a task in plain words, with no other role of ours."""
        await preload("asusual.tools.browser.agents.stock")
        from asusual.tools.browser.agents.stock import run_stock_agent_with_model

        result = await run_stock_agent_with_model(task, cdp_url, self._model, self._settings, start_url)
        # The Agent catches its model's errors, so a wrong API key would otherwise look like a low score.
        if result.error and not result.usage.calls:
            raise AsusualError(f"browser-use's Agent got no answer from its model: {result.error}")
        return result
