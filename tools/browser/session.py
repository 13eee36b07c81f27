"""One run's browser."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Self
from urllib.request import getproxies_environment

from asusual.core.errors import BrowserError
from asusual.core.page import Action, ActionEffect, Page, PageLine, Screenshot
from asusual.core.settings import Settings
from asusual.core.utils.logs import get_logger
from asusual.core.web.sites import site_of
from asusual.tools.browser.cdp.channel import CdpError
from asusual.tools.browser.cdp.connection import BrowserConnection, connect_browser
from asusual.tools.browser.cdp.tabs import Frame, Tab, Tabs
from asusual.tools.browser.errors import ActionRefused
from asusual.tools.browser.interaction import popups
from asusual.tools.browser.interaction.actions import ActionRunner
from asusual.tools.browser.interaction.dialogs import DialogHandler
from asusual.tools.browser.network.allowlist import UrlAllowlist, resolve_host
from asusual.tools.browser.network.downloads import DownloadManager
from asusual.tools.browser.network.monitor import NetworkMonitor
from asusual.tools.browser.network.request_fields import RequestFieldReader
from asusual.tools.browser.network.request_filter import RequestFilter
from asusual.tools.browser.observation.observer import PageObserver, scroll_into_view
from asusual.tools.browser.observation.pdf import prepend_download, read_downloaded_pdf
from asusual.tools.browser.observation.settling import PageSettler
from asusual.tools.browser.options import BrowserOptions, Proxy, parse_proxy
from asusual.tools.browser.secrets import Secrets
from asusual.tools.browser.storage import (
    BrowserStorage,
    get_cookies,
    load_session_cookies,
    save_session_cookies,
    set_cookies,
)

__all__ = ["BrowserOptions", "BrowserSession", "connect_for", "open_browser"]

MAX_READ_ATTEMPTS = 5  # tries at a page that is replaced while it is read
JPEG_QUALITY = 60
POPUP_WAIT_S = 3

log = get_logger(__name__)


async def connect_for(settings: Settings, options: BrowserOptions) -> BrowserConnection:
    """The first half of `open_browser`. Of the options it uses only the profile, window, proxy and locale."""
    settings = _with_window(settings, options)
    return await connect_browser(
        settings, options.profile, _proxy_of(settings, options), options.locale or settings.locale
    )


async def open_browser(
    settings: Settings, options: BrowserOptions | None = None, connection: BrowserConnection | None = None
) -> "BrowserSession":
    """Launches a Chromium, or takes a context of its own in the one at `settings.cdp_url`. It shows about:blank.

    Given a `connection` from `connect_for`, it takes that over instead.
    """
    options = options or BrowserOptions()
    connection = connection or await connect_for(settings, options)
    try:
        session = BrowserSession(connection, _with_window(settings, options), options, _proxy_of(settings, options))
        await session._start(options)
    except BaseException as error:
        await connection.close()
        if isinstance(error, CdpError):
            raise BrowserError(f"The browser refused to be set up: {error}. Use a recent Chromium.") from None
        raise
    return session


class BrowserSession:
    """Implements `core.page.Browser`. It belongs to the event loop that opened it."""

    def __init__(
        self, connection: BrowserConnection, settings: Settings, options: BrowserOptions, proxy: Proxy | None
    ) -> None:
        self._connection = connection
        self._wire = connection.cdp
        self._page_timeout = settings.page_timeout
        self._screenshots = options.screenshots
        self._profile = options.profile
        self._turn = asyncio.Lock()
        self._secrets = Secrets(options.secrets)
        self._tabs = tabs = Tabs(self._wire, connection.context_id, connection.setup_calls)
        self._download: list[PageLine] = []
        self._last: Page | None = None
        self._popups_shown: list[Tab] = []
        fields = RequestFieldReader(self._secrets.mask_text)
        self._traffic = NetworkMonitor(tabs, settings.page_timeout, fields)
        self._prompts = DialogHandler(tabs, attended=not settings.headless)
        scratch = connection.chromium.folder if connection.chromium else None
        self._downloads = DownloadManager(tabs, settings, options, scratch, lambda: self._prompts.effect)
        self._observer = PageObserver(tabs)
        self._settler = settler = PageSettler(tabs, self._traffic, self._observer)
        allowed = _build_allowlist(settings, options, proxy)
        self._gate = RequestFilter(tabs, allowed, proxy, self._turned_back)
        self._storage = BrowserStorage(tabs, self._gate)
        self._actions = ActionRunner(
            tabs, self._observer, self._prompts, allowed, self._secrets, options.files, fields.passwords, settler.settle
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def cdp_url(self) -> str:
        return self._wire.client.url

    @property
    def alive(self) -> bool:
        return self._wire.failure is None

    async def observe(self) -> Page:
        async with self._in_charge():
            return await self._page(ActionEffect())

    async def perform(self, action: Action) -> Page:
        async with self._in_charge():
            tabs, opener = self._tabs, self._tabs.current
            wanted = self._close_popups(action)
            earlier, document = [*tabs.open, *tabs.popups], opener.frames.get(opener.id)
            effect = self._prompts.begin_action(action.accept_dialog)
            self._traffic.begin_action(self._observer.frame_of(action.element))
            if wanted:
                tabs.switch_to(wanted)
            else:
                await self._do(action, effect)
            await self._settler.settle()
            if opened := [tab for tab in tabs.popups if tab not in earlier]:
                await self._choose_tab(opened, action, document)
            await self._downloads.wait_until_done()
            self._download = (
                await asyncio.to_thread(read_downloaded_pdf, Path(effect.download)) if effect.download else []
            )
            effect.new_tab = self._keep_new_tab(earlier)
            page = await self._page_after(effect)
            is_new = self._observer.frames[:1] != [document]
            if page.wall and is_new and self._observer.has_script and await self._settler.wait_for_wall_to_clear():
                return await self._page_after(effect)
            return page

    async def read_in_new_tab(self, url: str) -> Page:
        """Loads the address in a tab of its own, and closes that. The current page stays, but must be observed anew."""
        async with self._in_charge():
            earlier = list(self._tabs.open)
            await self._tabs.new_tab()
        try:
            return await self.perform(Action(kind="navigate", value=url))
        finally:
            for tab in [tab for tab in self._tabs.open if tab not in earlier]:
                self._tabs.close(tab)

    async def storage_state(self) -> dict[str, Any]:
        """Cookies and web storage, for `BrowserOptions.storage_state`."""
        async with self._in_charge():
            return await self._storage.save()

    async def screenshot(self) -> str:
        """What is on screen, as a JPEG in base64."""
        async with self._in_charge():
            return await self._screenshot()

    async def screenshot_of(self, element: int | None) -> Screenshot:
        """The screen with this control of the last observed page scrolled into view."""
        async with self._in_charge():
            control = await scroll_into_view(self._tabs, self._observer, element)
            size = await self._tabs.evaluate(await self._tabs.main_frame(), "`${innerWidth} ${innerHeight}`")
            width, height = map(float, size["value"].split())
            return Screenshot(jpeg=await self._screenshot(), width=width, height=height, control=control)

    async def close(self) -> None:
        self._traffic.close()
        profile, self._profile = self._profile, None
        try:
            with suppress(BrowserError, CdpError):
                if profile:
                    await asyncio.to_thread(save_session_cookies, profile, await get_cookies(self._wire, {}))
        finally:
            await self._connection.close()
            await self._downloads.discard_unfinished()

    async def _start(self, options: BrowserOptions) -> None:
        await asyncio.gather(self._gate.start(), self._downloads.start())
        await self._tabs.start()
        if options.profile:
            with suppress(CdpError):
                await set_cookies(self._wire, await asyncio.to_thread(load_session_cookies, options.profile), {})
        if options.storage_state:
            await self._storage.restore(options.storage_state)

    @asynccontextmanager
    async def _in_charge(self) -> AsyncIterator[None]:
        async with self._turn:
            self._wire.raise_if_failed()
            self._prompts.take_over()
            try:
                yield
            except CdpError as error:
                log.debug("the page cannot be read", error=str(error))
                site = site_of(self._tabs.current.url)
                raise BrowserError(f"The page at {site} cannot be read: it keeps reloading or failing.") from error
            finally:
                self._prompts.acting, self._prompts.approved_text = False, None

    async def _do(self, action: Action, effect: ActionEffect) -> None:
        try:
            if self._last and self._last.wall and action.kind not in ("wait", "navigate", "back"):
                raise ActionRefused("not_allowed", f"{self._last.wall}, and only a person may deal with that")
            if action.kind not in ("wait", "navigate"):
                await self._settler.call_in_frames("start")
            await self._actions.perform(action)
        except ActionRefused as refusal:
            effect.refused, effect.detail = refusal.kind, refusal.detail
        except CdpError as error:
            log.debug("the page went during an action", kind=action.kind, error=str(error))
            effect.detail = "the page changed during the action"

    def _turned_back(self, tab: Tab, reason: str) -> None:
        if tab in (*self._tabs.open, *self._tabs.popups):
            effect = self._prompts.effect_in(tab)
            effect.refused, effect.detail = "not_allowed", reason
        if tab.url == "about:blank" and tab in self._tabs.open:
            self._tabs.close(tab)

    def _close_popups(self, action: Action) -> Tab | None:
        """Those that the last page named have had their chance. Gives the one that the action goes to, if any."""
        shown = [tab for tab in self._tabs.popups if tab in self._popups_shown and action.kind != "wait"]
        url = (action.value or "").strip() if action.kind == "navigate" else None
        wanted = next((tab for tab in shown if url == tab.url[: popups.MAX_POPUP_URL_CHARS]), None)
        for tab in shown:
            if tab is not wanted:
                self._tabs.close(tab)
        return wanted

    async def _choose_tab(self, opened: list[Tab], action: Action, document: Frame | None) -> None:
        """Goes on in a new tab only if the action was for that. `document` is the one that was acted on."""
        here, before, chosen = self._tabs.current, self._last, None
        if before and popups.may_open_tab(action):
            stayed = here.frames.get(here.id) == document
            form = await self._settler.call_in_frames("formSentToNewTab") if stayed else None
            chosen = popups.find_requested_tab(opened, action, before, str(form) if form else None)
            chosen = chosen or popups.find_tab_under(opened, before, here.url)
            with suppress(CdpError):
                if stayed and not chosen and not popups.has_page_responded(before, await self._read(ActionEffect())):
                    chosen = popups.pick_likeliest_tab(opened, before)
        if chosen:
            self._tabs.switch_to(chosen)
            self._prompts.adopt_popup_effect(chosen)
        else:
            # One may turn out to be a download.
            own = [tab for tab in opened if popups.is_same_site(tab.first_url, here.url)]
            await self._wire.wait_until(lambda: not any(tab.navigating for tab in own), POPUP_WAIT_S)
        self._wire.send_nowait("Page.bringToFront", None, self._tabs.current.session)
        await self._settler.settle()

    def _keep_new_tab(self, earlier: list[Tab]) -> bool:
        """A tab that was opened for a download is blank, and is closed."""
        for tab in [tab for tab in self._tabs.open if tab not in earlier]:
            if tab.url == "about:blank" and (self._prompts.effect.download or self._prompts.effect.refused):
                self._tabs.close(tab)
        return self._tabs.current not in earlier

    async def _page_after(self, effect: ActionEffect) -> Page:
        effect.exchanges = self._traffic.exchanges
        return await self._page(effect.model_copy(deep=True))

    async def _page(self, effect: ActionEffect) -> Page:
        for _ in range(MAX_READ_ATTEMPTS - 1):
            with suppress(CdpError):
                return await self._read(effect)
            await self._settler.settle()
        return await self._read(effect)

    async def _read(self, effect: ActionEffect) -> Page:
        await self._traffic.wait_until_loaded()
        page = await self._observer.read()
        page.effect, page.error = effect, self._traffic.timeout_message or page.error
        self._actions.list_reader.add_rows(page)
        if self._download:
            prepend_download(page, self._download)
        if self._screenshots:
            page.screenshot = await self._screenshot()
        self._popups_shown = list(self._tabs.popups)
        popups.add_popup_notices(page, [tab for tab in self._popups_shown if tab.url.startswith("http")])
        self._last = self._secrets.mask(page)
        return self._last

    async def _screenshot(self) -> str:
        await self._tabs.send("Page.bringToFront")
        picture = await self._tabs.send("Page.captureScreenshot", {"format": "jpeg", "quality": JPEG_QUALITY})
        return str(picture["data"])


def _with_window(settings: Settings, options: BrowserOptions) -> Settings:
    return settings.model_copy(update={"headless": False}) if options.window else settings


def _proxy_of(settings: Settings, options: BrowserOptions) -> Proxy | None:
    url = options.proxy or (settings.proxy and settings.proxy.get_secret_value())
    return parse_proxy(url) if url else None


def _build_allowlist(settings: Settings, options: BrowserOptions, proxy: Proxy | None) -> UrlAllowlist:
    sites = settings.allowed_sites if options.allowed_sites is None else options.allowed_sites
    flags = " ".join(settings.chromium_args)
    direct = not (proxy or settings.cdp_url or "--proxy-" in flags or getproxies_environment().keys() - {"no"})
    # Where the browser does not look names up as we would, our own look-up says nothing.
    resolves = direct and "--host-resolver-rules" not in flags
    return UrlAllowlist(sites, options.known_sites, resolve_host if resolves else None, direct)
