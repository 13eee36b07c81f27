"""Detects a bot wall: a challenge or block page that a site shows to visitors that it takes for programs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from asusual.core.page import Element, Page
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.web.aria import FIELD_ROLES
from asusual.core.web.fingerprint import normalise_url
from asusual.core.web.sites import is_on_sites
from asusual.tools.browser.cdp.channel import Json

CHALLENGE_MESSAGE = "the site asks for proof that a person is there"
BLOCKED_MESSAGE = "the site turns this browser away (error {}), probably as a bot"
# A wall has little text and few controls. A larger page is about CAPTCHAs, or is the site's own error page.
MAX_WALL_CHARS = 1500
MAX_WALL_CONTROLS = 6


@dataclass(frozen=True)
class BotWallSignals:
    """Evidence from a page's response and markup that `Page` does not hold."""

    is_declared: bool
    """Whether a response header says that the page is a challenge."""
    captcha: Literal["shown", "answered"] | None
    has_script: bool
    is_first: bool
    """Whether the site has not yet shown this browser a normal page."""


def has_challenge_header(headers: Json) -> bool:
    """Returns whether a firewall announced a challenge in any header, such as `cf-mitigated: challenge`."""
    return any(value.strip().lower() in ("challenge", "captcha") for value in headers.values())


def detect_bot_wall(page: Page, controls: Iterable[Element], signals: BotWallSignals) -> str | None:
    """Returns a message that describes the wall, or None if the page is not one.

    `controls` are those of the main frame only, because a CAPTCHA's own frame may have many.
    """
    if signals.is_declared:
        return CHALLENGE_MESSAGE
    if len(page.text) > MAX_WALL_CHARS or signals.captcha == "answered":
        return None
    site_controls = [
        control
        for control in controls
        if not control.hidden and (not control.href or is_on_sites(control.href, [page.url]))
    ]
    fields = [
        control for control in site_controls if control.role in FIELD_ROLES and "captcha" not in control.hint.lower()
    ]
    if (
        len(site_controls) > MAX_WALL_CONTROLS
        or len(fields) > 1
        or any(control.input_type == "password" for control in site_controls)
    ):
        return None
    is_refusal = page.status in (403, 429)
    # A single field may be for the challenge's answer, or may be the site's own form with a CAPTCHA beside it. It
    # counts as part of a challenge only if the status is a refusal.
    has_no_site_form = is_refusal or not fields
    if signals.captcha and has_no_site_form:
        return CHALLENGE_MESSAGE
    if any(control.href and normalise_url(control.href) != normalise_url(page.url) for control in site_controls):
        return None
    if contains_listed_phrase(
        f"{page.title} | {page.heading} | {page.text if has_no_site_form else ''}", "obstacles.captcha"
    ):
        return CHALLENGE_MESSAGE
    # A plain refusal from a site that has already let us in concerns that one page or our request rate. It counts as a
    # wall only if it could be testing the browser (with a script or frame), or is a 403 on the first visit.
    looks_like_wall = signals.has_script or page.frames or (signals.is_first and page.status == 403)
    return BLOCKED_MESSAGE.format(page.status) if is_refusal and looks_like_wall else None
