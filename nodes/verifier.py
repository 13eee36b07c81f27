"""Judges an action by the pages before and after it, and by what the browser saw on the network."""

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
    """`blocked` means that the action was not carried out; after any other verdict it may have been."""

    async def verify(self, action: Action, before: Page, after: Page) -> Verdict:
        return (
            _detect_browser_refusal(action, before, after)
            or _detect_access_wall(action, before, after)
            or _detect_site_error(action, before, after)
            or _detect_error_message(action, before, after)
            or _verify_expectation(action, before, after)
        )


def _detect_browser_refusal(action: Action, before: Page, after: Page) -> Verdict | None:
    effect = after.effect
    if effect.refused:
        cause = effect.detail or REFUSAL_MESSAGES[effect.refused]
        if any(map(has_succeeded, _real_writes(before, after))):
            return Verdict(outcome="wrong_effect", seen=f"the site took the request, but then: {cause}")
        is_off_limits = effect.refused == "not_allowed" and action.kind == "navigate"
        return Verdict(outcome="blocked", seen=cause, cause="site_not_allowed" if is_off_limits else None)
    if effect.dialog is not None and not _real_writes(before, after):
        return Verdict(outcome="blocked", seen=f"the page asks {_quoted(effect.dialog)}")
    return None


def _detect_access_wall(action: Action, before: Page, after: Page) -> Verdict | None:
    if after.wall:
        return Verdict(outcome="blocked", seen=after.wall, cause="bot_wall")
    if (
        contains_listed_phrase(f"{after.title} {after.heading}", "obstacles.captcha")
        and not after.items
        and _url_changed(before, after)
    ):
        return Verdict(outcome="blocked", seen="the site asks for proof that a person is there", cause="bot_wall")
    control = before.element(action.element)
    aim = f"{control.name} {control.href or ''}" if control else action.value or ""
    if (
        _asks_to_sign_in(after)
        and not _asks_to_sign_in(before)
        and not contains_listed_phrase(aim, "obstacles.sign_in_or_account")
    ):
        return Verdict(outcome="blocked", seen="the site asks to sign in first", cause="sign_in")
    if action.expect.kind == "accepted" and not (
        contains_listed_phrase(aim, "obstacles.sign_in_or_account") or _url_changed(before, after)
    ):
        plea = next(
            (alert for alert in new_alerts(before, after) if contains_listed_phrase(alert, "obstacles.sign_in")), None
        )
        if plea and not any(map(has_succeeded, _real_writes(before, after))):
            return Verdict(outcome="blocked", seen=f"the page says {_quoted(plea)}", cause="sign_in")
    return None


def _asks_to_sign_in(page: Page) -> bool:
    passwords = [each for each in page.elements if each.input_type == "password" and not each.hidden]
    named = f"{page.title} {page.heading} {urlsplit(page.url).path}"
    return bool(passwords) and (
        passwords[0].region == "dialog" or contains_listed_phrase(named, "obstacles.sign_in_or_account")
    )


def _detect_site_error(action: Action, before: Page, after: Page) -> Verdict | None:
    if after.error:
        return Verdict(outcome="error_page", seen=after.error, cause="site_down")
    # A page that came with a bad status and works anyway is not broken again by each action on it.
    loaded = action.kind == "navigate" or before.status != after.status or before.title != after.title
    if after.status and after.status >= FIRST_ERROR_STATUS and (loaded or _failed_exchanges(before, after)):
        return _verdict_for_status(after.status)
    if (loaded or _url_changed(before, after)) and not after.items and (title := _error_title(after)):
        return Verdict(outcome="error_page", seen=f"the page says {_quoted(title)}", cause="site_down")
    failures, writes = _failed_exchanges(before, after), _real_writes(before, after)
    # One write that went through may be a report on the visitor, so it does not make up for one that failed.
    lost = [write for write in writes if not has_succeeded(write)]
    silent = any(write.status for write in lost) and not (
        _describe_new_alert(before, after) or _url_changed(before, after)
    )
    if lost and action.expect.kind == "accepted" and (lost == writes or silent):
        status = next((write.status for write in lost if write.status), None)
        unanswered = Verdict(outcome="error_page", seen="the site did not answer", cause="site_down")
        return _verdict_for_status(status) if status else unanswered
    if failures and content_fingerprint(before) == content_fingerprint(after):
        return _verdict_for_status(failures[-1].status or 0)
    return None


def _verdict_for_status(status: int) -> Verdict:
    cause: FailureCause = "sign_in" if status in SIGN_IN_STATUSES else "site_down"
    return Verdict(
        outcome="blocked" if status in DECLINED_STATUSES else "error_page", seen=format_http_error(status), cause=cause
    )


