"""What the browser would ask a person: dialogs and file choosers."""

from asusual.core.page import ActionEffect
from asusual.tools.browser.cdp.channel import Json
from asusual.tools.browser.cdp.tabs import Tab, Tabs
from asusual.tools.browser.page_script import STORAGE_WRITE_BINDING


class DialogHandler:
    def __init__(self, tabs: Tabs, *, attended: bool) -> None:
        """In an `attended` browser, a dialog that opens between actions is left to the person at the window."""
        self.effect = ActionEffect()
        self.acting = False
        self.approved_text: str | None = None
        self.file_chooser: tuple[str | None, int] | None = None
        self._tabs = tabs
        self._wire = tabs.cdp
        self._attended = attended
        self._unanswered: dict[str | None, Json] = {}
        self._in_popups: dict[Tab, ActionEffect] = {}
        self._wire.on("Page.javascriptDialogOpening", self._opened)
        self._wire.on("Page.javascriptDialogClosed", self._closed)
        self._wire.on("Page.fileChooserOpened", self._choosing)
        self._wire.on("Runtime.bindingCalled", self._stored)

    def begin_action(self, accept: str | None) -> ActionEffect:
        self.effect, self.approved_text, self._in_popups = ActionEffect(), accept, {}
        return self.effect

    def take_over(self) -> None:
        self.acting = True
        for session, dialog in list(self._unanswered.items()):
            self._opened(dialog, session)
        self._unanswered.clear()

    def effect_in(self, tab: Tab) -> ActionEffect:
        """What happens in a pop-up is no effect of the action, unless the pop-up is followed."""
        return self._in_popups.setdefault(tab, ActionEffect()) if tab in self._tabs.popups else self.effect

    def adopt_popup_effect(self, tab: Tab) -> None:
        for name, value in self._in_popups.pop(tab, ActionEffect()).model_dump(exclude_defaults=True).items():
            setattr(self.effect, name, value)

    def _opened(self, dialog: Json, session: str | None) -> None:
        if (tab := self._tabs.by_session(session)) is None:
            return
        if self._attended and not self.acting:
            self._unanswered[session] = dialog
            return
        text = dialog["message"] or "(a dialog with no text)"
        effect, accept = self.effect_in(tab), dialog["type"] in ("alert", "beforeunload")
        if dialog["type"] == "alert":
            effect.alert = text
        elif not accept and text == self.approved_text:
            accept, self.approved_text = True, None  # one approval, one dialog
        elif not accept:
            effect.dialog = text
        answer = {"accept": accept, "promptText": dialog.get("defaultPrompt", "")}
        self._wire.send_nowait("Page.handleJavaScriptDialog", answer, session)

    def _closed(self, _: Json, session: str | None) -> None:
        self._unanswered.pop(session, None)

    def _choosing(self, event: Json, session: str | None) -> None:
        if "backendNodeId" in event:
            self.file_chooser = session, event["backendNodeId"]

    def _stored(self, event: Json, session: str | None) -> None:
        if event["name"] == STORAGE_WRITE_BINDING and self.acting and (tab := self._tabs.by_session(session)):
            self.effect_in(tab).stored = True
