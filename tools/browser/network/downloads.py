"""Keeps what is downloaded, within a size and a time. Only whole files reach the user's folder."""

import asyncio
import itertools
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from asusual.core.page import ActionEffect
from asusual.core.settings import Settings, env_var_name
from asusual.core.web.browser_files import PARTIAL_DOWNLOAD_SUFFIX, record_download_source
from asusual.tools.browser.cdp.channel import Json
from asusual.tools.browser.cdp.tabs import Tabs
from asusual.tools.browser.options import BrowserOptions

MAX_FILE_NAME_CHARS = 120
MEGABYTE = 10**6
CANCEL_WAIT_S = 3


@dataclass
class _Download:
    name: str
    url: str
    page_url: str
    alarm: asyncio.TimerHandle
    is_ending: bool = False


class DownloadManager:
    def __init__(
        self,
        tabs: Tabs,
        settings: Settings,
        options: BrowserOptions,
        scratch: Path | None,
        effect: Callable[[], ActionEffect],
    ) -> None:
        """`scratch` is a folder that goes with the browser, however that ends. An attached browser has none."""
        self._tabs = tabs
        self._wire = tabs.cdp
        self._settings = settings
        self._folder = options.downloads and options.downloads.absolute()
        self._sources = options.download_sources
        self._parts = scratch / "downloads" if scratch and self._folder else self._folder
        self._effect = effect
        self._running: dict[str, _Download] = {}
        self._stopped: dict[str, str] = {}
        """Why, by URL. A second try is stopped at once."""
        self._wire.on("Browser.downloadWillBegin", self._began)
        self._wire.on("Browser.downloadProgress", self._moved)

    async def start(self) -> None:
        # Under an id, not the name that the site gives, until it is whole.
        keep = {"behavior": "allowAndName", "downloadPath": str(self._parts)} if self._parts else {"behavior": "deny"}
        await self._wire.send("Browser.setDownloadBehavior", keep | {"eventsEnabled": True} | self._tabs.context_params)

    async def wait_until_done(self) -> None:
        if self._running:
            await self._wire.wait_until(lambda: not self._running, self._settings.download_timeout + CANCEL_WAIT_S)

    async def discard_unfinished(self) -> None:
        """Once the browser has gone."""
        for id, download in list(self._running.items()):
            download.alarm.cancel()
            await asyncio.to_thread(self._remove, id)

    def _began(self, event: Json, _: str | None) -> None:
        id, name = event["guid"], event["suggestedFilename"]
        if self._folder is None:
            self._refuse(name, "this run has no folder for it")
            return
        seconds = self._settings.download_timeout
        too_slow = f"it took longer than {seconds:g} s ({env_var_name('download_timeout')})"
        alarm = asyncio.get_running_loop().call_later(seconds, self._stop, id, too_slow)
        self._running[id] = _Download(name, event["url"], self._tabs.open[-1].url, alarm)
        if event["url"] in self._stopped:
            self._stop(id, self._stopped[event["url"]])

    def _moved(self, event: Json, _: str | None) -> None:
        id, most = event["guid"], self._settings.download_megabytes
        if (download := self._running.get(id)) is None:
            return
        if max(event["receivedBytes"], event["totalBytes"]) > most * MEGABYTE:
            self._stop(id, f"it is larger than {most:g} MB ({env_var_name('download_megabytes')})")
        if event["state"] != "inProgress" and not download.is_ending:
            download.is_ending = True
            download.alarm.cancel()
            self._wire.spawn(self._end(id, whole=event["state"] == "completed"))

    def _stop(self, id: str, reason: str) -> None:
        self._stopped.setdefault(self._running[id].url, reason)
        self._wire.send_nowait("Browser.cancelDownload", {"guid": id} | self._tabs.context_params)

    def _refuse(self, name: str, reason: str) -> None:
        effect = self._effect()
        effect.refused, effect.detail = "not_allowed", f"{name} was not downloaded: {reason}"

    async def _end(self, id: str, *, whole: bool) -> None:
        download = self._running[id]
        try:
            if download.url in self._stopped:
                self._refuse(download.name, self._stopped[download.url])
            elif whole:
                self._effect().download = str(await asyncio.to_thread(self._keep, id, download))
            else:
                self._effect().detail = f"the download of {download.name} failed"
        except OSError as error:
            self._effect().detail = f"{download.name} could not be kept in {self._folder}: {error.strerror}"
        finally:
            await asyncio.to_thread(self._remove, id)
            del self._running[id]
            self._wire.wake_waiters()

    def _keep(self, id: str, download: _Download) -> Path:
        assert self._folder and self._parts
        self._folder.mkdir(parents=True, exist_ok=True)
        # From another disk this is a copy, which can fail half-way.
        part = Path(shutil.move(self._parts / id, self._folder / f"{id}{PARTIAL_DOWNLOAD_SUFFIX}"))
        file = _unique_path(self._folder, download.name)
        if self._sources:
            record_download_source(self._sources, file.name, [download.page_url, download.url])
        return part.rename(file)

    def _remove(self, id: str) -> None:
        for folder in filter(None, (self._parts, self._folder)):
            for name in (id, f"{id}{PARTIAL_DOWNLOAD_SUFFIX}"):
                with suppress(OSError):  # on Windows the browser may still hold it, and then removes it itself
                    (folder / name).unlink()


def _unique_path(folder: Path, suggested: str) -> Path:
    """A name that stays in the folder and replaces nothing."""
    name = Path(re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", suggested).strip(". ")[-MAX_FILE_NAME_CHARS:] or "download")
    names = itertools.chain([name.name], (f"{name.stem} ({n}){name.suffix}" for n in itertools.count(2)))
    return next(path for name in names if not (path := folder / name).exists())
