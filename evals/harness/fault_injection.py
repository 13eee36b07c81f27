"""The `faults` condition, which tests whether the agent notices that an action had no effect."""

from asusual.core.page import Action, ActionEffect, Page
from asusual.core.settings import Settings
from asusual.evals.harness.tracing import RoleTracer, expects_effect
from asusual.tools.browser.registry import BrowserRegistry, LiveBrowser
from asusual.tools.browser.session import BrowserOptions


class ActionDroppingBrowsers(BrowserRegistry):
    """Opens browsers that drop the first action after the site opens, as a site does if its scripts are not loaded."""

    def __init__(self, settings: Settings, tracer: RoleTracer) -> None:
        super().__init__(settings)
        self._tracer = tracer

    async def open(self, run_id: str, options: BrowserOptions) -> LiveBrowser:
        live = await super().open(run_id, options)
        perform = live.browser.perform
        site_opened = False

        async def perform_or_drop(action: Action) -> Page:
            nonlocal site_opened
            if site_opened and self._tracer.dropped_action_page is None and expects_effect(action):
                page = (await live.browser.observe()).model_copy(update={"effect": ActionEffect()})
                self._tracer.dropped_action_page = page
                return page
            site_opened = True
            return await perform(action)

        live.browser.perform = perform_or_drop  # type: ignore[method-assign]
        return live
