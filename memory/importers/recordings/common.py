"""Helpers for the recording importers: loading steps, inventing timestamps and redacting typed secrets."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus

from asusual.core.errors import HistoryFileError
from asusual.core.events import Event, Target
from asusual.memory.importers.limits import MAX_STEPS
from asusual.memory.importers.source import EventOrSkipped, InputFile, Row, Rows, SkippedRow, UnusableRow
from asusual.memory.importers.tabular.fields import cell_text, parse_web_url
from asusual.memory.ingestion.redaction import REDACTED, redact_event

# A PIN has four digits. Anything shorter would be found in every other word.
_MIN_SECRET_CHARS = 4

Step = TypeVar("Step")


def load_steps(
    file: InputFile, rows: Rows, extract: Callable[[str, Row], Step]
) -> tuple[list[Step], list[EventOrSkipped]]:
    """Returns the steps and the skipped rows. Only what `extract(where, row)` returns is held in memory."""
    steps: list[Step] = []
    skipped: list[EventOrSkipped] = []
    for count, row in enumerate(rows, 1):
        if count > MAX_STEPS:
            raise HistoryFileError(f"{file.name}: it is over the limit of {MAX_STEPS:,} steps. Split the recording.")
        if isinstance(row, SkippedRow):
            skipped.append(row)
        else:
            steps.append(extract(*row))
    return steps, skipped


def as_dict(value: object) -> Row:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def web_url_or_none(value: object) -> str | None:
    try:
        return parse_web_url(value)
    except UnusableRow:
        return None


def name_from_selector(selector: object) -> str | None:
    """Turns an element's id or name into words: "first_name" gives "first name"."""
    text = cell_text(selector) or ""
    return cell_text(text.replace("_", " ").replace("-", " "))


class SyntheticClock:
    """Invents times for a recording that has none: one second per step, ending when the file was saved."""

    def __init__(self, file: InputFile, shape: list[object]) -> None:
        """`shape` has one entry per step and distinguishes recordings of the same task. It must hold no secret."""
        self._start = file.modified - timedelta(seconds=len(shape))
        self._digest = hashlib.blake2b(ascii(shape).encode(), digest_size=8).hexdigest()

    def time(self, step: int) -> datetime:
        return self._start + timedelta(seconds=step)

    def origin(self, step: int) -> str:
        """Returns a stable id for the step, so that a copy of the file with another time is not imported twice."""
        return f"{self._digest}:{step}"


def redact_secrets(items: list[EventOrSkipped], secrets: Iterable[str]) -> Iterator[EventOrSkipped]:
    """Yields the items with every typed secret removed wherever it recurs.

    A secret may recur in a second field, in a later control's name, or in the URL of a form sent by GET. Screenshots
    are dropped for each page on which one was typed or recurs.
    """
    events = [item for item in items if isinstance(item, Event)]
    all_secrets = set(secrets) | {event.value for event in events if event.value and _has_secret_value(event)}
    if not all_secrets:
        yield from items
        return
    redactor = _SecretRedactor(all_secrets)
    private_urls = {event.url for event in events if redactor.is_shown_in(event)}
    for item in items:
        if isinstance(item, SkippedRow):
            yield item
        else:
            yield redactor.redact(item, keep_screenshot=item.url not in private_urls)


def _has_secret_value(event: Event) -> bool:
    """Returns whether the redaction that every stored event undergoes would remove this event's whole value."""
    redacted = redact_event(event)
    return redacted is not None and redacted.value in (None, REDACTED)


class _SecretRedactor:
    """Removes known secrets from events, both as typed and URL-encoded."""

    def __init__(self, secrets: set[str]) -> None:
        self._secrets = secrets
        long_enough = [secret for secret in secrets if len(secret) >= _MIN_SECRET_CHARS]
        spellings = {spelling for secret in long_enough for spelling in (secret, quote(secret), quote_plus(secret))}
        # Longest first, in case one secret contains another.
        self._spellings = sorted(spellings, key=len, reverse=True)

    def is_shown_in(self, event: Event) -> bool:
        if event.action == "type" and (event.value is None or event.value in self._secrets):
            return True
        text = f"{event.url} {event.title} {event.text} {event.value}"
        return self._hide(text) != text

    def redact(self, event: Event, *, keep_screenshot: bool) -> Event:
        target = event.target
        if target:
            target = Target(role=target.role, name=self._hide(target.name), group=self._hide(target.group))
        # A recorder saves a field's text as it is typed, so the beginning of a secret is secret too.
        begins_secret = event.action == "type" and any(secret.startswith(event.value or "") for secret in self._secrets)
        return event.model_copy(
            update={
                "url": event.url and self._hide_in_url(event.url),
                "screenshot": event.screenshot if keep_screenshot else None,
                "title": self._hide(event.title),
                "text": self._hide(event.text),
                "value": None if begins_secret else self._hide(event.value),
                "target": target,
            }
        )

    def _hide(self, text: str | None) -> str | None:
        if text:
            for spelling in self._spellings:
                text = text.replace(spelling, REDACTED)
        return text

    def _hide_in_url(self, url: str) -> str:
        """Redacts the query and the fragment. A secret that is a common word must not corrupt the host or the path."""
        base = re.split(r"[?#]", url, maxsplit=1)[0]
        return f"{base}{self._hide(url.removeprefix(base))}"
