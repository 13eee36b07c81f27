"""Persona2Web's memory bank: what was done, in a sentence, and on which site."""

from datetime import datetime
from functools import lru_cache
from typing import cast

from asusual.core.events import Event, EventAction
from asusual.core.text.matching import contains_phrase
from asusual.core.vocabulary import word_table
from asusual.core.web.sites import site_of
from asusual.memory.importers.source import UnusableRow
from asusual.memory.importers.tabular.fields import Row, RowFormat, cell_text, column_names, normalise_column_name


def detect_format(sample: list[Row]) -> RowFormat | None:
    key = {normalise_column_name(name): name for name in column_names(sample)}
    if not key.keys() >= {"timestamp", "type", "object"}:
        return None

    def event(row: Row, time: datetime) -> Event:
        text, website = _sentence(row.get(key["object"])), cell_text(row.get(key.get("website", "website")))
        if not text:
            raise UnusableRow("it does not say what was done")
        url = website if website and website.startswith(("http://", "https://")) else None
        site = site_of(website) if website else None
        return Event(time=time, action=_action(str(row.get(key["type"]))), text=text, url=url, site=site)

    return RowFormat("persona2web", lambda row: row.get(key["timestamp"]), event)


def _sentence(value: object) -> str | None:
    if isinstance(value, dict):
        value = list(value.values())
    return ", ".join(filter(None, map(_sentence, value))) if isinstance(value, list) else cell_text(value)


@lru_cache(maxsize=256)
def _action(kind: str) -> EventAction:
    """The first that fits, so that "cancelled booking" is no booking. An unknown type claims only a visit."""
    for action, phrases in word_table("importing.actions").items():
        if any(contains_phrase(kind, phrase) for phrase in phrases):
            return cast(EventAction, action)
    return "visit"