def _error_title(page: Page) -> str | None:
    """A title that says nothing but that there was an error, unlike an article about one."""
    titles, fillers = word_list("messages.error_titles"), word_list("messages.error_fillers")
    for text in (page.heading, split_title(page.title)[0]):
        bare = tuple(word for word in split_words(text) if word not in fillers)
        if any(split_words(title) in (split_words(text), bare) for title in titles):
            return text
    return None


def _detect_error_message(action: Action, before: Page, after: Page) -> Verdict | None:
    """An error message that the action brought up. One that was there already counts if the site said it again."""
    sent = bool(_real_writes(before, after))
    if not (sent or action.expect.kind == "accepted" or after.effect.alert or not _url_changed(before, after)):
        return None  # the notices of a page just opened are not about the action
    if action.kind in ("type", "edit") and not action.submit:
        return None  # forms complain of their other fields while they are being filled in
    again = sent and after.alerts == before.alerts and content_fingerprint(before) == content_fingerprint(after)
    fresh = [alert for alert in after.alerts if again or alert not in before.alerts]
    names = [before.heading, *(item.title for item in before.items)]
    for message in filter(None, (after.effect.alert, *fresh)):
        own_words = message
        for name in filter(None, names):
            own_words = own_words.replace(name, " ")
        if is_failure_message(own_words, action) and not contains_listed_phrase(own_words, "messages.not_failure"):
            return Verdict(outcome="wrong_effect", seen=f"the page says {_quoted(message)}")
    return None


def _verify_expectation(action: Action, before: Page, after: Page) -> Verdict:
    kind, wanted = action.expect.kind, action.expect.value
    change = _describe_change(before, after)
    if action.kind == "read":
        return Verdict(outcome="worked", seen="the page was read")
    if kind == "nothing":
        return Verdict(outcome="worked", seen=change or "")
    if action.kind == "edit":
        return _verify_edit(action, before, after)
    if (
        action.kind == "drag"
        and not change
        and (after.effect.stored or any(map(has_succeeded, _real_writes(before, after))))
    ):
        return Verdict(outcome="worked", seen="the site took the move")
    if kind == "accepted":
        if any(map(has_succeeded, _real_writes(before, after))):
            return Verdict(outcome="worked", seen=_describe_new_alert(before, after) or "the site took the request")
        if after.effect.stored and change:
            return Verdict(outcome="worked", seen=change)
        if _form_was_not_submitted(action, before, after):
            return Verdict(outcome="no_effect", seen="its form was not sent")
        return _build_verdict(change, None, "nothing was sent and nothing changed")
    if kind in ("value", "checked", "unchecked"):
        return _verify_control_state(action, before, after, change)
    if kind == "url" and wanted:
        if not _url_matches(after.url, wanted):
            return _build_verdict(None, change, f"the address is {after.url}")
        if not change and not _url_changed(before, after) and action.kind == "navigate":
            return Verdict(outcome="worked", seen="the page was open already")
    if kind == "text" and wanted:
        if not _page_shows_text(after, wanted):
            return _build_verdict(None, change, f"the page does not show {_quoted(wanted)}")
        change = change and f"the page shows {_quoted(wanted)}"
    return _build_verdict(
        change, None, "only the address changed" if _url_changed(before, after) else "nothing changed"
    )


def _form_was_not_submitted(action: Action, before: Page, after: Page) -> bool:
    """A POST form is still there, and the site heard nothing: whatever else changed did so by itself."""
    control = before.element(action.element)
    if control is None or not control.posts:
        return False
    if _real_exchanges(before, after) or _describe_new_alert(before, after) or _url_changed(before, after):
        return False
    # Adverts bring links; a drawer or dialog that the click opened brings other controls too.
    then, now = (sum(each.role != "link" and not each.hidden for each in page.elements) for page in (before, after))
    return then == now and _find_control_after(action, before, after) is not None


def _build_verdict(success: str | None, other_change: str | None, miss: str) -> Verdict:
    if success:
        return Verdict(outcome="worked", seen=success)
    return Verdict(outcome="wrong_effect" if other_change else "no_effect", seen=miss)


