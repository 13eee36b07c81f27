"""Opens a persistent profile so that a person can log in to sites.

No CDP session is attached to the tabs, so nothing that the person types is observed.
"""

import asyncio
import socket
from contextlib import suppress
from pathlib import Path

from asusual.core.errors import BrowserError
from asusual.core.settings import Settings
from asusual.tools.browser.cdp.channel import CdpChannel, CdpError, Json
from asusual.tools.browser.cdp.connection import connect_browser
from asusual.tools.browser.options import parse_proxy
from asusual.tools.browser.storage import (
    COOKIE_POLL_INTERVAL_S,
    get_cookies,
    restore_session_cookies,
    save_session_cookies,
)


async def log_in(settings: Settings, profile: Path, url: str | None) -> list[str]:
    """Keeps the browser open until its last tab is closed, and returns the hosts that have cookies in the profile."""
    proxy = parse_proxy(settings.proxy.get_secret_value()) if settings.proxy else None
    # With port 0, Chromium tells pages that it is automated, and some sites then refuse the login.
    flags = [*settings.chromium_args, f"--remote-debugging-port={await asyncio.to_thread(_free_port)}"]
    login_settings = settings.model_copy(update={"cdp_url": None, "chromium_args": flags})
    connection = await connect_browser(login_settings, profile, proxy, settings.locale)
    cdp = connection.cdp
    cookies: list[Json] = []
    try:
        await restore_session_cookies(cdp, profile)
        if url:
            blank_tab_ids = await _list_tab_ids(cdp)
            await cdp.send("Target.createTarget", {"url": url})
            for tab_id in blank_tab_ids:
                await cdp.send("Target.closeTarget", {"targetId": tab_id})
        with suppress(BrowserError, CdpError):
            while True:
                latest = await get_cookies(cdp, {})
                if latest != cookies:
                    cookies = latest
                    await asyncio.to_thread(save_session_cookies, profile, cookies)
                await asyncio.sleep(COOKIE_POLL_INTERVAL_S)
                if not await _list_tab_ids(cdp):  # on macOS the browser outlives its last window
                    break
    finally:
        await connection.close()
    return sorted({cookie["domain"].lstrip(".").removeprefix("www.") for cookie in cookies})


async def _list_tab_ids(cdp: CdpChannel) -> list[str]:
    targets = await cdp.send("Target.getTargets", {"filter": [{"type": "page"}]})
    return [target["targetId"] for target in targets["targetInfos"]]


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
