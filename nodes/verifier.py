"""Decides whether an action worked, from the pages before and after it and from the requests that the browser saw."""

import re
from urllib.parse import unquote_plus, urlsplit

from asusual.core.execution import Verdict
from asusual.core.failures import FailureCause
from asusual.core.page import FIRST_ERROR_STATUS, Action, Element, HttpExchange, Page
from asusual.core.text.formatting import format_http_error
from asusual.core.text.labels import split_title
from asusual.core.text.matching import contains_phrase, split_words
from asusual.core.text.strings import truncate_line
from asusual.core.vocabulary import contains_listed_phrase, word_list
from asusual.core.web.exchanges import has_failed, has_succeeded, same_site_exchanges, same_site_writes, without_beacons
from asusual.core.web.fingerprint import content_fingerprint, normalise_url
from asusual.core.web.locating import find_again
from asusual.core.web.step_facts import is_failure_message, new_alerts

REFUSAL_MESSAGES = {
    "covered": "something covers the control",
    "disabled": "the control is disabled",
    "readonly": "the field is read-only",
    "stale": "the control is no longer on the page",
    "no_such_option": "there is no such option",
    "not_allowed": "the address is not among the allowed sites",
}
DECLINED_STATUSES = (401, 403, 407, 429)  # the site declined to do it, which is not the same as breaking while it did
SIGN_IN_STATUSES = (401, 403)
MAX_QUOTE_CHARS = 160  # a verdict goes into prompts and onto one line of a terminal


class EffectVerifier:
    """Looks for each kind of failure in turn, and then compares the page with what the action expected.

    `blocked` means that the action was not carried out. After any other verdict, it may have been.
    """

    async def verify(self, action: Action, before: Page, after: Page) -> Verdict:
        return (
            _detect_browser_refusal(action, before, after)
            or _detect_access_wall(action, before, after)
            or _detect_site_error(action, before, after)
            or _detect_error_message(action, before, after)
            or _verify_expectation(action, before, after)
        )


def _detect_browser_refusal(action: Action, before: Page, after: Page) -> Verdict | None:
    """Detects an action that the browser could not carry out, or that a confirmation dialog held up."""
    effect = after.effect
    if effect.refused:
        cause = effect.detail or REFUSAL_MESSAGES[effect.refused]
        if _any_write_succeeded(before, after):
            return Verdict(outcome="wrong_effect", seen=f"the site took the request, but then: {cause}")
        is_off_limits = effect.refused == "not_allowed" and action.kind == "navigate"
        return Verdict(outcome="blocked", seen=cause, cause="site_not_allowed" if is_off_limits else None)
    if effect.dialog is not None and not _real_writes(before, after):
        return Verdict(outcome="blocked", seen=f"the page asks {_quoted(effect.dialog)}")
    return None


def _detect_access_wall(action: Action, before: Page, after: Page) -> Verdict | None:
    """Detects a bot wall, or a demand to sign in that the action did not ask for."""
    if after.wall:
        return Verdict(outcome="blocked", seen=after.wall, cause="bot_wall")
    names_captcha = contains_listed_phrase(f"{after.title} {after.heading}", "obstacles.captcha")
    if names_captcha and not after.items and _url_changed(before, after):
        return Verdict(outcome="blocked", seen="the site asks for proof that a person is there", cause="bot_wall")

    control = before.element(action.element)
    target = f"{control.name} {control.href or ''}" if control else action.value or ""
    if contains_listed_phrase(target, "obstacles.sign_in_or_account"):
        return None  # the action was meant to lead to the sign-in
    if _asks_to_sign_in(after) and not _asks_to_sign_in(before):
        return Verdict(outcome="blocked", seen="the site asks to sign in first", cause="sign_in")
    if action.expect.kind == "accepted" and not _url_changed(before, after):
        alerts = new_alerts(before, after)
        message = next((alert for alert in alerts if contains_listed_phrase(alert, "obstacles.sign_in")), None)
        if message and not _any_write_succeeded(before, after):
            return Verdict(outcome="blocked", seen=f"the page says {_quoted(message)}", cause="sign_in")
    return None


