"""The WebSocket client for CDP. cdp-use is slow to import, so import this module in a thread."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from cdp_use import CDPClient

# Imported here because the client would otherwise import them lazily, blocking the event loop.
from cdp_use.cdp import library, registration_library  # noqa: F401
from websockets.asyncio.client import connect

MAX_MESSAGE_BYTES = 200 * 2**20
_QUIET_LOGGER = logging.getLogger("asusual.tools.browser.websocket")
# Below this level, websockets logs every message, including typed secrets and cookies.
_QUIET_LOGGER.setLevel(logging.ERROR)


class CdpSocketClient(CDPClient):
    """cdp-use's client, with several handlers per event. Construct it in a thread, then call `start`."""

    def on(self, event: str, handler: Callable[[Any, str | None], None]) -> None:
        """Adds a handler, which runs before the earlier ones. The library's `register` would replace them."""
        earlier = self._event_registry._handlers.get(event)

        def call_both(params: Any, session: str | None) -> None:
            handler(params, session)
            if earlier:
                earlier(params, session)

        self._event_registry.register(event, call_both)

    async def send_raw(self, method: str, params: Any = None, session_id: str | None = None) -> dict[str, Any]:
        # The call is shielded because the library prints a warning for each reply to a cancelled call. Its exception is
        # retrieved so that asyncio does not log it.
        call = asyncio.ensure_future(super().send_raw(method, params, session_id))
        call.add_done_callback(lambda _: call.cancelled() or call.exception())
        return await asyncio.shield(call)

    def on_close(self, handler: Callable[[], None]) -> None:
        assert self._message_handler_task
        self._message_handler_task.add_done_callback(lambda _: handler())

    async def start(self) -> None:
        is_local = self.url.startswith(("ws://127.0.0.1", "ws://localhost", "ws://[::1]"))
        # On loopback, compression is wasted, the system's proxy must be bypassed, and pings time out under load.
        options: dict[str, Any] = {"compression": None, "proxy": None, "ping_interval": None} if is_local else {}
        self.ws = await connect(self.url, max_size=MAX_MESSAGE_BYTES, close_timeout=1, logger=_QUIET_LOGGER, **options)
        self._message_handler_task = asyncio.create_task(self._handle_messages())  # type: ignore[assignment,no-untyped-call]

    async def stop(self) -> None:
        await super().stop()  # type: ignore[no-untyped-call]
