"""Sends CDP calls and waits for events. Every wait ends at once if the browser closes, crashes or hangs."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from asusual.core.errors import BrowserError
from asusual.core.utils.logs import get_logger

if TYPE_CHECKING:
    from asusual.tools.browser.cdp.socket_client import CdpSocketClient

T = TypeVar("T")
Json = dict[str, Any]
# No reply for this long is a hang, even on a busy machine.
MAX_CALL_TIMEOUT_S = 15
MIN_CALL_TIMEOUT_S = 5  # however short `page_timeout` is
BROWSER_GONE_MESSAGE = "The browser closed or crashed. Run the request again."

log = get_logger(__name__)


class CdpError(Exception):
    """The browser rejected a call, most often because its page or frame has gone. The browser is still usable."""


class CdpChannel:
    def __init__(self, client: "CdpSocketClient", page_timeout: float) -> None:
        self.client = client
        self.call_timeout = min(MAX_CALL_TIMEOUT_S, max(MIN_CALL_TIMEOUT_S, page_timeout))
        self.failure: str | None = None
        self._failed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._wake_event = asyncio.Event()
        self._tasks: set[asyncio.Task[Any]] = set()

    def fail(self, reason: str = BROWSER_GONE_MESSAGE) -> None:
        """Marks the browser as unusable. Pending and later calls raise `BrowserError` with the first reason given."""
        if self.failure is None:
            self.failure = reason
            self._failed.set_result(None)
            self._wake_event.set()

    def raise_if_failed(self) -> None:
        if self.failure:
            raise BrowserError(self.failure)

    def on(self, event: str, handler: Callable[[Json, str | None], None]) -> None:
        def handle(params: Json, session: str | None) -> None:
            handler(params, session)
            self.wake_waiters()

        self.client.on(event, handle)

    def wake_waiters(self) -> None:
        """Makes each `wait_until` recheck its condition. Every handled event does this."""
        self._wake_event.set()

    async def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        """Returns whether the condition became true within the time. It is rechecked after each event."""
        try:
            async with asyncio.timeout(seconds):
                while not self.failure and not condition():
                    self._wake_event.clear()
                    await self._wake_event.wait()
        except TimeoutError:
            return False
        self.raise_if_failed()
        return True

    async def send(self, method: str, params: Json | None = None, session: str | None = None) -> Json:
        self.raise_if_failed()
        return await self.await_call(self.client.send_raw(method, params, session))

    def send_nowait(self, method: str, params: Json | None = None, session: str | None = None) -> "asyncio.Task[Any]":
        """Sends a call without waiting for its reply. Calls are sent in the order in which they are made."""
        return self.spawn(self.client.send_raw(method, params, session))

    def spawn(self, work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
        """Runs a background task that is cancelled on `close`. Its errors are only logged."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_task_done)
        return task

    async def await_call(
        self, call: Awaitable[T], *, excused: Callable[[], bool] = lambda: False, hung: str = "The browser"
    ) -> T:
        """Awaits a call to the browser, and fails the channel if it takes longer than `call_timeout`.

        The wait is extended for as long as `excused` returns True. `hung` names what stopped responding, in the error.
        """
        task = asyncio.ensure_future(call)
        try:
            while not (task.done() or self.failure):
                await asyncio.wait((task, self._failed), timeout=self.call_timeout, return_when=asyncio.FIRST_COMPLETED)
                if not task.done() and not excused():
                    self.fail(f"{hung} stopped responding for {self.call_timeout:g} s. Run the request again.")
        finally:
            task.cancel()
        if task.done() and not task.cancelled():
            error = task.exception()
            if error is None:
                return task.result()
            if isinstance(error, RuntimeError | ValueError) and not self.failure:
                raise CdpError(str(error)) from None
        self.fail()
        raise BrowserError(self.failure)

    async def close(self) -> None:
        self.fail("The browser has been closed.")
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.client.stop()

    def _on_task_done(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            log.debug("background CDP call failed", error=repr(task.exception()))
