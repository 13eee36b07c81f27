"""A browser that the person drives while we listen. It answers no dialog and blocks no request."""

import asyncio
import json
import re
from collections.abc import Coroutine
from contextlib import AsyncExitStack, suppress
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from asusual.core.errors import BrowserError, InputError
from asusual.core.events import Event
from asusual.core.settings import Settings
from asusual.core.web.sites import site_of
from asusual.tools.browser.cdp.channel import CdpChannel, CdpError
from asusual.tools.browser.chromium.launch import ChromiumProcess, launch_chromium
from asusual.tools.browser.options import parse_proxy
from asusual.tools.browser.page_script import with_naming_helpers
from asusual.tools.browser.storage import load_session_cookies, set_cookies
from asusual.tools.recorder.event_buffer import RecordedEventBuffer
from asusual.tools.recorder.screenshots import ScreenshotTaker

if TYPE_CHECKING:
    from asusual.tools.browser.cdp.browser_use_session import CdpSocketClient

_ISOLATED_WORLD = "asusual-recorder"
_BINDING = "asusualReport"
# New tabs and frames wait until they are armed, so that their first page is not missed.
_AUTO_ATTACH = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}
_POLL_SECONDS = 0.2
# A page is pictured early, before a quick person moves on, and once more when it has had time to load.
_SCREENSHOT_DELAYS = (0.5, 2.0)


def parse_start_url(text: str) -> str:
    """A web address from what a person would type for one."""
    url = text.strip()
    if "://" not in url:
        url = f"{'http' if url.startswith(('localhost', '127.')) else 'https'}://{url}"
    if not url.startswith(("http://", "https://")) or not re.fullmatch(r"[\w.:\[\]-]+", site_of(url) or ""):
        raise InputError(f"{text!r} is not a web address. Give one such as https://shop.example.")
    return url


