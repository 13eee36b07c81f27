"""Runs a browser that the person drives while their actions are recorded.

Unlike an agent's browser, it answers no dialogs and blocks no requests.
"""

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
from asusual.core.web.sites import site_of, with_scheme
from asusual.tools.browser.cdp.channel import CdpChannel
from asusual.tools.browser.cdp.tabs import AUTO_ATTACH
from asusual.tools.browser.chromium.launch import ChromiumProcess, launch_chromium
from asusual.tools.browser.options import parse_proxy
from asusual.tools.browser.page_script import with_naming_helpers
from asusual.tools.browser.storage import keep_saving_session_cookies, restore_session_cookies
from asusual.tools.recorder.event_buffer import RecordedEventBuffer
from asusual.tools.recorder.screenshots import ScreenshotTaker

if TYPE_CHECKING:
    from asusual.tools.browser.cdp.socket_client import CdpSocketClient

_ISOLATED_WORLD = "asusual-recorder"
_BINDING = "asusualReport"
_POLL_SECONDS = 0.2
# A page is captured early, in case the person moves on quickly, and again when it has had time to load.
_SCREENSHOT_DELAYS = (0.5, 2.0)


def parse_start_url(text: str) -> str:
    """Returns a full URL for what a person would type in the address bar, or raises `InputError`."""
    url = with_scheme(text.strip())
    if not url.startswith(("http://", "https://")) or not re.fullmatch(r"[\w.:\[\]-]+", site_of(url) or ""):
        raise InputError(f"{text!r} is not a web address. Give one such as https://shop.example.")
    return url


