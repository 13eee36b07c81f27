"""Tracks the session's tabs and their frames, and runs scripts in them.

A tab that a page opens counts as a *pop-up* until the session switches to it.
"""

import asyncio
import json
import re
from dataclasses import dataclass, field
from typing import Any

from asusual.core.errors import BrowserError
from asusual.core.web.sites import site_of
from asusual.tools.browser.cdp.channel import CdpChannel, CdpError, Json
from asusual.tools.browser.network.request_fields import MAX_BODY_BYTES
from asusual.tools.browser.page_script import PAGE_API, STORAGE_WRITE_BINDING, build_page_script

# New tabs and frames are paused until our script is injected, so that their first page is not missed.
AUTO_ATTACH = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}
MAX_TABS = 8  # older ones are closed
# Matches an escaped lone surrogate, which cannot be encoded; JSON.stringify leaves whole pairs unescaped. The first
# group skips escaped backslashes.
_LONE_SURROGATE = re.compile(r"(\\\\)|\\ud[89a-f][0-9a-f]{2}")


@dataclass(frozen=True)
class Frame:
    """One document in a frame, with the CDP session and execution context in which to run scripts."""

    id: str
    session: str
    context: str
    origin: str


@dataclass(eq=False)
class Tab:
    id: str
    session: str
    url: str = "about:blank"
    first_url: str = ""
    """The URL that it was opened with, before any redirect."""
    status: int | None = None
    is_challenge: bool = False
    """Whether the response's headers say that the document is a bot challenge."""
    error: str | None = None
    """Why the browser shows its own error page."""
    ready: bool = False
    navigating: bool = False
    frames: dict[str, Frame] = field(default_factory=dict)

    @property
    def document(self) -> Frame | None:
        """The main frame's document, or None between documents. It compares unequal after a navigation."""
        return self.frames.get(self.id)


