"""Choosing a value: from a select, a custom drop-down, an autocomplete, a slider or a date field."""

import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import date, datetime

from dateutil import parser as dates

from asusual.core.page import Element, Page
from asusual.core.text.matching import contains_phrase, split_words
from asusual.tools.browser.cdp.channel import Json
from asusual.tools.browser.errors import ActionRefused
from asusual.tools.browser.interaction.date_picker import parse_full_date, pick_date
from asusual.tools.browser.interaction.input import InputDriver
from asusual.tools.browser.observation.observer import NodeRef, PageObserver

MAX_SLIDER_KEY_PRESSES = 400
MAX_OPTIONS_IN_ERROR = 12
_DATE_INPUT_FORMATS = {
    "date": "%Y-%m-%d",
    "month": "%Y-%m",
    "time": "%H:%M",
    "datetime-local": "%Y-%m-%dT%H:%M",
    "week": "%G-W%V",
}
_OPTION_ROLES = ("option", "menuitem", "menuitemradio", "menuitemcheckbox", "treeitem")


def find_option_index(wanted: str, labels: Sequence[str], values: Sequence[str] = ()) -> int:
    """The one choice that is meant: by its label, its value, its words, or as the only one that holds them."""
    for texts in (labels, values):
        if wanted in texts:
            return texts.index(wanted)
    folded = [label.casefold() for label in labels]
    if wanted.strip().casefold() in folded:
        return folded.index(wanted.strip().casefold())
    holding = [index for index, label in enumerate(labels) if contains_phrase(label, wanted)]
    for found in ([index for index in holding if split_words(labels[index]) == split_words(wanted)], holding):
        if len({labels[index] for index in found}) == 1:
            return found[0]
    listed = ", ".join(labels[:MAX_OPTIONS_IN_ERROR]) + (", ..." if len(labels) > MAX_OPTIONS_IN_ERROR else "")
    raise ActionRefused("no_such_option", f'no one option is "{wanted}"' + (f"; there are: {listed}" if labels else ""))


