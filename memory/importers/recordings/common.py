"""What the readers of step-by-step recordings share."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote, quote_plus

from asusual.core.errors import HistoryFileError
from asusual.core.events import Event, Target
from asusual.memory.importers.limits import MAX_STEPS
from asusual.memory.importers.source import EventOrSkipped, InputFile, SkippedRow, UnusableRow
from asusual.memory.importers.tabular.fields import Row, Rows, cell_text, parse_web_url
from asusual.memory.ingestion.redaction import REDACTED, redact_event

# A PIN has four digits. Anything shorter would be found in every other word.
_MIN_SECRET_CHARS = 4


def load_steps(
    file: InputFile, rows: Rows, keep: Callable[[Row], Row]
) -> tuple[list[tuple[str, Row]], list[EventOrSkipped]]:
    """The steps, cut down by `keep`, and the entries that were none."""
    steps: list[tuple[str, Row]] = []
    skipped: list[EventOrSkipped] = []
    for count, row in enumerate(rows, 1):
        if count > MAX_STEPS:
            raise HistoryFileError(f"{file.name}: it is over the limit of {MAX_STEPS:,} steps. Split the recording.")
        if isinstance(row, SkippedRow):
            skipped.append(row)
        else:
            steps.append((row[0], keep(row[1])))
    return steps, skipped


def as_dict(value: object) -> Row:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def web_url_or_none(value: object) -> str | None:
    try:
        return parse_web_url(value)
    except UnusableRow:
        return None


def name_from_selector(selector: object) -> str | None:
    """An id or a name from a page's markup, as words."""
    return (text := cell_text(selector)) and cell_text(text.replace("_", " ").replace("-", " "))


class SyntheticClock:
    """Times for a file that has none: a second a step, up to when it was saved."""

    def __init__(self, file: InputFile, shape: list[object]) -> None:
        """`shape` tells this recording from another of the same task, with one entry a step and no secret."""
        self._start = file.modified - timedelta(seconds=len(shape))
        self._name = hashlib.blake2b(ascii(shape).encode(), digest_size=8).hexdigest()

    def time(self, step: int) -> datetime:
        return self._start + timedelta(seconds=step)

    def origin(self, step: int) -> str:
        return f"{self._name}:{step}"


def redact_secrets(items: list[EventOrSkipped], secrets: Iterable[str]) -> Iterator[EventOrSkipped]:
    """A typed secret recurs: in a second field, in a later control's name, in the URL of a form sent by GET.

    No screenshot is kept of a page on which one was typed, or in whose events it recurs.
    """
    found = set(secrets)
    for item in items:
        if isinstance(item, Event) and item.value and (clean := redact_event(item)) and clean.value in (None, REDACTED):
            found.add(item.value)
    spellings = {spell(text) for text in found if len(text) >= _MIN_SECRET_CHARS for spell in (str, quote, quote_plus)}
    longest_first = sorted(spellings, key=len, reverse=True)

    def hide(text: str | None) -> str | None:
        for secret in longest_first if text else ():
            text = text and text.replace(secret, REDACTED)
        return text

    def shows_secret(event: Event) -> bool:
        text = f"{event.url} {event.title} {event.text} {event.value}"
        return hide(text) != text or (event.action == "type" and event.value in (None, *found))

    private = {item.url for item in items if found and isinstance(item, Event) and shows_secret(item)}
    for item in items:
        if isinstance(item, SkippedRow) or not found:
            yield item
            continue
        path, mark, query = (item.url or "").partition("?")
        target = item.target
        # A recorder saves a field's text as it grows, so the beginning of a secret is one too.
        partial = item.action == "type" and any(secret.startswith(item.value or "") for secret in found)
        yield item.model_copy(
            update={
                "url": item.url and f"{path}{mark}{hide(query)}",
                "screenshot": None if item.url in private else item.screenshot,
                "title": hide(item.title),
                "text": hide(item.text),
                "value": None if partial else hide(item.value),
                "target": target and Target(role=target.role, name=hide(target.name), group=hide(target.group)),
            }
        )
