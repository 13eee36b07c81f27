"""Recognises a bot wall: a page that a site shows in place of its own, to visitors that it takes for programs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from asusual.core.fingerprint import address
from asusual.core.page import Element, Page
from asusual.core.sites import on_site
from asusual.core.vocabulary import says
from asusual.tools.browser.wire import Json

ASKS = "the site asks for proof that a person is there"
TURNS_AWAY = "the site turns this browser away (error {}), probably as a bot"
# A wall says little and leads nowhere. A page with more is about CAPTCHAs, or is the site's own error page.
MOST_CHARS = 1500
MOST_CONTROLS = 6
_FIELDS = ("textbox", "searchbox", "combobox", "spinbutton")


@dataclass(frozen=True)
class Signs:
    """What a page's response and markup show, beyond what is in `Page`."""

    is_declared: bool
    captcha: Literal["shown", "answered"] | None
    has_script: bool
    is_first: bool
    """The site has shown this browser no page yet."""


def declares_challenge(headers: Json) -> bool:
    """Firewalls name what they did in a header of their own, such as `cf-mitigated: challenge`."""
    return any(value.strip().lower() in ("challenge", "captcha") for value in headers.values())


def find_wall(page: Page, controls: Iterable[Element], signs: Signs) -> str | None:
    """What the wall does, in words. `controls` are the main frame's: a CAPTCHA's own frame may have many."""
    if signs.is_declared:
        return ASKS
    if len(page.text) > MOST_CHARS or signs.captcha == "answered":
        return None
    own = [each for each in controls if not each.hidden and (not each.href or on_site(each.href, [page.url]))]
    fields = [each for each in own if each.role in _FIELDS and "captcha" not in each.hint.lower()]
    if len(own) > MOST_CONTROLS or len(fields) > 1 or any(each.input_type == "password" for each in own):
        return None
    is_refusal = page.status in (403, 429)
    # One field may be for the answer. It may also be the site's own form, which then has a CAPTCHA beside it.
    is_only_a_test = is_refusal or not fields
    if signs.captcha and is_only_a_test:
        return ASKS
    if any(each.href and address(each.href) != address(page.url) for each in own):
        return None
    if says(f"{page.title} | {page.heading} | {page.text if is_only_a_test else ''}", "outcomes.challenges"):
        return ASKS
    # A plain refusal from a site that has let us in is about that one page, or about our pace.
    is_test = signs.has_script or page.frames or (signs.is_first and page.status == 403)
    return TURNS_AWAY.format(page.status) if is_refusal and is_test else None