def _asks_to_sign_in(page: Page) -> bool:
    passwords = [field for field in page.elements if field.input_type == "password" and not field.hidden]
    page_name = f"{page.title} {page.heading} {urlsplit(page.url).path}"
    return bool(passwords) and (
        passwords[0].region == "dialog" or contains_listed_phrase(page_name, "obstacles.sign_in_or_account")
    )


def _detect_site_error(action: Action, before: Page, after: Page) -> Verdict | None:
    """Detects a page that failed to load, an error page, or a request that the site answered with an error."""
    if after.error:
        return Verdict(outcome="error_page", seen=after.error, cause="site_down")
    failures = _failed_exchanges(before, after)
    # Some pages come with an error status and work anyway, so the status counts only when the page is loaded.
    was_loaded = action.kind == "navigate" or before.status != after.status or before.title != after.title
    if after.status and after.status >= FIRST_ERROR_STATUS and (was_loaded or failures):
        return _verdict_for_status(after.status)
    if (was_loaded or _url_changed(before, after)) and not after.items and (title := _error_title(after)):
        return Verdict(outcome="error_page", seen=f"the page says {_quoted(title)}", cause="site_down")
    if action.expect.kind == "accepted" and (verdict := _detect_failed_write(before, after)):
        return verdict
    if failures and content_fingerprint(before) == content_fingerprint(after):
        return _verdict_for_status(failures[-1].status or 0)
    return None


def _detect_failed_write(before: Page, after: Page) -> Verdict | None:
    """Detects that no write succeeded, or that one got an error and the page showed no new message or URL.

    A write that succeeded does not make up for one that failed, because it may be an unrecognised analytics beacon.
    """
    writes = _real_writes(before, after)
    failed = [write for write in writes if not has_succeeded(write)]
    if not failed:
        return None
    status = next((write.status for write in failed if write.status), None)
    page_responded = _describe_new_alert(before, after) or _url_changed(before, after)
    if status and (failed == writes or not page_responded):
        return _verdict_for_status(status)
    if failed == writes:
        return Verdict(outcome="error_page", seen="the site did not answer", cause="site_down")
    return None


def _verdict_for_status(status: int) -> Verdict:
    cause: FailureCause = "sign_in" if status in SIGN_IN_STATUSES else "site_down"
    return Verdict(
        outcome="blocked" if status in DECLINED_STATUSES else "error_page", seen=format_http_error(status), cause=cause
    )


def _error_title(page: Page) -> str | None:
    """Returns the heading or title if it only names an error. The title of an article about one does not count."""
    titles, fillers = word_list("messages.error_titles"), word_list("messages.error_fillers")
    for text in (page.heading, split_title(page.title)[0]):
        without_fillers = tuple(word for word in split_words(text) if word not in fillers)
        if any(split_words(title) in (split_words(text), without_fillers) for title in titles):
            return text
    return None


def _detect_error_message(action: Action, before: Page, after: Page) -> Verdict | None:
    """Detects an error message that the action brought up.

    A message that was already there counts if the action sent a write and the page stayed exactly the same.
    """
    sent_write = bool(_real_writes(before, after))
    if not (sent_write or action.expect.kind == "accepted" or after.effect.alert or not _url_changed(before, after)):
        return None  # the notices of a page just opened are not about the action
    if action.kind in ("type", "edit") and not action.submit:
        return None  # forms show errors for their other fields while they are being filled in
    is_repeated = (
        sent_write and after.alerts == before.alerts and content_fingerprint(before) == content_fingerprint(after)
    )
    alerts = [alert for alert in after.alerts if is_repeated or alert not in before.alerts]
    titles = [before.heading, *(item.title for item in before.items)]
    for message in filter(None, (after.effect.alert, *alerts)):
        # An item's title may contain a word such as "error".
        wording = message
        for title in filter(None, titles):
            wording = wording.replace(title, " ")
        if is_failure_message(wording, action) and not contains_listed_phrase(wording, "messages.not_failure"):
            return Verdict(outcome="wrong_effect", seen=f"the page says {_quoted(message)}")
    return None


