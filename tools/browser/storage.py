"""Cookies and web storage, in Playwright's format plus the open tab's session storage."""

import json
import os
from contextlib import suppress
from pathlib import Path

from asusual.core.errors import InputError
from asusual.core.utils.logs import get_logger
from asusual.tools.browser.cdp.channel import CdpChannel, CdpError, Json
from asusual.tools.browser.cdp.tabs import Frame, Tabs
from asusual.tools.browser.network.request_filter import BLANK_PAGE_PATH, RequestFilter

SESSION_COOKIES_FILE = "asusual-session-cookies.json"
SESSION_COOKIES_VERSION = 1

log = get_logger(__name__)


def save_session_cookies(profile: Path, cookies: list[Json]) -> None:
    fleeting = [cookie for cookie in cookies if cookie.get("expires", -1) <= 0]
    draft = profile / f"{SESSION_COOKIES_FILE}.new"
    try:
        with open(draft, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            json.dump({"version": SESSION_COOKIES_VERSION, "cookies": fleeting}, file)
        draft.replace(profile / SESSION_COOKIES_FILE)
    except OSError as error:
        log.warning("the profile's session cookies were not kept", cause=error.strerror)


def load_session_cookies(profile: Path) -> list[Json]:
    """Empty if the file is damaged: that costs a login, not a run."""
    try:
        kept = json.loads((profile / SESSION_COOKIES_FILE).read_text(encoding="utf-8"))
        return list(kept["cookies"]) if kept["version"] == SESSION_COOKIES_VERSION else []
    except (OSError, ValueError, KeyError, TypeError):
        return []


MAX_ORIGINS = 20
_STORAGE_AREAS = ("localStorage", "sessionStorage")
_COOKIE_FIELDS = ("name", "value", "url", "domain", "path", "secure", "httpOnly", "sameSite", "expires", "partitionKey")


async def get_cookies(wire: CdpChannel, scope: Json) -> list[Json]:
    # browser-use's own export would give the cookies of whoever owns a browser that we are attached to.
    return [_pick_cookie_fields(cookie) for cookie in (await wire.send("Storage.getCookies", scope))["cookies"]]


async def set_cookies(wire: CdpChannel, cookies: list[Json], scope: Json) -> None:
    await wire.send("Storage.setCookies", {"cookies": [_to_cdp_cookie(cookie) for cookie in cookies]} | scope)


class BrowserStorage:
    def __init__(self, tabs: Tabs, gate: RequestFilter) -> None:
        self._tabs = tabs
        self._gate = gate

    async def save(self) -> Json:
        state = {"cookies": await get_cookies(self._tabs.cdp, self._tabs.context_params)}
        here = await self._tabs.main_frame()
        found = [await self._read(here)] if here.origin in self._tabs.origins else []
        if others := [origin for origin in self._tabs.origins if origin != here.origin][-MAX_ORIGINS:]:
            aside = await self._tabs.new_tab()
            try:
                found += [await self._read(await self._visit(origin)) for origin in others]
            finally:
                self._tabs.close(aside)
        return state | {"origins": [entry for entry in found if any(entry[area] for area in _STORAGE_AREAS)]}

    async def restore(self, state: Json) -> None:
        try:
            await set_cookies(self._tabs.cdp, state.get("cookies", []), self._tabs.context_params)
            for entry in state.get("origins", []):
                frame = await self._visit(entry["origin"].rstrip("/"))
                for area in _STORAGE_AREAS:
                    pairs = json.dumps([[pair["name"], pair["value"]] for pair in entry.get(area, [])])
                    await self._tabs.evaluate(frame, f"for (const pair of {pairs}) {area}.setItem(...pair)")
        except (CdpError, KeyError, TypeError, AttributeError):
            raise InputError(
                "The storage state cannot be used. It must hold “cookies” and “origins”, as Playwright saves them."
            ) from None
        if state.get("origins"):
            await self._go("about:blank")
            with suppress(CdpError):
                await self._tabs.send("Page.resetNavigationHistory")

    async def _visit(self, origin: str) -> Frame:
        if not origin.startswith(("http://", "https://")):
            raise CdpError(f"{origin} is no origin")
        self._gate.blank_page_url = origin + BLANK_PAGE_PATH
        await self._tabs.send("Network.setBypassServiceWorker", {"bypass": True})
        try:
            return await self._go(self._gate.blank_page_url)
        finally:
            self._gate.blank_page_url = None
            await self._tabs.send("Network.setBypassServiceWorker", {"bypass": False})

    async def _go(self, url: str) -> Frame:
        tab = self._tabs.current
        before = tab.frames.get(tab.id)
        await self._tabs.send("Page.navigate", {"url": url})
        await self._tabs.cdp.wait_until(
            lambda: tab.frames.get(tab.id) not in (None, before), self._tabs.cdp.call_timeout
        )
        return await self._tabs.main_frame()

    async def _read(self, frame: Frame) -> Json:
        entry: Json = {"origin": frame.origin}
        for area in _STORAGE_AREAS:
            entry[area] = []
            with suppress(CdpError):  # a sandboxed page has no storage
                pairs = await self._tabs.call_page_function(frame, "stored", area)
                entry[area] = [{"name": name, "value": value} for name, value in pairs]
        return entry


def _pick_cookie_fields(cookie: Json) -> Json:
    return {field: cookie[field] for field in _COOKIE_FIELDS if cookie.get(field) is not None}


def _to_cdp_cookie(saved: Json) -> Json:
    cookie = _pick_cookie_fields(saved)
    if cookie.get("expires", 0) <= 0:  # it lasts for the session
        cookie.pop("expires", None)
    if not isinstance(cookie.get("partitionKey", {}), dict):  # Playwright keeps only its site
        cookie["partitionKey"] = {"topLevelSite": cookie["partitionKey"], "hasCrossSiteAncestor": True}
    return cookie
