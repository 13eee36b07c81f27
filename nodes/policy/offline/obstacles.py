"""What stands between the agent and the page: banners, error pages, logins and CAPTCHAs."""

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
"""A challenge page says little. A longer one that mentions CAPTCHAs is about them."""
_MAX_DISMISS_WORDS = 5
SIGN_IN_PURPOSE = "sign in"


def handle_access_wall(turn: OfflineTurn) -> Decision | None:
    """Signs in with the run's secrets if it has them, and otherwise hands over to the user."""
    page = turn.page
    short = len(page.text) < _MAX_CHALLENGE_CHARS and not page.items
    if short and contains_listed_phrase(
        f"{page.title} | {page.text} | {' | '.join(page.frames)}", "obstacles.captcha_hints"
    ):
        return Decision(kind="hand_over", reason="The site asks for proof that a person is there.", cause="bot_wall")
    password = next((e for e in page.elements if e.input_type == "password" and not e.hidden), None)
    if password is None:
        return None
    named = contains_listed_phrase(f"{page.title} | {page.heading} | {urlsplit(page.url).path}", "obstacles.sign_in")
    if not (password.region == "dialog" or page.status in (401, 403) or (named and not page.items)):
        return None
    signing_in = turn.attempts_for(SIGN_IN_PURPOSE).try_next(_actions_to_sign_in(password, turn))
    return signing_in or Decision(kind="hand_over", reason="The site asks you to sign in.", cause="sign_in")


def _actions_to_sign_in(password: Element, turn: OfflineTurn) -> Iterator[Action]:
    secrets = turn.job.secrets
    secret = next((name for name in secrets if contains_phrase(name, "password")), None)
    account = next(
        (name for name in secrets if name != secret and contains_listed_phrase(name, "obstacles.username")), None
    )
    field = next((f for f in editable_fields(turn.page) if f.form == password.form and not f.hidden), None)
    sent = any(step.action.value == secret and step.verdict.outcome != "blocked" for step in turn.trail.steps)
    if secret is None or sent:
        return
    if field and not field.value:
        if account:
            yield type_action(field, account)
    else:
        yield type_action(password, secret, submit=True)


def leave_error_page(turn: OfflineTurn) -> Decision:
    """Leaves an error page for the page before it, where another way can be tried."""
    page, led_here, tries = turn.page, turn.last_step, turn.attempts_for("leave the error page")
    if led_here and led_here.url_before.startswith("http") and not tries.latest_step:
        return tries.try_action(navigate_action(led_here.url_before))
    return step_failed(f"I could not open {page.url}: {format_load_failure(page)}.", "site_down")


def dismiss_overlay_first(turn: OfflineTurn, decision: Decision) -> Decision:
    """Puts the dismissal of an overlay before an action that it would block."""
    page, trail = turn.page, turn.trail
    wanted = page.element(decision.action.element) if decision.action else None
    hit = bool(trail.steps) and trail.steps[-1].verdict.outcome == "blocked" and page.effect.refused == "covered"
    told = trail.loop is not None and trail.loop.recovery == "clear_obstacle"
    stuck = decision.kind == "step_failed" and any(e.region == "dialog" and not e.hidden for e in page.elements)
    if not (hit or told or stuck or (wanted and wanted.covered)):
        return decision
    return turn.attempts_for(DISMISS_OVERLAY_PURPOSE).try_next(_actions_to_dismiss(page)) or decision


def _actions_to_dismiss(page: Page) -> Iterator[Action]:
    """The most private way out first. Accepting is left for banners about cookies."""
    free = [e for e in page.elements if e.role in ("button", "link") and not (e.covered or e.hidden or e.disabled)]
    free = [
        e
        for e in free
        if e.item is None and not links_to_other_page(e, page) and len(split_words(e.name)) <= _MAX_DISMISS_WORDS
    ]
    marked = [
        e
        for e in free
        if e.region == "dialog" or contains_listed_phrase(descriptive_text(e), "obstacles.cookie_banner")
    ]
    escape = Action(kind="press", value="Escape")
    if not marked and any(
        e.role.startswith(("menuitem", "option")) and not (e.covered or e.hidden) for e in page.elements
    ):
        yield escape
    phrases = word_list("obstacles.dismiss") + (
        word_list("obstacles.accept") if contains_listed_phrase(page.text, "obstacles.cookie_banner") else ()
    )
    for phrase in phrases:
        for element in marked or free:
            label = "close" if element.name.strip() in ("×", "✕", "x", "X") else element.name or element.hint
            if contains_phrase(label, phrase) and not contains_phrase(label, "skip to"):
                yield click_action(element)
    yield escape
