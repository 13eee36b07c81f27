"""Keeps the open browsers by run id.

A browser cannot be stored in a checkpoint, and a thread id would not identify one, since parallel branches share it.
"""

import asyncio
from collections import deque
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from asusual.core.page import Page
from asusual.core.settings import Settings
from asusual.core.utils.imports import preload
from asusual.tools.browser.options import BrowserOptions

# The browser's code is imported when the first browser starts: most commands need none.
if TYPE_CHECKING:
    from asusual.tools.browser.cdp.connection import BrowserConnection
    from asusual.tools.browser.session import BrowserSession

# The checker may need the early page from which a long task took its values.
MAX_EARLIER_PAGES = 48


@dataclass
class LiveBrowser:
    """A run's browser and its latest observations, which are too big for checkpoints."""

    browser: "BrowserSession"
    page: Page | None = None
    page_before: Page | None = None
    earlier_pages: deque[Page] = field(default_factory=lambda: deque(maxlen=MAX_EARLIER_PAGES))
    """The page before each of the latest steps."""
    expiry: asyncio.TimerHandle | None = None
    step_count: int = 0
    """The number of steps that the run had taken when this process last worked on it."""


@dataclass
class _EarlyBrowser:
    """A Chromium that was launched before its run asked for one. It stays on about:blank until the run takes it."""

    settings: Settings
    options: BrowserOptions
    connecting: "asyncio.Task[BrowserConnection]"

    def suits(self, settings: Settings, options: BrowserOptions) -> bool:
        same_flags = (options.proxy, options.locale) == (self.options.proxy, self.options.locale)
        return same_flags and settings is self.settings and not (options.profile or options.window)

    async def close(self) -> None:
        self.connecting.cancel()
        # A failure to launch does not matter to a run that needed no browser.
        (outcome,) = await asyncio.gather(self.connecting, return_exceptions=True)
        if not isinstance(outcome, BaseException):
            await outcome.close()


class BrowserRegistry:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._live: dict[str, LiveBrowser] = {}
        self._early: dict[str, _EarlyBrowser] = {}
        self._closing: set[asyncio.Task[None]] = set()

    def get(self, run_id: str) -> LiveBrowser | None:
        return self._live.get(run_id)

    def launch_early(self, run_id: str, options: BrowserOptions) -> None:
        """Launches a Chromium in the background, for `open` to take. If it never does, call `close_unused`.

        It does nothing where an unused browser would be noticed: a window, a persistent profile or a remote browser.
        """
        settings = self.settings
        if settings.headless and not (settings.cdp_url or options.profile or options.window):
            self._early[run_id] = _EarlyBrowser(settings, options, asyncio.create_task(_connect(settings, options)))

    async def close_unused(self, run_id: str) -> None:
        """Closes the browser from `launch_early`, unless the run has taken it."""
        if early := self._early.pop(run_id, None):
            await asyncio.shield(self._close_in_background(early.close()))

    async def open(self, run_id: str, options: BrowserOptions) -> LiveBrowser:
        await self.close(run_id)
        await preload("asusual.tools.browser.session")
        from asusual.tools.browser.session import open_browser

        connection = await self._take_early(run_id, options)
        live = LiveBrowser(await open_browser(self.settings, options, connection))
        self._live[run_id] = live
        return live

    def mark_in_use(self, run_id: str) -> None:
        if (live := self._live.get(run_id)) and live.expiry:
            live.expiry.cancel()

    def mark_idle(self, run_id: str) -> None:
        """Closes the browser after `browser_idle_seconds`, unless `mark_in_use` is called first."""
        if live := self._live.get(run_id):
            self.mark_in_use(run_id)
            live.expiry = asyncio.get_running_loop().call_later(self.settings.browser_idle_seconds, self._drop, run_id)

    async def close(self, run_id: str) -> None:
        if closing := self._drop(run_id):
            await asyncio.shield(closing)

    async def close_all(self) -> None:
        for run_id in list(self._live):
            self._drop(run_id)
        while self._early:
            self._close_in_background(self._early.popitem()[1].close())
        await asyncio.gather(*self._closing)

    async def _take_early(self, run_id: str, options: BrowserOptions) -> "BrowserConnection | None":
        if (early := self._early.get(run_id)) and early.suits(self.settings, options):
            connection = await asyncio.shield(early.connecting)
            if connection.cdp.failure is None:
                self._early.pop(run_id, None)
                return connection
        await self.close_unused(run_id)
        return None

    def _drop(self, run_id: str) -> asyncio.Task[None] | None:
        self.mark_in_use(run_id)
        if (live := self._live.pop(run_id, None)) is None:
            return None
        return self._close_in_background(live.browser.close())

    def _close_in_background(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        closing = asyncio.create_task(work)
        self._closing.add(closing)
        closing.add_done_callback(self._closing.discard)
        return closing


async def _connect(settings: Settings, options: BrowserOptions) -> "BrowserConnection":
    await preload("asusual.tools.browser.session")
    from asusual.tools.browser.session import connect_for

    return await connect_for(settings, options)
