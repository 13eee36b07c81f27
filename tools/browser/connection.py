"""Gets a browser to talk to, by launching one or attaching to one, and lets go of it again."""

import asyncio
import json
import re
import tempfile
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
from asusual.core.sites import site_of
from asusual.tools.browser.allowed import is_public
from asusual.tools.browser.launch import WINDOW, Chromium, launch
from asusual.tools.browser.options import Proxy
from asusual.tools.browser.scripts import page_script
from asusual.tools.browser.wire import HUNG_S, CdpError, Json, Wire

if TYPE_CHECKING:
    from asusual.tools.browser.link import Client, Link

FAREWELL_S = 3
_LOCALE = re.compile(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*")


@dataclass
class Connection:
    link: "Link"
    wire: Wire
    chromium: Chromium | None
    context: str | None = None
    """Ours, in a browser that is not."""
    setup: list[tuple[str, Json]] = field(default_factory=list)
    """Calls for every new tab and frame."""
    _closing: "asyncio.Task[None] | None" = None

    async def close(self) -> None:
        self._closing = self._closing or asyncio.create_task(self._close())
        await asyncio.shield(self._closing)

    async def _close(self) -> None:
        try:
            if self.context:
                # Dropping the connection disposes of it too, but not before we return.
                dispose = self.wire.post("Target.disposeBrowserContext", {"browserContextId": self.context})
                await asyncio.wait([dispose], timeout=FAREWELL_S)
            await self.wire.close()
        finally:
            if self.chromium:
                await asyncio.to_thread(self.chromium.stop)


def warm_up() -> None:
    """Blocking. Loads what the first browser would otherwise wait for."""
    import_module("asusual.tools.browser.link")
    page_script()


async def connect(settings: Settings, profile: Path | None, proxy: Proxy | None, locale: str | None) -> Connection:
    locale = locale and locale.partition(".")[0].replace("_", "-")
    if locale and not _LOCALE.fullmatch(locale):
        raise SettingsError(f"The locale {locale!r} is not a language tag, such as en-GB.")
    if profile and settings.cdp_url:
        raise SettingsError("A lasting profile needs a browser of its own. Unset ASUSUAL_CDP_URL, or run without it.")
    flags = [f"--lang={locale}", f"--accept-lang={locale}"] if locale else []
    flags += [f"--proxy-server={proxy.server}"] if proxy else []
    reaching = asyncio.ensure_future(_reach(settings, profile, flags))
    try:
        chromium, link, client = await asyncio.shield(reaching)
    except asyncio.CancelledError:
        with suppress(Exception):
            if started := (await reaching)[0]:
                await asyncio.to_thread(started.stop)
        raise
    connection = Connection(link, Wire(client, settings.page_timeout), chromium)
    try:
        await _open(connection, proxy, locale)
    except BaseException:
        await connection.close()
        raise
    return connection


async def _reach(settings: Settings, profile: Path | None, flags: list[str]) -> "tuple[Chromium | None, Link, Client]":
    warm = asyncio.ensure_future(asyncio.to_thread(warm_up))
    if settings.cdp_url:
        url = await asyncio.to_thread(_socket_url, settings.cdp_url)
        await warm
        return None, *await asyncio.to_thread(_link, url, None)
    chromium = await asyncio.to_thread(launch, settings, profile=profile, args=flags)
    try:
        await warm
        return chromium, *await asyncio.to_thread(_link, chromium.cdp_url, chromium.folder)
    except BaseException:
        await asyncio.to_thread(chromium.stop)
        raise


def _link(url: str, folder: Path | None) -> "tuple[Link, Client]":
    from asusual.tools.browser.link import make_link

    return make_link(url, folder or Path(tempfile.gettempdir()))


async def _open(connection: Connection, proxy: Proxy | None, locale: str | None) -> None:
    wire = connection.wire
    try:
        async with asyncio.timeout(HUNG_S):
            await connection.link.open(wire.client)
        wire.client.on_close(wire.fail)
        if connection.chromium is None:
            own = {"disposeOnDetach": True} | ({"proxyServer": proxy.server} if proxy else {})
            connection.context = (await wire.send("Target.createBrowserContext", own))["browserContextId"]
            size = {"width": WINDOW[0], "height": WINDOW[1], "deviceScaleFactor": 0, "mobile": False}
            connection.setup.append(("Emulation.setDeviceMetricsOverride", size))
            if locale:
                connection.setup.append(("Emulation.setUserAgentOverride", {"userAgent": "", "acceptLanguage": locale}))
    except Exception as error:  # the socket library has a dozen kinds of its own
        cause = "it does not let us have a context of our own" if isinstance(error, CdpError) else type(error).__name__
        raise _unreachable(wire.client.url, cause) from None
    if locale:
        connection.setup.append(("Emulation.setLocaleOverride", {"locale": locale}))


def _socket_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme in ("ws", "wss"):
        return url
    version = parts._replace(path=parts.path.rstrip("/").removesuffix("/json/version") + "/json/version")
    proxies: dict[str, str] | None = None if is_public(parts.hostname or "") else {}
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler(proxies)).open(
            version.geturl(), timeout=HUNG_S
        ) as reply:
            return str(json.load(reply)["webSocketDebuggerUrl"])
    except (OSError, HTTPException) as error:
        raise _unreachable(url, str(getattr(error, "reason", error))) from None
    except (ValueError, KeyError, TypeError):
        raise _unreachable(url, "what answers there is not a browser") from None


def _unreachable(url: str, cause: str) -> BrowserError:
    # Only the site: the rest of a hosted browser's URL is its key.
    return BrowserError(
        f"The browser at {site_of(url)} cannot be reached: {cause}. "
        "Check ASUSUAL_CDP_URL, and that it was started with --remote-debugging-port."
    )