def _verify_expectation(action: Action, before: Page, after: Page) -> Verdict:
    """Compares the page with `action.expect`, once no failure has been detected."""
    kind, expected = action.expect.kind, action.expect.value
    change = _describe_change(before, after)
    if action.kind == "read":
        return Verdict(outcome="worked", seen="the page was read")
    if kind == "nothing":
        return Verdict(outcome="worked", seen=change or "")
    if action.kind == "edit":
        return _verify_edit(action, before, after)
    if action.kind == "drag" and not change and (after.effect.stored or _any_write_succeeded(before, after)):
        return Verdict(outcome="worked", seen="the site took the move")
    if kind == "accepted":
        return _verify_accepted(action, before, after, change)
    if kind in ("value", "checked", "unchecked"):
        return _verify_control_state(action, before, after, change)
    if kind == "url" and expected:
        if not _url_matches(after.url, expected):
            return _missed_expectation(f"the address is {after.url}", changed=bool(change))
        if not change and not _url_changed(before, after) and action.kind == "navigate":
            return Verdict(outcome="worked", seen="the page was open already")
    if kind == "text" and expected:
        if not _page_shows_text(after, expected):
            return _missed_expectation(f"the page does not show {_quoted(expected)}", changed=bool(change))
        if change:
            return Verdict(outcome="worked", seen=f"the page shows {_quoted(expected)}")
    return _worked_if_changed(change, "only the address changed" if _url_changed(before, after) else "nothing changed")


def _verify_accepted(action: Action, before: Page, after: Page, change: str | None) -> Verdict:
    if _any_write_succeeded(before, after):
        return Verdict(outcome="worked", seen=_describe_new_alert(before, after) or "the site took the request")
    if after.effect.stored and change:
        return Verdict(outcome="worked", seen=change)
    if _form_was_not_submitted(action, before, after):
        return Verdict(outcome="no_effect", seen="its form was not sent")
    return _worked_if_changed(change, "nothing was sent and nothing changed")


def _form_was_not_submitted(action: Action, before: Page, after: Page) -> bool:
    """Returns whether a POST form is still there and no request was made, so that any change had another cause."""
    control = before.element(action.element)
    if control is None or not control.posts:
        return False
    if _real_exchanges(before, after) or _describe_new_alert(before, after) or _url_changed(before, after):
        return False
    # Adverts bring links; a drawer or dialog that the click opened brings other controls too.
    count_before, count_after = (
        sum(e.role != "link" and not e.hidden for e in page.elements) for page in (before, after)
    )
    return count_before == count_after and _find_control_after(action, before, after) is not None


def _worked_if_changed(change: str | None, otherwise: str) -> Verdict:
    return Verdict(outcome="worked", seen=change) if change else Verdict(outcome="no_effect", seen=otherwise)


def _missed_expectation(seen: str, *, changed: bool) -> Verdict:
    """Returns `wrong_effect` if something else changed instead, and `no_effect` if nothing did."""
    return Verdict(outcome="wrong_effect" if changed else "no_effect", seen=seen)


def _verify_edit(action: Action, before: Page, after: Page) -> Verdict:
    """Verifies that the field has its old text, with only the one passage replaced or added."""
    field_before, field_after = before.element(action.element), _find_control_after(action, before, after)
    if field_before is None or field_after is None:
        return _missed_expectation("the field is no longer on the page", changed=bool(_describe_change(before, after)))
    old, new, text = _current_value(field_before), _current_value(field_after), action.value or ""
    expected = old.replace(action.old, text, 1) if action.old else f"{old} {text}"
    # The browser fills in a secret's {{placeholder}}, so such a text cannot be compared.
    if "".join(new.split()) == "".join(expected.split()) or ("{{" in text and new != old):
        return Verdict(outcome="worked", seen=f"it now has {_quoted(text)}" if text else "the passage is gone")
    return _missed_expectation(_describe_field_value(new), changed=new != old)


