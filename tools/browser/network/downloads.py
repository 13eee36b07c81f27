"""Saves downloads, within limits on size and time. Only complete files reach the user's folder."""

import asyncio
import itertools
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from asusual.core.settings import Settings, env_var_name
from asusual.core.web.browser_files import PARTIAL_DOWNLOAD_SUFFIX, record_download_source
from asusual.tools.browser.cdp.channel import Json
from asusual.tools.browser.cdp.tabs import Tabs
from asusual.tools.browser.effects import EffectRecorder
from asusual.tools.browser.options import BrowserOptions

MAX_FILE_NAME_CHARS = 120
MEGABYTE = 10**6
CANCEL_WAIT_S = 3


@dataclass
class _Download:
    name: str
    url: str
    page_url: str
    timer: asyncio.TimerHandle
    is_ending: bool = False


class DownloadManager:
    def __init__(
        self,
        tabs: Tabs,
        settings: Settings,
        options: BrowserOptions,
        temp_folder: Path | None,
        effects: EffectRecorder,
    ) -> None:
        """`temp_folder` holds partial downloads, and is removed with the browser. An attached browser has none."""
        self._tabs = tabs
        self._cdp = tabs.cdp
        self._settings = settings
        self._folder = options.downloads.absolute() if options.downloads else None
        self._sources_file = options.download_sources
        self._partial_folder = temp_folder / "downloads" if temp_folder and self._folder else self._folder
        self._effects = effects
        self._running: dict[str, _Download] = {}
        self._cancel_reasons: dict[str, str] = {}
        """The reason for each cancelled download, by URL. A second attempt at the same URL is cancelled at once."""
        self._cdp.on("Browser.downloadWillBegin", self._on_begin)
        self._cdp.on("Browser.downloadProgress", self._on_progress)

    async def start(self) -> None:
        # "allowAndName" saves a file under its GUID. It gets the site's name for it only once it is complete.
        behaviour = (
            {"behavior": "allowAndName", "downloadPath": str(self._partial_folder)}
            if self._partial_folder
            else {"behavior": "deny"}
        )
        await self._cdp.send(
            "Browser.setDownloadBehavior", behaviour | {"eventsEnabled": True} | self._tabs.context_params
        )

    async def wait_until_done(self) -> None:
        if self._running:
            await self._cdp.wait_until(lambda: not self._running, self._settings.download_timeout + CANCEL_WAIT_S)

    async def discard_unfinished(self) -> None:
        """Removes partial files. Call it after the browser has closed."""
        for guid, download in list(self._running.items()):
            download.timer.cancel()
            await asyncio.to_thread(self._remove_partial_files, guid)

    def _on_begin(self, event: Json, _: str | None) -> None:
        guid, name = event["guid"], event["suggestedFilename"]
        if self._folder is None:
            self._refuse(name, "this run has no folder for it")
            return
        seconds = self._settings.download_timeout
        too_slow = f"it took longer than {seconds:g} s ({env_var_name('download_timeout')})"
        timer = asyncio.get_running_loop().call_later(seconds, self._cancel, guid, too_slow)
        self._running[guid] = _Download(name, event["url"], self._tabs.open[-1].url, timer)
        if event["url"] in self._cancel_reasons:
            self._cancel(guid, self._cancel_reasons[event["url"]])

    def _on_progress(self, event: Json, _: str | None) -> None:
        guid, max_megabytes = event["guid"], self._settings.download_megabytes
        if (download := self._running.get(guid)) is None:
            return
        if max(event["receivedBytes"], event["totalBytes"]) > max_megabytes * MEGABYTE:
            self._cancel(guid, f"it is larger than {max_megabytes:g} MB ({env_var_name('download_megabytes')})")
        if event["state"] != "inProgress" and not download.is_ending:
            download.is_ending = True
            download.timer.cancel()
            self._cdp.spawn(self._finish(guid, completed=event["state"] == "completed"))

    def _cancel(self, guid: str, reason: str) -> None:
        self._cancel_reasons.setdefault(self._running[guid].url, reason)
        self._cdp.send_nowait("Browser.cancelDownload", {"guid": guid} | self._tabs.context_params)

    def _refuse(self, name: str, reason: str) -> None:
        effect = self._effects.current
        effect.refused, effect.detail = "not_allowed", f"{name} was not downloaded: {reason}"

    async def _finish(self, guid: str, *, completed: bool) -> None:
        download = self._running[guid]
        try:
            if download.url in self._cancel_reasons:
                self._refuse(download.name, self._cancel_reasons[download.url])
            elif completed:
                self._effects.current.download = str(await asyncio.to_thread(self._save, guid, download))
            else:
                self._effects.current.detail = f"the download of {download.name} failed"
        except OSError as error:
            self._effects.current.detail = f"{download.name} could not be kept in {self._folder}: {error.strerror}"
        finally:
            await asyncio.to_thread(self._remove_partial_files, guid)
            del self._running[guid]
            self._cdp.wake_waiters()

    def _save(self, guid: str, download: _Download) -> Path:
        """Moves a complete download into the user's folder, and returns its path."""
        assert self._folder and self._partial_folder
        self._folder.mkdir(parents=True, exist_ok=True)
        # Across file systems a move is a copy, which can fail half-way, so it goes to a partial name first.
        part = Path(shutil.move(self._partial_folder / guid, self._folder / f"{guid}{PARTIAL_DOWNLOAD_SUFFIX}"))
        file = _unique_path(self._folder, download.name)
        if self._sources_file:
            record_download_source(self._sources_file, file.name, [download.page_url, download.url])
        return part.rename(file)

    def _remove_partial_files(self, guid: str) -> None:
        for folder in filter(None, (self._partial_folder, self._folder)):
            for name in (guid, f"{guid}{PARTIAL_DOWNLOAD_SUFFIX}"):
                # On Windows the browser may still have the file open, and then removes it itself.
                with suppress(OSError):
                    (folder / name).unlink()


def _unique_path(folder: Path, suggested: str) -> Path:
    """Returns an unused path in the folder for a name that a site suggested, with unsafe characters replaced."""
    name = Path(re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", suggested).strip(". ")[-MAX_FILE_NAME_CHARS:] or "download")
    names = itertools.chain([name.name], (f"{name.stem} ({n}){name.suffix}" for n in itertools.count(2)))
    return next(path for name in names if not (path := folder / name).exists())
