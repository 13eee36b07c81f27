"""Caches the attributes that a model extracted from titles, so that each distinct title is sent only once."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256

from pydantic import BaseModel

from asusual.core.events import Event
from asusual.core.text.matching import contains_phrase
from asusual.memory.database import UserDatabase
from asusual.memory.export_file import ExportLine, export_line, lines_of_kind, restore_lines
from asusual.memory.things.titles import KIND_ATTRIBUTE, is_thing, thing_title

THING_KIND = "thing"


class TitleAttributes(BaseModel):
    title: str
    attributes: dict[str, str]


def title_id(title: str) -> str:
    return sha256(title.casefold().encode(errors="replace")).hexdigest()[:16]


class TitleAttributeStore:
    def __init__(self, database: UserDatabase) -> None:
        self._database = database
        self._records = database.records

    def ids(self) -> set[str]:
        return set(self._records.updated_times(THING_KIND))

    def save(self, entry: TitleAttributes) -> None:
        self._records.put(THING_KIND, title_id(entry.title), entry.model_dump())

    def add_attributes(self, events: Sequence[Event]) -> list[Event]:
        """Returns the events with their extracted attributes added. An attribute from the source takes precedence."""
        if not any(map(is_thing, events)):
            return list(events)
        extracted = {record.id: record.data["attributes"] for record in self._records.list(THING_KIND)}
        merged = []
        for event in events:
            attributes = extracted.get(title_id(thing_title(event))) if extracted and is_thing(event) else None
            merged.append(_merge_attributes(event, attributes) if attributes else event)
        return merged

    def drop_unused(self) -> None:
        """Deletes the entries for titles that are no longer in any event."""
        if unused := self.ids():
            unused -= {title_id(thing_title(event)) for event in self._database.events.things()}
        for record_id in unused:
            self._records.delete(THING_KIND, record_id)

    def export_lines(self) -> Iterator[ExportLine]:
        return (export_line(THING_KIND, record.data) for record in reversed(self._records.list(THING_KIND)))

    def restore(self, lines: Iterable[ExportLine]) -> int:
        """Imports an export's entries, after its events. Returns the number of unreadable lines."""
        own_lines = lines_of_kind(lines, THING_KIND)
        if not own_lines:
            return 0
        with self._database.transaction():
            unreadable = restore_lines(own_lines, lambda line: self.save(TitleAttributes.model_validate(line)))
            # The events of an excluded site were not imported, so their titles must not stay either.
            self.drop_unused()
            self._database.sites.mark_stale({event.site for event in self._database.events.things() if event.site})
        return unreadable


def _merge_attributes(event: Event, extracted: dict[str, str]) -> Event:
    attributes = extracted | event.attributes
    # A source may call a song just a "video", so the two kinds are combined: "song video".
    if (kind := extracted.get(KIND_ATTRIBUTE)) and kind != attributes[KIND_ATTRIBUTE]:
        attributes[KIND_ATTRIBUTE] = (
            kind if contains_phrase(kind, attributes[KIND_ATTRIBUTE]) else f"{kind} {attributes[KIND_ATTRIBUTE]}"
        )
    return event.model_copy(update={"attributes": attributes})
