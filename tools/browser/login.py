"""Opens a persistent profile so that a person can log in to sites.

No CDP session is attached to the tabs, so nothing that the person types is observed.
"""

import asyncio
from pathlib import Path

from asusual.core.settings import Settings
from asusual.core.utils.ports import free_port
from asusual.tools.browser.cdp.connection import connect_browser
from asusual.tools.browser.options import parse_proxy
from asusual.tools.browser.storage import (
    keep_saving_session_cookies,
    list_tab_ids,
    restore_session_cookies,
)


async def log_in(settings: Settings, profile: Path, url: str | None) -> list[str]:
    """Keeps the browser open until its last tab is closed, and returns the hosts that have cookies in the profile."""
    proxy = parse_proxy(settings.proxy.get_secret_value()) if settings.proxy else None
    # With port 0, Chromium tells pages that it is automated, and some sites then refuse the login.
    flags = [*settings.chromium_args, f"--remote-debugging-port={await asyncio.to_thread(free_port)}"]
    login_settings = settings.model_copy(update={"cdp_url": None, "chromium_args": flags})
    connection = await connect_browser(login_settings, profile, proxy, settings.locale)
    cdp = connection.cdp
    try:
        await restore_session_cookies(cdp, profile)
        if url:
            blank_tab_ids = await list_tab_ids(cdp)
            await cdp.send("Target.createTarget", {"url": url})
            for tab_id in blank_tab_ids:
                await cdp.send("Target.closeTarget", {"targetId": tab_id})
        cookies = await keep_saving_session_cookies(cdp, profile)
    finally:
        await connection.close()
    return sorted({cookie["domain"].lstrip(".").removeprefix("www.") for cookie in cookies})
