"""Turns the snapshots of a tab's frames into one Page, and remembers where each of its controls is."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from price_parser import Price
from pydantic import BaseModel

from asusual.core.logs import get_logger
from asusual.core.page import Element, Line, Page
from asusual.tools.browser.refusal import Refusal
from asusual.tools.browser.scripts import HANDLE
from asusual.tools.browser.tabs import Frame, Tab, Tabs
from asusual.tools.browser.walls import Signs, find_wall
from asusual.tools.browser.wire import CdpError, Json

if TYPE_CHECKING:
    from asusual.tools.browser.link import Link

FRAME_IDS = 1_000_000  # each frame numbers its controls from its own multiple of this
MOST_FRAMES = 12
FRAME_WAIT_S = 3  # an advert that hangs must not take the page with it
MOST_PROBES = 3  # a page with empty custom elements but no closed roots is not searched for ever

log = get_logger(__name__)


@dataclass(frozen=True)
class Place:
    """A node: its frame, its number there, and the place of the <iframe> that holds the frame."""

    frame: Frame
    number: int
    holder: "Place | None" = None


class _Reusing:
    """Builds models from data. A step changes little of a page, so the next page shares the models that are equal."""

    def __init__(self, model: type[BaseModel]) -> None:
        self._validate = model.model_validate
        self._last: list[tuple[Json, BaseModel]] = []

    def build(self, data: list[Json]) -> list[BaseModel]:
        last = self._last
        self._last = [
            last[at] if at < len(last) and last[at][0] == each else (each, self._validate(each))
            for at, each in enumerate(data)
        ]
        return [model for _, model in self._last]


class Observer:
    def __init__(self, tabs: Tabs, link: "Link") -> None:
        self.frames: list[Frame] = []
        """Those last seen, the main one first."""
        self.has_script = False
        """The page last seen has, and so may change by itself."""
        self._tabs = tabs
        self._link = link
        self._slots: dict[str, int] = {}
        self._holders: dict[int, tuple[Frame, Place | None]] = {}
        self._probes: dict[str, int] = {}
        self._entered: set[str] = set()
        """The origins that have shown a page of their own."""
        self._elements, self._lines = _Reusing(Element), _Reusing(Line)

    def place(self, id: int | None) -> Place:
        if id is None:
            raise Refusal("stale", "the action names no control")
        frame, holder = self._holders.get(id // FRAME_IDS, (None, None))
        if frame is None or frame not in self._tabs.current.frames.values():
            raise Refusal("stale", "the page had changed in the meantime")
        return Place(frame, id % FRAME_IDS, holder)

    def frame_of(self, id: int | None) -> Frame | None:
        return self._holders.get((id or 0) // FRAME_IDS, (None, None))[0]

    async def read(self) -> Page:
        """Raises `CdpError` if the document goes while it is read."""
        main = await self._tabs.main_frame()
        tab = self._tabs.current
        if self.frames[:1] != [main]:
            self._slots = {main.id: 0}
        self.frames, self._holders = [], {}
        if tab.error:
            return Page(url=tab.url, status=tab.status, error=tab.error)
        data = await self._read(tab, main, None)
        for item in data["items"]:
            item["price"] = Price.fromstring(item.get("price")).amount_float
        data["elements"], data["outline"] = self._elements.build(data["elements"]), self._lines.build(data["outline"])
        page = Page.model_validate(data | {"status": tab.status})
        self.has_script = data["scripted"]
        signs = Signs(tab.is_challenge, data["captcha"], self.has_script, is_first=main.origin not in self._entered)
        page.wall = find_wall(page, (each for each in page.elements if each.id < FRAME_IDS), signs)
        if not (page.wall or page.is_broken):
            self._entered.add(main.origin)
        return page

    async def _read(self, tab: Tab, frame: Frame, holder: Place | None) -> Json:
        slot = self._slots.setdefault(frame.id, len(self._slots))
        data: Json = await self._tabs.call(frame, "snapshot", slot * FRAME_IDS)
        if data["blind"] and holder is None and await self._open_closed_roots(tab, frame):
            data = await self._tabs.call(frame, "snapshot", slot * FRAME_IDS)
        if data["faults"]:
            log.debug("part of the page could not be read", faults=data["faults"])
        self.frames.append(frame)
        self._holders[slot] = frame, holder
        inner, data["frames"] = data["frames"], []
        for each in inner:
            if len(self.frames) < MOST_FRAMES:
                with suppress(CdpError, TimeoutError):
                    async with asyncio.timeout(FRAME_WAIT_S):
                        await self._add_frame(tab, data, Place(frame, each["number"], holder), each["covered"])
        if inner:
            data["outline"] = [line for line in data["outline"] if "frame" not in line]
        return data

    async def _add_frame(self, tab: Tab, data: Json, holder: Place, covered: bool) -> None:
        node = {"objectId": await self._tabs.handle(holder.frame, holder.number)}
        described = await self._tabs.send("DOM.describeNode", node, holder.frame.session)
        if (frame := tab.frames.get(described["node"].get("frameId"))) is None:
            return
        inner = await self._read(tab, frame, holder)
        if inner["url"].startswith("chrome-error:"):
            return
        has_the_list = len(inner["items"]) > len(data["items"]) and len(data["items"]) < 2
        if has_the_list:
            data.update(items=inner["items"], items_group=inner["items_group"])
        for element in data["elements"] if has_the_list else inner["elements"]:
            element.pop("item", None)
        data["elements"] += [element | {"covered": True} if covered else element for element in inner["elements"]]
        _insert_outline(data["outline"], holder.number, inner["outline"], self._slots[frame.id] * FRAME_IDS)
        data["text"] = f"{data['text']}\n{inner['text']}".strip()
        data["heading"] = data["heading"] or inner["heading"]
        data["alerts"] += inner["alerts"]
        data["frames"] += [inner["url"], *inner["frames"]]

    async def _open_closed_roots(self, tab: Tab, frame: Frame) -> bool:
        """No script can reach a closed shadow root that came in the HTML; browser-use's DOM service can."""
        misses = self._probes.get(frame.origin, 0)
        if misses >= MOST_PROBES:
            return False
        self._link.agent_focus_target_id = tab.id
        roots: list[int] = []
        try:
            async with asyncio.timeout(self._tabs.wire.patience):
                roots = await self._link.closed_roots(tab.id)
        except Exception as error:  # it raises all kinds, and the page is of use without it
            log.debug("the DOM service failed", error=repr(error))
        self._probes[frame.origin] = 0 if roots else misses + 1
        for root in roots:
            with suppress(CdpError):
                node = await self._tabs.send("DOM.resolveNode", {"backendNodeId": root}, frame.session)
                call = {"functionDeclaration": f"function () {{ {HANDLE}.adopt(this); }}"}
                await self._tabs.send("Runtime.callFunctionOn", call | {"objectId": node["object"]["objectId"]})
        return bool(roots)


def _insert_outline(outer: list[Json], frame: int, inner: list[Json], base: int) -> None:
    """Puts a frame's lines where the frame is. `base` keeps its lists apart from those of other frames."""
    at = next((at for at, line in enumerate(outer) if line.get("frame") == frame), None)
    around = {} if at is None else {key: outer[at][key] for key in ("region", "covered") if key in outer[at]}
    lines = [line | around | ({"series": base + line["series"]} if "series" in line else {}) for line in inner]
    at = len(outer) if at is None else at
    outer[at:at] = lines
