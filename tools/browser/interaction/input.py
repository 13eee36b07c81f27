"""The mouse and keyboard. Their events are trusted, and go only where a person's would."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from asusual.tools.browser.cdp.channel import CdpError, Json
from asusual.tools.browser.cdp.tabs import Tab, Tabs
from asusual.tools.browser.errors import ActionRefused
from asusual.tools.browser.observation.observer import NodeRef

_KEY_CODES = {
    "Enter": 13,
    "Tab": 9,
    "Escape": 27,
    "Backspace": 8,
    "Delete": 46,
    "Space": 32,
    "PageUp": 33,
    "PageDown": 34,
    "End": 35,
    "Home": 36,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowRight": 39,
    "ArrowDown": 40,
}
_KEY_ALIASES = {
    spelling: name for name in _KEY_CODES for spelling in (name.lower(), name.lower().removeprefix("arrow"))
} | {
    "return": "Enter",
    "esc": "Escape",
    "del": "Delete",
    " ": "Space",
}
_KEY_TEXTS = {"Enter": "\r", "Space": " "}
_MODIFIER_BITS = {"alt": 1, "ctrl": 2, "control": 2, "meta": 4, "cmd": 4, "shift": 8}
_SHIFT_BIT = 8


def build_key_events(chord: str) -> list[Json]:
    """The events for pressing and releasing a character, a named key or a chord such as `Shift+Tab`."""
    *held, key = [chord] if len(chord) == 1 else [part.strip() for part in chord.split("+")]
    name = _KEY_ALIASES.get(key.lower() if len(key) == 1 else key.lower().replace("_", "").replace(" ", ""))
    if (name is None and len(key) != 1) or any(each.lower() not in _MODIFIER_BITS for each in held):
        raise ActionRefused("no_such_option", f"{chord!r} is not a key, such as Enter, Escape or ArrowDown")
    modifiers = sum({_MODIFIER_BITS[each.lower()] for each in held})
    event: Json = {"key": key, "modifiers": modifiers}
    if name:
        event |= {"key": " " if name == "Space" else name, "code": name, "windowsVirtualKeyCode": _KEY_CODES[name]}
    elif key.isascii() and key.isalnum():
        code = f"Digit{key}" if key.isdigit() else f"Key{key.upper()}"
        event |= {"code": code, "windowsVirtualKeyCode": ord(key.upper())}
    text = "" if modifiers & ~_SHIFT_BIT else _KEY_TEXTS.get(name, "") if name else key
    return [event | ({"type": "keyDown", "text": text} if text else {"type": "rawKeyDown"}), event | {"type": "keyUp"}]


MAX_HOVER_ATTEMPTS = 3  # the page may shift, or a layer come up, as the mouse arrives
DRAG_STEPS = 6  # libraries start a drag only after the mouse has moved a little, and follow it frame by frame
MAX_KEY_BY_KEY_CHARS = 64  # longer text is prose, which no field formats key by key


class InputDriver:
    def __init__(self, tabs: Tabs, settle: Callable[[], Awaitable[None]]) -> None:
        self._tabs = tabs
        self._settle = settle
        self._dragged: Json | None = None
        tabs.cdp.on("Input.dragIntercepted", self._drag_began)

    async def call_on_node(self, place: NodeRef, function: str, *args: object) -> Any:
        """Runs a page function on a control."""
        try:
            answer = await self._tabs.call_page_function(place.frame, function, place.number, *args)
        except CdpError:
            raise ActionRefused("stale", "the page had changed in the meantime") from None
        if isinstance(answer, dict) and "refused" in answer:
            raise ActionRefused(answer["refused"], answer["detail"])
        return answer

    async def ensure_actionable(self, place: NodeRef) -> Json:
        """The control's state, once any menu that holds it is open."""
        state: Json = await self.call_on_node(place, "stateOf")
        if state.get("disabled"):
            raise ActionRefused("disabled", "the control is disabled")
        if state["shown"] or not state["opener"]:
            return state
        opener = NodeRef(place.frame, state["opener"], place.iframe)
        button = await self.ensure_actionable(opener)
        # A click on anything but a toggle is the guard's to clear.
        for reveal in (self.hover, self.click) if button["toggles"] else (self.hover,):
            await reveal(opener)
            await self._settle()
            revealed: Json = await self.call_on_node(place, "stateOf")
            if revealed["shown"]:
                return revealed
        raise ActionRefused(
            "covered", f'the control is in a closed menu, behind "{button["name"]}", which has to be opened first'
        )

    async def hover(self, place: NodeRef) -> Json:
        for attempt in range(MAX_HOVER_ATTEMPTS):
            inner = await self.call_on_node(place, "aim", bool(place.iframe))
            point = await self._on_screen(place, inner)
            await self._tabs.send("Input.dispatchMouseEvent", {"type": "mouseMoved", **point})
            if await self.call_on_node(place, "isUnder", inner["x"], inner["y"]):
                return point
            if attempt:
                await self._settle()
        raise ActionRefused("covered", "something comes over the control when the mouse is on it")

    async def click(self, place: NodeRef, *, right: bool = False) -> None:
        point = await self.hover(place)
        button = {**point, "button": "right" if right else "left", "clickCount": 1}
        await self._input(
            "Input.dispatchMouseEvent",
            [button | {"type": "mousePressed", "buttons": 2 if right else 1}, button | {"type": "mouseReleased"}],
        )

    async def press(self, chord: str) -> None:
        await self._input("Input.dispatchKeyEvent", build_key_events(chord))

    async def fill(self, place: NodeRef, text: str, *, secret: bool = False) -> None:
        """Replaces what a field holds."""
        earlier = list(self._tabs.popups)
        await self.click(place)
        empty = (await self.call_on_node(place, "selectAll", secret))["empty"]
        await self._close_popups(earlier)
        if not text:
            if not empty:
                await self.press("Backspace")
            return
        # One real key at the end wakes whatever listens for keys, at the cost of one search and not one a letter.
        last = text[-1] if text[-1].isprintable() and text[-1].isascii() else ""
        if rest := text.removesuffix(last):
            await self._input("Input.insertText", [{"text": rest}])
        if last:
            await self.press(last)
        with suppress(CdpError):
            held = await self._tabs.call_page_function(place.frame, "typed", place.number)
            if (
                held is not None
                and _alphanumerics(held) != _alphanumerics(text)
                and len(text) <= MAX_KEY_BY_KEY_CHARS
                and text.isprintable()
            ):
                await self._key_by_key(place, text)

    async def edit(self, place: NodeRef, old: str | None, text: str) -> None:
        """Replaces one passage of a field, or adds to its end."""
        await self.click(place)
        if around := await self.call_on_node(place, "selectPassage", old):
            await self.fill(place, around["before"] + text + around["after"])
        elif text:
            await self._input("Input.insertText", [{"text": text}])
            await self.press("ArrowRight")  # for a page that only listens for keys
        elif old:
            await self.press("Backspace")

    async def drag(self, place: NodeRef, onto: NodeRef) -> None:
        """With the mouse or, if the browser starts a drag of its own, with that drag's events."""
        await self.call_on_node(onto, "dropPoint", None)
        start = await self.hover(place)
        self._dragged = None
        await self._tabs.send("Input.setInterceptDrags", {"enabled": True})
        held, at = {"button": "left", "buttons": 1}, start
        try:
            await self._input("Input.dispatchMouseEvent", [{"type": "mousePressed", "clickCount": 1, **held, **start}])
            for step in range(1, DRAG_STEPS):
                at = {"x": start["x"] + 2 * step, "y": start["y"] + step}
                await self._drag_to(at)
            await self.call_on_node(place, "painted")
            lifted, goal = at, await self._on_screen(onto, await self.call_on_node(onto, "dropPoint", start))
            for step in (*range(1, DRAG_STEPS + 1), DRAG_STEPS):
                at = {axis: lifted[axis] + (goal[axis] - lifted[axis]) * step / DRAG_STEPS for axis in "xy"}
                await self._drag_to(at)
                await self.call_on_node(onto, "painted")
            if self._dragged:
                await self._input("Input.dispatchDragEvent", [{"type": "drop", "data": self._dragged, **at}])
        except ActionRefused:
            if self._dragged:
                await self._input("Input.dispatchDragEvent", [{"type": "dragCancel", "data": self._dragged, **at}])
            raise
        finally:
            await self._input("Input.dispatchMouseEvent", [{"type": "mouseReleased", "button": "left", **at}])
            await self._input("Input.setInterceptDrags", [{"enabled": False}])

    async def _close_popups(self, spared: list[Tab]) -> None:
        """While a pop-up shows a dialog, the browser drops the keys that are sent to its opener."""
        tabs = self._tabs
        if opened := [tab for tab in tabs.popups if tab not in spared]:
            for tab in opened:
                tabs.close(tab)
            await tabs.cdp.wait_until(lambda: not any(tabs.by_id(tab.id) for tab in opened), tabs.cdp.call_timeout)

    async def _drag_to(self, point: Json) -> None:
        if self._dragged:
            events = [{"type": kind, "data": self._dragged, **point} for kind in ("dragEnter", "dragOver")]
            await self._input("Input.dispatchDragEvent", events)
        else:
            moved = {"type": "mouseMoved", "button": "left", "buttons": 1}
            await self._input("Input.dispatchMouseEvent", [moved | point])

    def _drag_began(self, event: Json, session: str | None) -> None:
        if self._tabs.by_session(session):
            self._dragged = event["data"]

    async def _key_by_key(self, place: NodeRef, text: str) -> None:
        """For masked fields and rows of one-letter boxes."""
        await self.call_on_node(place, "selectAll", False)
        await self.press("Backspace")
        for character in text:
            await self.press(character)

    async def _input(self, method: str, events: list[Json]) -> None:
        session = self._tabs.current.session
        # An event that closes the tab or leaves the page may get no answer, and was delivered all the same.
        with suppress(CdpError):
            # They are sent, and delivered, in order.
            await asyncio.gather(*(self._tabs.send(method, event, session) for event in events))

    async def _on_screen(self, place: NodeRef, point: Json) -> Json:
        holder = place.iframe
        if holder:
            # The browser routes the mouse to a frame in another process by where that was last drawn.
            await self.call_on_node(holder, "painted")
        while holder:
            point = await self.call_on_node(holder, "throughFrame", point["x"], point["y"])
            holder = holder.iframe
        return {"x": point["x"], "y": point["y"]}


def _alphanumerics(text: str) -> str:
    return "".join(filter(str.isalnum, text)).lower()
