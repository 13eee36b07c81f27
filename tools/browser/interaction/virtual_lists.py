"""Reads lists that render or load their rows only as they are scrolled, and scrolls back to a row to act on it."""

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
# The ids of rows that are no longer rendered start here: above the main frame's ids and below the next frame's.
FIRST_UNRENDERED_ID = IDS_PER_FRAME // 2


@dataclass
class _SeenLine:
    """A line of the outline, with the page and the scroll offset at which it was last rendered."""

    line: PageLine
    page: Page
    offset: float
    words: str


class VirtualListReader:
    def __init__(self, input_driver: InputDriver, look: Callable[[], Awaitable[Page]]) -> None:
        """`look` settles the page and observes it."""
        self._input = input_driver
        self._look = look
        self._container: NodeRef | None = None
        self._gathered: list[_SeenLine] = []
        self._offset = 0.0
        self._stopped_early = False
        self._unrendered: dict[int, tuple[Element, _SeenLine]] = {}

    async def read(self, node: NodeRef) -> None:
        """Scrolls through the control's scroll container and collects its lines, for `add_rows` to add to a page."""
        self._container = node
        self._unrendered = {}
        self._stopped_early = True
        await self._input.call_on_node(node, "pinScrollContainer")
        gathered: list[_SeenLine] = []
        deadline = time.monotonic() + MAX_READ_S
        offset = await self._input.call_on_node(node, "scrollPinnedContainer", 0)
        for _ in range(MAX_SCREENS):
            gathered = await asyncio.to_thread(_merge_lines, gathered, await self._look(), offset)
            if len(gathered) > MAX_LINES or time.monotonic() > deadline:
                break
            before, offset = offset, await self._input.call_on_node(node, "scrollPinnedContainer", None)
            if offset <= before:
                self._stopped_early = False
                break
        self._gathered, self._offset = gathered, offset

    def add_rows(self, page: Page) -> None:
        """Adds the collected rows that are no longer rendered to the page, with ids that `scroll_back_to_row` knows."""
        if not self._gathered:
            return
        ids = itertools.count(FIRST_UNRENDERED_ID)
        lines = _merge_lines(self._gathered, page, self._offset)
        page.outline = [seen.line if seen.page is page else self._add_with_new_ids(seen, page, ids) for seen in lines]
        page.text = "\n".join([page.text, *(seen.words for seen in lines if seen.page is not page)])
        if self._stopped_early:
            page.effect.detail = "reading stopped before the end of the list"
            page.outline.append(
                PageLine(parts=["Reading stopped before the end of the list. Scroll down for the rest."])
            )

    async def scroll_back_to_row(self, action: Action) -> Action:
        """If the action is on a row that is no longer rendered, scrolls back and returns it with the row's new id.

        Any other action is returned unchanged.
        """
        self._gathered = []
        if action.element not in self._unrendered or self._container is None:
            return action
        element, seen = self._unrendered[action.element]
        await self._input.call_on_node(self._container, "scrollPinnedContainer", seen.offset)
        original = Action(kind=action.kind, element=element.id, target=element.target, row=element.row)
        if relocated := find_again(original, await self._look(), seen.page):
            return action.model_copy(update={"element": relocated.element})
        raise ActionRefused("stale", "the row is no longer in the list")

    def _add_with_new_ids(self, seen: _SeenLine, page: Page, ids: "itertools.count[int]") -> PageLine:
        """Adds the line's controls to the page under new ids, and returns the line with those ids.

        The old ids cannot be kept, because the list may have reused their nodes for other rows.
        """
        controls = [
            element
            for element in seen.page.elements
            if element.id in seen.line.parts or (element.hidden and element.opener in seen.line.parts)
        ]
        new_ids = {element.id: next(ids) for element in controls}
        for element in controls:
            self._unrendered[new_ids[element.id]] = element, seen
            changes = {
                "id": new_ids[element.id],
                "opener": new_ids.get(element.opener or 0),
                "item": None,
                "covered": False,
            }
            page.elements.append(element.model_copy(update=changes))
        parts = [new_ids.get(part, "") if isinstance(part, int) else part for part in seen.line.parts]
        return seen.line.model_copy(update={"parts": parts})


def _merge_lines(gathered: list[_SeenLine], page: Page, offset: float) -> list[_SeenLine]:
    """Returns the page's lines, with the gathered lines that have since disappeared put back in their places."""
    names = {element.id: element.name for element in page.elements}
    fresh = [
        _SeenLine(
            line, page, offset, " ".join(names.get(part, "") if isinstance(part, int) else part for part in line.parts)
        )
        for line in page.outline
    ]
    rendered = {seen.words for seen in fresh}
    matcher = SequenceMatcher(None, [seen.words for seen in gathered], [seen.words for seen in fresh], autojunk=False)
    merged: list[_SeenLine] = []
    for change, start, end, fresh_start, fresh_end in matcher.get_opcodes():
        gone = [] if change == "equal" else gathered[start:end]
        # A single vanished line outside any list is a counter or "Loading", and is dropped. So is a top-level line that
        # is now rendered elsewhere, since it has only moved.
        if len(gone) > 1 or any(seen.line.series is not None for seen in gone):
            merged += [seen for seen in gone if seen.line.depth or seen.words not in rendered]
        merged += fresh[fresh_start:fresh_end]
    return merged