class Tabs:
    def __init__(self, cdp: CdpChannel, context: str | None, setup: list[tuple[str, Json]]) -> None:
        """`context` is our context's id in an attached browser. `setup` is sent to each new tab and frame."""
        self.cdp = cdp
        self.open: list[Tab] = []
        """The last one is the current tab."""
        self.popups: list[Tab] = []
        self.context = context
        self.context_params: Json = {"browserContextId": context} if context else {}
        self.origins: dict[str, None] = {}
        """The origins that the tabs have shown, as an ordered set."""
        self._by_session: dict[str | None, Tab] = {}
        self._setup: list[tuple[str, Json]] = [
            ("Page.enable", {}),
            ("Runtime.enable", {}),
            (
                "Network.enable",
                {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0, "maxPostDataSize": MAX_BODY_BYTES},
            ),
            ("Runtime.addBinding", {"name": STORAGE_WRITE_BINDING}),
            ("Page.addScriptToEvaluateOnNewDocument", {"source": build_page_script(), "runImmediately": True}),
            ("Emulation.setFocusEmulationEnabled", {"enabled": True}),
            ("Target.setAutoAttach", AUTO_ATTACH),
            *setup,
        ]
        cdp.on("Target.attachedToTarget", self._on_attached)
        cdp.on("Target.detachedFromTarget", self._on_detached)
        cdp.on("Inspector.targetCrashed", self._on_crashed)
        cdp.on("Runtime.executionContextCreated", self._on_context_created)
        cdp.on("Runtime.executionContextDestroyed", self._on_context_destroyed)
        cdp.on("Runtime.executionContextsCleared", self._on_context_destroyed)

    async def start(self) -> None:
        await self.cdp.send("Target.setAutoAttach", AUTO_ATTACH | {"filter": [{"type": "page"}]})
        if self.context:
            await self.new_tab()
        if not await self.cdp.wait_until(lambda: self.open and self.open[-1].ready, self.cdp.call_timeout * 2):
            raise BrowserError("The browser started but opened no tab. Check ASUSUAL_CHROMIUM_ARGS.")

    async def new_tab(self) -> Tab:
        created = await self.cdp.send("Target.createTarget", {"url": "about:blank"} | self.context_params)
        if not await self.cdp.wait_until(
            lambda: (tab := self.by_id(created["targetId"])) and tab.ready, self.cdp.call_timeout
        ):
            raise BrowserError("The browser did not open a tab. Run the request again.")
        self.switch_to(self.by_id(created["targetId"]) or self.current)
        return self.current

    def switch_to(self, tab: Tab) -> None:
        if tab in self.popups:
            self.popups.remove(tab)
            self._add(self.open, tab)

    def _add(self, tabs: list[Tab], tab: Tab) -> None:
        tabs.append(tab)
        if len(tabs) > MAX_TABS:
            self.close(tabs[0])

    @property
    def current(self) -> Tab:
        self.cdp.raise_if_failed()
        return self.open[-1]

    def by_session(self, session: str | None) -> Tab | None:
        return self._by_session.get(session)

    def by_id(self, target: str | None) -> Tab | None:
        """Also finds a tab that is being closed, since it can still make requests."""
        return next((tab for tab in self._by_session.values() if tab.id == target), None)

    def close(self, tab: Tab) -> None:
        """Closes the tab, unless it is the only open one."""
        if tab in self.popups or (tab in self.open and len(self.open) > 1):
            tabs = self.popups if tab in self.popups else self.open
            tabs.remove(tab)
            self.cdp.send_nowait("Target.closeTarget", {"targetId": tab.id})

    async def send(self, method: str, params: Json | None = None, session: str | None = None) -> Json:
        """Sends a call to a tab (by default the current one) or a frame, and returns the reply.

        A page cannot reply while it is navigating, so the timeout is extended meanwhile. Raises `CdpError` if it
        closes.
        """
        tab = self.by_session(session) if session else self.current
        if tab is None:
            raise CdpError("the frame has gone")
        session = session or tab.session
        call = asyncio.ensure_future(self.cdp.client.send_raw(method, params, session))
        call.add_done_callback(lambda _: self.cdp.wake_waiters())

        async def wait_for_reply() -> Json:
            await self.cdp.wait_until(lambda: call.done() or session not in self._by_session, float("inf"))
            if not call.done():
                raise RuntimeError("the tab was closed")
            return call.result()

        try:
            return await self.cdp.await_call(
                wait_for_reply(), excused=lambda: tab.navigating, hung=f"The page at {site_of(tab.url) or tab.url}"
            )
        finally:
            # If the call has already failed, retrieve its exception so that asyncio does not log it.
            if not call.cancel() and not call.cancelled():
                call.exception()

    async def main_frame(self) -> Frame:
        """Returns the current tab's document, waiting for one if needed."""
        await self.cdp.wait_until(lambda: self.current.document, self.cdp.call_timeout)
        if frame := self.current.document:
            return frame
        raise CdpError("the tab has no document")

    async def evaluate(self, frame: Frame, expression: str) -> Json:
        params = {"expression": expression, "uniqueContextId": frame.context, "awaitPromise": True, "silent": True}
        reply = await self.send("Runtime.evaluate", params, frame.session)
        if "exceptionDetails" in reply:
            raise CdpError(reply["result"].get("description", "the script failed"))
        result: Json = reply["result"]
        return result

    async def call_page_function(self, frame: Frame, function: str, *args: object) -> Any:
        """Calls one of the page script's functions with JSON arguments, and returns its result."""
        expression = f"{PAGE_API} ? {PAGE_API}.call({function!r}, {json.dumps(args)}) : null"
        result = await self.evaluate(frame, expression)
        if result.get("value") is None:
            # A pop-up's or a frame's first, blank document comes up without the script.
            await self.evaluate(frame, build_page_script())
            result = await self.evaluate(frame, expression)
        encoded = result["value"]
        if "\\ud" in encoded:
            encoded = _LONE_SURROGATE.sub(r"\1", encoded)
        return json.loads(encoded)

    async def object_id_of(self, frame: Frame, number: int) -> str:
        """Returns the CDP object id of an observed node."""
        node = await self.evaluate(frame, f"{PAGE_API}.nodeAt({number})")
        if "objectId" not in node:
            raise CdpError("the node has gone")
        return str(node["objectId"])

    def _on_attached(self, event: Json, parent: str | None) -> None:
        info, session = event["targetInfo"], event["sessionId"]
        tab = self.by_session(parent) if info["type"] == "iframe" else None
        if info["type"] == "page" and parent is None and self.context in (None, info.get("browserContextId")):
            tab = Tab(info["targetId"], session)
            self._add(self.popups if self.open else self.open, tab)
        if tab is None:
            self.cdp.spawn(self._release(session, parent))
        else:
            self._by_session[session] = tab
            self.cdp.spawn(self._prepare(tab, session))

    async def _release(self, session: str, parent: str | None) -> None:
        """Resumes and detaches from a target that is not ours, such as a worker or another context's tab."""
        await self.cdp.client.send_raw("Runtime.runIfWaitingForDebugger", None, session)
        await self.cdp.client.send_raw("Target.detachFromTarget", {"sessionId": session}, parent)

    async def _prepare(self, tab: Tab, session: str) -> None:
        # A paused tab answers nothing until it is resumed, but takes the calls in order.
        calls = [*self._setup, ("Runtime.runIfWaitingForDebugger", {})]
        await asyncio.wait([self.cdp.send_nowait(method, params, session) for method, params in calls])
        if session == tab.session:
            tab.ready = True
            self.cdp.wake_waiters()

    def _on_detached(self, event: Json, _: str | None) -> None:
        session = event["sessionId"]
        self._on_context_destroyed({}, session)
        tab = self._by_session.pop(session, None)
        if tab and tab.session == session and tab in self.popups:
            self.popups.remove(tab)
        elif tab and tab.session == session and tab in self.open:
            self.open.remove(tab)
            if self.popups and not self.open:
                self.switch_to(self.popups[-1])
            if not self.open:
                self.cdp.fail("The browser's last tab was closed. Run the request again.")

    def _on_crashed(self, _: Json, session: str | None) -> None:
        self._on_context_destroyed({}, session)
        if (tab := self.by_session(session)) and tab.session == session:
            if tab is self.open[-1]:
                self.cdp.fail(f"The page at {site_of(tab.url) or tab.url} crashed. Run the request again.")
            self.close(tab)

    def _on_context_created(self, event: Json, session: str | None) -> None:
        context = event["context"]
        aux_data = context.get("auxData", {})
        if session and (tab := self.by_session(session)) and aux_data.get("isDefault"):
            tab.frames[aux_data["frameId"]] = Frame(
                aux_data["frameId"], session, context["uniqueId"], context["origin"]
            )
            if aux_data["frameId"] == tab.id and context["origin"].startswith("http"):
                self.origins[context["origin"]] = None

    def _on_context_destroyed(self, event: Json, session: str | None) -> None:
        """Removes the frame whose context was destroyed or, if the event names none, all of the session's frames."""
        if tab := self.by_session(session):
            context_id = event.get("executionContextUniqueId")
            for frame in list(tab.frames.values()):
                if frame.session == session and context_id in (None, frame.context):
                    del tab.frames[frame.id]
