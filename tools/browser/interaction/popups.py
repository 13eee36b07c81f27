"""Heuristics that tell a tab that an action was meant to open from an incidental pop-up, such as an advert."""

import re
from urllib.parse import urldefrag, urlsplit

from asusual.core.page import Action, Page, PageLine
from asusual.core.web.sites import is_on_sites
from asusual.tools.browser.cdp.tabs import Tab

MAX_POPUP_URL_CHARS = 500
_DIGITS = re.compile(r"\d+")


def may_open_tab(action: Action) -> bool:
    """Returns whether opening a tab can be the action's purpose. It never is for filling in a field, for example."""
    return action.kind in ("click", "press", "select") or action.submit


def find_requested_tab(tabs: list[Tab], action: Action, before: Page, form_url: str | None) -> Tab | None:
    """Returns the tab that was opened for the clicked link's URL, or for that of a form submitted to a new tab."""
    element = before.element(action.element)
    link = element.href if element else None
    for tab in reversed(tabs):
        is_link = link and urldefrag(link).url == tab.first_url
        if is_link or (form_url and _host_and_path(form_url) == _host_and_path(tab.first_url)):
            return tab
    return None


def find_tab_under(tabs: list[Tab], before: Page, opener_url: str) -> Tab | None:
    """Detects a "tab-under" and returns the new tab.

    In a tab-under, a site opens a copy of its page in a new tab and sends the old tab to an advertiser.
    """
    copies = [tab for tab in tabs if _host_and_path(tab.first_url) == _host_and_path(before.url)]
    return copies[-1] if copies and not is_same_site(opener_url, before.url) else None


def pick_likeliest_tab(tabs: list[Tab], before: Page) -> Tab:
    """Returns the newest same-site tab, or else the newest. Used when an action did nothing but open tabs."""
    return max(reversed(tabs), key=lambda tab: is_same_site(tab.first_url, before.url))


def has_page_responded(before: Page, after: Page) -> bool:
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


def is_same_site(url: str, other: str) -> bool:
    return is_on_sites(url, [other]) or is_on_sites(other, [url])


def add_popup_notices(page: Page, tabs: list[Tab]) -> None:
    """Lists the pop-ups at the top of the page's outline. The task may need one, such as a payment provider's."""
    notes = [f"(A pop-up is open behind this page. To use it, go to {tab.url[:MAX_POPUP_URL_CHARS]} )" for tab in tabs]
    page.outline = [*(PageLine(parts=[note]) for note in notes), *page.outline]


def _host_and_path(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.netloc, parts.path
