"""Waits until a page has finished answering an action."""

import asyncio
import time
from contextlib import suppress

from asusual.core.errors import BrowserError
from asusual.tools.browser.cdp.channel import CdpError
from asusual.tools.browser.cdp.tabs import Frame, Tabs
from asusual.tools.browser.network.monitor import NetworkMonitor
from asusual.tools.browser.network.pending_requests import WRITE_WAIT_S
from asusual.tools.browser.observation.observer import FRAME_WAIT_S, PageObserver

MAX_SETTLE_ROUNDS = 8  # of requests that lead to more requests; beyond this the page is polling
POLL_INTERVAL_S = 0.25  # at a page that seems to be waiting for its content
WALL_WAIT_S = 5  # many walls test the browser for a few seconds, and then load the page by themselves


class PageSettler:
    def __init__(self, tabs: Tabs, traffic: NetworkMonitor, observer: PageObserver) -> None:
        self._tabs = tabs
        self._wire = tabs.cdp
        self._traffic = traffic
        self._observer = observer

    async def wait_for_wall_to_clear(self) -> bool:
        """Whether the wall gave way to another document."""
        tab, wall = self._tabs.current, self._observer.frames[0]
        if await self._wire.wait_until(lambda: tab.frames.get(tab.id) != wall, WALL_WAIT_S):
            await self.settle()
            return True
        return False

    async def settle(self) -> None:
        """Waits until the network is idle and the DOM still, both at once."""
        document, deadline = None, 0.0
        for _ in range(MAX_SETTLE_ROUNDS):
            await self._traffic.wait_until_loaded()
            tab = self._tabs.current
            if not deadline or tab.frames.get(tab.id) != document:
                document, deadline = tab.frames.get(tab.id), time.monotonic() + WRITE_WAIT_S
            await self._traffic.wait_until_idle(deadline)
            if self._tabs.current.navigating:
                continue
            before = self._traffic.activity_count, self._tabs.current
            still = await self.call_in_frames("settle", self._wire.call_timeout / 2 * 1000)
            quiet = still and self._traffic.idle and before == (self._traffic.activity_count, self._tabs.current)
            if quiet and not await self._until_filled(deadline):
                return
            if time.monotonic() > deadline and tab.frames.get(tab.id) == document:
                return

    async def _until_filled(self, deadline: float) -> bool:
        """Waits on for a doubtful request while the page looks unfinished. Whether anything happened meanwhile."""
        traffic, before = self._traffic, self._traffic.activity_count
        while traffic.may_load_content and time.monotonic() < deadline and await self.call_in_frames("looksUnfinished"):
            if await self._wire.wait_until(lambda: traffic.activity_count != before, POLL_INTERVAL_S):
                break
        return traffic.activity_count != before

    async def call_in_frames(self, function: str, *args: object) -> object:
        """Runs a page function in each frame last seen. Gives the main frame's answer; None if its document went."""
        try:
            main = await self._tabs.main_frame()
            shown = {frame.id for frame in self._observer.frames[1:]}
            inner = [frame for frame in self._tabs.current.frames.values() if frame.id in shown]
            answers = await asyncio.gather(
                self._tabs.call_page_function(main, function, *args),
                *(self._in_frame(each, function, *args) for each in inner),
            )
        except CdpError:
            return None
        return answers[0]

    async def _in_frame(self, frame: Frame, function: str, *args: object) -> None:
        with suppress(CdpError, TimeoutError, BrowserError):
            async with asyncio.timeout(min(FRAME_WAIT_S, self._wire.call_timeout / 2)):
                await self._tabs.call_page_function(frame, function, *args)
