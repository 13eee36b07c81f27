"""Connects to a browser, by launching one or attaching to the one at `cdp_url`, and disconnects again."""

import asyncio
import json
import re
import urllib.request
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPException
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from asusual.core.errors import BrowserError, SettingsError
from asusual.core.settings import Settings
from asusual.core.web.sites import site_of
from asusual.tools.browser.cdp.channel import MAX_CALL_TIMEOUT_S, CdpChannel, CdpError, Json
from asusual.tools.browser.chromium.launch import WINDOW_SIZE, ChromiumProcess, launch_chromium
from asusual.tools.browser.network.allowlist import is_public_host
from asusual.tools.browser.options import Proxy
from asusual.tools.browser.page_script import build_page_script

if TYPE_CHECKING:
    from asusual.tools.browser.cdp.socket_client import CdpSocketClient

DISPOSE_TIMEOUT_S = 3
_LOCALE = re.compile(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*")


@dataclass
class BrowserConnection:
    cdp: CdpChannel
    chromium: ChromiumProcess | None
    context_id: str | None = None
    """In an attached browser, the context that was created for this connection."""
    setup_calls: list[tuple[str, Json]] = field(default_factory=list)
    """The CDP calls to send to every new tab and frame."""
    _closing: "asyncio.Task[None] | None" = None

    async def close(self) -> None:
        """Can be called repeatedly, and finishes even if the caller is cancelled."""
        self._closing = self._closing or asyncio.create_task(self._close())
        await asyncio.shield(self._closing)

    async def _close(self) -> None:
        try:
            if self.context_id:
                # Disconnecting also disposes of the context, but only after this method has returned.
                dispose = self.cdp.send_nowait("Target.disposeBrowserContext", {"browserContextId": self.context_id})
                await asyncio.wait([dispose], timeout=DISPOSE_TIMEOUT_S)
            await self.cdp.close()
        finally:
            if self.chromium:
                await asyncio.to_thread(self.chromium.stop)


def preload_browser_modules() -> None:
    """Imports the CDP client and builds the page script, so that the first browser need not wait. Blocking."""
    import_module("asusual.tools.browser.cdp.socket_client")
    build_page_script()


async def connect_browser(
    settings: Settings, profile: Path | None, proxy: Proxy | None, locale: str | None
) -> BrowserConnection:
    if locale:
        locale = locale.partition(".")[0].replace("_", "-")  # "en_GB.UTF-8" becomes "en-GB"
    if locale and not _LOCALE.fullmatch(locale):
        raise SettingsError(f"The locale {locale!r} is not a language tag, such as en-GB.")
    if profile and settings.cdp_url:
        raise SettingsError("A lasting profile needs a browser of its own. Unset ASUSUAL_CDP_URL, or run without it.")
    flags = [f"--lang={locale}", f"--accept-lang={locale}"] if locale else []
    if proxy:
        flags.append(f"--proxy-server={proxy.server}")
    connecting = asyncio.ensure_future(_launch_or_attach(settings, profile, flags))
    try:
        chromium, client = await asyncio.shield(connecting)
    except asyncio.CancelledError:
        # The launch runs in a thread and cannot be cancelled, so wait for it and stop what it started.
        with suppress(Exception):
            started, _ = await connecting
            if started:
                await asyncio.to_thread(started.stop)
        raise
    connection = BrowserConnection(CdpChannel(client, settings.page_timeout), chromium)
    try:
        await _open_connection(connection, proxy, locale)
    except BaseException:
        await connection.close()
        raise
    return connection


async def _launch_or_attach(
    settings: Settings, profile: Path | None, flags: list[str]
) -> "tuple[ChromiumProcess | None, CdpSocketClient]":
    preloading = asyncio.ensure_future(asyncio.to_thread(preload_browser_modules))
    if settings.cdp_url:
        url = await asyncio.to_thread(_find_websocket_url, settings.cdp_url)
        await preloading
        return None, await asyncio.to_thread(_create_client, url)
    chromium = await asyncio.to_thread(launch_chromium, settings, profile=profile, args=flags)
    try:
        await preloading
        return chromium, await asyncio.to_thread(_create_client, chromium.cdp_url)
    except BaseException:
        await asyncio.to_thread(chromium.stop)
        raise


def _create_client(url: str) -> "CdpSocketClient":
    from asusual.tools.browser.cdp.socket_client import CdpSocketClient

    return CdpSocketClient(url)


async def _open_connection(connection: BrowserConnection, proxy: Proxy | None, locale: str | None) -> None:
    cdp = connection.cdp
    try:
        async with asyncio.timeout(MAX_CALL_TIMEOUT_S):
            await cdp.client.start()
        cdp.client.on_close(cdp.fail)
        if connection.chromium is None:
            context_options = {"disposeOnDetach": True} | ({"proxyServer": proxy.server} if proxy else {})
            connection.context_id = (await cdp.send("Target.createBrowserContext", context_options))["browserContextId"]
            size = {"width": WINDOW_SIZE[0], "height": WINDOW_SIZE[1], "deviceScaleFactor": 0, "mobile": False}
            connection.setup_calls.append(("Emulation.setDeviceMetricsOverride", size))
            if locale:
                connection.setup_calls.append(
                    ("Emulation.setUserAgentOverride", {"userAgent": "", "acceptLanguage": locale})
                )
    # websockets raises many exception types of its own.
    except Exception as error:
        cause = "it does not let us have a context of our own" if isinstance(error, CdpError) else type(error).__name__
        raise _unreachable_error(cdp.client.url, cause) from None
    if locale:
        connection.setup_calls.append(("Emulation.setLocaleOverride", {"locale": locale}))


def _find_websocket_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme in ("ws", "wss"):
        return url
    version = parts._replace(path=parts.path.rstrip("/").removesuffix("/json/version") + "/json/version")
    proxies: dict[str, str] | None = None if is_public_host(parts.hostname or "") else {}
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler(proxies)).open(
            version.geturl(), timeout=MAX_CALL_TIMEOUT_S
        ) as reply:
            return str(json.load(reply)["webSocketDebuggerUrl"])
    except (OSError, HTTPException) as error:
        raise _unreachable_error(url, str(getattr(error, "reason", error))) from None
    except (ValueError, KeyError, TypeError):
        raise _unreachable_error(url, "what answers there is not a browser") from None


def _unreachable_error(url: str, cause: str) -> BrowserError:
    # Name only the site, because the rest of a hosted browser's URL may be its key.
    return BrowserError(
        f"The browser at {site_of(url)} cannot be reached: {cause}. "
        "Check ASUSUAL_CDP_URL, and that it was started with --remote-debugging-port."
    )
