"""Live browsers by run id. They cannot be in a checkpoint, and a thread id is shared by parallel branches."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from asusual.core.page import Page
from asusual.core.settings import Settings
from asusual.tools.browser.session import BrowserOptions, BrowserSession, open_browser

MAX_EARLIER_PAGES = 48  # the checker may need the page from which a long task took its values


@dataclass
class LiveBrowser:
    """A run's browser and its latest observations, which are too big for checkpoints."""

    browser: BrowserSession
    page: Page | None = None
    page_before: Page | None = None
    earlier_pages: deque[Page] = field(default_factory=lambda: deque(maxlen=MAX_EARLIER_PAGES))
    """The page before each of the latest steps."""
    expiry: asyncio.TimerHandle | None = None
    step_count: int = 0
    """How many the run had taken when this process last worked on it."""


class BrowserRegistry:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._live: dict[str, LiveBrowser] = {}
        self._closing: set[asyncio.Task[None]] = set()

    def get(self, run_id: str) -> LiveBrowser | None:
        return self._live.get(run_id)

    async def open(self, run_id: str, options: BrowserOptions) -> LiveBrowser:
        await self.close(run_id)
        live = self._live[run_id] = LiveBrowser(await open_browser(self.settings, options))
        return live

    def mark_in_use(self, run_id: str) -> None:
        if (live := self._live.get(run_id)) and live.expiry:
            live.expiry.cancel()

    def mark_idle(self, run_id: str) -> None:
        """Closes the browser unless the run comes back for it in time."""
        if live := self._live.get(run_id):
            self.mark_in_use(run_id)
            live.expiry = asyncio.get_running_loop().call_later(self.settings.browser_idle_seconds, self._drop, run_id)

    async def close(self, run_id: str) -> None:
        if closing := self._drop(run_id):
            await asyncio.shield(closing)

    async def close_all(self) -> None:
        for run_id in list(self._live):
            self._drop(run_id)
        await asyncio.gather(*self._closing)

    def _drop(self, run_id: str) -> asyncio.Task[None] | None:
        self.mark_in_use(run_id)
        if (live := self._live.pop(run_id, None)) is None:
            return None
        closing = asyncio.create_task(live.browser.close())
        self._closing.add(closing)
        closing.add_done_callback(self._closing.discard)
        return closing
