"""Sends mouse and keyboard input through CDP.

Pages see these as trusted events. Like a person's, they reach only controls that are visible and not covered.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from asusual.tools.browser.cdp.channel import CdpError, Json
from asusual.tools.browser.cdp.tabs import Tab, Tabs
from asusual.tools.browser.errors import ActionRefused
from asusual.tools.browser.interaction.control_state import ControlState
from asusual.tools.browser.interaction.keys import build_key_events
from asusual.tools.browser.observation.observer import NodeRef

# The page may shift, or an overlay appear, as the mouse arrives.
MAX_HOVER_ATTEMPTS = 3
# Drag libraries start only after the mouse has moved a little, and then follow it frame by frame.
DRAG_STEPS = 6
# Longer text is prose, which no field formats key by key.
MAX_KEY_BY_KEY_CHARS = 64


class InputDriver:
    def __init__(self, tabs: Tabs, settle: Callable[[], Awaitable[None]]) -> None:
        self._tabs = tabs
        self._settle = settle
        self._drag_data: Json | None = None
        tabs.cdp.on("Input.dragIntercepted", self._on_drag_intercepted)

    async def call_on_node(self, node: NodeRef, function: str, *args: object) -> Any:
        """Runs a page function on a control and returns its result. A refusal from it is raised as `ActionRefused`."""
        try:
            result = await self._tabs.call_page_function(node.frame, function, node.number, *args)
        except CdpError:
            raise ActionRefused("stale", "the page had changed in the meantime") from None
        if isinstance(result, dict) and "refused" in result:
            raise ActionRefused(result["refused"], result["detail"])
        return result

    async def ensure_actionable(self, node: NodeRef) -> ControlState:
        """Returns the control's state, first opening any menu that hides it. Refuses a disabled control."""
        state: ControlState = await self.call_on_node(node, "getControlState")
        if state.get("disabled"):
            raise ActionRefused("disabled", "the control is disabled")
        if state["shown"] or not state["opener"]:
            return state
        opener = NodeRef(node.frame, state["opener"], node.iframe)
        button = await self.ensure_actionable(opener)
        # Only a toggle is clicked here. Any other click could have side effects, and needs the guard's clearance.
        ways_to_open = (self.hover, self.click) if button["toggles"] else (self.hover,)
        for reveal in ways_to_open:
            await reveal(opener)
            await self._settle()
            revealed: ControlState = await self.call_on_node(node, "getControlState")
            if revealed["shown"]:
                return revealed
        raise ActionRefused(
            "covered", f'the control is in a closed menu, behind "{button["name"]}", which has to be opened first'
        )

    async def hover(self, node: NodeRef) -> Json:
        """Moves the mouse onto the control, and returns the point in the tab's viewport."""
        for attempt in range(MAX_HOVER_ATTEMPTS):
            frame_point = await self.call_on_node(node, "findClickPoint", bool(node.iframe))
            point = await self._to_viewport(node, frame_point)
            await self._tabs.send("Input.dispatchMouseEvent", {"type": "mouseMoved", **point})
            if await self.call_on_node(node, "isHitTarget", frame_point["x"], frame_point["y"]):
                return point
            if attempt:
                await self._settle()
        raise ActionRefused("covered", "something comes over the control when the mouse is on it")

    async def click(self, node: NodeRef, *, right: bool = False) -> None:
        point = await self.hover(node)
        button = {**point, "button": "right" if right else "left", "clickCount": 1}
        await self._send_events(
            "Input.dispatchMouseEvent",
            [button | {"type": "mousePressed", "buttons": 2 if right else 1}, button | {"type": "mouseReleased"}],
        )

    async def press(self, chord: str) -> None:
        await self._send_events("Input.dispatchKeyEvent", build_key_events(chord))

    async def fill(self, node: NodeRef, text: str, *, secret: bool = False) -> None:
        """Replaces the field's text. With `secret`, the field shows dots, which keeps the text out of screenshots."""
        earlier_popups = list(self._tabs.popups)
        await self.click(node)
        was_empty = (await self.call_on_node(node, "selectAll", secret))["empty"]
        await self._close_popups(earlier_popups)
        if not text:
            if not was_empty:
                await self.press("Backspace")
            return
        # Insert the text at once, but press its last key. Key listeners then fire once, rather than for every letter.
        last = text[-1] if text[-1].isprintable() and text[-1].isascii() else ""
        if rest := text.removesuffix(last):
            await self._send_events("Input.insertText", [{"text": rest}])
        if last:
            await self.press(last)
        with suppress(CdpError):
            actual = await self._tabs.call_page_function(node.frame, "getValue", node.number)
            was_garbled = actual is not None and _alphanumerics(actual) != _alphanumerics(text)
            if was_garbled and len(text) <= MAX_KEY_BY_KEY_CHARS and text.isprintable():
                await self._type_key_by_key(node, text)

    async def edit(self, node: NodeRef, old: str | None, text: str, *, secret: bool = False) -> None:
        """Replaces the passage `old` in a field with `text`, or appends `text` if `old` is None."""
        await self.click(node)
        around = await self.call_on_node(node, "selectPassage", old)
        if secret:
            await self.conceal(node)
        if around:
            # Some inputs, such as e-mail fields, allow no partial selection, so the whole text is retyped.
            await self.fill(node, around["before"] + text + around["after"])
        elif text:
            await self._send_events("Input.insertText", [{"text": text}])
            await self.press("ArrowRight")  # for a page that only listens for keys
        elif old:
            await self.press("Backspace")

    async def conceal(self, node: NodeRef) -> None:
        """Makes the control show dots in place of its text, which keeps a secret out of screenshots."""
        with suppress(ActionRefused):  # its document has gone, so it shows nothing
            await self.call_on_node(node, "conceal")

    async def drag(self, node: NodeRef, onto: NodeRef) -> None:
        """Drags one control onto another with the mouse. If that starts an HTML drag, continues with drag events."""
        await self.call_on_node(onto, "findDropPoint", None)
        start = await self.hover(node)
        self._drag_data = None
        await self._tabs.send("Input.setInterceptDrags", {"enabled": True})
        left_button = {"button": "left", "buttons": 1}
        point = start
        try:
            await self._send_events(
                "Input.dispatchMouseEvent", [{"type": "mousePressed", "clickCount": 1, **left_button, **start}]
            )
            for step in range(1, DRAG_STEPS):
                point = {"x": start["x"] + 2 * step, "y": start["y"] + step}
                await self._drag_to(point)
            await self.call_on_node(node, "waitForPaint")
            lifted, goal = point, await self._to_viewport(onto, await self.call_on_node(onto, "findDropPoint", start))
            # The last step is sent twice, so that the page gets a move while the mouse is already on the target.
            for step in (*range(1, DRAG_STEPS + 1), DRAG_STEPS):
                point = {axis: lifted[axis] + (goal[axis] - lifted[axis]) * step / DRAG_STEPS for axis in "xy"}
                await self._drag_to(point)
                await self.call_on_node(onto, "waitForPaint")
            if self._drag_data:
                await self._send_events("Input.dispatchDragEvent", [{"type": "drop", "data": self._drag_data, **point}])
        except ActionRefused:
            if self._drag_data:
                await self._send_events(
                    "Input.dispatchDragEvent", [{"type": "dragCancel", "data": self._drag_data, **point}]
                )
            raise
        finally:
            await self._send_events("Input.dispatchMouseEvent", [{"type": "mouseReleased", "button": "left", **point}])
            await self._send_events("Input.setInterceptDrags", [{"enabled": False}])

    async def _close_popups(self, spared: list[Tab]) -> None:
        """Closes pop-ups other than `spared`. While one shows a dialog, the browser drops keys sent to its opener."""
        tabs = self._tabs
        if opened := [tab for tab in tabs.popups if tab not in spared]:
            for tab in opened:
                tabs.close(tab)
            await tabs.cdp.wait_until(lambda: not any(tabs.by_id(tab.id) for tab in opened), tabs.cdp.call_timeout)

    async def _drag_to(self, point: Json) -> None:
        if self._drag_data:
            events = [{"type": kind, "data": self._drag_data, **point} for kind in ("dragEnter", "dragOver")]
            await self._send_events("Input.dispatchDragEvent", events)
        else:
            moved = {"type": "mouseMoved", "button": "left", "buttons": 1}
            await self._send_events("Input.dispatchMouseEvent", [moved | point])

    def _on_drag_intercepted(self, event: Json, session: str | None) -> None:
        if self._tabs.by_session(session):
            self._drag_data = event["data"]

    async def _type_key_by_key(self, node: NodeRef, text: str) -> None:
        """Retypes the text one key at a time, as input masks and rows of one-character boxes require."""
        await self.call_on_node(node, "selectAll", False)
        await self.press("Backspace")
        for character in text:
            await self.press(character)

    async def _send_events(self, method: str, events: list[Json]) -> None:
        session = self._tabs.current.session
        # An event that closes the tab or navigates may get no reply, although it was delivered.
        with suppress(CdpError):
            # `gather` starts the calls in order, and the browser delivers them in order.
            await asyncio.gather(*(self._tabs.send(method, event, session) for event in events))

    async def _to_viewport(self, node: NodeRef, point: Json) -> Json:
        """Converts a point in the node's frame to a point in the tab's viewport."""
        iframe = node.iframe
        if iframe:
            # The browser routes mouse events to an out-of-process frame by where it was last painted.
            await self.call_on_node(iframe, "waitForPaint")
        while iframe:
            point = await self.call_on_node(iframe, "toParentFramePoint", point["x"], point["y"])
            iframe = iframe.iframe
        return {"x": point["x"], "y": point["y"]}


def _alphanumerics(text: str) -> str:
    return "".join(filter(str.isalnum, text)).lower()
