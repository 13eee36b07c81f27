"""Removes passwords, card numbers, API keys and URL tokens from an event before it is stored."""

import re

from asusual.core.events import Event, Target
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.vocabulary.secret_fields import is_secret_field
from asusual.memory.ingestion.secret_patterns import (
    API_KEY,
    API_KEY_HINT,
    CARD_HINT,
    CARD_NUMBER,
    MIN_SECRET_CHARS,
    looks_like_password,
    passes_luhn,
)
from asusual.memory.ingestion.url_redaction import redact_url, token_page_pattern

REDACTED = "[removed]"
# A full URL, one without a scheme ("example.com/a"), or anything with a query ("page?a=b").
_URL_IN_TEXT = re.compile(r"https?://\S+|(?<!\S)[\w.:-]+/\S*|(?<!\S)[^\s?]*\?[^\s=]+=\S+")
# "password: hunter2" or "CVV is 123". The value must contain a digit, so "password is required" is kept.
_LABELLED_SECRET = re.compile(r"(?i)\b(password|passwort|passcode|pwd|cvv|cvc)(\s*[:=]\s*|\s+is\s+)(?=\S{0,64}\d)\S+")

# Does not match a handle such as @ana@social.example, or an image such as logo@2x.png.
_EMAIL = re.compile(r"(?<![\w.+%@'-])[\w.+%'-]{1,64}@(?!\dx\.)(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}(?![\w-])")
# Matches at the start of a URL whose scheme is HTTP or missing.
_WEB_URL = re.compile(r"(?i)https?://|(?![a-z][a-z+.-]*:(?!\d))")


def redact_event(event: Event) -> Event | None:
    """Returns the event without its secrets, or None if it is not on the web: `data:` and `file:` can hold anything."""
    changes: dict[str, object] = {}
    removed: list[str] = []
    if event.url:
        if not _WEB_URL.match(event.url):
            return None
        if (url := redact_url(event.url, removed)) != event.url:
            changes["url"] = url
    if (event.value or event.previous or event.text) and _has_secret_value(event):
        removed += filter(None, (event.value, event.previous, event.text))
        changes |= {"value": None, "previous": None, "text": None}
    for name in ("title", "text", "value", "previous"):
        text = getattr(event, name)
        if text and name not in changes and (clean := _redact_text(text, removed)) != text:
            changes[name] = clean
    if (title := str(changes.get("title") or event.title or "")) and "@" in title:
        changes["title"] = _EMAIL.sub(REDACTED, title)
    if event.attributes:
        changes["attributes"] = {
            key: _EMAIL.sub(REDACTED, _redact_text(text, removed)) for key, text in event.attributes.items()
        }
    if target := event.target:
        target_name, group = (text and _redact_text(text, removed) for text in (target.name, target.group))
        if (target_name, group) != (target.name, target.group):
            changes["target"] = Target(role=target.role, name=target_name, group=group)
    return event.model_copy(update=changes) if changes else event


def contains_secret(text: str) -> bool:
    """Returns whether redaction would remove anything from a free text, such as a request."""
    return _redact_text(text, []) != text


def _has_secret_value(event: Event) -> bool:
    """Returns whether the event enters a secret, judging by the field's label, the page and the value itself."""
    if event.action not in ("type", "select", "submit"):
        return False
    target = event.target or Target()
    label = f"{target.role or ''} {target.name or ''}"
    if is_secret_field(label):
        return True
    if (
        event.action == "select"
        or target.role in ("searchbox", "combobox")
        or contains_listed_phrase(label, "secrets.search_fields")
    ):
        return False
    if not target.name and token_page_pattern().search((event.url or "").partition("?")[0]):
        return True
    return is_secret_field(target.group or "") or looks_like_password(event.value or "")


def _redact_text(text: str, removed: list[str]) -> str:
    """Returns the text without secrets, including those already `removed` from the event's other fields."""
    # Browsers use the URL as the title of a page that has none.
    if "/" in text or "=" in text:
        text = _URL_IN_TEXT.sub(lambda match: redact_url(match[0], []), text)
    for secret in removed:
        if len(secret) >= MIN_SECRET_CHARS:
            text = text.replace(secret, REDACTED)
    if CARD_HINT.search(text):
        text = CARD_NUMBER.sub(lambda match: REDACTED if passes_luhn(match[0]) else match[0], text)
    if API_KEY_HINT.search(text):
        text = API_KEY.sub(REDACTED, text)
    if ":" in text or "=" in text or " is " in text:
        text = _LABELLED_SECRET.sub(rf"\1\2{REDACTED}", text)
    return text
