"""Choosing a value: from a select, a custom drop-down, an autocomplete, a slider or a date field."""

import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import date, datetime

from dateutil import parser as dates

from asusual.core.page import Element, Page
from asusual.core.text import mentions, words
from asusual.tools.browser.calendars import date_in, pick_date
from asusual.tools.browser.hands import Hands
from asusual.tools.browser.observer import Observer, Place
from asusual.tools.browser.refusal import Refusal
from asusual.tools.browser.wire import Json

MOST_NUDGES = 400
MOST_LISTED = 12
_FORMATS = {
    "date": "%Y-%m-%d",
    "month": "%Y-%m",
    "time": "%H:%M",
    "datetime-local": "%Y-%m-%dT%H:%M",
    "week": "%G-W%V",
}
_CHOICE_ROLES = ("option", "menuitem", "menuitemradio", "menuitemcheckbox", "treeitem")


def match(wanted: str, labels: Sequence[str], values: Sequence[str] = ()) -> int:
    """The one choice that is meant: by its label, its value, its words, or as the only one that holds them."""
    for texts in (labels, values):
        if wanted in texts:
            return texts.index(wanted)
    folded = [label.casefold() for label in labels]
    if wanted.strip().casefold() in folded:
        return folded.index(wanted.strip().casefold())
    holding = [index for index, label in enumerate(labels) if mentions(label, wanted)]
    for found in ([index for index in holding if words(labels[index]) == words(wanted)], holding):
        if len({labels[index] for index in found}) == 1:
            return found[0]
    listed = ", ".join(labels[:MOST_LISTED]) + (", ..." if len(labels) > MOST_LISTED else "")
    raise Refusal("no_such_option", f'no one option is "{wanted}"' + (f"; there are: {listed}" if labels else ""))


class Chooser:
    def __init__(self, hands: Hands, observer: Observer, look: Callable[[], Awaitable[Page]]) -> None:
        """`look` settles the page and observes it."""
        self._hands = hands
        self._observer = observer
        self._look = look

    async def choose(self, place: Place, state: Json, wanted: str) -> None:
        if state.get("readonly") and state["whole"]:
            raise Refusal("readonly", "the field is read-only")
        if state["whole"]:
            await self._set(place, state, wanted)
        elif state["role"] == "slider":
            await self._slide(place, state, _number(wanted, state))
        elif state["tag"] == "select":
            await self._select(place, state, wanted)
        elif state["editable"] and not state["typable"] and (day := date_in(wanted)):
            await self._open_calendar(place, day)
        elif state["editable"] and state.get("options") and state["listed"]:
            options = state["options"]
            chosen = options[match(wanted, [o["label"] for o in options], [o["value"] for o in options])]
            await self._hands.write(place, chosen["value"])
        else:
            await self._pick(place, state, wanted)

    async def _select(self, place: Place, state: Json, wanted: str) -> None:
        if state["restyled"]:
            # The page may listen to the widget alone, and the widget may fetch options that the select lacks.
            options = state["options"]
            label = next((option["label"] for option in options if option["value"] == wanted), wanted)
            with suppress(Refusal):
                return await self._pick(place, state, label)
        options = await self._hands.ask(place, "choicesOf")
        index = match(wanted, [option["label"] for option in options], [option["value"] for option in options])
        if options[index]["disabled"]:
            raise Refusal("disabled", f'the option "{options[index]["label"]}" is disabled')
        await self._hands.hover(place)
        await self._hands.ask(place, "choose", index)
        return None

    async def _open_calendar(self, place: Place, day: date) -> None:
        async def click(element: Element) -> Page:
            await self._hands.click(self._observer.place(element.id))
            return await self._look()

        closed = await self._observer.read()
        await self._hands.click(place)
        await pick_date(day, closed, await self._look(), click)

    async def _set(self, place: Place, state: Json, wanted: str) -> None:
        kind = state["input_type"]
        if kind == "range":
            wanted = f"{_number(wanted, {'minimum': '0', 'maximum': '100'} | state):f}".rstrip("0").rstrip(".")
        elif kind in _FORMATS:
            with suppress(ValueError, OverflowError):
                today = datetime.now().astimezone().replace(day=1, hour=0, minute=0, tzinfo=None)
                wanted = dates.parse(wanted, default=today, ignoretz=True).strftime(_FORMATS[kind])
        # The two thumbs of a double slider often lie on top of each other.
        if kind != "range":
            await self._hands.hover(place)
        await self._hands.ask(place, "setValue", wanted)

    async def _slide(self, place: Place, state: Json, goal: float) -> None:
        await self._hands.ask(place, "focus")
        at = _held(state)
        for up, down in (("PageUp", "PageDown"), ("ArrowRight", "ArrowLeft")):
            for _ in range(MOST_NUDGES):
                if at == goal:
                    return
                rising = at < goal
                await self._hands.press(up if rising else down)
                before, at = at, _held(await self._hands.ask(place, "stateOf"))
                if at == before or (at < goal) != rising:
                    if abs(at - goal) > abs(before - goal):
                        await self._hands.press(down if rising else up)
                        at = _held(await self._hands.ask(place, "stateOf"))
                    break

    async def _pick(self, place: Place, state: Json, wanted: str) -> None:
        """Opens the list, or types to make it come up, and clicks the entry."""
        before = {element.id for element in (await self._observer.read()).elements if not element.hidden}
        types = state["editable"] and state["typable"]
        if types:
            await self._hands.write(place, wanted)
        elif not state.get("expanded"):
            await self._hands.click(place)
        page = await self._look()
        entries = _entries(page, before, place, self._observer)
        search = next((e for e in page.elements if e.focused and e.id not in before and e.value == ""), None)
        if search and not any(mentions(entry.name, wanted) for entry in entries):
            await self._hands.write(self._observer.place(search.id), wanted)
            entries = _entries(await self._look(), before, place, self._observer)
        if types or search:
            # Suggestions come best first, and say more than was typed.
            exact = [entry for entry in entries if words(entry.name) == words(wanted)]
            entries = (exact or [entry for entry in entries if mentions(entry.name, wanted)])[:1] or entries
        try:
            entry = entries[match(wanted, [entry.name for entry in entries])]
            if entry.disabled:
                raise Refusal("disabled", f'the option "{entry.name}" is disabled')
        except Refusal:
            await self._hands.press("Escape")
            raise
        await self._hands.click(self._observer.place(entry.id))


def _entries(page: Page, before: set[int], place: Place, observer: Observer) -> list[Element]:
    """What came up or, if nothing did, the options that were on show already."""
    shown = [e for e in page.elements if not e.hidden and e.name and observer.place(e.id) != place]
    fresh = [element for element in shown if element.id not in before and element.value is None]
    options = [element for element in fresh or shown if element.role in _CHOICE_ROLES]
    return options or fresh


def _held(state: Json) -> float:
    return _number(state.get("value") or "", {})


def _number(text: str, state: Json) -> float:
    found = re.search(r"-?\d+(?:\.\d+)?", re.sub(r",(?=\d{3})", "", text))
    if found is None:
        raise Refusal("no_such_option", f'a slider takes a number, and "{text}" is none')
    number = float(found[0])
    with suppress(ValueError):
        low, high = float(state.get("minimum", "-inf")), float(state.get("maximum", "inf"))
        if not low <= number <= high:
            raise Refusal("no_such_option", f"the slider goes from {low:g} to {high:g}")
    return number
