"""Carries out one Action, or raises a Refusal. The session waits for the page afterwards."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urljoin

from asusual.core.page import Action, Page
from asusual.tools.browser.cdp.channel import CdpError, Json
from asusual.tools.browser.cdp.tabs import Tabs
from asusual.tools.browser.errors import ActionRefused
from asusual.tools.browser.interaction.date_picker import parse_full_date
from asusual.tools.browser.interaction.dialogs import DialogHandler
from asusual.tools.browser.interaction.input import InputDriver
from asusual.tools.browser.interaction.value_picker import ValuePicker
from asusual.tools.browser.interaction.virtual_lists import VirtualListReader
from asusual.tools.browser.network.allowlist import UrlAllowlist
from asusual.tools.browser.observation.observer import NodeRef, PageObserver
from asusual.tools.browser.secrets import Secrets

DEFAULT_WAIT_S = 2
MAX_WAIT_S = 10
FILE_CHOOSER_WAIT_S = 2


@dataclass
class ActionRunner:
    tabs: Tabs
    observer: PageObserver
    dialogs: DialogHandler
    allowlist: UrlAllowlist
    secrets: Secrets
    files: dict[str, Path]
    passwords: set[str]
    """Gains what is typed into a password field."""
    settle: Callable[[], Awaitable[None]]

    def __post_init__(self) -> None:
        self._hands = InputDriver(self.tabs, self.settle)
        self._chooser = ValuePicker(self._hands, self.observer, self._look)
        self.list_reader = VirtualListReader(self._hands, self._look)

    async def perform(self, action: Action) -> None:
        if action.kind == "tool":
            raise ActionRefused("not_allowed", "a tool cannot be run in the browser")
        await getattr(self, f"_{action.kind}")(await self.list_reader.scroll_back_to_row(action))

    async def _look(self) -> Page:
        await self.settle()
        return await self.observer.read()

    async def _control(self, action: Action) -> tuple[NodeRef, Json]:
        place = self.observer.locate(action.element)
        return place, await self._hands.ensure_actionable(place)

    async def _navigate(self, action: Action) -> None:
        url, here = (action.value or "").strip(), self.tabs.current.url
        with suppress(ValueError):
            if url.startswith(("/", "?", "#", "./", "../")):
                url = urljoin(here, url)
        if "://" not in url and "." in url.partition("/")[0].partition(":")[0]:
            url = f"https://{url}"
        if reason := self.allowlist.refusal_by_host(url):
            raise ActionRefused("not_allowed", reason)
        try:
            await self.tabs.send("Page.navigate", {"url": url})
        except CdpError:
            raise ActionRefused("not_allowed", f"{url[:80]} is not a web address") from None

    async def _back(self, _: Action) -> None:
        tab = self.tabs.current
        history = await self.tabs.send("Page.getNavigationHistory")
        earlier = [entry for entry in history["entries"][: history["currentIndex"]] if entry["url"] != "about:blank"]
        if earlier:
            before = tab.url, tab.frames.get(tab.id)
            await self.tabs.send("Page.navigateToHistoryEntry", {"entryId": earlier[-1]["id"]})
            await self.tabs.cdp.wait_until(lambda: tab.navigating or (tab.url, tab.frames.get(tab.id)) != before, 1)
        elif len(self.tabs.open) > 1:
            self.tabs.close(tab)
        else:
            raise ActionRefused("disabled", "there is no page to go back to")

    async def _click(self, action: Action) -> None:
        place, state = await self._control(action)
        if (state["tag"] == "select" and not state["restyled"]) or state.get("input_type") == "file":
            # Their pop-ups are the system's, and would stay open with nobody to close them.
            await self._hands.hover(place)
            await self._hands.call_on_node(place, "focus")
        else:
            await self._hands.click(place, right=action.value == "right")

    async def _hover(self, action: Action) -> None:
        await self._hands.hover((await self._control(action))[0])

    async def _check(self, action: Action) -> None:
        place, state = await self._control(action)
        if state.get("checked", state.get("current", False)) != (action.kind == "check"):
            await self._hands.click(place)

    _uncheck = _check

    async def _type(self, action: Action) -> None:
        place, state = await self._control(action)
        text = self.secrets.fill(action.value or "", place.frame.origin)
        if state.get("input_type") == "password" and text:
            self.passwords.add(text)
        if state.get("readonly") and not parse_full_date(text):
            raise ActionRefused("readonly", "the field is read-only")
        if state["whole"] or state["role"] == "slider" or state["tag"] == "select" or not state["typable"]:
            await self._chooser.choose(place, state, text)
        elif state["editable"] or state["role"] in ("combobox", "textbox", "searchbox"):
            await self._hands.fill(place, text, secret=text != (action.value or ""))
            if state.get("input_type") == "number" and not action.submit:
                # Nothing suggests numbers, and many pages only take one when the field is left.
                with suppress(ActionRefused):
                    await self._hands.call_on_node(place, "leave")
        else:
            raise ActionRefused("readonly", "the control does not take text")
        if action.submit:
            await self._hands.press("Enter")

    async def _edit(self, action: Action) -> None:
        place, state = await self._control(action)
        if not (state["editable"] and state["typable"]) or state["whole"] or state.get("input_type") == "password":
            raise ActionRefused("readonly", "the control holds no text that can be edited")
        text = self.secrets.fill(action.value or "", place.frame.origin)
        await self._hands.edit(place, action.old or None, text)
        if action.submit:
            await self._hands.press("Enter")

    async def _drag(self, action: Action) -> None:
        if action.onto is None:
            raise ActionRefused("stale", "the action names nothing to drop it on")
        await self._hands.drag((await self._control(action))[0], self.observer.locate(action.onto))

    async def _read(self, action: Action) -> None:
        await self.list_reader.read(await self._pane_of(action))

    async def _pane_of(self, action: Action) -> NodeRef:
        return (
            NodeRef(await self.tabs.main_frame(), 0) if action.element is None else self.observer.locate(action.element)
        )

    async def _select(self, action: Action) -> None:
        place, state = await self._control(action)
        if state["acts"] and not state["toggles"]:
            raise ActionRefused("no_such_option", "the control has no options")
        await self._chooser.choose(place, state, action.value or "")

    async def _press(self, action: Action) -> None:
        if action.element is not None:
            await self._hands.call_on_node((await self._control(action))[0], "focus")
        await self._hands.press(action.value or "Enter")

    async def _scroll(self, action: Action) -> None:
        way = (action.value or "down").strip().lower()
        if way not in ("up", "down", "top", "bottom"):
            raise ActionRefused("no_such_option", f'"{way}" is not up, down, top or bottom')
        await self._hands.call_on_node(await self._pane_of(action), "scroll", way)

    async def _wait(self, action: Action) -> None:
        """Until the page changes, for at most `value` seconds."""
        seconds: float = DEFAULT_WAIT_S
        with suppress(ValueError):
            seconds = max(0, min(MAX_WAIT_S, float(action.value or "")))
        with suppress(CdpError):  # a new document is a change too
            longest = min(seconds, self.tabs.cdp.call_timeout / 2) * 1000
            await self.tabs.call_page_function(await self.tabs.main_frame(), "untilChanged", longest)

    async def _upload(self, action: Action) -> None:
        path = self.files.get(action.value or "")
        if path is None:
            given = ", ".join(self.files) or "none"
            raise ActionRefused("not_allowed", f'"{action.value}" is not among the files given to this run ({given})')
        if not await asyncio.to_thread(path.is_file):
            raise ActionRefused("no_such_option", f'the file "{action.value}" is missing')
        files = {"files": [str(await asyncio.to_thread(path.resolve))]}
        place, state = await self._control(action)
        if state.get("input_type") == "file":
            node = {"objectId": await self.tabs.object_id_of(place.frame, place.number)}
            await self.tabs.send("DOM.setFileInputFiles", files | node, place.frame.session)
        else:
            session, id = await self._open_chooser(place)
            await self.tabs.send("DOM.setFileInputFiles", files | {"backendNodeId": id}, session)

    async def _open_chooser(self, place: NodeRef) -> tuple[str | None, int]:
        self.dialogs.file_chooser = None
        await self.tabs.send("Page.setInterceptFileChooserDialog", {"enabled": True}, place.frame.session)
        try:
            await self._hands.click(place)
            await self.tabs.cdp.wait_until(lambda: self.dialogs.file_chooser, FILE_CHOOSER_WAIT_S)
        finally:
            self.tabs.cdp.send_nowait("Page.setInterceptFileChooserDialog", {"enabled": False}, place.frame.session)
        if self.dialogs.file_chooser is None:
            raise ActionRefused("no_such_option", "the control was clicked, but asked for no file")
        return self.dialogs.file_chooser
