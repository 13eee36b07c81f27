"""Opens the lasting profile for a person. Nothing is attached to its tabs, so nothing that they type is seen."""

import asyncio
import socket
from contextlib import suppress
from pathlib import Path

from asusual.core.errors import BrowserError
from asusual.core.settings import Settings
from asusual.tools.browser.cdp.channel import CdpChannel, CdpError, Json
from asusual.tools.browser.cdp.connection import connect_browser
from asusual.tools.browser.options import parse_proxy
from asusual.tools.browser.storage import get_cookies, load_session_cookies, save_session_cookies, set_cookies

COOKIE_POLL_INTERVAL_S = 0.5  # once the window is closed it is too late to ask for its cookies


async def log_in(settings: Settings, profile: Path, url: str | None) -> list[str]:
    """Until the last tab is closed or this is cancelled. Returns the hosts that have cookies in the profile."""
    proxy = parse_proxy(settings.proxy.get_secret_value()) if settings.proxy else None
    # A port left for Chromium to choose marks it as a robot's, and some sites then refuse the person.
    flags = [*settings.chromium_args, f"--remote-debugging-port={await asyncio.to_thread(_free_port)}"]
    own = settings.model_copy(update={"cdp_url": None, "chromium_args": flags})
    connection = await connect_browser(own, profile, proxy, settings.locale)
    wire = connection.cdp
    cookies: list[Json] = []
    try:
        with suppress(CdpError):
            await set_cookies(wire, await asyncio.to_thread(load_session_cookies, profile), {})
        if url:
            blank = await _list_tab_ids(wire)
            await wire.send("Target.createTarget", {"url": url})
            for tab in blank:
                await wire.send("Target.closeTarget", {"targetId": tab})
        with suppress(BrowserError, CdpError):
            while True:
                if (now := await get_cookies(wire, {})) != cookies:
                    await asyncio.to_thread(save_session_cookies, profile, cookies := now)
                await asyncio.sleep(COOKIE_POLL_INTERVAL_S)
                if not await _list_tab_ids(wire):  # on macOS the browser outlives its last window
                    break
    finally:
        await connection.close()
    return sorted({cookie["domain"].lstrip(".").removeprefix("www.") for cookie in cookies})


async def _list_tab_ids(wire: CdpChannel) -> list[str]:
    targets = await wire.send("Target.getTargets", {"filter": [{"type": "page"}]})
    return [target["targetId"] for target in targets["targetInfos"]]


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
