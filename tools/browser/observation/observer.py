"""Turns the snapshots of a tab's frames into one Page, and remembers where each of its controls is."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from price_parser import Price
from pydantic import BaseModel

from asusual.core.page import Element, Page, PageLine
from asusual.core.utils.logs import get_logger
from asusual.tools.browser.cdp.channel import CdpError, Json
from asusual.tools.browser.cdp.tabs import Frame, Tab, Tabs
from asusual.tools.browser.errors import ActionRefused
from asusual.tools.browser.observation.bot_walls import BotWallSignals, detect_bot_wall
from asusual.tools.browser.page_script import PAGE_API

IDS_PER_FRAME = 1_000_000  # each frame numbers its controls from its own multiple of this
MAX_FRAMES = 12
FRAME_WAIT_S = 3  # an advert that hangs must not take the page with it
MAX_SHADOW_ROOT_PROBES = 3  # a page with empty custom elements but no closed roots is not searched for ever

log = get_logger(__name__)


@dataclass(frozen=True)
class NodeRef:
    """A node: its frame, its number there, and the place of the <iframe> that holds the frame."""

    frame: Frame
    number: int
    iframe: "NodeRef | None" = None


class _ModelCache:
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


class PageObserver:
    def __init__(self, tabs: Tabs) -> None:
        self.frames: list[Frame] = []
        """Those last seen, the main one first."""
        self.has_script = False
        """The page last seen has, and so may change by itself."""
        self._tabs = tabs
        self._slots: dict[str, int] = {}
        self._holders: dict[int, tuple[Frame, NodeRef | None]] = {}
        self._probes: dict[str, int] = {}
        self._entered: set[str] = set()
        """The origins that have shown a page of their own."""
        self._elements, self._lines = _ModelCache(Element), _ModelCache(PageLine)

    def locate(self, id: int | None) -> NodeRef:
        if id is None:
            raise ActionRefused("stale", "the action names no control")
        frame, holder = self._holders.get(id // IDS_PER_FRAME, (None, None))
        if frame is None or frame not in self._tabs.current.frames.values():
            raise ActionRefused("stale", "the page had changed in the meantime")
        return NodeRef(frame, id % IDS_PER_FRAME, holder)

    def frame_of(self, id: int | None) -> Frame | None:
        return self._holders.get((id or 0) // IDS_PER_FRAME, (None, None))[0]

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
        signs = BotWallSignals(
            tab.is_challenge, data["captcha"], self.has_script, is_first=main.origin not in self._entered
        )
        page.wall = detect_bot_wall(page, (each for each in page.elements if each.id < IDS_PER_FRAME), signs)
        if not (page.wall or page.is_broken):
            self._entered.add(main.origin)
        return page

    async def _read(self, tab: Tab, frame: Frame, holder: NodeRef | None) -> Json:
        slot = self._slots.setdefault(frame.id, len(self._slots))
        data: Json = await self._tabs.call_page_function(frame, "snapshot", slot * IDS_PER_FRAME)
        if data["blind"] and holder is None and await self._open_closed_roots(tab, frame):
            data = await self._tabs.call_page_function(frame, "snapshot", slot * IDS_PER_FRAME)
        if data["faults"]:
            log.debug("part of the page could not be read", faults=data["faults"])
        self.frames.append(frame)
        self._holders[slot] = frame, holder
        inner, data["frames"] = data["frames"], []
        for each in inner:
            if len(self.frames) < MAX_FRAMES:
                with suppress(CdpError, TimeoutError):
                    async with asyncio.timeout(FRAME_WAIT_S):
                        await self._add_frame(tab, data, NodeRef(frame, each["number"], holder), each["covered"])
        if inner:
            data["outline"] = [line for line in data["outline"] if "frame" not in line]
        return data

    async def _add_frame(self, tab: Tab, data: Json, holder: NodeRef, covered: bool) -> None:
        node = {"objectId": await self._tabs.object_id_of(holder.frame, holder.number)}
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
        _insert_outline(data["outline"], holder.number, inner["outline"], self._slots[frame.id] * IDS_PER_FRAME)
        data["text"] = f"{data['text']}\n{inner['text']}".strip()
        data["heading"] = data["heading"] or inner["heading"]
        data["alerts"] += inner["alerts"]
        data["frames"] += [inner["url"], *inner["frames"]]

    async def _open_closed_roots(self, tab: Tab, frame: Frame) -> bool:
        """No script can reach a closed shadow root that came in the HTML; CDP's DOM tree shows it."""
        misses = self._probes.get(frame.origin, 0)
        if misses >= MAX_SHADOW_ROOT_PROBES:
            return False
        roots: list[int] = []
        try:
            async with asyncio.timeout(self._tabs.cdp.call_timeout):
                whole_tree = {"depth": -1, "pierce": True}
                tree = await self._tabs.cdp.client.send_raw("DOM.getDocument", whole_tree, tab.session)
            roots = _closed_shadow_roots(tree["root"])
        except Exception as error:  # the client raises all kinds, and the page is of use without it
            log.debug("the DOM tree cannot be read", error=repr(error))
        self._probes[frame.origin] = 0 if roots else misses + 1
        for root in roots:
            with suppress(CdpError):
                node = await self._tabs.send("DOM.resolveNode", {"backendNodeId": root}, frame.session)
                call = {"functionDeclaration": f"function () {{ {PAGE_API}.adopt(this); }}"}
                await self._tabs.send("Runtime.callFunctionOn", call | {"objectId": node["object"]["objectId"]})
        return bool(roots)


def _closed_shadow_roots(document: Json) -> list[int]:
    """The backend node ids of the closed shadow roots in a CDP DOM tree."""
    found, nodes = [], [document]
    while nodes:
        node = nodes.pop()
        nodes += [*node.get("children", []), *node.get("shadowRoots", [])]
        if node.get("shadowRootType") == "closed":
            found.append(node["backendNodeId"])
    return found


def _insert_outline(outer: list[Json], frame: int, inner: list[Json], base: int) -> None:
    """Puts a frame's lines where the frame is. `base` keeps its lists apart from those of other frames."""
    at = next((at for at, line in enumerate(outer) if line.get("frame") == frame), None)
    around = {} if at is None else {key: outer[at][key] for key in ("region", "covered") if key in outer[at]}
    lines = [line | around | ({"series": base + line["series"]} if "series" in line else {}) for line in inner]
    at = len(outer) if at is None else at
    outer[at:at] = lines


async def scroll_into_view(
    tabs: Tabs, observer: PageObserver, element: int | None
) -> tuple[float, float, float, float] | None:
    """Scrolls to the control, and returns its left, top, width and height in the viewport if they can be told."""
    with suppress(ActionRefused, CdpError):
        place = observer.locate(element)
        node = {"objectId": await tabs.object_id_of(place.frame, place.number)}
        await tabs.send("DOM.scrollIntoViewIfNeeded", node, place.frame.session)
        # A frame in another process gives positions within itself.
        if place.frame.session == tabs.current.session:
            corners = (await tabs.send("DOM.getBoxModel", node))["model"]["border"]
            xs, ys = corners[::2], corners[1::2]
            return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)
    return None
