"""The attributes that a model has read in titles. Each title is read once, whichever events hold it."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import Any

from pydantic import BaseModel, ValidationError

from asusual.core.events import Event
from asusual.core.text.matching import contains_phrase
from asusual.memory.database import UserDatabase
from asusual.memory.things.titles import KIND_ATTRIBUTE, is_thing, thing_title

THING_KIND = "thing"
"""The kind of their records."""


class TitleAttributes(BaseModel):
    title: str
    attributes: dict[str, str]


def title_id(title: str) -> str:
    return sha256(title.casefold().encode(errors="replace")).hexdigest()[:16]


class TitleAttributeStore:
    def __init__(self, ledger: UserDatabase) -> None:
        self._ledger = ledger
        self._records = ledger.records

    def ids(self) -> set[str]:
        return set(self._records.updated_times(THING_KIND))

    def save(self, reading: TitleAttributes) -> None:
        self._records.put(THING_KIND, title_id(reading.title), reading.model_dump())

    def add_attributes(self, events: Sequence[Event]) -> list[Event]:
        """The events with the attributes read in their titles. What the source says wins."""
        if not any(map(is_thing, events)):
            return list(events)
        read = {record.id: record.data["attributes"] for record in self._records.list(THING_KIND)}
        return [
            _merge_attributes(event, found)
            if read and is_thing(event) and (found := read.get(title_id(thing_title(event))))
            else event
            for event in events
        ]

    def drop_unused(self) -> None:
        """Deletes the readings of titles that no event holds any more."""
        if unused := self.ids():
            unused -= {title_id(thing_title(event)) for event in self._ledger.events.things()}
        for id in unused:
            self._records.delete(THING_KIND, id)

    def export_lines(self) -> Iterator[dict[str, Any]]:
        return ({"asusual": THING_KIND, **record.data} for record in reversed(self._records.list(THING_KIND)))

    def restore(self, lines: Iterable[dict[str, Any]]) -> int:
        """Takes in an export's readings, after its events. Returns how many were unreadable."""
        own, unreadable = [line for line in lines if line.get("asusual") == THING_KIND], 0
        if not own:
            return 0
        with self._ledger.transaction():
            for line in own:
                try:
                    self.save(TitleAttributes.model_validate(line))
                except ValidationError:
                    unreadable += 1
            # Those of an excluded site came without their events.
            self.drop_unused()
            self._ledger.sites.mark_stale({event.site for event in self._ledger.events.things() if event.site})
        return unreadable


def _merge_attributes(event: Event, read: dict[str, str]) -> Event:
    attributes = read | event.attributes
    # To its source a song is a video like any other.
    if (kind := read.get(KIND_ATTRIBUTE)) and kind != attributes[KIND_ATTRIBUTE]:
        attributes[KIND_ATTRIBUTE] = (
            kind if contains_phrase(kind, attributes[KIND_ATTRIBUTE]) else f"{kind} {attributes[KIND_ATTRIBUTE]}"
        )
    return event.model_copy(update={"attributes": attributes})
