"""browser-use's session, without the watchdogs that accept dialogs and the event bus that runs one browser at a time.

Importing this takes seconds: do it in a thread.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from asusual.core.utils.telemetry import without_telemetry

with without_telemetry():
    from browser_use.browser.profile import BrowserProfile
    from browser_use.browser.session import DEFAULT_BROWSER_PROFILE, BrowserSession, ResilientEventBus
    from browser_use.browser.session_manager import SessionManager
    from cdp_use import CDPClient

    # The client would import these on the event loop.
    from cdp_use.cdp import library, registration_library  # noqa: F401
    from websockets.asyncio.client import connect

# The import made an empty folder for the downloads of a profile that we never use.
with suppress(OSError):
    Path(str(DEFAULT_BROWSER_PROFILE.downloads_path)).rmdir()

MAX_MESSAGE_BYTES = 200 * 2**20
_QUIET_LOGGER = logging.getLogger("asusual.tools.browser.browser_use")
# Below this level it would log every message on the wire, typed secrets and cookies included.
_QUIET_LOGGER.setLevel(logging.ERROR)


class CdpSocketClient(CDPClient):
    """Make it in a thread; then `start`, `send_raw`, `on` and `stop`."""

    def on(self, event: str, handler: Callable[[Any, str | None], None]) -> None:
        """Adds a handler; the library's own `register` would replace the one before."""
        earlier = self._event_registry._handlers.get(event)

        def both(params: Any, session: str | None) -> None:
            handler(params, session)
            if earlier:
                earlier(params, session)

        self._event_registry.register(event, both)

    async def send_raw(self, method: str, params: Any = None, session_id: str | None = None) -> dict[str, Any]:
        # The library prints a warning for every answer to a call that was cancelled.
        call = asyncio.ensure_future(super().send_raw(method, params, session_id))
        call.add_done_callback(lambda _: call.cancelled() or call.exception())
        return await asyncio.shield(call)

    def on_close(self, handler: Callable[[], None]) -> None:
        assert self._message_handler_task
        self._message_handler_task.add_done_callback(lambda _: handler())

    async def start(self) -> None:
        local = self.url.startswith(("ws://127.0.0.1", "ws://localhost", "ws://[::1]"))
        # On loopback, compression and the system's proxy only get in the way, and pings time out on a busy machine.
        plain: dict[str, Any] = {"compression": None, "proxy": None, "ping_interval": None} if local else {}
        self.ws = await connect(self.url, max_size=MAX_MESSAGE_BYTES, close_timeout=1, logger=_QUIET_LOGGER, **plain)
        self._message_handler_task = asyncio.create_task(self._handle_messages())  # type: ignore[assignment,no-untyped-call]

    async def stop(self) -> None:
        await super().stop()  # type: ignore[no-untyped-call]


class _OwnTabsSessionManager(SessionManager):
    """Holds a CDP session for each of our tabs and frames, and leaves other people's alone."""

    async def admit(self, event: Any) -> None:
        await super()._handle_target_attached(event | {"waitingForDebugger": False})

    async def _handle_target_attached(self, event: Any) -> None:
        """Only what is admitted is held."""

    async def _initialize_existing_targets(self) -> None:
        """Auto-attach reports them."""

    async def _enable_page_monitoring(self, cdp_session: Any) -> None:
        """Whoever admits it has done so."""

    async def _recover_agent_focus(self, crashed_target_id: str) -> None:
        """A lost tab is reported, not replaced by a blank one."""


class _NullEventBus(ResilientEventBus):
    def dispatch(self, event: Any) -> Any:
        return event


class BrowserUseSession(BrowserSession):
    @property
    def logger(self) -> logging.Logger:
        # The library makes a logger for each session and tab, and `logging` keeps them all for ever.
        return _QUIET_LOGGER

    async def open(self, client: CdpSocketClient) -> None:
        """In place of `connect`, which takes over every tab and keeps trying to reach a dead browser."""
        self._cdp_client_root = client
        await client.start()
        self.session_manager = _OwnTabsSessionManager(self)
        await self.session_manager.start_monitoring()

    async def find_closed_shadow_roots(self, target: str) -> list[int]:
        """The backend node ids of a tab's closed shadow roots, from browser-use's DOM service."""
        dom = await asyncio.to_thread(import_module, "browser_use.dom.service")
        tree, _ = await dom.DomService(self, logger=_QUIET_LOGGER, cross_origin_iframes=False).get_dom_tree(target)
        found, nodes = [], [tree]
        while nodes:
            node = nodes.pop()
            nodes += [*(node.children_nodes or []), *(node.shadow_roots or [])]
            if node.shadow_root_type == "closed":
                found.append(node.backend_node_id)
        return found


def create_browser_use_session(cdp_url: str, scratch: Path) -> tuple[BrowserUseSession, CdpSocketClient]:
    """Blocking. browser-use makes folders of its own in the system's temporary one unless it is given some."""
    profile = BrowserProfile(
        cdp_url=cdp_url, headless=True, user_data_dir=scratch, downloads_path=scratch, enable_default_extensions=False
    )
    link = BrowserUseSession(browser_profile=profile)
    link.event_bus = _NullEventBus()
    return link, CdpSocketClient(cdp_url)
