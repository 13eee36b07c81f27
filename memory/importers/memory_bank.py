"""Persona2Web's memory bank: what was done, in a sentence, and on which site."""

from datetime import datetime
from functools import lru_cache
from typing import cast

from asusual.core.events import Event, EventAction
from asusual.core.sites import site_of
from asusual.core.text import mentions
from asusual.core.vocabulary import senses
from asusual.memory.importers.fields import Layout, Row, names_in, plain_name, text_in
from asusual.memory.importers.source import Unusable


def layout(sample: list[Row]) -> Layout | None:
    key = {plain_name(name): name for name in names_in(sample)}
    if not key.keys() >= {"timestamp", "type", "object"}:
        return None

    def event(row: Row, time: datetime) -> Event:
        text, website = _sentence(row.get(key["object"])), text_in(row.get(key.get("website", "website")))
        if not text:
            raise Unusable("it does not say what was done")
        url = website if website and website.startswith(("http://", "https://")) else None
        site = site_of(website) if website else None
        return Event(time=time, action=_action(str(row.get(key["type"]))), text=text, url=url, site=site)

    return Layout("persona2web", lambda row: row.get(key["timestamp"]), event)


def _sentence(value: object) -> str | None:
    if isinstance(value, dict):
        value = list(value.values())
    return ", ".join(filter(None, map(_sentence, value))) if isinstance(value, list) else text_in(value)


@lru_cache(maxsize=256)
def _action(kind: str) -> EventAction:
    """The first that fits, so that "cancelled booking" is no booking. An unknown type claims only a visit."""
    for action, phrases in senses("importing.actions").items():
        if any(mentions(kind, phrase) for phrase in phrases):
            return cast(EventAction, action)
    return "visit"