def _verify_control_state(action: Action, before: Page, after: Page, change: str | None) -> Verdict:
    """Verifies that the control has the expected value, or is checked or unchecked as expected."""
    control_before, control = before.element(action.element), _find_control_after(action, before, after)
    if control_before is None or control is None:
        # A control may be replaced by the result of using it: a filter chip, or the next page.
        return _worked_if_changed(change, "nothing changed")

    if action.expect.kind == "value":
        expected = action.expect.value if action.expect.value is not None else action.value or ""
        value = _current_value(control)
        seen = _describe_field_value(value)
        # Submitting often empties the field.
        if _has_value(control, expected) or (action.submit and not value and change):
            return Verdict(outcome="worked", seen=change if change and not value else seen)
        had_effect = value != _current_value(control_before) or _url_changed(before, after)
        return _missed_expectation(seen, changed=bool(change) and had_effect)

    is_checked = control.current if control.checked is None else control.checked
    state = f"it is {'ticked' if is_checked else 'not ticked'}"
    if control.checked is None and change:  # it has no checked state to compare
        return Verdict(outcome="worked", seen=change)
    if is_checked == (action.expect.kind == "checked"):
        return Verdict(outcome="worked", seen=state)
    return _missed_expectation(state, changed=bool(change))


def _describe_field_value(value: str) -> str:
    return f"the field shows {_quoted(value)}" if value else "the field is empty"


def _find_control_after(action: Action, before: Page, after: Page) -> Element | None:
    relocated = find_again(action, after, before)
    return after.element(relocated.element) if relocated else None


def _current_value(control: Element) -> str:
    return ", ".join(option.label for option in control.options if option.selected) or control.value or ""


def _has_value(control: Element, expected: str) -> bool:
    if control.input_type == "password" or "{{" in expected:
        return bool(control.value) or control.input_type == "password"  # secrets are masked in every Page
    selected = [text for option in control.options if option.selected for text in (option.label, option.value)]
    texts = [control.value or "", *selected] if control.value is not None or selected else [control.name]
    # Fields reformat what is typed, and autocompletes add to it.
    return any(
        "".join(split_words(text)) == "".join(split_words(expected)) or contains_phrase(text, expected)
        for text in texts
    )


def _describe_change(before: Page, after: Page) -> str | None:
    """Returns a description of what changed, or None if nothing did. A new URL alone does not count, unless it is an
    anchor.
    """
    if after.effect.download:
        return f"downloaded {after.effect.download}"
    if content_fingerprint(before) != content_fingerprint(after):
        description = (
            f"opened {_quoted(after.title or after.url)}" if _url_changed(before, after) else "the page changed"
        )
        return _describe_new_alert(before, after) or description
    if after.effect.alert or after.effect.new_tab:
        return _describe_new_alert(before, after) or "a new tab opened"
    fragment = urlsplit(after.url).fragment
    is_anchor = _url_changed(before, after) and re.fullmatch(r"[\w.-]+", fragment)
    return f"moved to #{fragment}" if is_anchor else None


def _describe_new_alert(before: Page, after: Page) -> str | None:
    messages = new_alerts(before, after)
    return f"the page says {_quoted(messages[0])}" if messages else None


def _url_changed(before: Page, after: Page) -> bool:
    return normalise_url(before.url) != normalise_url(after.url)


def _url_matches(url: str, expected: str) -> bool:
    """Returns whether the URL has every part of the expected one, or contains it if that is not a full URL."""
    if "://" not in expected:
        return unquote_plus(expected).casefold() in unquote_plus(url).casefold()
    # A site may add to a URL: a language, a slug, or parameters of its own.
    return _url_parts(expected) <= _url_parts(url)


def _url_parts(url: str) -> set[str]:
    return set(re.split(r"[/?&#]", normalise_url(url)))


def _page_shows_text(page: Page, text: str) -> bool:
    parts = (page.title, page.heading, *page.alerts, page.text, *(element.name for element in page.elements))
    return any(text.casefold() in part.casefold() for part in parts) or contains_phrase(page.text, text)


def _real_exchanges(before: Page, after: Page) -> list[HttpExchange]:
    return without_beacons(same_site_exchanges(before, after))


def _real_writes(before: Page, after: Page) -> list[HttpExchange]:
    return without_beacons(same_site_writes(before, after))


def _any_write_succeeded(before: Page, after: Page) -> bool:
    return any(map(has_succeeded, _real_writes(before, after)))


def _failed_exchanges(before: Page, after: Page) -> list[HttpExchange]:
    return [exchange for exchange in _real_exchanges(before, after) if has_failed(exchange)]


def _quoted(text: str) -> str:
    return f'"{truncate_line(text, MAX_QUOTE_CHARS)}"'
