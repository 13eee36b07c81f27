"""Reads a list that draws or loads its rows only as it is scrolled, and scrolls back to a row to act on it."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from difflib import SequenceMatcher

from asusual.core.page import Action, Element, Page, PageLine
from asusual.core.web.locating import find_again
from asusual.tools.browser.errors import ActionRefused
from asusual.tools.browser.interaction.input import InputDriver
from asusual.tools.browser.observation.observer import IDS_PER_FRAME, NodeRef

MAX_SCREENS = 60
MAX_LINES = 2000
MAX_READ_S = 30
FIRST_UNRENDERED_ID = IDS_PER_FRAME // 2  # above any number that a page gives out, and below those of its frames


@dataclass
class _SeenLine:
    """A line, and how far the list was scrolled when it was last drawn."""

    line: PageLine
    page: Page
    offset: float
    words: str


class VirtualListReader:
    def __init__(self, hands: InputDriver, look: Callable[[], Awaitable[Page]]) -> None:
        """`look` settles the page and observes it."""
        self._hands = hands
        self._look = look
        self._pane: NodeRef | None = None
        self._gathered: list[_SeenLine] = []
        self._offset = 0.0
        self._stopped = False
        self._undrawn: dict[int, tuple[Element, _SeenLine]] = {}

    async def read(self, place: NodeRef) -> None:
        """Scrolls through the pane that holds the control. `add_rows` then puts what was seen into a page."""
        self._pane, self._undrawn, self._stopped = place, {}, True
        await self._hands.call_on_node(place, "holdPane")
        gathered: list[_SeenLine] = []
        deadline, offset = time.monotonic() + MAX_READ_S, await self._hands.call_on_node(place, "scrollPane", 0)
        for _ in range(MAX_SCREENS):
            gathered = await asyncio.to_thread(_merge_lines, gathered, await self._look(), offset)
            if len(gathered) > MAX_LINES or time.monotonic() > deadline:
                break
            before, offset = offset, await self._hands.call_on_node(place, "scrollPane", None)
            if offset <= before:
                self._stopped = False
                break
        self._gathered, self._offset = gathered, offset

    def add_rows(self, page: Page) -> None:
        """Adds the rows that are no longer drawn, with numbers that `bring_back` knows."""
        if not self._gathered:
            return
        ids = itertools.count(FIRST_UNRENDERED_ID)
        seen = _merge_lines(self._gathered, page, self._offset)
        page.outline = [each.line if each.page is page else self._renumbered(each, page, ids) for each in seen]
        page.text = "\n".join([page.text, *(each.words for each in seen if each.page is not page)])
        if self._stopped:
            page.effect.detail = "reading stopped before the end of the list"
            page.outline.append(
                PageLine(parts=["Reading stopped before the end of the list. Scroll down for the rest."])
            )

    async def scroll_back_to_row(self, action: Action) -> Action:
        """The action on the row as it is drawn again, if it names one that is no longer drawn."""
        self._gathered = []
        if action.element not in self._undrawn or self._pane is None:
            return action
        element, seen = self._undrawn[action.element]
        await self._hands.call_on_node(self._pane, "scrollPane", seen.offset)
        there = Action(kind=action.kind, element=element.id, target=element.target, row=element.row)
        if found := find_again(there, await self._look(), seen.page):
            return action.model_copy(update={"element": found.element})
        raise ActionRefused("stale", "the row is no longer in the list")

    def _renumbered(self, seen: _SeenLine, page: Page, ids: "itertools.count[int]") -> PageLine:
        """A list may use the same nodes, and so the same ids, for other rows by now."""
        own = [e for e in seen.page.elements if e.id in seen.line.parts or (e.hidden and e.opener in seen.line.parts)]
        new = {element.id: next(ids) for element in own}
        for element in own:
            self._undrawn[new[element.id]] = element, seen
            changes = {"id": new[element.id], "opener": new.get(element.opener or 0), "item": None, "covered": False}
            page.elements.append(element.model_copy(update=changes))
        parts = [new.get(part, "") if isinstance(part, int) else part for part in seen.line.parts]
        return seen.line.model_copy(update={"parts": parts})


def _merge_lines(gathered: list[_SeenLine], page: Page, offset: float) -> list[_SeenLine]:
    """The page's lines, with those that have gone from it since in their old places."""
    names = {element.id: element.name for element in page.elements}
    fresh = [
        _SeenLine(line, page, offset, " ".join(names.get(p, "") if isinstance(p, int) else p for p in line.parts))
        for line in page.outline
    ]
    drawn = {each.words for each in fresh}
    matcher = SequenceMatcher(None, [each.words for each in gathered], [each.words for each in fresh], autojunk=False)
    merged: list[_SeenLine] = []
    for change, start, end, fresh_start, fresh_end in matcher.get_opcodes():
        gone = [] if change == "equal" else gathered[start:end]
        # One line that is no row is a counter or "Loading", and one that is drawn elsewhere has only moved.
        if len(gone) > 1 or any(each.line.series is not None for each in gone):
            merged += [each for each in gone if each.line.depth or each.words not in drawn]
        merged += fresh[fresh_start:fresh_end]
    return merged
