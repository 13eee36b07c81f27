"""Reads Persona2Web's memory bank, in which each row has a sentence about what was done, and a site."""

from datetime import datetime
from functools import lru_cache
from typing import cast

from asusual.core.events import Event, EventAction
from asusual.core.text.matching import contains_phrase
from asusual.core.vocabulary import word_table
from asusual.core.web.sites import site_of
from asusual.memory.importers.source import InputFile, Row, RowFormat, UnusableRow
from asusual.memory.importers.tabular.fields import cell_text, column_names, normalise_column_name


def detect_format(sample: list[Row], file: InputFile) -> RowFormat | None:
    columns = {normalise_column_name(name): name for name in column_names(sample)}
    if not columns.keys() >= {"timestamp", "type", "object"}:
        return None

    def to_event(row: Row, time: datetime) -> Event:
        text, website = _sentence(row.get(columns["object"])), cell_text(row.get(columns.get("website", "website")))
        if not text:
            raise UnusableRow("it does not say what was done")
        url = website if website and website.startswith(("http://", "https://")) else None
        site = site_of(website) if website else None
        return Event(time=time, action=_action(str(row.get(columns["type"]))), text=text, url=url, site=site)

    return RowFormat("persona2web", lambda row: row.get(columns["timestamp"]), to_event)


def _sentence(value: object) -> str | None:
    """Flattens a value to text, joining the values of nested lists and dicts with commas."""
    if isinstance(value, dict):
        value = list(value.values())
    return ", ".join(filter(None, map(_sentence, value))) if isinstance(value, list) else cell_text(value)


@lru_cache(maxsize=256)
def _action(kind: str) -> EventAction:
    """Maps a row's type to an action, or to a visit if it is unknown.

    The first match in the vocabulary wins, so that "cancelled booking" is a cancellation and not a booking.
    """
    for action, phrases in word_table("importing.actions").items():
        if any(contains_phrase(kind, phrase) for phrase in phrases):
            return cast(EventAction, action)
    return "visit"