def _verify_edit(action: Action, before: Page, after: Page) -> Verdict:
    """The field must hold what it held, with just that passage replaced or added."""
    was, now = before.element(action.element), _find_control_after(action, before, after)
    if was is None or now is None:
        return _build_verdict(None, _describe_change(before, after), "the field is no longer on the page")
    old, new, text = _current_value(was), _current_value(now), action.value or ""
    wanted = old.replace(action.old, text, 1) if action.old else f"{old} {text}"
    if "".join(new.split()) == "".join(wanted.split()) or ("{{" in text and new != old):
        return Verdict(outcome="worked", seen=f"it now has {_quoted(text)}" if text else "the passage is gone")
    return _build_verdict(None, "changed" if new != old else None, _describe_field_value(new))


def _verify_control_state(action: Action, before: Page, after: Page, change: str | None) -> Verdict:
    was = before.element(action.element)
    now = _find_control_after(action, before, after)
    if was is None or now is None:
        # A control may give way to what it chose: a chip, or the next page.
        return _build_verdict(change, None, "nothing changed")
    if action.expect.kind == "value":
        wanted = action.expect.value if action.expect.value is not None else action.value or ""
        held = _current_value(now)
        if _has_value(now, wanted) or (action.submit and not held and change):
            return Verdict(
                outcome="worked", seen=_describe_field_value(held) if held else change or _describe_field_value(held)
            )
        differs = change if held != _current_value(was) or _url_changed(before, after) else None
        return _build_verdict(None, differs, _describe_field_value(held))
    ticked = now.current if now.checked is None else now.checked
    state = f"it is {'ticked' if ticked else 'not ticked'}"
    if ticked == (action.expect.kind == "checked") or (now.checked is None and change):
        return Verdict(outcome="worked", seen=state if now.checked is not None else change or state)
    return _build_verdict(None, change, state)


def _describe_field_value(held: str) -> str:
    return f"the field shows {_quoted(held)}" if held else "the field is empty"


def _find_control_after(action: Action, before: Page, after: Page) -> Element | None:
    again = find_again(action, after, before)
    return after.element(again.element) if again else None


def _current_value(control: Element) -> str:
    return ", ".join(option.label for option in control.options if option.selected) or control.value or ""


def _has_value(control: Element, wanted: str) -> bool:
    if control.input_type == "password" or "{{" in wanted:
        return bool(control.value) or control.input_type == "password"  # secrets are masked in every Page
    chosen = [text for option in control.options if option.selected for text in (option.label, option.value)]
    shown = [control.value or "", *chosen] if control.value is not None or chosen else [control.name]
    # Fields reformat what is typed, and autocompletes add to it.
    return any(
        "".join(split_words(text)) == "".join(split_words(wanted)) or contains_phrase(text, wanted) for text in shown
    )


def _describe_change(before: Page, after: Page) -> str | None:
    """In words, what is different, if anything is that matters."""
    if after.effect.download:
        return f"downloaded {after.effect.download}"
    if content_fingerprint(before) != content_fingerprint(after):
        opened = f"opened {_quoted(after.title or after.url)}" if _url_changed(before, after) else "the page changed"
        return _describe_new_alert(before, after) or opened
    if after.effect.alert or after.effect.new_tab:
        return _describe_new_alert(before, after) or "a new tab opened"
    fragment = urlsplit(after.url).fragment
    jumped = _url_changed(before, after) and re.fullmatch(r"[\w.-]+", fragment)
    return f"moved to #{fragment}" if jumped else None


def _describe_new_alert(before: Page, after: Page) -> str | None:
    messages = new_alerts(before, after)
    return f"the page says {_quoted(messages[0])}" if messages else None


def _url_changed(before: Page, after: Page) -> bool:
    return normalise_url(before.url) != normalise_url(after.url)


def _url_matches(url: str, wanted: str) -> bool:
    if "://" not in wanted:
        return unquote_plus(wanted).casefold() in unquote_plus(url).casefold()
    # A site may add to an address: a language, a slug, parameters of its own.
    here, there = (set(re.split(r"[/?&#]", normalise_url(each))) for each in (url, wanted))
    return there <= here


def _page_shows_text(page: Page, text: str) -> bool:
    shown = (page.title, page.heading, *page.alerts, page.text, *(each.name for each in page.elements))
    return any(text.casefold() in each.casefold() for each in shown) or contains_phrase(page.text, text)


def _real_exchanges(before: Page, after: Page) -> list[HttpExchange]:
    return without_beacons(same_site_exchanges(before, after))


def _real_writes(before: Page, after: Page) -> list[HttpExchange]:
    return without_beacons(same_site_writes(before, after))


def _failed_exchanges(before: Page, after: Page) -> list[HttpExchange]:
    return [exchange for exchange in _real_exchanges(before, after) if has_failed(exchange)]


def _quoted(text: str) -> str:
    return f'"{truncate_line(text, MAX_QUOTE_CHARS)}"'
