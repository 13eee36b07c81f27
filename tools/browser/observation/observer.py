"""Merges the snapshots of a tab's frames into one `Page`, and maps its element ids back to nodes."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from price_parser import Price
from pydantic import BaseModel

from asusual.core.page import Element, Page, PageLine
from asusual.core.utils.logs import get_logger
from asusual.tools.browser.cdp.channel import CdpError, Json
from asusual.tools.browser.cdp.tabs import Frame, Tab, Tabs
from asusual.tools.browser.errors import ActionRefused
from asusual.tools.browser.observation.bot_walls import BotWallSignals, detect_bot_wall
from asusual.tools.browser.page_script import PAGE_API

# An element's id is its frame's slot times this, plus the node's number in that frame.
IDS_PER_FRAME = 1_000_000
MAX_FRAMES = 12
# A frame that hangs, such as an advert, must not block the reading of the page.
FRAME_WAIT_S = 3
# Searching for closed shadow roots is slow, so it stops for an origin after this many searches find none.
MAX_SHADOW_ROOT_PROBES = 3

log = get_logger(__name__)


@dataclass(frozen=True)
class NodeRef:
    """A reference to a DOM node: its frame, its number in that frame, and the <iframe> that contains the frame."""

    frame: Frame
    number: int
    iframe: "NodeRef | None" = None


class _FrameLocation(NamedTuple):
    frame: Frame
    iframe: NodeRef | None


class _ModelCache:
    """Validates lists of models, reusing those that are unchanged since the last call. Most steps change few."""

    def __init__(self, model: type[BaseModel]) -> None:
        self._validate = model.model_validate
        self._last_data: list[Json] = []
        self._last_models: list[BaseModel] = []

    def build(self, data: list[Json]) -> list[BaseModel]:
        models = []
        for index, entry in enumerate(data):
            is_unchanged = index < len(self._last_data) and self._last_data[index] == entry
            models.append(self._last_models[index] if is_unchanged else self._validate(entry))
        self._last_data, self._last_models = list(data), list(models)
        return models


class PageObserver:
    def __init__(self, tabs: Tabs) -> None:
        self.frames: list[Frame] = []
        """The frames of the last page read, the main one first."""
        self.has_script = False
        """Whether the last page read has scripts, and so may change by itself."""
        self._tabs = tabs
        self._slot_by_frame_id: dict[str, int] = {}
        self._location_by_slot: dict[int, _FrameLocation] = {}
        self._failed_probes: dict[str, int] = {}
        self._admitted_origins: set[str] = set()
        """The origins that have shown a normal page, rather than a bot wall or an error."""
        self._elements, self._lines = _ModelCache(Element), _ModelCache(PageLine)

    def locate(self, element_id: int | None) -> NodeRef:
        """Returns the node of an element of the last page read. Raises `ActionRefused` if its document has gone."""
        if element_id is None:
            raise ActionRefused("stale", "the action names no control")
        location = self._location_by_slot.get(element_id // IDS_PER_FRAME)
        if location is None or location.frame not in self._tabs.current.frames.values():
            raise ActionRefused("stale", "the page had changed in the meantime")
        return NodeRef(location.frame, element_id % IDS_PER_FRAME, location.iframe)

    def frame_of(self, element_id: int | None) -> Frame | None:
        """Returns the frame that contains the element, or the main frame if no element is given."""
        location = self._location_by_slot.get((element_id or 0) // IDS_PER_FRAME)
        return location.frame if location else None

    async def read(self) -> Page:
        """Reads the current tab. Raises `CdpError` if the document is replaced meanwhile."""
        main = await self._tabs.main_frame()
        tab = self._tabs.current
        if self.frames[:1] != [main]:
            self._slot_by_frame_id = {main.id: 0}
        self.frames, self._location_by_slot = [], {}
        if tab.error:
            return Page(url=tab.url, status=tab.status, error=tab.error)
        data = await self._read_frame(tab, main, None)
        for item in data["items"]:
            item["price"] = Price.fromstring(item.get("price")).amount_float
        data["elements"] = self._elements.build(data["elements"])
        data["outline"] = self._lines.build(data["outline"])
        page = Page.model_validate(data | {"status": tab.status})
        self.has_script = data["has_scripts"]
        signals = BotWallSignals(
            tab.is_challenge, data["captcha"], self.has_script, is_first=main.origin not in self._admitted_origins
        )
        page.wall = detect_bot_wall(page, (element for element in page.elements if element.id < IDS_PER_FRAME), signals)
        if not (page.wall or page.is_broken):
            self._admitted_origins.add(main.origin)
        return page

    async def _read_frame(self, tab: Tab, frame: Frame, iframe: NodeRef | None) -> Json:
        """Returns the frame's snapshot, with those of its child frames merged in."""
        slot = self._slot_by_frame_id.setdefault(frame.id, len(self._slot_by_frame_id))
        data: Json = await self._tabs.call_page_function(frame, "snapshot", slot * IDS_PER_FRAME)
        if data["may_have_closed_roots"] and iframe is None and await self._open_closed_roots(tab, frame):
            data = await self._tabs.call_page_function(frame, "snapshot", slot * IDS_PER_FRAME)
        if data["errors"]:
            log.debug("part of the page could not be read", errors=data["errors"])
        self.frames.append(frame)
        self._location_by_slot[slot] = _FrameLocation(frame, iframe)
        children, data["frames"] = data["frames"], []
        for child in children:
            if len(self.frames) < MAX_FRAMES:
                with suppress(CdpError, TimeoutError):
                    async with asyncio.timeout(FRAME_WAIT_S):
                        await self._add_frame(tab, data, NodeRef(frame, child["number"], iframe), child["covered"])
        if children:
            data["outline"] = [line for line in data["outline"] if "frame" not in line]
        return data

    async def _add_frame(self, tab: Tab, data: Json, iframe: NodeRef, covered: bool) -> None:
        """Reads the frame inside an <iframe>, and merges it into its parent's snapshot `data`."""
        node = {"objectId": await self._tabs.object_id_of(iframe.frame, iframe.number)}
        described = await self._tabs.send("DOM.describeNode", node, iframe.frame.session)
        if (frame := tab.frames.get(described["node"].get("frameId"))) is None:
            return
        inner = await self._read_frame(tab, frame, iframe)
        if inner["url"].startswith("chrome-error:"):
            return
        # A page has one list of items. It is the child frame's only if the parent has no list of its own.
        child_has_items = len(inner["items"]) > len(data["items"]) and len(data["items"]) < 2
        if child_has_items:
            data.update(items=inner["items"], items_group=inner["items_group"])
        for element in data["elements"] if child_has_items else inner["elements"]:
            element.pop("item", None)
        data["elements"] += [element | {"covered": True} if covered else element for element in inner["elements"]]
        _insert_outline(
            data["outline"], iframe.number, inner["outline"], self._slot_by_frame_id[frame.id] * IDS_PER_FRAME
        )
        data["text"] = f"{data['text']}\n{inner['text']}".strip()
        data["heading"] = data["heading"] or inner["heading"]
        data["alerts"] += inner["alerts"]
        data["frames"] += [inner["url"], *inner["frames"]]

    async def _open_closed_roots(self, tab: Tab, frame: Frame) -> bool:
        """Registers the frame's closed shadow roots with the page script, and returns whether there were any.

        No script can reach a closed root that was declared in the HTML, but CDP's DOM tree shows it.
        """
        misses = self._failed_probes.get(frame.origin, 0)
        if misses >= MAX_SHADOW_ROOT_PROBES:
            return False
        roots: list[int] = []
        try:
            async with asyncio.timeout(self._tabs.cdp.call_timeout):
                whole_tree = {"depth": -1, "pierce": True}
                tree = await self._tabs.cdp.client.send_raw("DOM.getDocument", whole_tree, tab.session)
            roots = _closed_shadow_roots(tree["root"])
        # The client raises many exception types, and the page is still usable without the roots.
        except Exception as error:
            log.debug("the DOM tree cannot be read", error=repr(error))
        self._failed_probes[frame.origin] = 0 if roots else misses + 1
        for root in roots:
            with suppress(CdpError):
                node = await self._tabs.send("DOM.resolveNode", {"backendNodeId": root}, frame.session)
                call = {"functionDeclaration": f"function () {{ {PAGE_API}.registerShadowRoot(this); }}"}
                await self._tabs.send("Runtime.callFunctionOn", call | {"objectId": node["object"]["objectId"]})
        return bool(roots)