class ValuePicker:
    def __init__(self, hands: InputDriver, observer: PageObserver, look: Callable[[], Awaitable[Page]]) -> None:
        """`look` settles the page and observes it."""
        self._hands = hands
        self._observer = observer
        self._look = look

    async def choose(self, place: NodeRef, state: Json, wanted: str) -> None:
        if state.get("readonly") and state["whole"]:
            raise ActionRefused("readonly", "the field is read-only")
        if state["whole"]:
            await self._set(place, state, wanted)
        elif state["role"] == "slider":
            await self._slide(place, state, _parse_slider_number(wanted, state))
        elif state["tag"] == "select":
            await self._select(place, state, wanted)
        elif state["editable"] and not state["typable"] and (day := parse_full_date(wanted)):
            await self._open_calendar(place, day)
        elif state["editable"] and state.get("options") and state["listed"]:
            options = state["options"]
            chosen = options[find_option_index(wanted, [o["label"] for o in options], [o["value"] for o in options])]
            await self._hands.fill(place, chosen["value"])
        else:
            await self._pick(place, state, wanted)

    async def _select(self, place: NodeRef, state: Json, wanted: str) -> None:
        if state["restyled"]:
            # The page may listen to the widget alone, and the widget may fetch options that the select lacks.
            options = state["options"]
            label = next((option["label"] for option in options if option["value"] == wanted), wanted)
            with suppress(ActionRefused):
                return await self._pick(place, state, label)
        options = await self._hands.call_on_node(place, "choicesOf")
        index = find_option_index(
            wanted, [option["label"] for option in options], [option["value"] for option in options]
        )
        if options[index]["disabled"]:
            raise ActionRefused("disabled", f'the option "{options[index]["label"]}" is disabled')
        await self._hands.hover(place)
        await self._hands.call_on_node(place, "choose", index)
        return None

    async def _open_calendar(self, place: NodeRef, day: date) -> None:
        async def click(element: Element) -> Page:
            await self._hands.click(self._observer.locate(element.id))
            return await self._look()

        closed = await self._observer.read()
        await self._hands.click(place)
        await pick_date(day, closed, await self._look(), click)

    async def _set(self, place: NodeRef, state: Json, wanted: str) -> None:
        kind = state["input_type"]
        if kind == "range":
            wanted = f"{_parse_slider_number(wanted, {'minimum': '0', 'maximum': '100'} | state):f}".rstrip("0").rstrip(
                "."
            )
        elif kind in _DATE_INPUT_FORMATS:
            with suppress(ValueError, OverflowError):
                today = datetime.now().astimezone().replace(day=1, hour=0, minute=0, tzinfo=None)
                wanted = dates.parse(wanted, default=today, ignoretz=True).strftime(_DATE_INPUT_FORMATS[kind])
        # The two thumbs of a double slider often lie on top of each other.
        if kind != "range":
            await self._hands.hover(place)
        await self._hands.call_on_node(place, "setValue", wanted)

    async def _slide(self, place: NodeRef, state: Json, goal: float) -> None:
        await self._hands.call_on_node(place, "focus")
        at = _slider_value(state)
        for up, down in (("PageUp", "PageDown"), ("ArrowRight", "ArrowLeft")):
            for _ in range(MAX_SLIDER_KEY_PRESSES):
                if at == goal:
                    return
                rising = at < goal
                await self._hands.press(up if rising else down)
                before, at = at, _slider_value(await self._hands.call_on_node(place, "stateOf"))
                if at == before or (at < goal) != rising:
                    if abs(at - goal) > abs(before - goal):
                        await self._hands.press(down if rising else up)
                        at = _slider_value(await self._hands.call_on_node(place, "stateOf"))
                    break

    async def _pick(self, place: NodeRef, state: Json, wanted: str) -> None:
        """Opens the list, or types to make it come up, and clicks the entry."""
        before = {element.id for element in (await self._observer.read()).elements if not element.hidden}
        types = state["editable"] and state["typable"]
        if types:
            await self._hands.fill(place, wanted)
        elif not state.get("expanded"):
            await self._hands.click(place)
        page = await self._look()
        entries = _find_dropdown_options(page, before, place, self._observer)
        search = next((e for e in page.elements if e.focused and e.id not in before and e.value == ""), None)
        if search and not any(contains_phrase(entry.name, wanted) for entry in entries):
            await self._hands.fill(self._observer.locate(search.id), wanted)
            entries = _find_dropdown_options(await self._look(), before, place, self._observer)
        if types or search:
            # Suggestions come best first, and say more than was typed.
            exact = [entry for entry in entries if split_words(entry.name) == split_words(wanted)]
            entries = (exact or [entry for entry in entries if contains_phrase(entry.name, wanted)])[:1] or entries
        try:
            entry = entries[find_option_index(wanted, [entry.name for entry in entries])]
            if entry.disabled:
                raise ActionRefused("disabled", f'the option "{entry.name}" is disabled')
        except ActionRefused:
            await self._hands.press("Escape")
            raise
        await self._hands.click(self._observer.locate(entry.id))


def _find_dropdown_options(page: Page, before: set[int], place: NodeRef, observer: PageObserver) -> list[Element]:
    """What came up or, if nothing did, the options that were on show already."""
    shown = [e for e in page.elements if not e.hidden and e.name and observer.locate(e.id) != place]
    fresh = [element for element in shown if element.id not in before and element.value is None]
    options = [element for element in fresh or shown if element.role in _OPTION_ROLES]
    return options or fresh


def _slider_value(state: Json) -> float:
    return _parse_slider_number(state.get("value") or "", {})


def _parse_slider_number(text: str, state: Json) -> float:
    found = re.search(r"-?\d+(?:\.\d+)?", re.sub(r",(?=\d{3})", "", text))
    if found is None:
        raise ActionRefused("no_such_option", f'a slider takes a number, and "{text}" is none')
    number = float(found[0])
    with suppress(ValueError):
        low, high = float(state.get("minimum", "-inf")), float(state.get("maximum", "inf"))
        if not low <= number <= high:
            raise ActionRefused("no_such_option", f"the slider goes from {low:g} to {high:g}")
    return number
