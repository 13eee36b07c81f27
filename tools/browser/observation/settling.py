"""Waits until a page has finished responding to an action."""

import asyncio
import time
from contextlib import suppress

from asusual.core.errors import BrowserError
from asusual.tools.browser.cdp.channel import CdpError
from asusual.tools.browser.cdp.tabs import Frame, Tabs
from asusual.tools.browser.network.monitor import NetworkMonitor
from asusual.tools.browser.network.pending_requests import WRITE_WAIT_S
from asusual.tools.browser.observation.observer import FRAME_WAIT_S, PageObserver

# Requests may lead to further requests. After this many rounds, the page is taken to be polling.
MAX_SETTLE_ROUNDS = 8
# How often to recheck a page that seems to be waiting for its content.
POLL_INTERVAL_S = 0.25
# Many bot walls test the browser for a few seconds, and then load the real page by themselves.
WALL_WAIT_S = 5


class PageSettler:
    def __init__(self, tabs: Tabs, network: NetworkMonitor, observer: PageObserver) -> None:
        self._tabs = tabs
        self._cdp = tabs.cdp
        self._network = network
        self._observer = observer

    async def wait_for_wall_to_clear(self) -> bool:
        """Returns whether the bot wall was replaced by another document in time."""
        tab, wall = self._tabs.current, self._observer.frames[0]
        if await self._cdp.wait_until(lambda: tab.document != wall, WALL_WAIT_S):
            await self.settle()
            return True
        return False

    async def settle(self) -> None:
        """Waits until the network is idle and the DOM has stopped changing, both at the same time."""
        document, deadline = None, 0.0
        for _ in range(MAX_SETTLE_ROUNDS):
            await self._network.wait_until_loaded()
            tab = self._tabs.current
            # Each new document gets a fresh deadline.
            if not deadline or tab.document != document:
                document, deadline = tab.document, time.monotonic() + WRITE_WAIT_S
            await self._network.wait_until_idle(deadline)
            if self._tabs.current.navigating:
                continue
            activity_before, tab_before = self._network.activity_count, self._tabs.current
            is_dom_stable = await self.call_in_frames("waitUntilSettled", self._cdp.call_timeout / 2 * 1000)
            is_quiet = (
                is_dom_stable
                and self._network.idle
                and self._network.activity_count == activity_before
                and self._tabs.current is tab_before
            )
            if is_quiet and not await self._wait_for_content(deadline):
                return
            if time.monotonic() > deadline and tab.document == document:
                return

    async def _wait_for_content(self, deadline: float) -> bool:
        """While the page looks unfinished, waits for requests that would not otherwise be waited for.

        Returns whether there was any network activity meanwhile.
        """
        network, before = self._network, self._network.activity_count
        while network.may_load_content and time.monotonic() < deadline and await self.call_in_frames("looksUnfinished"):
            if await self._cdp.wait_until(lambda: network.activity_count != before, POLL_INTERVAL_S):
                break
        return network.activity_count != before

    async def call_in_frames(self, function: str, *args: object) -> object:
        """Runs a page function in every frame of the last page read.

        Returns the main frame's result, or None if its document was replaced.
        """
        try:
            main = await self._tabs.main_frame()
            child_ids = {frame.id for frame in self._observer.frames[1:]}
            children = [frame for frame in self._tabs.current.frames.values() if frame.id in child_ids]
            results = await asyncio.gather(
                self._tabs.call_page_function(main, function, *args),
                *(self._call_in_child_frame(frame, function, *args) for frame in children),
            )
        except CdpError:
            return None
        return results[0]

    async def _call_in_child_frame(self, frame: Frame, function: str, *args: object) -> None:
        with suppress(CdpError, TimeoutError, BrowserError):
            async with asyncio.timeout(min(FRAME_WAIT_S, self._cdp.call_timeout / 2)):
                await self._tabs.call_page_function(frame, function, *args)
