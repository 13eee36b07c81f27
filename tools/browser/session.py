"""`BrowserSession`, one run's browser. It wires this package's parts together and runs each action through them."""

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
from asusual.tools.browser.cdp.tabs import Tab, Tabs
from asusual.tools.browser.effects import EffectRecorder
from asusual.tools.browser.errors import ActionRefused
from asusual.tools.browser.interaction.actions import ActionRunner
from asusual.tools.browser.interaction.dialogs import DialogHandler
from asusual.tools.browser.interaction.popups import PopupHandler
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
from asusual.tools.browser.storage import BrowserStorage, get_cookies, restore_session_cookies, save_session_cookies

__all__ = ["BrowserOptions", "BrowserSession", "connect_for", "open_browser"]

# Reading fails if the page navigates meanwhile, so it is retried.
MAX_READ_ATTEMPTS = 5
JPEG_QUALITY = 60
log = get_logger(__name__)


async def connect_for(settings: Settings, options: BrowserOptions) -> BrowserConnection:
    """Launches or attaches to a browser for `open_browser`. Uses only the profile, window, proxy and locale options."""
    settings = _with_window(settings, options)
    return await connect_browser(
        settings, options.profile, _proxy_of(settings, options), options.locale or settings.locale
    )


async def open_browser(
    settings: Settings, options: BrowserOptions | None = None, connection: BrowserConnection | None = None
) -> "BrowserSession":
    """Returns a session on about:blank, in a new Chromium or in a new context of the one at `settings.cdp_url`.

    If a `connection` from `connect_for` is given, the session takes it over instead.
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
        self._cdp = connection.cdp
        self._page_timeout = settings.page_timeout
        self._takes_screenshots = options.screenshots
        self._profile = options.profile
        self._lock = asyncio.Lock()
        self._secrets = Secrets(options.secrets)
        self._tabs = tabs = Tabs(self._cdp, connection.context_id, connection.setup_calls)
        self._downloaded_pdf: list[PageLine] = []
        self._last_page: Page | None = None
        field_reader = RequestFieldReader(self._secrets.mask_text)
        self._network = NetworkMonitor(tabs, settings.page_timeout, field_reader)
        self._effects = EffectRecorder(tabs)
        self._dialogs = DialogHandler(tabs, self._effects, headed=not settings.headless)
        temp_folder = connection.chromium.folder if connection.chromium else None
        self._downloads = DownloadManager(tabs, settings, options, temp_folder, self._effects)
        self._observer = PageObserver(tabs)
        self._settler = settler = PageSettler(tabs, self._network, self._observer)
        self._popups = PopupHandler(tabs, settler, self._effects, lambda: self._read_page(ActionEffect()))
        allowlist = _build_allowlist(settings, options, proxy)
        self._request_filter = RequestFilter(tabs, allowlist, proxy, self._on_navigation_refused)
        self._storage = BrowserStorage(tabs, self._request_filter)
        self._actions = ActionRunner(
            tabs=tabs,
            observer=self._observer,
            dialogs=self._dialogs,
            allowlist=allowlist,
            secrets=self._secrets,
            files=options.files,
            passwords=field_reader.passwords,
            settle=settler.settle,
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def cdp_url(self) -> str:
        return self._cdp.client.url

    @property
    def alive(self) -> bool:
        return self._cdp.failure is None

    async def observe(self) -> Page:
        async with self._exclusive_access():
            return await self._read_with_retries(ActionEffect())

    async def perform(self, action: Action) -> Page:
        """Carries out the action, waits for the page to settle, and returns it with the action's effect.

        A refused action does not raise: the reason is in `Page.effect`.
        """
        async with self._exclusive_access():
            tabs = self._tabs
            opener = tabs.current
            requested_popup = self._popups.close_listed(action)
            earlier_tabs = [*tabs.open, *tabs.popups]
            document = opener.document
            effect = self._effects.begin_action()
            self._dialogs.approved_text = action.accept_dialog
            self._network.begin_action(self._observer.frame_of(action.element))

            if requested_popup:
                tabs.switch_to(requested_popup)
            else:
                await self._run_action(action, effect)
            await self._settler.settle()

            if opened := [tab for tab in tabs.popups if tab not in earlier_tabs]:
                await self._popups.choose_tab(opened, action, self._last_page, document)
            await self._downloads.wait_until_done()
            self._downloaded_pdf = []
            if effect.download:
                self._downloaded_pdf = await asyncio.to_thread(read_downloaded_pdf, Path(effect.download))
            self._popups.close_blank_tabs(earlier_tabs, effect)
            effect.new_tab = tabs.current not in earlier_tabs

            page = await self._read_after_action(effect)
            is_new_document = self._observer.frames[:1] != [document]
            wall_may_clear = page.wall and is_new_document and self._observer.has_script
            if wall_may_clear and await self._settler.wait_for_wall_to_clear():
                return await self._read_after_action(effect)
            return page

    async def read_in_new_tab(self, url: str) -> Page:
        """Reads the URL in a temporary tab. The current page stays open, but must be observed again before acting."""
        async with self._exclusive_access():
            earlier = list(self._tabs.open)
            await self._tabs.new_tab()
        try:
            return await self.perform(Action(kind="navigate", value=url))
        finally:
            for tab in [tab for tab in self._tabs.open if tab not in earlier]:
                self._tabs.close(tab)

    async def storage_state(self) -> dict[str, Any]:
        """Returns the cookies and web storage, in the format of `BrowserOptions.storage_state`."""
        async with self._exclusive_access():
            return await self._storage.save()

    async def screenshot(self) -> str:
        """Returns the viewport as a JPEG in base64."""
        async with self._exclusive_access():
            return await self._capture_screenshot()

    async def screenshot_of(self, element: int | None) -> Screenshot:
        """Scrolls a control of the last observed page into view, and returns a screenshot with its position."""
        async with self._exclusive_access():
            control = await scroll_into_view(self._tabs, self._observer, element)
            size = await self._tabs.evaluate(await self._tabs.main_frame(), "`${innerWidth} ${innerHeight}`")
            width, height = map(float, size["value"].split())
            return Screenshot(jpeg=await self._capture_screenshot(), width=width, height=height, control=control)

    async def close(self) -> None:
        self._network.close()
        profile, self._profile = self._profile, None
        try:
            with suppress(BrowserError, CdpError):
                if profile:
                    await asyncio.to_thread(save_session_cookies, profile, await get_cookies(self._cdp, {}))
        finally:
            await self._connection.close()
            await self._downloads.discard_unfinished()

    async def _start(self, options: BrowserOptions) -> None:
        await asyncio.gather(self._request_filter.start(), self._downloads.start())
        await self._tabs.start()
        if options.profile:
            await restore_session_cookies(self._cdp, options.profile)
        if options.storage_state:
            await self._storage.restore(options.storage_state)

    @asynccontextmanager
    async def _exclusive_access(self) -> AsyncIterator[None]:
        """Takes the browser for one operation, and turns a `CdpError` inside it into a `BrowserError`."""
        async with self._lock:
            self._cdp.raise_if_failed()
            self._effects.is_active = True
            self._dialogs.answer_open_dialogs()
            try:
                yield
            except CdpError as error:
                log.debug("the page cannot be read", error=str(error))
                site = site_of(self._tabs.current.url)
                raise BrowserError(f"The page at {site} cannot be read: it keeps reloading or failing.") from error
            finally:
                self._effects.is_active = False
                self._dialogs.approved_text = None

    async def _run_action(self, action: Action, effect: ActionEffect) -> None:
        try:
            if self._last_page and self._last_page.wall and action.kind not in ("wait", "navigate", "back"):
                raise ActionRefused("not_allowed", f"{self._last_page.wall}, and only a person may deal with that")
            if action.kind not in ("wait", "navigate"):
                await self._settler.call_in_frames("beginAction")
            await self._actions.perform(action)
        except ActionRefused as refusal:
            effect.refused, effect.detail = refusal.kind, refusal.detail
        except CdpError as error:
            log.debug("the page went during an action", kind=action.kind, error=str(error))
            effect.detail = "the page changed during the action"

    def _on_navigation_refused(self, tab: Tab, reason: str) -> None:
        if tab in (*self._tabs.open, *self._tabs.popups):
            effect = self._effects.effect_in(tab)
            effect.refused, effect.detail = "not_allowed", reason
        if tab.url == "about:blank" and tab in self._tabs.open:
            self._tabs.close(tab)

    async def _read_after_action(self, effect: ActionEffect) -> Page:
        effect.exchanges = self._network.exchanges
        return await self._read_with_retries(effect.model_copy(deep=True))

    async def _read_with_retries(self, effect: ActionEffect) -> Page:
        for _ in range(MAX_READ_ATTEMPTS - 1):
            with suppress(CdpError):
                return await self._read_page(effect)
            await self._settler.settle()
        return await self._read_page(effect)

    async def _read_page(self, effect: ActionEffect) -> Page:
        await self._network.wait_until_loaded()
        page = await self._observer.read()
        page.effect = effect
        page.error = self._network.timeout_message or page.error
        self._actions.list_reader.add_rows(page)
        if self._downloaded_pdf:
            prepend_download(page, self._downloaded_pdf)
        if self._takes_screenshots:
            page.screenshot = await self._capture_screenshot()
        self._popups.add_notices(page)
        self._last_page = self._secrets.mask(page)
        return self._last_page

    async def _capture_screenshot(self) -> str:
        await self._tabs.send("Page.bringToFront")
        capture = await self._tabs.send("Page.captureScreenshot", {"format": "jpeg", "quality": JPEG_QUALITY})
        return str(capture["data"])


def _with_window(settings: Settings, options: BrowserOptions) -> Settings:
    return settings.model_copy(update={"headless": False}) if options.window else settings


def _proxy_of(settings: Settings, options: BrowserOptions) -> Proxy | None:
    url = options.proxy or (settings.proxy and settings.proxy.get_secret_value())
    return parse_proxy(url) if url else None


def _build_allowlist(settings: Settings, options: BrowserOptions, proxy: Proxy | None) -> UrlAllowlist:
    sites = settings.allowed_sites if options.allowed_sites is None else options.allowed_sites
    flags = " ".join(settings.chromium_args)
    direct = not (proxy or settings.cdp_url or "--proxy-" in flags or getproxies_environment().keys() - {"no"})
    # Our own DNS look-up is meaningless if the browser resolves names differently, as it does through a proxy.
    resolves = direct and "--host-resolver-rules" not in flags
    return UrlAllowlist(sites, options.known_sites, resolve_host if resolves else None, direct)
