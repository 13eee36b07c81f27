"""Decides whether a new tab is what an action was meant to open, or an incidental pop-up such as an advert."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import urldefrag, urlsplit

from asusual.core.page import Action, ActionEffect, Page, PageLine
from asusual.core.web.sites import is_on_sites
from asusual.tools.browser.cdp.channel import CdpError
from asusual.tools.browser.cdp.tabs import Frame, Tab, Tabs
from asusual.tools.browser.effects import EffectRecorder
from asusual.tools.browser.observation.settling import PageSettler

MAX_POPUP_URL_CHARS = 500
# How long to wait for a same-site pop-up to load, since it may turn out to be a download.
POPUP_WAIT_S = 3
_DIGITS = re.compile(r"\d+")


class PopupHandler:
    """A pop-up that is not switched to is listed on the next page, and closed unless the next action goes to it."""

    def __init__(
        self, tabs: Tabs, settler: PageSettler, effects: EffectRecorder, read_page: Callable[[], Awaitable[Page]]
    ) -> None:
        self._tabs = tabs
        self._settler = settler
        self._effects = effects
        self._read_page = read_page
        self._listed: list[Tab] = []

    def add_notices(self, page: Page) -> None:
        """Lists the pop-ups at the top of the page's outline. The task may need one, such as a payment provider's."""
        self._listed = list(self._tabs.popups)
        urls = [tab.url[:MAX_POPUP_URL_CHARS] for tab in self._listed if tab.url.startswith("http")]
        notices = [PageLine(parts=[f"(A pop-up is open behind this page. To use it, go to {url} )"]) for url in urls]
        page.outline = [*notices, *page.outline]

    def close_listed(self, action: Action) -> Tab | None:
        """Closes the pop-ups that the last page listed, except one that the action navigates to, which is returned."""
        if action.kind == "wait":
            return None
        listed = [tab for tab in self._tabs.popups if tab in self._listed]
        url = (action.value or "").strip() if action.kind == "navigate" else None
        requested = next((tab for tab in listed if url == tab.url[:MAX_POPUP_URL_CHARS]), None)
        for tab in listed:
            if tab is not requested:
                self._tabs.close(tab)
        return requested

    async def choose_tab(self, opened: list[Tab], action: Action, before: Page | None, document: Frame | None) -> None:
        """Switches to one of the tabs that the action opened, if opening it was the action's purpose.

        `before` and `document` are the page and the document that were acted on.
        """
        opener, cdp = self._tabs.current, self._tabs.cdp
        chosen = None
        if before and _may_open_tab(action):
            chosen = await self._find_intended_tab(opened, action, before, document)
        if chosen:
            self._tabs.switch_to(chosen)
            self._effects.adopt_popup_effect(chosen)
        else:
            same_site = [tab for tab in opened if _is_same_site(tab.first_url, opener.url)]
            await cdp.wait_until(lambda: not any(tab.navigating for tab in same_site), POPUP_WAIT_S)
        cdp.send_nowait("Page.bringToFront", None, self._tabs.current.session)
        await self._settler.settle()

    def close_blank_tabs(self, earlier_tabs: list[Tab], effect: ActionEffect) -> None:
        """Closes new tabs that stayed blank because their URL was a download or was refused."""
        for tab in [tab for tab in self._tabs.open if tab not in earlier_tabs]:
            if tab.url == "about:blank" and (effect.download or effect.refused):
                self._tabs.close(tab)

    async def _find_intended_tab(
        self, opened: list[Tab], action: Action, before: Page, document: Frame | None
    ) -> Tab | None:
        opener = self._tabs.current
        stayed = opener.document == document
        form_url = await self._settler.call_in_frames("getNewTabFormUrl") if stayed else None
        if tab := _find_requested_tab(opened, action, before, str(form_url) if form_url else None):
            return tab
        if tab := _find_tab_under(opened, before, opener.url):
            return tab
        with suppress(CdpError):
            if stayed and not _has_page_responded(before, await self._read_page()):
                return _pick_likeliest_tab(opened, before)
        return None


def _may_open_tab(action: Action) -> bool:
    """Returns whether opening a tab can be the action's purpose. It never is for filling in a field, for example."""
    return action.kind in ("click", "press", "select") or action.submit


def _find_requested_tab(tabs: list[Tab], action: Action, before: Page, form_url: str | None) -> Tab | None:
    """Returns the tab that was opened for the clicked link's URL, or for that of a form submitted to a new tab."""
    element = before.element(action.element)
    link = element.href if element else None
    for tab in reversed(tabs):
        is_link = link and urldefrag(link).url == tab.first_url
        if is_link or (form_url and _host_and_path(form_url) == _host_and_path(tab.first_url)):
            return tab
    return None


def _find_tab_under(tabs: list[Tab], before: Page, opener_url: str) -> Tab | None:
    """Detects a "tab-under" and returns the new tab.

    In a tab-under, a site opens a copy of its page in a new tab and sends the old tab to an advertiser.
    """
    copies = [tab for tab in tabs if _host_and_path(tab.first_url) == _host_and_path(before.url)]
    return copies[-1] if copies and not _is_same_site(opener_url, before.url) else None


def _pick_likeliest_tab(tabs: list[Tab], before: Page) -> Tab:
    """Returns the newest same-site tab, or else the newest. Used when an action did nothing but open tabs."""
    return max(reversed(tabs), key=lambda tab: _is_same_site(tab.first_url, before.url))


def _has_page_responded(before: Page, after: Page) -> bool:
    """Returns whether the page itself changed in response to an action.

    Changing digits (a clock) and the names of known controls (a menu that opens) do not count as changes.
    """

    def state(page: Page) -> object:
        checked_ids = [element.id for element in page.elements if element.checked]
        return urldefrag(page.url).url, [item.title for item in page.items], checked_ids

    def lines(*texts: str) -> set[str]:
        return {_DIGITS.sub("0", line) for text in texts for line in text.splitlines()}

    known = lines(before.text, *(element.name for element in before.elements))
    return state(before) != state(after) or bool(lines(after.text) - known)


def _is_same_site(url: str, other: str) -> bool:
    return is_on_sites(url, [other]) or is_on_sites(other, [url])


def _host_and_path(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.netloc, parts.path
