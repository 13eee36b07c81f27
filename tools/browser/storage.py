"""Saves and restores cookies and web storage.

A *storage state* uses Playwright's format, plus the current tab's session storage. Separately, a persistent profile
gets a file of session cookies, which Chromium would otherwise drop when it exits.
"""

import asyncio
import json
import os
from contextlib import suppress
from pathlib import Path

from asusual.core.errors import BrowserError, InputError
from asusual.core.utils.logs import get_logger
from asusual.tools.browser.cdp.channel import CdpChannel, CdpError, Json
from asusual.tools.browser.cdp.tabs import Frame, Tabs
from asusual.tools.browser.network.request_filter import BLANK_PAGE_PATH, RequestFilter

SESSION_COOKIES_FILE = "asusual-session-cookies.json"
SESSION_COOKIES_VERSION = 1
# In a browser that a person drives, cookies are polled because they cannot be read once the window is closed.
COOKIE_POLL_INTERVAL_S = 0.5
MAX_ORIGINS = 20  # reading each origin's storage costs a navigation
_STORAGE_AREAS = ("localStorage", "sessionStorage")
_COOKIE_FIELDS = ("name", "value", "url", "domain", "path", "secure", "httpOnly", "sameSite", "expires", "partitionKey")

log = get_logger(__name__)


def save_session_cookies(profile: Path, cookies: list[Json]) -> None:
    session_cookies = [cookie for cookie in cookies if cookie.get("expires", -1) <= 0]
    temporary_file = profile / f"{SESSION_COOKIES_FILE}.new"
    try:
        with open(
            temporary_file, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)
        ) as file:
            json.dump({"version": SESSION_COOKIES_VERSION, "cookies": session_cookies}, file)
        temporary_file.replace(profile / SESSION_COOKIES_FILE)
    except OSError as error:
        log.warning("the profile's session cookies were not kept", cause=error.strerror)


def load_session_cookies(profile: Path) -> list[Json]:
    """Returns the saved session cookies. A damaged file gives none, so the user has to log in again."""
    try:
        saved = json.loads((profile / SESSION_COOKIES_FILE).read_text(encoding="utf-8"))
        return list(saved["cookies"]) if saved["version"] == SESSION_COOKIES_VERSION else []
    except (OSError, ValueError, KeyError, TypeError):
        return []


async def restore_session_cookies(cdp: CdpChannel, profile: Path) -> None:
    with suppress(CdpError):
        await set_cookies(cdp, await asyncio.to_thread(load_session_cookies, profile), {})


async def keep_saving_session_cookies(cdp: CdpChannel, profile: Path) -> list[Json]:
    """Saves the session cookies whenever they change, until the last tab closes. Returns the last cookies seen."""
    saved: list[Json] = []
    with suppress(BrowserError, CdpError):
        while True:
            cookies = await get_cookies(cdp, {})
            # Chromium may outlive its last window, but can drop the session cookies then.
            if not await list_tab_ids(cdp):
                break
            if cookies != saved:
                await asyncio.to_thread(save_session_cookies, profile, cookies)
                saved = cookies
            await asyncio.sleep(COOKIE_POLL_INTERVAL_S)
    return saved


async def list_tab_ids(cdp: CdpChannel) -> list[str]:
    targets = await cdp.send("Target.getTargets", {"filter": [{"type": "page"}]})
    return [target["targetId"] for target in targets["targetInfos"]]


async def get_cookies(cdp: CdpChannel, scope: Json) -> list[Json]:
    """Returns the cookies of the browser context that `scope` names, or of the default context if it is empty."""
    # browser-use's export ignores contexts, so in an attached browser it would return the owner's cookies.
    return [_pick_cookie_fields(cookie) for cookie in (await cdp.send("Storage.getCookies", scope))["cookies"]]


async def set_cookies(cdp: CdpChannel, cookies: list[Json], scope: Json) -> None:
    await cdp.send("Storage.setCookies", {"cookies": [_to_cdp_cookie(cookie) for cookie in cookies]} | scope)


