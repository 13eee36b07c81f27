"""An event loop on a background thread.

Browsers and HTTP clients are bound to the loop that created them. Running all work on one loop lets sync code, and
async code on any other loop, share them.
"""

import asyncio
import contextvars
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, Generic, TypeVar

from asusual.core.errors import InputError

# asyncio's default is the cores plus four, and an import keeps one for minutes: heartbeats would queue behind them.
MAX_THREADS = 64
# On Windows, Ctrl-C does not end a wait on a lock: it is raised only once the wait is over.
POLL_SECONDS = 0.2

T = TypeVar("T")


class _LoopTask(Generic[T]):
    """A coroutine on the loop. Unlike `run_coroutine_threadsafe`, it can be waited for after it is cancelled."""

    def __init__(self, loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> None:
        self.outcome: Future[T] = Future()
        self._loop = loop
        loop.call_soon_threadsafe(self._start, work, context=contextvars.copy_context())

    def _start(self, work: Coroutine[Any, Any, T]) -> None:
        self._task = self._loop.create_task(work)
        self._task.add_done_callback(self._copy_outcome)

    def _copy_outcome(self, task: asyncio.Task[T]) -> None:
        if task.cancelled():
            self.outcome.set_exception(asyncio.CancelledError())
        elif error := task.exception():
            self.outcome.set_exception(error)
        else:
            self.outcome.set_result(task.result())

    def cancel(self) -> None:
        self._loop.call_soon_threadsafe(lambda: self._task.cancel())

    def wait(self) -> None:
        while not self.outcome.done():
            wait([self.outcome], POLL_SECONDS)


class BackgroundLoop:
    """An event loop that starts on first use. An interrupted caller cancels its work and waits for the clean-up."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None
        self._stop = asyncio.Event()

    @property
    def running(self) -> bool:
        return self._loop is not None

    def call(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs the coroutine on the loop, and blocks until it is done."""
        if threading.current_thread() is self._thread:
            work.close()
            raise InputError("A role, tool or callback called one of the agent's sync methods. Await its async form.")
        task = _LoopTask(self._ensure_started(), work)
        try:
            task.wait()
        except (KeyboardInterrupt, SystemExit):
            task.cancel()
            task.wait()
            raise
        return task.outcome.result()

    async def acall(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs the coroutine on the loop, and awaits it from the caller's own loop."""
        if threading.current_thread() is self._thread:
            return await work
        task = _LoopTask(self._ensure_started(), work)
        outcome = asyncio.wrap_future(task.outcome)
        try:
            return await asyncio.shield(outcome)
        except asyncio.CancelledError:
            task.cancel()
            with suppress(Exception, asyncio.CancelledError):
                await outcome
            raise

    def close(self) -> None:
        with self._lock:
            loop, thread, self._loop, self._thread = self._loop, self._thread, None, None
            if loop and thread:
                loop.call_soon_threadsafe(self._stop.set)
                thread.join()

    def _ensure_started(self) -> asyncio.AbstractEventLoop:
        if loop := self._loop:
            return loop
        with self._lock:
            if self._loop is None:
                loop, self._stop = asyncio.new_event_loop(), asyncio.Event()
                self._thread = threading.Thread(target=_run_loop, args=(loop, self._stop), name="asusual", daemon=True)
                self._thread.start()
                self._loop = loop
            return self._loop


def _run_loop(loop: asyncio.AbstractEventLoop, stop: asyncio.Event) -> None:
    loop.set_default_executor(ThreadPoolExecutor(MAX_THREADS, "asusual"))
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(stop.wait())
