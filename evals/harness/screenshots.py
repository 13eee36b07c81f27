"""Screenshots for the histories of the bundled apps, rendered by Chromium when first needed and then cached."""

import asyncio
import hashlib
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from asusual.core.errors import BrowserError, SettingsError
from asusual.core.events import Event
from asusual.core.page import Action
from asusual.core.runs.usage import add_notice
from asusual.core.settings import Settings
from asusual.core.web.sites import site_of
from asusual.evals.harness.app_pool import AppPool, browser_settings_for_apps
from asusual.evals.sites.app_server import LAUNCHERS_DIR, AppServerError, find_missing_dependency
from asusual.evals.tasks import app_url
from asusual.tools.browser.chromium.discovery import find_chromium
from asusual.tools.browser.session import open_browser
from asusual.tools.images import to_small_jpeg

_APP_BY_HOST = {site_of(app_url(app)): app for app in ("shop", "forum", "routes", "instantsearch")}


class ScreenshotRenderer:
    """Renders a visit by opening its URL in a fresh copy of the app, so text that the user typed is not shown."""

    def __init__(self, apps: AppPool, settings: Settings) -> None:
        self._apps, self._settings = apps, settings
        self._lock = asyncio.Lock()

    def can_render(self, event: Event) -> bool:
        return event.action == "visit" and bool(event.url) and event.site in _APP_BY_HOST

    async def render(self, events: Sequence[Event]) -> dict[str, str]:
        """Returns base64 JPEGs by event id. An app that cannot be started adds a notice instead."""
        screenshots: dict[str, str] = {}
        for host, app in _APP_BY_HOST.items():
            urls = {event.id: event.url or "" for event in events if event.site == host and self.can_render(event)}
            async with self._lock:
                jpegs = await asyncio.to_thread(_read_cache, app, list(urls.values()))
                if missing := sorted(set(urls.values()) - jpegs.keys()):
                    jpegs |= await self._capture(app, missing)
            screenshots |= {event_id: jpegs[url] for event_id, url in urls.items() if jpegs.get(url)}
        return screenshots

    async def _capture(self, app: str, urls: Sequence[str]) -> dict[str, str]:
        jpegs = {}
        try:
            await asyncio.to_thread(find_chromium, self._settings)
            if program := await asyncio.to_thread(find_missing_dependency, app):
                raise AppServerError(f"It needs {program}, which is not installed.")
            async with self._apps.lease(app) as server:
                settings = self._settings.model_copy(
                    update=browser_settings_for_apps({app: server.port}, self._settings)
                )
                async with await open_browser(settings) as browser:
                    for url in urls:
                        page = await browser.perform(Action(kind="navigate", value=url))
                        if not page.is_broken:
                            jpegs[url] = await asyncio.to_thread(_write_cache, app, url, await browser.screenshot())
        except (BrowserError, SettingsError, AppServerError, OSError) as error:
            add_notice(f"Screenshots of the {app} app could not be rendered. {error}")
        return jpegs


@cache
def _launcher_hash(app: str) -> str:
    """Returns the cache's version for an app. Its launcher pins the app's release and contains its data."""
    return hashlib.sha256((LAUNCHERS_DIR / f"{app}.py").read_bytes()).hexdigest()[:12]


def _cache_path(app: str, url: str) -> Path:
    folder = user_cache_path("asusual", appauthor=False) / "screenshots" / f"{app}-{_launcher_hash(app)}"
    return folder / f"{hashlib.sha256(url.encode()).hexdigest()[:32]}.base64"


def _read_cache(app: str, urls: Sequence[str]) -> dict[str, str]:
    return {url: path.read_text(encoding="ascii") for url in urls if (path := _cache_path(app, url)).is_file()}


def _write_cache(app: str, url: str, screenshot: str) -> str:
    jpeg = to_small_jpeg(screenshot) or ""
    path = _cache_path(app, url)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Another eval may be reading the cache, and must never see half a file.
    temporary = path.with_suffix(f".{os.getpid()}")
    temporary.write_text(jpeg, encoding="ascii")
    temporary.replace(path)
    return jpeg
