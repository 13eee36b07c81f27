"""Reads a list that draws or loads its rows only as it is scrolled, and scrolls back to a row to act on it."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from difflib import SequenceMatcher

from asusual.core.locating import find_again
from asusual.core.page import Action, Element, Line, Page
from asusual.tools.browser.hands import Hands
from asusual.tools.browser.observer import FRAME_IDS, Place
from asusual.tools.browser.refusal import Refusal

MOST_SCREENS = 60
MOST_LINES = 2000
LONGEST_READ_S = 30
FIRST_UNDRAWN_ID = FRAME_IDS // 2  # above any number that a page gives out, and below those of its frames


@dataclass
class _Seen:
    """A line, and how far the list was scrolled when it was last drawn."""

    line: Line
    page: Page
    offset: float
    words: str


class ListReader:
    def __init__(self, hands: Hands, look: Callable[[], Awaitable[Page]]) -> None:
        """`look` settles the page and observes it."""
        self._hands = hands
        self._look = look
        self._pane: Place | None = None
        self._gathered: list[_Seen] = []
        self._offset = 0.0
        self._stopped = False
        self._undrawn: dict[int, tuple[Element, _Seen]] = {}

    async def read(self, place: Place) -> None:
        """Scrolls through the pane that holds the control. `add_rows` then puts what was seen into a page."""
        self._pane, self._undrawn, self._stopped = place, {}, True
        await self._hands.ask(place, "holdPane")
        gathered: list[_Seen] = []
        deadline, offset = time.monotonic() + LONGEST_READ_S, await self._hands.ask(place, "scrollPane", 0)
        for _ in range(MOST_SCREENS):
            gathered = await asyncio.to_thread(_merged, gathered, await self._look(), offset)
            if len(gathered) > MOST_LINES or time.monotonic() > deadline:
                break
            before, offset = offset, await self._hands.ask(place, "scrollPane", None)
            if offset <= before:
                self._stopped = False
                break
        self._gathered, self._offset = gathered, offset

    def add_rows(self, page: Page) -> None:
        """Adds the rows that are no longer drawn, with numbers that `bring_back` knows."""
        if not self._gathered:
            return
        ids = itertools.count(FIRST_UNDRAWN_ID)
        seen = _merged(self._gathered, page, self._offset)
        page.outline = [each.line if each.page is page else self._renumbered(each, page, ids) for each in seen]
        page.text = "\n".join([page.text, *(each.words for each in seen if each.page is not page)])
        if self._stopped:
            page.effect.detail = "reading stopped before the end of the list"
            page.outline.append(Line(parts=["Reading stopped before the end of the list. Scroll down for the rest."]))

    async def bring_back(self, action: Action) -> Action:
        """The action on the row as it is drawn again, if it names one that is no longer drawn."""
        self._gathered = []
        if action.element not in self._undrawn or self._pane is None:
            return action
        element, seen = self._undrawn[action.element]
        await self._hands.ask(self._pane, "scrollPane", seen.offset)
        there = Action(kind=action.kind, element=element.id, target=element.target, row=element.row)
        if found := find_again(there, await self._look(), seen.page):
            return action.model_copy(update={"element": found.element})
        raise Refusal("stale", "the row is no longer in the list")

    def _renumbered(self, seen: _Seen, page: Page, ids: "itertools.count[int]") -> Line:
        """A list may use the same nodes, and so the same ids, for other rows by now."""
        own = [e for e in seen.page.elements if e.id in seen.line.parts or (e.hidden and e.opener in seen.line.parts)]
        new = {element.id: next(ids) for element in own}
        for element in own:
            self._undrawn[new[element.id]] = element, seen
            changes = {"id": new[element.id], "opener": new.get(element.opener or 0), "item": None, "covered": False}
            page.elements.append(element.model_copy(update=changes))
        parts = [new.get(part, "") if isinstance(part, int) else part for part in seen.line.parts]
        return seen.line.model_copy(update={"parts": parts})


def _merged(gathered: list[_Seen], page: Page, offset: float) -> list[_Seen]:
    """The page's lines, with those that have gone from it since in their old places."""
    names = {element.id: element.name for element in page.elements}
    fresh = [
        _Seen(line, page, offset, " ".join(names.get(p, "") if isinstance(p, int) else p for p in line.parts))
        for line in page.outline
    ]
    drawn = {each.words for each in fresh}
    matcher = SequenceMatcher(None, [each.words for each in gathered], [each.words for each in fresh], autojunk=False)
    merged: list[_Seen] = []
    for change, start, end, fresh_start, fresh_end in matcher.get_opcodes():
        gone = [] if change == "equal" else gathered[start:end]
        # One line that is no row is a counter or "Loading", and one that is drawn elsewhere has only moved.
        if len(gone) > 1 or any(each.line.series is not None for each in gone):
            merged += [each for each in gone if each.line.depth or each.words not in drawn]
        merged += fresh[fresh_start:fresh_end]
    return merged