class BrowserStorage:
    def __init__(self, tabs: Tabs, request_filter: RequestFilter) -> None:
        self._tabs = tabs
        self._request_filter = request_filter

    async def save(self) -> Json:
        """Returns the storage state. Origins other than the current one are read in a temporary tab."""
        state = {"cookies": await get_cookies(self._tabs.cdp, self._tabs.context_params)}
        current = await self._tabs.main_frame()
        entries = [await self._read_storage(current)] if current.origin in self._tabs.origins else []
        if others := [origin for origin in self._tabs.origins if origin != current.origin][-MAX_ORIGINS:]:
            temporary_tab = await self._tabs.new_tab()
            try:
                entries += [await self._read_storage(await self._open_origin(origin)) for origin in others]
            finally:
                self._tabs.close(temporary_tab)
        return state | {"origins": [entry for entry in entries if any(entry[area] for area in _STORAGE_AREAS)]}

    async def restore(self, state: Json) -> None:
        try:
            await set_cookies(self._tabs.cdp, state.get("cookies", []), self._tabs.context_params)
            for entry in state.get("origins", []):
                frame = await self._open_origin(entry["origin"].rstrip("/"))
                for area in _STORAGE_AREAS:
                    pairs = json.dumps([[pair["name"], pair["value"]] for pair in entry.get(area, [])])
                    await self._tabs.evaluate(frame, f"for (const pair of {pairs}) {area}.setItem(...pair)")
        except (CdpError, KeyError, TypeError, AttributeError):
            raise InputError(
                "The storage state cannot be used. It must hold “cookies” and “origins”, as Playwright saves them."
            ) from None
        if state.get("origins"):
            await self._navigate("about:blank")
            with suppress(CdpError):
                await self._tabs.send("Page.resetNavigationHistory")

    async def _open_origin(self, origin: str) -> Frame:
        """Loads an empty page on the origin, without contacting the site, to gain access to its storage."""
        if not origin.startswith(("http://", "https://")):
            raise CdpError(f"{origin} is no origin")
        self._request_filter.blank_page_url = origin + BLANK_PAGE_PATH
        await self._tabs.send("Network.setBypassServiceWorker", {"bypass": True})
        try:
            return await self._navigate(self._request_filter.blank_page_url)
        finally:
            self._request_filter.blank_page_url = None
            await self._tabs.send("Network.setBypassServiceWorker", {"bypass": False})

    async def _navigate(self, url: str) -> Frame:
        tab = self._tabs.current
        before = tab.document
        await self._tabs.send("Page.navigate", {"url": url})
        await self._tabs.cdp.wait_until(lambda: tab.document not in (None, before), self._tabs.cdp.call_timeout)
        return await self._tabs.main_frame()

    async def _read_storage(self, frame: Frame) -> Json:
        entry: Json = {"origin": frame.origin}
        for area in _STORAGE_AREAS:
            entry[area] = []
            with suppress(CdpError):  # a sandboxed page has no storage
                pairs = await self._tabs.call_page_function(frame, "getStorageEntries", area)
                entry[area] = [{"name": name, "value": value} for name, value in pairs]
        return entry


def _pick_cookie_fields(cookie: Json) -> Json:
    return {field: cookie[field] for field in _COOKIE_FIELDS if cookie.get(field) is not None}


def _to_cdp_cookie(saved: Json) -> Json:
    cookie = _pick_cookie_fields(saved)
    # A session cookie must have no `expires`.
    if cookie.get("expires", 0) <= 0:
        cookie.pop("expires", None)
    # Playwright saves only the key's site, as a string.
    if not isinstance(cookie.get("partitionKey", {}), dict):
        cookie["partitionKey"] = {"topLevelSite": cookie["partitionKey"], "hasCrossSiteAncestor": True}
    return cookie