class Recorder:
    """Inside `async with`, the browser is open. `take` also works afterwards, for the last events.

    With the `keep_screenshots` setting, visits carry a screenshot.
    """

    def __init__(self, settings: Settings, *, headless: bool = False, profile: Path | None = None) -> None:
        self._settings, self._headless, self._profile = settings, headless, profile
        self._reports = RecordedEventBuffer()
        self._tab_of: dict[str, str] = {}
        """For each session of a tab or a frame, the session of its tab."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._first_tab = asyncio.Event()
        self._cleanup = AsyncExitStack()

    @property
    def cdp_url(self) -> str:
        return self._chromium.cdp_url

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as cleanup:
            self._chromium, self._client, self._script = await asyncio.to_thread(self._launch)
            cleanup.callback(self._reports.close)
            cleanup.push_async_callback(asyncio.to_thread, self._chromium.stop)
            self._client.on("Target.attachedToTarget", self._attached)
            self._client.on("Target.detachedFromTarget", self._detached)
            self._client.on("Page.frameNavigated", self._navigated)
            self._client.on("Runtime.bindingCalled", self._reported)
            try:
                async with asyncio.timeout(self._settings.page_timeout):
                    await self._client.start()
                    cleanup.push_async_callback(self._disconnect)
                    await self._client.send_raw("Target.setAutoAttach", _AUTO_ATTACH)
                    await self._first_tab.wait()
            except (OSError, RuntimeError):
                raise BrowserError("The browser started but did not answer. To check it, run: asusual doctor") from None
            if self._profile and (cookies := await asyncio.to_thread(load_session_cookies, self._profile)):
                with suppress(CdpError):
                    await set_cookies(CdpChannel(self._client, self._settings.page_timeout), cookies, {})
            self._cleanup = cleanup.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()

    async def open(self, url: str) -> None:
        """Sends the first tab there. If the site is down, the person sees the browser's own page about it."""
        with suppress(TimeoutError, ConnectionError, RuntimeError, StopIteration):
            async with asyncio.timeout(self._settings.page_timeout):
                await self._client.send_raw("Page.navigate", {"url": url}, next(iter(self._tab_of.values())))

    async def wait_closed(self, seconds: float) -> bool:
        """Whether the person closed the browser within this time. On macOS it outlives its last window."""
        for _ in range(max(1, round(seconds / _POLL_SECONDS))):
            await asyncio.sleep(_POLL_SECONDS)
            if not self._chromium.alive or not self._tab_of:
                return True
        return False

    def take_events(self) -> list[Event]:
        """The events finished since the last call, oldest first."""
        return self._reports.take()

    def _launch(self) -> tuple[ChromiumProcess, "CdpSocketClient", str]:
        from asusual.tools.browser.cdp.browser_use_session import CdpSocketClient

        listen = (files(__package__) / "listen.js").read_text(encoding="utf-8")
        script = (
            f"document.{_BINDING} || ((send) => {{'use strict'; document.{_BINDING} = true;\n"
            f"{with_naming_helpers(listen)}\n}})((text) => globalThis[{json.dumps(_BINDING)}](text));"
        )
        # The browser itself asks the person for a proxy's password.
        proxy = self._settings.proxy
        args = [f"--proxy-server={parse_proxy(proxy.get_secret_value()).server}"] if proxy else []
        chromium = launch_chromium(self._settings, profile=self._profile, headless=self._headless, args=args)
        return chromium, CdpSocketClient(chromium.cdp_url), script

    async def _disconnect(self) -> None:
        for task in self._tasks:
            task.cancel()
        await self._client.stop()

    def _attached(self, event: dict[str, Any], parent: str | None) -> None:
        session, kind = event["sessionId"], event["targetInfo"]["type"]
        if kind in ("page", "iframe"):
            self._tab_of[session] = self._tab_of.get(parent or "", session)
        self._start(self._arm(session))

    def _navigated(self, event: dict[str, Any], session: str | None) -> None:
        self._start(self._arm_again(event["frame"]["id"], session))

    def _start(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _arm(self, session: str) -> None:
        listening: list[tuple[str, dict[str, Any]]] = [
            ("Page.enable", {}),
            ("Runtime.enable", {}),
            ("Runtime.addBinding", {"name": _BINDING, "executionContextName": _ISOLATED_WORLD}),
            (
                "Page.addScriptToEvaluateOnNewDocument",
                {"source": self._script, "worldName": _ISOLATED_WORLD, "runImmediately": True},
            ),
            ("Target.setAutoAttach", _AUTO_ATTACH),
        ]
        commands = [*(listening if session in self._tab_of else []), ("Runtime.runIfWaitingForDebugger", {})]
        # Sent together, since a waiting tab answers some only once it runs. One that closes meanwhile answers none.
        await asyncio.gather(
            *(self._client.send_raw(*command, session) for command in commands), return_exceptions=True
        )
        if session in self._tab_of:
            self._first_tab.set()

    async def _arm_again(self, frame: str, session: str | None) -> None:
        """A window opened by a script keeps its blank page's globals, so Chromium runs no start-up script again."""
        with suppress(ConnectionError, RuntimeError):  # it has already gone elsewhere
            where = {"frameId": frame, "worldName": _ISOLATED_WORLD}
            world = await self._client.send_raw("Page.createIsolatedWorld", where, session)
            script = {"expression": self._script, "contextId": world["executionContextId"]}
            await self._client.send_raw("Runtime.evaluate", script, session)

    def _detached(self, event: dict[str, Any], _: str | None) -> None:
        if self._tab_of.pop(session := event["sessionId"], None) == session:
            self._tab_of = {frame: tab for frame, tab in self._tab_of.items() if tab != session}
            self._reports.close(session)

    def _reported(self, event: dict[str, Any], session: str | None) -> None:
        if event["name"] == _BINDING and (tab := self._tab_of.get(session or "")):
            earlier = self._reports.pending_visit(tab)
            self._reports.add(tab, event["payload"])
            visit = self._reports.pending_visit(tab)
            if self._settings.keep_screenshots and visit and visit is not earlier:
                self._start(self._add_screenshot(visit, tab))

    async def _add_screenshot(self, visit: Event, tab: str) -> None:
        taker = ScreenshotTaker(self._client, self._script, _ISOLATED_WORLD)
        for delay in _SCREENSHOT_DELAYS:
            await asyncio.sleep(delay)
            if self._reports.pending_visit(tab) is not visit:
                return
            picture = await taker.take(tab, lambda: [each for each, its in self._tab_of.items() if its == tab])
            if picture and self._reports.pending_visit(tab) is visit:
                visit.screenshot = picture