def _closed_shadow_roots(document: Json) -> list[int]:
    """Returns the backend node ids of the closed shadow roots in a CDP DOM tree."""
    root_ids, nodes = [], [document]
    while nodes:
        node = nodes.pop()
        nodes += [*node.get("children", []), *node.get("shadowRoots", [])]
        if node.get("shadowRootType") == "closed":
            root_ids.append(node["backendNodeId"])
    return root_ids


def _insert_outline(outer: list[Json], iframe_number: int, inner: list[Json], id_base: int) -> None:
    """Inserts a frame's lines at its <iframe>'s placeholder line in `outer`, or at the end if there is none.

    `id_base` is added to the frame's series numbers, to keep them distinct from those of other frames.
    """
    index = next((index for index, line in enumerate(outer) if line.get("frame") == iframe_number), len(outer))
    placeholder = outer[index] if index < len(outer) else {}
    inherited = {key: placeholder[key] for key in ("region", "covered") if key in placeholder}
    lines = [line | inherited for line in inner]
    for line in lines:
        if "series" in line:
            line["series"] += id_base
    outer[index:index] = lines


async def scroll_into_view(
    tabs: Tabs, observer: PageObserver, element: int | None
) -> tuple[float, float, float, float] | None:
    """Scrolls to the control, and returns its left, top, width and height in the viewport, if known."""
    with suppress(ActionRefused, CdpError):
        node = observer.locate(element)
        params = {"objectId": await tabs.object_id_of(node.frame, node.number)}
        await tabs.send("DOM.scrollIntoViewIfNeeded", params, node.frame.session)
        # An out-of-process frame reports positions relative to itself, not to the viewport.
        if node.frame.session == tabs.current.session:
            corners = (await tabs.send("DOM.getBoxModel", params))["model"]["border"]
            xs, ys = corners[::2], corners[1::2]
            return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)
    return None
