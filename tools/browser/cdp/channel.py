"""CDP calls that end at once when the browser does."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from asusual.core.errors import BrowserError
from asusual.core.utils.logs import get_logger

if TYPE_CHECKING:
    from asusual.tools.browser.cdp.browser_use_session import CdpSocketClient

T = TypeVar("T")
Json = dict[str, Any]
MAX_CALL_TIMEOUT_S = 15  # no answer for this long is a hang, even on a busy machine
MIN_CALL_TIMEOUT_S = 5  # however short `page_timeout` is
BROWSER_GONE_MESSAGE = "The browser closed or crashed. Run the request again."

log = get_logger(__name__)


class CdpError(Exception):
    """The browser turned a call down, most often because its page or frame has gone."""


class CdpChannel:
    def __init__(self, client: "CdpSocketClient", page_timeout: float) -> None:
        self.client = client
        self.call_timeout = min(MAX_CALL_TIMEOUT_S, max(MIN_CALL_TIMEOUT_S, page_timeout))
        self.failure: str | None = None
        self._failed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._stirred = asyncio.Event()
        self._tasks: set[asyncio.Task[Any]] = set()

    def fail(self, reason: str = BROWSER_GONE_MESSAGE) -> None:
        if self.failure is None:
            self.failure = reason
            self._failed.set_result(None)
            self._stirred.set()

    def raise_if_failed(self) -> None:
        if self.failure:
            raise BrowserError(self.failure)

    def on(self, event: str, handler: Callable[[Json, str | None], None]) -> None:
        def handle(params: Json, session: str | None) -> None:
            handler(params, session)
            self.wake_waiters()

        self.client.on(event, handle)

    def wake_waiters(self) -> None:
        """Makes `until` look again."""
        self._stirred.set()

    async def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        """Waits for events to make the condition true."""
        try:
            async with asyncio.timeout(seconds):
                while not self.failure and not condition():
                    self._stirred.clear()
                    await self._stirred.wait()
        except TimeoutError:
            return False
        self.raise_if_failed()
        return True

    async def send(self, method: str, params: Json | None = None, session: str | None = None) -> Json:
        self.raise_if_failed()
        return await self.await_call(self.client.send_raw(method, params, session))

    def send_nowait(self, method: str, params: Json | None = None, session: str | None = None) -> "asyncio.Task[Any]":
        """Sends, in order, with nobody waiting for the answer."""
        return self.spawn(self.client.send_raw(method, params, session))

    def spawn(self, work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    async def await_call(
        self, call: Awaitable[T], *, excused: Callable[[], bool] = bool, hung: str = "The browser"
    ) -> T:
        """Awaits a call to the browser, for longer than usual only while it is `excused`."""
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

    def _forget(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            log.debug("background CDP call failed", error=repr(task.exception()))
