"""What the browser would ask a person: dialogs and file choosers."""

from asusual.core.page import Effect
from asusual.tools.browser.scripts import STORED_BINDING
from asusual.tools.browser.tabs import Tab, Tabs
from asusual.tools.browser.wire import Json


class Prompts:
    def __init__(self, tabs: Tabs, *, attended: bool) -> None:
        """In an `attended` browser, a dialog that opens between actions is left to the person at the window."""
        self.effect = Effect()
        self.acting = False
        self.accept: str | None = None
        self.chooser: tuple[str | None, int] | None = None
        self._tabs = tabs
        self._wire = tabs.wire
        self._attended = attended
        self._unanswered: dict[str | None, Json] = {}
        self._in_popups: dict[Tab, Effect] = {}
        self._wire.on("Page.javascriptDialogOpening", self._opened)
        self._wire.on("Page.javascriptDialogClosed", self._closed)
        self._wire.on("Page.fileChooserOpened", self._choosing)
        self._wire.on("Runtime.bindingCalled", self._stored)

    def begin(self, accept: str | None) -> Effect:
        self.effect, self.accept, self._in_popups = Effect(), accept, {}
        return self.effect

    def take_over(self) -> None:
        self.acting = True
        for session, dialog in list(self._unanswered.items()):
            self._opened(dialog, session)
        self._unanswered.clear()

    def effect_in(self, tab: Tab) -> Effect:
        """What happens in a pop-up is no effect of the action, unless the pop-up is followed."""
        return self._in_popups.setdefault(tab, Effect()) if tab in self._tabs.popups else self.effect

    def follow(self, tab: Tab) -> None:
        for name, value in self._in_popups.pop(tab, Effect()).model_dump(exclude_defaults=True).items():
            setattr(self.effect, name, value)

    def _opened(self, dialog: Json, session: str | None) -> None:
        if (tab := self._tabs.of(session)) is None:
            return
        if self._attended and not self.acting:
            self._unanswered[session] = dialog
            return
        text = dialog["message"] or "(a dialog with no text)"
        effect, accept = self.effect_in(tab), dialog["type"] in ("alert", "beforeunload")
        if dialog["type"] == "alert":
            effect.alert = text
        elif not accept and text == self.accept:
            accept, self.accept = True, None  # one approval, one dialog
        elif not accept:
            effect.dialog = text
        answer = {"accept": accept, "promptText": dialog.get("defaultPrompt", "")}
        self._wire.post("Page.handleJavaScriptDialog", answer, session)

    def _closed(self, _: Json, session: str | None) -> None:
        self._unanswered.pop(session, None)

    def _choosing(self, event: Json, session: str | None) -> None:
        if "backendNodeId" in event:
            self.chooser = session, event["backendNodeId"]

    def _stored(self, event: Json, session: str | None) -> None:
        if event["name"] == STORED_BINDING and self.acting and (tab := self._tabs.of(session)):
            self.effect_in(tab).stored = True
