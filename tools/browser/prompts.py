"""What the browser would ask a person: dialogs, file choosers and downloads."""

import asyncio
import itertools
import re
from pathlib import Path

from asusual.core.page import Effect
from asusual.tools.browser.scripts import STORED_BINDING
from asusual.tools.browser.tabs import Tabs
from asusual.tools.browser.wire import Json

LONGEST_FILE_NAME = 120


class Prompts:
    def __init__(self, tabs: Tabs, downloads: Path | None, *, attended: bool) -> None:
        """In an `attended` browser, a dialog that opens between actions is left to the person at the window."""
        self.effect = Effect()
        self.acting = False
        self.accept: str | None = None
        self.chooser: tuple[str | None, int] | None = None
        self._tabs = tabs
        self._wire = tabs.wire
        self._folder = downloads and downloads.absolute()
        self._attended = attended
        self._unanswered: dict[str | None, Json] = {}
        self._downloading: dict[str, str] = {}
        self._wire.on("Page.javascriptDialogOpening", self._opened)
        self._wire.on("Page.javascriptDialogClosed", self._closed)
        self._wire.on("Page.fileChooserOpened", self._choosing)
        self._wire.on("Runtime.bindingCalled", self._stored)
        self._wire.on("Browser.downloadWillBegin", self._download_began)
        self._wire.on("Browser.downloadProgress", self._download_moved)

    async def start(self) -> None:
        # Under an id, not the name that the site gives, until it is whole.
        keep = {"behavior": "allowAndName", "downloadPath": str(self._folder)} if self._folder else {"behavior": "deny"}
        await self._wire.send("Browser.setDownloadBehavior", keep | {"eventsEnabled": True} | self._tabs.scope)

    def take_over(self) -> None:
        self.acting = True
        for session, dialog in list(self._unanswered.items()):
            self._opened(dialog, session)
        self._unanswered.clear()

    async def until_downloaded(self, seconds: float) -> None:
        if not await self._wire.until(lambda: not self._downloading, seconds):
            self.effect.detail = f"{', '.join(self._downloading.values())} is still downloading"

    def _opened(self, dialog: Json, session: str | None) -> None:
        if self._tabs.of(session) is None:
            return
        if self._attended and not self.acting:
            self._unanswered[session] = dialog
            return
        text = dialog["message"] or "(a dialog with no text)"
        accept = dialog["type"] in ("alert", "beforeunload")
        if dialog["type"] == "alert":
            self.effect.alert = text
        elif not accept and text == self.accept:
            accept, self.accept = True, None  # one approval, one dialog
        elif not accept:
            self.effect.dialog = text
        answer = {"accept": accept, "promptText": dialog.get("defaultPrompt", "")}
        self._wire.post("Page.handleJavaScriptDialog", answer, session)

    def _closed(self, _: Json, session: str | None) -> None:
        self._unanswered.pop(session, None)

    def _choosing(self, event: Json, session: str | None) -> None:
        if "backendNodeId" in event:
            self.chooser = session, event["backendNodeId"]

    def _stored(self, event: Json, session: str | None) -> None:
        if event["name"] == STORED_BINDING and self.acting and self._tabs.of(session):
            self.effect.stored = True

    def _download_began(self, event: Json, _: str | None) -> None:
        if self._folder:
            self._downloading[event["guid"]] = event["suggestedFilename"]
        else:
            self.effect.refused = "not_allowed"
            self.effect.detail = f"{event['suggestedFilename']} was not downloaded: this run has no folder for it"

    def _download_moved(self, event: Json, _: str | None) -> None:
        if event["guid"] in self._downloading and event["state"] == "completed":
            self._wire.spawn(self._keep(event["guid"]))
        elif event["state"] == "canceled" and (name := self._downloading.pop(event["guid"], None)):
            self.effect.detail = f"the download of {name} failed"

    async def _keep(self, id: str) -> None:
        assert self._folder
        try:
            self.effect.download = str(await asyncio.to_thread(_rename, self._folder / id, self._downloading[id]))
        except OSError as error:
            self.effect.detail = f"{self._downloading[id]} could not be kept in {self._folder}: {error.strerror}"
        finally:
            del self._downloading[id]
            self._wire.stir()


def _rename(file: Path, suggested: str) -> Path:
    """To a name that stays in the folder and replaces nothing."""
    name = Path(re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", suggested).strip(". ")[-LONGEST_FILE_NAME:] or "download")
    names = itertools.chain([name.name], (f"{name.stem} ({n}){name.suffix}" for n in itertools.count(2)))
    return file.rename(next(path for path in map(file.with_name, names) if not path.exists()))
