"""Finds where a control is on screen, for a screenshot that points it out. The page itself is not drawn on."""

from contextlib import suppress

from asusual.tools.browser.observer import Observer
from asusual.tools.browser.refusal import Refusal
from asusual.tools.browser.tabs import Tabs
from asusual.tools.browser.wire import CdpError


async def bring_into_view(
    tabs: Tabs, observer: Observer, element: int | None
) -> tuple[float, float, float, float] | None:
    """Scrolls to the control, and returns its left, top, width and height in the viewport if they can be told."""
    with suppress(Refusal, CdpError):
        place = observer.place(element)
        node = {"objectId": await tabs.handle(place.frame, place.number)}
        await tabs.send("DOM.scrollIntoViewIfNeeded", node, place.frame.session)
        # A frame in another process gives positions within itself.
        if place.frame.session == tabs.current.session:
            corners = (await tabs.send("DOM.getBoxModel", node))["model"]["border"]
            xs, ys = corners[::2], corners[1::2]
            return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)
    return None
