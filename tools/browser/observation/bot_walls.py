"""Recognises a bot wall: a page that a site shows in place of its own, to visitors that it takes for programs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from asusual.core.page import Element, Page
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.web.fingerprint import normalise_url
from asusual.core.web.sites import is_on_sites
from asusual.tools.browser.cdp.channel import Json

CHALLENGE_MESSAGE = "the site asks for proof that a person is there"
BLOCKED_MESSAGE = "the site turns this browser away (error {}), probably as a bot"
# A wall says little and leads nowhere. A page with more is about CAPTCHAs, or is the site's own error page.
MAX_WALL_CHARS = 1500
MAX_WALL_CONTROLS = 6
_FIELD_ROLES = ("textbox", "searchbox", "combobox", "spinbutton")


@dataclass(frozen=True)
class BotWallSignals:
    """What a page's response and markup show, beyond what is in `Page`."""

    is_declared: bool
    captcha: Literal["shown", "answered"] | None
    has_script: bool
    is_first: bool
    """The site has shown this browser no page yet."""


def has_challenge_header(headers: Json) -> bool:
    """Firewalls name what they did in a header of their own, such as `cf-mitigated: challenge`."""
    return any(value.strip().lower() in ("challenge", "captcha") for value in headers.values())


def detect_bot_wall(page: Page, controls: Iterable[Element], signs: BotWallSignals) -> str | None:
    """What the wall does, in words. `controls` are the main frame's: a CAPTCHA's own frame may have many."""
    if signs.is_declared:
        return CHALLENGE_MESSAGE
    if len(page.text) > MAX_WALL_CHARS or signs.captcha == "answered":
        return None
    own = [each for each in controls if not each.hidden and (not each.href or is_on_sites(each.href, [page.url]))]
    fields = [each for each in own if each.role in _FIELD_ROLES and "captcha" not in each.hint.lower()]
    if len(own) > MAX_WALL_CONTROLS or len(fields) > 1 or any(each.input_type == "password" for each in own):
        return None
    is_refusal = page.status in (403, 429)
    # One field may be for the answer. It may also be the site's own form, which then has a CAPTCHA beside it.
    is_only_a_test = is_refusal or not fields
    if signs.captcha and is_only_a_test:
        return CHALLENGE_MESSAGE
    if any(each.href and normalise_url(each.href) != normalise_url(page.url) for each in own):
        return None
    if contains_listed_phrase(
        f"{page.title} | {page.heading} | {page.text if is_only_a_test else ''}", "obstacles.captcha"
    ):
        return CHALLENGE_MESSAGE
    # A plain refusal from a site that has let us in is about that one page, or about our pace.
    is_test = signs.has_script or page.frames or (signs.is_first and page.status == 403)
    return BLOCKED_MESSAGE.format(page.status) if is_refusal and is_test else None
