"""Carries out one `Action`, or raises `ActionRefused`. The session waits for the page to settle afterwards."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urljoin

from asusual.core.page import Action, Page
from asusual.core.text.quantities import parse_full_date
from asusual.core.web.aria import TEXT_FIELD_ROLES
from asusual.core.web.sites import with_scheme
from asusual.tools.browser.cdp.channel import CdpError
from asusual.tools.browser.cdp.tabs import Tabs
from asusual.tools.browser.errors import ActionRefused
from asusual.tools.browser.interaction.control_state import ControlState
from asusual.tools.browser.interaction.dialogs import DialogHandler, FileChooser
from asusual.tools.browser.interaction.input import InputDriver
from asusual.tools.browser.interaction.value_picker import ValuePicker
from asusual.tools.browser.interaction.virtual_lists import VirtualListReader
from asusual.tools.browser.network.allowlist import UrlAllowlist
from asusual.tools.browser.observation.observer import NodeRef, PageObserver
from asusual.tools.browser.secrets import Secrets

DEFAULT_WAIT_S = 2
MAX_WAIT_S = 10
FILE_CHOOSER_WAIT_S = 2
HISTORY_NAVIGATION_WAIT_S = 1  # for going back to start; the session waits for the load itself


@dataclass
class ActionRunner:
    """`perform` dispatches each action to the method `_<kind>`, such as `_click`."""

    tabs: Tabs
    observer: PageObserver
    dialogs: DialogHandler
    allowlist: UrlAllowlist
    secrets: Secrets
    files: dict[str, Path]
    passwords: set[str]
    """Text typed into password fields is added to this set, so that `RequestFieldReader` can leave it out."""
    settle: Callable[[], Awaitable[None]]

    def __post_init__(self) -> None:
        self._input = InputDriver(self.tabs, self.settle)
        self._value_picker = ValuePicker(self._input, self.observer, self._settle_and_read)
        self.list_reader = VirtualListReader(self._input, self._settle_and_read)

    async def perform(self, action: Action) -> None:
        if action.kind == "tool":
            raise ActionRefused("not_allowed", "a tool cannot be run in the browser")
        handler = getattr(self, f"_{action.kind}")
        await handler(await self.list_reader.scroll_back_to_row(action))

    async def _settle_and_read(self) -> Page:
        await self.settle()
        return await self.observer.read()

    async def _prepare_control(self, action: Action) -> tuple[NodeRef, ControlState]:
        node = self.observer.locate(action.element)
        return node, await self._input.ensure_actionable(node)

    async def _navigate(self, action: Action) -> None:
        url, current_url = (action.value or "").strip(), self.tabs.current.url
        with suppress(ValueError):
            if url.startswith(("/", "?", "#", "./", "../")):
                url = urljoin(current_url, url)
        host = url.partition("/")[0].partition(":")[0]
        if "." in host or host == "localhost":
            url = with_scheme(url)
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
            before = tab.url, tab.document
            await self.tabs.send("Page.navigateToHistoryEntry", {"entryId": earlier[-1]["id"]})
            await self.tabs.cdp.wait_until(
                lambda: tab.navigating or (tab.url, tab.document) != before, HISTORY_NAVIGATION_WAIT_S
            )
        elif len(self.tabs.open) > 1:
            self.tabs.close(tab)
        else:
            raise ActionRefused("disabled", "there is no page to go back to")

    async def _click(self, action: Action) -> None:
        node, state = await self._prepare_control(action)
        if (state["tag"] == "select" and not state["has_stand_in"]) or state.get("input_type") == "file":
            # A click would open a native pop-up, which CDP can neither use nor close.
            await self._input.hover(node)
            await self._input.call_on_node(node, "focus")
        else:
            await self._input.click(node, right=action.value == "right")

    async def _hover(self, action: Action) -> None:
        node, _ = await self._prepare_control(action)
        await self._input.hover(node)

    async def _check(self, action: Action) -> None:
        node, state = await self._prepare_control(action)
        is_checked = state.get("checked", state.get("current", False))
        if is_checked != (action.kind == "check"):
            await self._input.click(node)

    _uncheck = _check

    async def _type(self, action: Action) -> None:
        node, state = await self._prepare_control(action)
        text = self.secrets.fill(action.value or "", node.frame.origin)
        is_secret = text != (action.value or "")
        if state.get("input_type") == "password" and text:
            self.passwords.add(text)
        if state.get("readonly") and not parse_full_date(text):
            raise ActionRefused("readonly", "the field is read-only")
        if state["set_by_value"] or state["role"] == "slider" or state["tag"] == "select" or not state["typable"]:
            await self._value_picker.choose(node, state, text, secret=is_secret)
        elif state["editable"] or state["role"] in TEXT_FIELD_ROLES:
            await self._input.fill(node, text, secret=is_secret)
            if state.get("input_type") == "number" and not action.submit:
                # Many pages apply a number only on blur, and a number field has no suggestions that a blur would close.
                with suppress(ActionRefused):
                    await self._input.call_on_node(node, "blur")
        else:
            raise ActionRefused("readonly", "the control does not take text")
        if action.submit:
            await self._input.press("Enter")

    async def _edit(self, action: Action) -> None:
        node, state = await self._prepare_control(action)
        if (
            not (state["editable"] and state["typable"])
            or state["set_by_value"]
            or state.get("input_type") == "password"
        ):
            raise ActionRefused("readonly", "the control holds no text that can be edited")
        text = self.secrets.fill(action.value or "", node.frame.origin)
        await self._input.edit(node, action.old or None, text, secret=text != (action.value or ""))
        if action.submit:
            await self._input.press("Enter")

    async def _drag(self, action: Action) -> None:
        if action.onto is None:
            raise ActionRefused("stale", "the action names nothing to drop it on")
        node, _ = await self._prepare_control(action)
        await self._input.drag(node, self.observer.locate(action.onto))

    async def _read(self, action: Action) -> None:
        await self.list_reader.read(await self._scroll_target(action))

    async def _scroll_target(self, action: Action) -> NodeRef:
        """Returns the action's control or, if it names none, node 0, which stands for the page itself."""
        if action.element is None:
            return NodeRef(await self.tabs.main_frame(), 0)
        return self.observer.locate(action.element)

    async def _select(self, action: Action) -> None:
        node, state = await self._prepare_control(action)
        if state["navigates_or_submits"] and not state["toggles"]:
            raise ActionRefused("no_such_option", "the control has no options")
        await self._value_picker.choose(node, state, action.value or "")

    async def _press(self, action: Action) -> None:
        if action.element is not None:
            node, _ = await self._prepare_control(action)
            await self._input.call_on_node(node, "focus")
        await self._input.press(action.value or "Enter")

    async def _scroll(self, action: Action) -> None:
        direction = (action.value or "down").strip().lower()
        if direction not in ("up", "down", "top", "bottom"):
            raise ActionRefused("no_such_option", f'"{direction}" is not up, down, top or bottom')
        await self._input.call_on_node(await self._scroll_target(action), "scroll", direction)

    async def _wait(self, action: Action) -> None:
        """Waits until the page changes, for at most `action.value` seconds."""
        seconds: float = DEFAULT_WAIT_S
        with suppress(ValueError):
            seconds = max(0, min(MAX_WAIT_S, float(action.value or "")))
        with suppress(CdpError):  # a new document is a change too
            timeout_ms = min(seconds, self.tabs.cdp.call_timeout / 2) * 1000
            await self.tabs.call_page_function(await self.tabs.main_frame(), "waitForChange", timeout_ms)

    async def _upload(self, action: Action) -> None:
        path = self.files.get(action.value or "")
        if path is None:
            available = ", ".join(self.files) or "none"
            raise ActionRefused(
                "not_allowed", f'"{action.value}" is not among the files given to this run ({available})'
            )
        if not await asyncio.to_thread(path.is_file):
            raise ActionRefused("no_such_option", f'the file "{action.value}" is missing')
        files = {"files": [str(await asyncio.to_thread(path.resolve))]}
        node, state = await self._prepare_control(action)
        if state.get("input_type") == "file":
            file_input = {"objectId": await self.tabs.object_id_of(node.frame, node.number)}
            await self.tabs.send("DOM.setFileInputFiles", files | file_input, node.frame.session)
        else:
            chooser = await self._open_file_chooser(node)
            await self.tabs.send(
                "DOM.setFileInputFiles", files | {"backendNodeId": chooser.backend_node_id}, chooser.session
            )

    async def _open_file_chooser(self, node: NodeRef) -> FileChooser:
        self.dialogs.file_chooser = None
        await self.tabs.send("Page.setInterceptFileChooserDialog", {"enabled": True}, node.frame.session)
        try:
            await self._input.click(node)
            await self.tabs.cdp.wait_until(lambda: self.dialogs.file_chooser, FILE_CHOOSER_WAIT_S)
        finally:
            self.tabs.cdp.send_nowait("Page.setInterceptFileChooserDialog", {"enabled": False}, node.frame.session)
        if self.dialogs.file_chooser is None:
            raise ActionRefused("no_such_option", "the control was clicked, but asked for no file")
        return self.dialogs.file_chooser
