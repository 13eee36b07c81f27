"""Holds the effect of the action in progress, to which the browser's event handlers add what they see."""

from asusual.core.page import ActionEffect
from asusual.tools.browser.cdp.channel import Json
from asusual.tools.browser.cdp.tabs import Tab, Tabs
from asusual.tools.browser.page_script import STORAGE_WRITE_BINDING


class EffectRecorder:
    def __init__(self, tabs: Tabs) -> None:
        self.current = ActionEffect()
        self.is_active = False
        """Whether the agent is using the browser. Between its steps, a person may be."""
        self._tabs = tabs
        self._popup_effects: dict[Tab, ActionEffect] = {}
        tabs.cdp.on("Runtime.bindingCalled", self._on_binding_called)

    def begin_action(self) -> ActionEffect:
        self.current = ActionEffect()
        self._popup_effects = {}
        return self.current

    def effect_in(self, tab: Tab) -> ActionEffect:
        """Returns where to record an event in this tab. A pop-up's events are kept apart from the action's."""
        # A pop-up that is being closed has left `Tabs.popups`, but can still open a dialog until it is gone.
        if tab not in self._tabs.open:
            return self._popup_effects.setdefault(tab, ActionEffect())
        return self.current

    def adopt_popup_effect(self, tab: Tab) -> None:
        """Adds a pop-up's events to the action's effect, once the session has switched to that pop-up."""
        popup_effect = self._popup_effects.pop(tab, ActionEffect())
        for name, value in popup_effect.model_dump(exclude_defaults=True).items():
            setattr(self.current, name, value)

    def _on_binding_called(self, event: Json, session: str | None) -> None:
        if event["name"] == STORAGE_WRITE_BINDING and self.is_active and (tab := self._tabs.by_session(session)):
            self.effect_in(tab).stored = True
