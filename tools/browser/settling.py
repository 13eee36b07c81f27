"""Waits until a page has finished answering an action."""

import asyncio
import time
from contextlib import suppress

from asusual.core.errors import BrowserError
from asusual.tools.browser.observer import FRAME_WAIT_S, Observer
from asusual.tools.browser.tabs import Frame, Tabs
from asusual.tools.browser.traffic import Traffic
from asusual.tools.browser.waiting import WRITE_WAIT_S
from asusual.tools.browser.wire import CdpError

MOST_ROUNDS = 8  # of requests that lead to more requests; beyond this the page is polling
LOOK_EVERY_S = 0.25  # at a page that seems to be waiting for its content
WALL_WAIT_S = 5  # many walls test the browser for a few seconds, and then load the page by themselves


class Settler:
    def __init__(self, tabs: Tabs, traffic: Traffic, observer: Observer) -> None:
        self._tabs = tabs
        self._wire = tabs.wire
        self._traffic = traffic
        self._observer = observer

    async def wait_at_wall(self) -> bool:
        """Whether the wall gave way to another document."""
        tab, wall = self._tabs.current, self._observer.frames[0]
        if await self._wire.until(lambda: tab.frames.get(tab.id) != wall, WALL_WAIT_S):
            await self.settle()
            return True
        return False

    async def settle(self) -> None:
        """Waits until the network is idle and the DOM still, both at once."""
        document, deadline = None, 0.0
        for _ in range(MOST_ROUNDS):
            await self._traffic.until_loaded()
            tab = self._tabs.current
            if not deadline or tab.frames.get(tab.id) != document:
                document, deadline = tab.frames.get(tab.id), time.monotonic() + WRITE_WAIT_S
            await self._traffic.until_idle(deadline)
            if self._tabs.current.navigating:
                continue
            before = self._traffic.activity, self._tabs.current
            still = await self.in_frames("settle", self._wire.patience / 2 * 1000)
            quiet = still and self._traffic.idle and before == (self._traffic.activity, self._tabs.current)
            if quiet and not await self._until_filled(deadline):
                return
            if time.monotonic() > deadline and tab.frames.get(tab.id) == document:
                return

    async def _until_filled(self, deadline: float) -> bool:
        """Waits on for a doubtful request while the page looks unfinished. Whether anything happened meanwhile."""
        traffic, before = self._traffic, self._traffic.activity
        while traffic.may_fill_page and time.monotonic() < deadline and await self.in_frames("looksUnfinished"):
            if await self._wire.until(lambda: traffic.activity != before, LOOK_EVERY_S):
                break
        return traffic.activity != before

    async def in_frames(self, function: str, *args: object) -> object:
        """Runs a page function in each frame last seen. Gives the main frame's answer; None if its document went."""
        try:
            main = await self._tabs.main_frame()
            shown = {frame.id for frame in self._observer.frames[1:]}
            inner = [frame for frame in self._tabs.current.frames.values() if frame.id in shown]
            answers = await asyncio.gather(
                self._tabs.call(main, function, *args), *(self._in_frame(each, function, *args) for each in inner)
            )
        except CdpError:
            return None
        return answers[0]

    async def _in_frame(self, frame: Frame, function: str, *args: object) -> None:
        with suppress(CdpError, TimeoutError, BrowserError):
            async with asyncio.timeout(min(FRAME_WAIT_S, self._wire.patience / 2)):
                await self._tabs.call(frame, function, *args)
