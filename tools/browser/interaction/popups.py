"""Tells a tab that holds what an action was for from a pop-up that opened beside it."""

import re
from urllib.parse import urldefrag, urlsplit

from asusual.core.page import Action, Page, PageLine
from asusual.core.web.sites import is_on_sites
from asusual.tools.browser.cdp.tabs import Tab

MAX_POPUP_URL_CHARS = 500
_DIGITS = re.compile(r"\d+")


def may_open_tab(action: Action) -> bool:
    """Whether a new tab can be what the action is for. Filling a field in, for one, is never for that."""
    return action.kind in ("click", "press", "select") or action.submit


def find_requested_tab(tabs: list[Tab], action: Action, before: Page, form_address: str | None) -> Tab | None:
    """The tab with the address of the link that was pressed, or of a form that was sent to a new tab."""
    link = element.href if (element := before.element(action.element)) else None
    for tab in reversed(tabs):
        is_link = link and urldefrag(link).url == tab.first_url
        if is_link or (form_address and _host_and_path(form_address) == _host_and_path(tab.first_url)):
            return tab
    return None


def find_tab_under(tabs: list[Tab], before: Page, now: str) -> Tab | None:
    """Some sites open a copy of their page in a new tab, and send the old tab to an advertiser."""
    copies = [tab for tab in tabs if _host_and_path(tab.first_url) == _host_and_path(before.url)]
    return copies[-1] if copies and not is_same_site(now, before.url) else None


def pick_likeliest_tab(tabs: list[Tab], before: Page) -> Tab:
    """For an action that did nothing but open tabs."""
    return max(reversed(tabs), key=lambda tab: is_same_site(tab.first_url, before.url))


def has_page_responded(before: Page, after: Page) -> bool:
    """Whether the page itself shows a result. A clock that ticks and a menu that opens or closes are none."""

    def state(page: Page) -> object:
        ticked = [each.id for each in page.elements if each.checked]
        return urldefrag(page.url).url, [item.title for item in page.items], ticked

    def lines(*texts: str) -> set[str]:
        return {_DIGITS.sub("0", line) for text in texts for line in text.splitlines()}

    known = lines(before.text, *(each.name for each in before.elements))
    return state(before) != state(after) or bool(lines(after.text) - known)


def is_same_site(url: str, other: str) -> bool:
    return is_on_sites(url, [other]) or is_on_sites(other, [url])


def add_popup_notices(page: Page, tabs: list[Tab]) -> None:
    """A pop-up may be needed after all, as a payment provider's is."""
    notes = [f"(A pop-up is open behind this page. To use it, go to {tab.url[:MAX_POPUP_URL_CHARS]} )" for tab in tabs]
    page.outline = [*(PageLine(parts=[note]) for note in notes), *page.outline]


def _host_and_path(url: str) -> tuple[str, str]:
    return urlsplit(url)[1:3]
