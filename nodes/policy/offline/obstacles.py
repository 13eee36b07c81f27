"""Handles what can block a page: banners, error pages, sign-in walls and CAPTCHAs."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from asusual.core.execution import Decision
from asusual.core.page import Action, Element, Page
from asusual.core.text.formatting import format_load_failure
from asusual.core.text.matching import contains_phrase, split_words
from asusual.core.vocabulary import contains_listed_phrase, word_list
from asusual.nodes.policy.actions import click_action, navigate_action, type_action
from asusual.nodes.policy.offline.controls.choices import descriptive_text, editable_fields, links_to_other_page
from asusual.nodes.policy.offline.turn import DISMISS_OVERLAY_PURPOSE, OfflineTurn, step_failed

_MAX_CHALLENGE_CHARS = 1500
"""A CAPTCHA page is short. A longer page that mentions CAPTCHAs is probably only about them."""
_MAX_DISMISS_WORDS = 5
SIGN_IN_PURPOSE = "sign in"


def handle_access_wall(turn: OfflineTurn) -> Decision | None:
    """Returns None unless the page is a CAPTCHA or a sign-in wall.

    Signs in if the run has secrets for it, and otherwise hands over to the user.
    """
    page = turn.page
    is_short = len(page.text) < _MAX_CHALLENGE_CHARS and not page.items
    if is_short and contains_listed_phrase(
        f"{page.title} | {page.text} | {' | '.join(page.frames)}", "obstacles.captcha_hints"
    ):
        return Decision(kind="hand_over", reason="The site asks for proof that a person is there.", cause="bot_wall")
    password = next((e for e in page.elements if e.input_type == "password" and not e.hidden), None)
    if password is None:
        return None
    is_sign_in_page = contains_listed_phrase(
        f"{page.title} | {page.heading} | {urlsplit(page.url).path}", "obstacles.sign_in"
    )
    if not (password.region == "dialog" or page.status in (401, 403) or (is_sign_in_page and not page.items)):
        return None
    signing_in = turn.attempts_for(SIGN_IN_PURPOSE).try_next(_actions_to_sign_in(password, turn))
    return signing_in or Decision(kind="hand_over", reason="The site asks you to sign in.", cause="sign_in")


def _actions_to_sign_in(password: Element, turn: OfflineTurn) -> Iterator[Action]:
    """Yields the action that types the user name, or else the password. The password is submitted only once."""
    secrets = turn.job.secrets
    secret = next((name for name in secrets if contains_phrase(name, "password")), None)
    account = next(
        (name for name in secrets if name != secret and contains_listed_phrase(name, "obstacles.username")), None
    )
    field = next(
        (field for field in editable_fields(turn.page) if field.form == password.form and not field.hidden), None
    )
    was_submitted = any(step.action.value == secret and step.verdict.outcome != "blocked" for step in turn.trail.steps)
    if secret is None or was_submitted:
        return
    if field and not field.value:
        if account:
            yield type_action(field, account)
    else:
        yield type_action(password, secret, submit=True)


def leave_error_page(turn: OfflineTurn) -> Decision:
    """Goes back to the page before the error, so that the step can try another action, or else fails the step."""
    page, last_step = turn.page, turn.last_step
    attempts = turn.attempts_for("leave the error page")
    if last_step and last_step.url_before.startswith("http") and not attempts.latest_step:
        return attempts.try_action(navigate_action(last_step.url_before))
    return step_failed(f"I could not open {page.url}: {format_load_failure(page)}.", "site_down")


def dismiss_overlay_first(turn: OfflineTurn, decision: Decision) -> Decision:
    """Returns an action that dismisses an overlay if one seems to be in the way, and otherwise the given decision."""
    page, trail = turn.page, turn.trail
    target = page.element(decision.action.element) if decision.action else None
    was_covered = (
        bool(trail.steps) and trail.steps[-1].verdict.outcome == "blocked" and page.effect.refused == "covered"
    )
    loop_suggests_it = trail.loop is not None and trail.loop.recovery == "clear_obstacle"
    failed_behind_dialog = decision.kind == "step_failed" and page.has_dialog
    if not (was_covered or loop_suggests_it or failed_behind_dialog or (target and target.covered)):
        return decision
    return turn.attempts_for(DISMISS_OVERLAY_PURPOSE).try_next(_actions_to_dismiss(page)) or decision


def _actions_to_dismiss(page: Page) -> Iterator[Action]:
    """Yields actions that close an overlay, most private first. "Accept" is tried only if cookies are mentioned."""
    candidates = [element for element in page.elements if _could_dismiss(element, page)]
    in_overlay = [
        element
        for element in candidates
        if element.region == "dialog" or contains_listed_phrase(descriptive_text(element), "obstacles.cookie_banner")
    ]
    escape = Action(kind="press", value="Escape")
    has_open_menu = any(
        e.role.startswith(("menuitem", "option")) and not (e.covered or e.hidden) for e in page.elements
    )
    if has_open_menu and not in_overlay:
        yield escape
    phrases = word_list("obstacles.dismiss")
    if contains_listed_phrase(page.text, "obstacles.cookie_banner"):
        phrases += word_list("obstacles.accept")
    for phrase in phrases:
        for element in in_overlay or candidates:
            label = "close" if element.name.strip() in ("×", "✕", "x", "X") else element.name or element.hint
            if contains_phrase(label, phrase) and not contains_phrase(label, "skip to"):
                yield click_action(element)
    yield escape


def _could_dismiss(element: Element, page: Page) -> bool:
    return (
        element.role in ("button", "link")
        and not (element.covered or element.hidden or element.disabled)
        and element.item is None
        and not links_to_other_page(element, page)
        and len(split_words(element.name)) <= _MAX_DISMISS_WORDS
    )