class Recorder:
    """An async context manager that keeps the recorded browser open.

    `take_events` also works after it exits, to collect the last events. With the `keep_screenshots` setting, visits
    carry a screenshot.
    """

    def __init__(self, settings: Settings, *, headless: bool = False, profile: Path | None = None) -> None:
        self._settings, self._headless, self._profile = settings, headless, profile
        self._buffer = RecordedEventBuffer()
        self._tab_of: dict[str, str] = {}
        """Maps the CDP session of each tab or frame to the session of its tab."""
        self._tasks: set[asyncio.Task[object]] = set()
        self._first_tab_ready = asyncio.Event()
        self._cleanup = AsyncExitStack()

    @property
    def cdp_url(self) -> str:
        return self._chromium.cdp_url

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as cleanup:
            self._chromium, self._client, self._script = await asyncio.to_thread(self._launch)
            cleanup.callback(self._buffer.close)
            cleanup.push_async_callback(asyncio.to_thread, self._chromium.stop)
            self._client.on("Target.attachedToTarget", self._on_attached)
            self._client.on("Target.detachedFromTarget", self._on_detached)
            self._client.on("Page.frameNavigated", self._on_navigated)
            self._client.on("Runtime.bindingCalled", self._on_report)
            try:
                async with asyncio.timeout(self._settings.page_timeout):
                    await self._client.start()
                    cleanup.push_async_callback(self._disconnect)
                    await self._client.send_raw("Target.setAutoAttach", AUTO_ATTACH)
                    await self._first_tab_ready.wait()
            except (OSError, RuntimeError):
                raise BrowserError("The browser started but did not answer. To check it, run: asusual doctor") from None
            if self._profile:
                cdp = CdpChannel(self._client, self._settings.page_timeout)
                await restore_session_cookies(cdp, self._profile)
                self._spawn(keep_saving_session_cookies(cdp, self._profile))
            self._cleanup = cleanup.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()

    async def open(self, url: str) -> None:
        """Navigates the first tab to the URL. If the site is down, the person sees the browser's error page."""
        with suppress(TimeoutError, ConnectionError, RuntimeError, StopIteration):
            async with asyncio.timeout(self._settings.page_timeout):
                await self._client.send_raw("Page.navigate", {"url": url}, next(iter(self._tab_of.values())))

    async def wait_closed(self, seconds: float) -> bool:
        """Returns whether the person closed the browser within this time.

        Closing the last tab counts too, because on macOS the process outlives its last window.
        """
        for _ in range(max(1, round(seconds / _POLL_SECONDS))):
            await asyncio.sleep(_POLL_SECONDS)
            if not self._chromium.alive or not self._tab_of:
                return True
        return False

    def take_events(self) -> list[Event]:
        """Returns the events finished since the last call, oldest first."""
        return self._buffer.take()

    def _launch(self) -> tuple[ChromiumProcess, "CdpSocketClient", str]:
        from asusual.tools.browser.cdp.socket_client import CdpSocketClient

        source = (files(__package__) / "recorder.js").read_text(encoding="utf-8")
        script = (
            f"document.{_BINDING} || ((send) => {{'use strict'; document.{_BINDING} = true;\n"
            f"{with_naming_helpers(source)}\n}})((text) => globalThis[{json.dumps(_BINDING)}](text));"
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

    def _on_attached(self, event: dict[str, Any], parent: str | None) -> None:
        session, kind = event["sessionId"], event["targetInfo"]["type"]
        if kind in ("page", "iframe"):
            self._tab_of[session] = self._tab_of.get(parent or "", session)
        self._spawn(self._inject_script(session))

    def _on_navigated(self, event: dict[str, Any], session: str | None) -> None:
        self._spawn(self._reinject_script(event["frame"]["id"], session))

    def _spawn(self, work: Coroutine[None, None, object]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _inject_script(self, session: str) -> None:
        """Installs the script in a newly attached tab or frame, and resumes it. Other targets are only resumed."""
        setup: list[tuple[str, dict[str, Any]]] = [
            ("Page.enable", {}),
            ("Runtime.enable", {}),
            ("Runtime.addBinding", {"name": _BINDING, "executionContextName": _ISOLATED_WORLD}),
            (
                "Page.addScriptToEvaluateOnNewDocument",
                {"source": self._script, "worldName": _ISOLATED_WORLD, "runImmediately": True},
            ),
            ("Target.setAutoAttach", AUTO_ATTACH),
        ]
        commands = [*(setup if session in self._tab_of else []), ("Runtime.runIfWaitingForDebugger", {})]
        # Send them together: a paused tab answers some commands only once it is resumed, and a closed one answers none.
        await asyncio.gather(
            *(self._client.send_raw(*command, session) for command in commands), return_exceptions=True
        )
        if session in self._tab_of:
            self._first_tab_ready.set()

    async def _reinject_script(self, frame: str, session: str | None) -> None:
        """Runs the script in a frame that has just navigated. It does nothing if the script is already there.

        A window opened by a script keeps the globals of its blank page, so Chromium does not rerun start-up scripts in
        it.
        """
        # These errors mean that the frame has navigated again or closed.
        with suppress(ConnectionError, RuntimeError):
            world_params = {"frameId": frame, "worldName": _ISOLATED_WORLD}
            world = await self._client.send_raw("Page.createIsolatedWorld", world_params, session)
            script = {"expression": self._script, "contextId": world["executionContextId"]}
            await self._client.send_raw("Runtime.evaluate", script, session)

    def _on_detached(self, event: dict[str, Any], _: str | None) -> None:
        session = event["sessionId"]
        if self._tab_of.pop(session, None) == session:
            self._tab_of = {frame: tab for frame, tab in self._tab_of.items() if tab != session}
            self._buffer.close(session)

    def _on_report(self, event: dict[str, Any], session: str | None) -> None:
        if event["name"] == _BINDING and (tab := self._tab_of.get(session or "")):
            earlier = self._buffer.pending_visit(tab)
            self._buffer.add(tab, event["payload"])
            visit = self._buffer.pending_visit(tab)
            if self._settings.keep_screenshots and visit and visit is not earlier:
                self._spawn(self._add_screenshot(visit, tab))

    async def _add_screenshot(self, visit: Event, tab: str) -> None:
        taker = ScreenshotTaker(self._client, self._script, _ISOLATED_WORLD)
        for delay in _SCREENSHOT_DELAYS:
            await asyncio.sleep(delay)
            if self._buffer.pending_visit(tab) is not visit:
                return
            screenshot = await taker.take(
                tab, lambda: [session for session, owner in self._tab_of.items() if owner == tab]
            )
            if screenshot and self._buffer.pending_visit(tab) is visit:
                visit.screenshot = screenshot
