"""Takes a screenshot of a recorded tab, unless it shows a field for a password, a card or another secret."""

import asyncio
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from asusual.core.vocabulary.secret_fields import is_secret_field

if TYPE_CHECKING:
    from asusual.tools.browser.cdp.socket_client import CdpSocketClient

# A tab in the background, or one with a dialog open, does not answer.
_TIMEOUT_SECONDS = 5
_SCREENSHOT_PARAMS = {"format": "jpeg", "quality": 80}


class ScreenshotTaker:
    """`script` is the recorder's, which defines `asusualFields` in the isolated world named `world`."""

    def __init__(self, client: "CdpSocketClient", script: str, world: str) -> None:
        self._client, self._script, self._world = client, script, world

    async def take(self, tab: str, sessions: Callable[[], list[str]]) -> str | None:
        """Returns a JPEG in base64, or None if the tab shows a secret field or does not respond.

        `sessions` returns the CDP sessions of the tab and of its cross-origin frames. The fields are checked both
        before and after the capture, since the page may change meanwhile. A frame that cannot be inspected counts as
        showing a secret.
        """
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                if await self._shows_secret(sessions()):
                    return None
                capture = await self._client.send_raw("Page.captureScreenshot", _SCREENSHOT_PARAMS, tab)
                return None if await self._shows_secret(sessions()) else str(capture["data"])
        except (TimeoutError, ConnectionError, RuntimeError):
            return None

    async def _shows_secret(self, sessions: list[str]) -> bool:
        for session in sessions:
            tree = await self._client.send_raw("Page.getFrameTree", {}, session)
            for frame in _frame_ids(tree["frameTree"]):
                fields = await self._read_fields(frame, session)
                if fields is None or any(field["secret"] or is_secret_field(field["label"]) for field in fields):
                    return True
        return False

    async def _read_fields(self, frame: str, session: str) -> list[dict[str, Any]] | None:
        """Returns the frame's visible fields, or None if they cannot be read."""
        world_params = {"frameId": frame, "worldName": self._world}
        world = await self._client.send_raw("Page.createIsolatedWorld", world_params, session)
        call = {"expression": f"{self._script} asusualFields()", "contextId": world["executionContextId"]}
        response = await self._client.send_raw("Runtime.evaluate", call | {"returnByValue": True}, session)
        fields = response["result"].get("value")
        return fields if isinstance(fields, list) else None


def _frame_ids(tree: dict[str, Any]) -> Iterator[str]:
    yield tree["frame"]["id"]
    for child in tree.get("childFrames", []):
        yield from _frame_ids(child)
