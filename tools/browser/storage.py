"""Cookies and web storage, in Playwright's format plus the open tab's session storage."""

import json
from contextlib import suppress

from asusual.core.errors import InputError
from asusual.tools.browser.gate import BLANK_PATH, Gate
from asusual.tools.browser.tabs import Frame, Tabs
from asusual.tools.browser.wire import CdpError, Json, Wire

MOST_ORIGINS = 20
_AREAS = ("localStorage", "sessionStorage")
_COOKIE_FIELDS = ("name", "value", "url", "domain", "path", "secure", "httpOnly", "sameSite", "expires", "partitionKey")


async def get_cookies(wire: Wire, scope: Json) -> list[Json]:
    # browser-use's own export would give the cookies of whoever owns a browser that we are attached to.
    return [_fields(cookie) for cookie in (await wire.send("Storage.getCookies", scope))["cookies"]]


async def set_cookies(wire: Wire, cookies: list[Json], scope: Json) -> None:
    await wire.send("Storage.setCookies", {"cookies": [_cookie(cookie) for cookie in cookies]} | scope)


class Storage:
    def __init__(self, tabs: Tabs, gate: Gate) -> None:
        self._tabs = tabs
        self._gate = gate

    async def save(self) -> Json:
        state = {"cookies": await get_cookies(self._tabs.wire, self._tabs.scope)}
        here = await self._tabs.main_frame()
        found = [await self._read(here)] if here.origin in self._tabs.origins else []
        if others := [origin for origin in self._tabs.origins if origin != here.origin][-MOST_ORIGINS:]:
            aside = await self._tabs.new()
            try:
                found += [await self._read(await self._visit(origin)) for origin in others]
            finally:
                self._tabs.close(aside)
        return state | {"origins": [entry for entry in found if any(entry[area] for area in _AREAS)]}

    async def restore(self, state: Json) -> None:
        try:
            await set_cookies(self._tabs.wire, state.get("cookies", []), self._tabs.scope)
            for entry in state.get("origins", []):
                frame = await self._visit(entry["origin"].rstrip("/"))
                for area in _AREAS:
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
        self._gate.blank = origin + BLANK_PATH
        await self._tabs.send("Network.setBypassServiceWorker", {"bypass": True})
        try:
            return await self._go(self._gate.blank)
        finally:
            self._gate.blank = None
            await self._tabs.send("Network.setBypassServiceWorker", {"bypass": False})

    async def _go(self, url: str) -> Frame:
        tab = self._tabs.current
        before = tab.frames.get(tab.id)
        await self._tabs.send("Page.navigate", {"url": url})
        await self._tabs.wire.until(lambda: tab.frames.get(tab.id) not in (None, before), self._tabs.wire.patience)
        return await self._tabs.main_frame()

    async def _read(self, frame: Frame) -> Json:
        entry: Json = {"origin": frame.origin}
        for area in _AREAS:
            entry[area] = []
            with suppress(CdpError):  # a sandboxed page has no storage
                pairs = await self._tabs.call(frame, "stored", area)
                entry[area] = [{"name": name, "value": value} for name, value in pairs]
        return entry


def _fields(cookie: Json) -> Json:
    return {field: cookie[field] for field in _COOKIE_FIELDS if cookie.get(field) is not None}


def _cookie(saved: Json) -> Json:
    cookie = _fields(saved)
    if cookie.get("expires", 0) <= 0:  # it lasts for the session
        cookie.pop("expires", None)
    if not isinstance(cookie.get("partitionKey", {}), dict):  # Playwright keeps only its site
        cookie["partitionKey"] = {"topLevelSite": cookie["partitionKey"], "hasCrossSiteAncestor": True}
    return cookie
