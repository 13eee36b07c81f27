"""Sets the value of a select, a custom drop-down, an autocomplete, a slider or a date field."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import date, datetime

from dateutil import parser as dates

from asusual.core.page import Element, Page
from asusual.core.text.matching import contains_phrase, split_words
from asusual.core.text.quantities import parse_full_date, parse_numbers
from asusual.core.web.aria import MENU_ENTRY_ROLES
from asusual.tools.browser.errors import ActionRefused
from asusual.tools.browser.interaction.control_state import ControlOption, ControlState
from asusual.tools.browser.interaction.date_picker import pick_date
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
_OPTION_ROLES = (*MENU_ENTRY_ROLES, "treeitem")


def find_option_index(wanted: str, labels: Sequence[str], values: Sequence[str] = ()) -> int:
    """Returns the index of the option that `wanted` means, or raises `ActionRefused` if none or several fit.

    It tries, in order: the exact label, the exact value, the label ignoring case, a label with the same words, and a
    label that contains the words.
    """
    for texts in (labels, values):
        if wanted in texts:
            return texts.index(wanted)
    folded = [label.casefold() for label in labels]
    if wanted.strip().casefold() in folded:
        return folded.index(wanted.strip().casefold())
    containing = [index for index, label in enumerate(labels) if contains_phrase(label, wanted)]
    same_words = [index for index in containing if split_words(labels[index]) == split_words(wanted)]
    for candidates in (same_words, containing):
        if len({labels[index] for index in candidates}) == 1:
            return candidates[0]
    listed = ", ".join(labels[:MAX_OPTIONS_IN_ERROR]) + (", ..." if len(labels) > MAX_OPTIONS_IN_ERROR else "")
    raise ActionRefused("no_such_option", f'no one option is "{wanted}"' + (f"; there are: {listed}" if labels else ""))


def _index_among(options: Sequence[ControlOption], wanted: str) -> int:
    return find_option_index(wanted, [option["label"] for option in options], [option["value"] for option in options])


class ValuePicker:
    def __init__(self, input_driver: InputDriver, observer: PageObserver, look: Callable[[], Awaitable[Page]]) -> None:
        """`look` settles the page and observes it."""
        self._input = input_driver
        self._observer = observer
        self._look = look

    async def choose(self, node: NodeRef, state: ControlState, wanted: str, *, secret: bool = False) -> None:
        """Sets the control to the wanted value. With `secret`, the control then shows dots in its place."""
        await self._choose(node, state, wanted, secret)
        if secret:
            # Not earlier, because options inside the control would inherit the dots and could not be read.
            await self._input.conceal(node)

    async def _choose(self, node: NodeRef, state: ControlState, wanted: str, secret: bool) -> None:
        if state.get("readonly") and state["set_by_value"]:
            raise ActionRefused("readonly", "the field is read-only")
        if state["set_by_value"]:
            await self._set_value(node, state, wanted)
        elif state["role"] == "slider":
            goal = _parse_slider_number(wanted, state.get("minimum", "-inf"), state.get("maximum", "inf"))
            await self._slide(node, state, goal)
        elif state["tag"] == "select":
            await self._select(node, state, wanted, secret)
        elif state["editable"] and not state["typable"] and (day := parse_full_date(wanted)):
            await self._pick_from_calendar(node, day)
        elif state["editable"] and state.get("options") and state["has_datalist"]:
            options = state["options"]
            chosen = options[_index_among(options, wanted)]
            await self._input.fill(node, chosen["value"])
        else:
            await self._pick_from_dropdown(node, state, wanted, secret)

    async def _select(self, node: NodeRef, state: ControlState, wanted: str, secret: bool) -> None:
        if state["has_stand_in"]:
            # Try the custom widget first: the page may listen only to it, and it may fetch options that the select
            # lacks.
            options = state["options"]
            label = next((option["label"] for option in options if option["value"] == wanted), wanted)
            with suppress(ActionRefused):
                await self._pick_from_dropdown(node, state, label, secret)
                return
        options = await self._input.call_on_node(node, "getOptions")
        index = _index_among(options, wanted)
        if options[index]["disabled"]:
            raise ActionRefused("disabled", f'the option "{options[index]["label"]}" is disabled')
        await self._input.hover(node)
        await self._input.call_on_node(node, "selectOption", index)

    async def _pick_from_calendar(self, node: NodeRef, day: date) -> None:
        async def click(element: Element) -> Page:
            await self._input.click(self._observer.locate(element.id))
            return await self._look()

        closed = await self._observer.read()
        await self._input.click(node)
        await pick_date(day, closed, await self._look(), click)

    async def _set_value(self, node: NodeRef, state: ControlState, wanted: str) -> None:
        kind = state["input_type"]
        if kind == "range":
            number = _parse_slider_number(wanted, state.get("minimum", "0"), state.get("maximum", "100"))
            wanted = f"{number:f}".rstrip("0").rstrip(".")
        elif kind in _DATE_INPUT_FORMATS:
            with suppress(ValueError, OverflowError):
                today = datetime.now().astimezone().replace(day=1, hour=0, minute=0, tzinfo=None)
                wanted = dates.parse(wanted, default=today, ignoretz=True).strftime(_DATE_INPUT_FORMATS[kind])
        # A range is not hovered, because the thumbs of a double slider often cover each other.
        if kind != "range":
            await self._input.hover(node)
        await self._input.call_on_node(node, "setValue", wanted)

    async def _slide(self, node: NodeRef, state: ControlState, goal: float) -> None:
        """Moves an ARIA slider as close to the goal as it goes, with page keys for large steps and then arrow keys."""
        await self._input.call_on_node(node, "focus")
        position = _slider_value(state)
        for up, down in (("PageUp", "PageDown"), ("ArrowRight", "ArrowLeft")):
            for _ in range(MAX_SLIDER_KEY_PRESSES):
                if position == goal:
                    return
                rising = position < goal
                await self._input.press(up if rising else down)
                previous, position = position, _slider_value(await self._input.call_on_node(node, "getControlState"))
                # The slider is stuck or has passed the goal. Step back if the previous position was closer.
                if position == previous or (position < goal) != rising:
                    if abs(position - goal) > abs(previous - goal):
                        await self._input.press(down if rising else up)
                        position = _slider_value(await self._input.call_on_node(node, "getControlState"))
                    break

    async def _pick_from_dropdown(self, node: NodeRef, state: ControlState, wanted: str, secret: bool) -> None:
        """Opens a drop-down, or types to bring up suggestions, and clicks the wanted option."""
        earlier_ids = {element.id for element in (await self._observer.read()).elements if not element.hidden}
        can_type = state["editable"] and state["typable"]
        if can_type:
            await self._input.fill(node, wanted, secret=secret)
        elif not state.get("expanded"):
            await self._input.click(node)
        page = await self._look()
        entries = _find_dropdown_options(page, earlier_ids, node, self._observer)
        # Some drop-downs open with an empty, focused search box.
        search_box = next(
            (
                element
                for element in page.elements
                if element.focused and element.id not in earlier_ids and element.value == ""
            ),
            None,
        )
        if search_box and not any(contains_phrase(entry.name, wanted) for entry in entries):
            await self._input.fill(self._observer.locate(search_box.id), wanted, secret=secret)
            entries = _find_dropdown_options(await self._look(), earlier_ids, node, self._observer)
        if can_type or search_box:
            # Several suggestions may contain the typed text. Sites list the best first, so take the first match.
            exact = [entry for entry in entries if split_words(entry.name) == split_words(wanted)]
            matches = exact or [entry for entry in entries if contains_phrase(entry.name, wanted)]
            if matches:
                entries = matches[:1]
        try:
            entry = entries[find_option_index(wanted, [entry.name for entry in entries])]
            if entry.disabled:
                raise ActionRefused("disabled", f'the option "{entry.name}" is disabled')
        except ActionRefused:
            await self._input.press("Escape")
            raise
        await self._input.click(self._observer.locate(entry.id))


def _find_dropdown_options(page: Page, earlier_ids: set[int], node: NodeRef, observer: PageObserver) -> list[Element]:
    """Returns the options that have appeared or, if nothing has, those that were already visible."""
    shown = [
        element
        for element in page.elements
        if not element.hidden and element.name and observer.locate(element.id) != node
    ]
    appeared = [element for element in shown if element.id not in earlier_ids and element.value is None]
    options = [element for element in appeared or shown if element.role in _OPTION_ROLES]
    return options or appeared


def _slider_value(state: ControlState) -> float:
    return _parse_slider_number(state.get("value") or "")


def _parse_slider_number(text: str, minimum: str = "-inf", maximum: str = "inf") -> float:
    """Returns the first number in the text ("$1,200" gives 1200), and refuses one outside the slider's range."""
    numbers = parse_numbers(text)
    if not numbers:
        raise ActionRefused("no_such_option", f'a slider takes a number, and "{text}" is none')
    number = numbers[0]
    with suppress(ValueError):
        low, high = float(minimum), float(maximum)
        if not low <= number <= high:
            raise ActionRefused("no_such_option", f"the slider goes from {low:g} to {high:g}")
    return number
