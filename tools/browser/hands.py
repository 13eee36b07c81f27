"""The mouse and keyboard. Their events are trusted, and go only where a person's would."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from asusual.tools.browser.keys import stroke
from asusual.tools.browser.observer import Place
from asusual.tools.browser.refusal import Refusal
from asusual.tools.browser.tabs import Tab, Tabs
from asusual.tools.browser.wire import CdpError, Json

AIMS = 3  # the page may shift, or a layer come up, as the mouse arrives
DRAG_STEPS = 6  # libraries start a drag only after the mouse has moved a little, and follow it frame by frame
MOST_KEYS = 64  # longer text is prose, which no field formats key by key


class Hands:
    def __init__(self, tabs: Tabs, settle: Callable[[], Awaitable[None]]) -> None:
        self._tabs = tabs
        self._settle = settle
        self._dragged: Json | None = None
        tabs.wire.on("Input.dragIntercepted", self._drag_began)

    async def ask(self, place: Place, function: str, *args: object) -> Any:
        """Runs a page function on a control."""
        try:
            answer = await self._tabs.call(place.frame, function, place.number, *args)
        except CdpError:
            raise Refusal("stale", "the page had changed in the meantime") from None
        if isinstance(answer, dict) and "refused" in answer:
            raise Refusal(answer["refused"], answer["detail"])
        return answer

    async def usable(self, place: Place) -> Json:
        """The control's state, once any menu that holds it is open."""
        state: Json = await self.ask(place, "stateOf")
        if state.get("disabled"):
            raise Refusal("disabled", "the control is disabled")
        if state["shown"] or not state["opener"]:
            return state
        opener = Place(place.frame, state["opener"], place.holder)
        button = await self.usable(opener)
        # A click on anything but a toggle is the guard's to clear.
        for reveal in (self.hover, self.click) if button["toggles"] else (self.hover,):
            await reveal(opener)
            await self._settle()
            revealed: Json = await self.ask(place, "stateOf")
            if revealed["shown"]:
                return revealed
        raise Refusal(
            "covered", f'the control is in a closed menu, behind "{button["name"]}", which has to be opened first'
        )

    async def hover(self, place: Place) -> Json:
        for attempt in range(AIMS):
            inner = await self.ask(place, "aim", bool(place.holder))
            point = await self._on_screen(place, inner)
            await self._tabs.send("Input.dispatchMouseEvent", {"type": "mouseMoved", **point})
            if await self.ask(place, "isUnder", inner["x"], inner["y"]):
                return point
            if attempt:
                await self._settle()
        raise Refusal("covered", "something comes over the control when the mouse is on it")

    async def click(self, place: Place, *, right: bool = False) -> None:
        point = await self.hover(place)
        button = {**point, "button": "right" if right else "left", "clickCount": 1}
        await self._input(
            "Input.dispatchMouseEvent",
            [button | {"type": "mousePressed", "buttons": 2 if right else 1}, button | {"type": "mouseReleased"}],
        )

    async def press(self, chord: str) -> None:
        await self._input("Input.dispatchKeyEvent", stroke(chord))

    async def write(self, place: Place, text: str, *, secret: bool = False) -> None:
        """Replaces what a field holds."""
        earlier = list(self._tabs.popups)
        await self.click(place)
        empty = (await self.ask(place, "selectAll", secret))["empty"]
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
            held = await self._tabs.call(place.frame, "typed", place.number)
            if held is not None and _letters(held) != _letters(text) and len(text) <= MOST_KEYS and text.isprintable():
                await self._key_by_key(place, text)

    async def edit(self, place: Place, old: str | None, text: str) -> None:
        """Replaces one passage of a field, or adds to its end."""
        await self.click(place)
        if around := await self.ask(place, "selectPassage", old):
            await self.write(place, around["before"] + text + around["after"])
        elif text:
            await self._input("Input.insertText", [{"text": text}])
            await self.press("ArrowRight")  # for a page that only listens for keys
        elif old:
            await self.press("Backspace")

    async def drag(self, place: Place, onto: Place) -> None:
        """With the mouse or, if the browser starts a drag of its own, with that drag's events."""
        await self.ask(onto, "dropPoint", None)
        start = await self.hover(place)
        self._dragged = None
        await self._tabs.send("Input.setInterceptDrags", {"enabled": True})
        held, at = {"button": "left", "buttons": 1}, start
        try:
            await self._input("Input.dispatchMouseEvent", [{"type": "mousePressed", "clickCount": 1, **held, **start}])
            for step in range(1, DRAG_STEPS):
                at = {"x": start["x"] + 2 * step, "y": start["y"] + step}
                await self._drag_to(at)
            await self.ask(place, "painted")
            lifted, goal = at, await self._on_screen(onto, await self.ask(onto, "dropPoint", start))
            for step in (*range(1, DRAG_STEPS + 1), DRAG_STEPS):
                at = {axis: lifted[axis] + (goal[axis] - lifted[axis]) * step / DRAG_STEPS for axis in "xy"}
                await self._drag_to(at)
                await self.ask(onto, "painted")
            if self._dragged:
                await self._input("Input.dispatchDragEvent", [{"type": "drop", "data": self._dragged, **at}])
        except Refusal:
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
            await tabs.wire.until(lambda: not any(tabs.by_id(tab.id) for tab in opened), tabs.wire.patience)

    async def _drag_to(self, point: Json) -> None:
        if self._dragged:
            events = [{"type": kind, "data": self._dragged, **point} for kind in ("dragEnter", "dragOver")]
            await self._input("Input.dispatchDragEvent", events)
        else:
            moved = {"type": "mouseMoved", "button": "left", "buttons": 1}
            await self._input("Input.dispatchMouseEvent", [moved | point])

    def _drag_began(self, event: Json, session: str | None) -> None:
        if self._tabs.of(session):
            self._dragged = event["data"]

    async def _key_by_key(self, place: Place, text: str) -> None:
        """For masked fields and rows of one-letter boxes."""
        await self.ask(place, "selectAll", False)
        await self.press("Backspace")
        for character in text:
            await self.press(character)

    async def _input(self, method: str, events: list[Json]) -> None:
        session = self._tabs.current.session
        # An event that closes the tab or leaves the page may get no answer, and was delivered all the same.
        with suppress(CdpError):
            # They are sent, and delivered, in order.
            await asyncio.gather(*(self._tabs.send(method, event, session) for event in events))

    async def _on_screen(self, place: Place, point: Json) -> Json:
        holder = place.holder
        if holder:
            # The browser routes the mouse to a frame in another process by where that was last drawn.
            await self.ask(holder, "painted")
        while holder:
            point = await self.ask(holder, "throughFrame", point["x"], point["y"])
            holder = holder.holder
        return {"x": point["x"], "y": point["y"]}


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).lower()
