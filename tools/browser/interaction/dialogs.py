"""Answers JavaScript dialogs, and notes when a file chooser opens."""

from typing import NamedTuple

from asusual.tools.browser.cdp.channel import Json
from asusual.tools.browser.cdp.tabs import Tabs
from asusual.tools.browser.effects import EffectRecorder


class FileChooser(NamedTuple):
    session: str | None
    backend_node_id: int


class DialogHandler:
    """Accepts alerts and "leave this page?" dialogs. Dismisses a confirm or prompt unless its text was approved.

    In a `headed` browser, a dialog that opens between actions is left for the person at the window.
    """

    def __init__(self, tabs: Tabs, effects: EffectRecorder, *, headed: bool) -> None:
        self.approved_text: str | None = None
        """The text of the one dialog that the current action may accept."""
        self.file_chooser: FileChooser | None = None
        self._tabs = tabs
        self._effects = effects
        self._headed = headed
        self._unanswered: dict[str | None, Json] = {}
        tabs.cdp.on("Page.javascriptDialogOpening", self._on_dialog_opened)
        tabs.cdp.on("Page.javascriptDialogClosed", self._on_dialog_closed)
        tabs.cdp.on("Page.fileChooserOpened", self._on_file_chooser_opened)

    def answer_open_dialogs(self) -> None:
        """Answers the dialogs that the person left open, since they block the page."""
        for session, dialog in list(self._unanswered.items()):
            self._on_dialog_opened(dialog, session)
        self._unanswered.clear()

    def _on_dialog_opened(self, dialog: Json, session: str | None) -> None:
        if (tab := self._tabs.by_session(session)) is None:
            return
        if self._headed and not self._effects.is_active:
            self._unanswered[session] = dialog
            return
        text = dialog["message"] or "(a dialog with no text)"
        effect = self._effects.effect_in(tab)
        accept = dialog["type"] in ("alert", "beforeunload")
        if dialog["type"] == "alert":
            effect.alert = text
        elif not accept and text == self.approved_text:
            accept = True
            self.approved_text = None
        elif not accept:
            effect.dialog = text
        answer = {"accept": accept, "promptText": dialog.get("defaultPrompt", "")}
        self._tabs.cdp.send_nowait("Page.handleJavaScriptDialog", answer, session)

    def _on_dialog_closed(self, _: Json, session: str | None) -> None:
        self._unanswered.pop(session, None)

    def _on_file_chooser_opened(self, event: Json, session: str | None) -> None:
        if "backendNodeId" in event:
            self.file_chooser = FileChooser(session, event["backendNodeId"])
