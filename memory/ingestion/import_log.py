"""Records which events each recent import added, so that the import can be undone."""

import secrets
from datetime import UTC, datetime

from asusual.core.history import PastImport
from asusual.memory.database import UserDatabase
from asusual.memory.database.records import Record

IMPORT_KIND = "import"
IMPORT_ID_PREFIX = "im"
# A watched file is imported whenever it changes, so the log has to be bounded.
MAX_LOGGED_IMPORTS = 50


def new_import_id() -> str:
    return f"{IMPORT_ID_PREFIX}{secrets.token_hex(4)}"


class ImportLog:
    """Each import's record holds ranges of event row numbers. It has no file name, which could outlive forgetting."""

    def __init__(self, database: UserDatabase) -> None:
        self._events = database.events
        self._records = database.records

    def all(self) -> list[PastImport]:
        """Returns the logged imports, newest first."""
        return [
            PastImport(
                id=record.id,
                events=sum(self._events.count_between(*span) for span in record.data["rows"]),
                **record.data,
            )
            for record in self._records.list(IMPORT_KIND)
        ]

    def event_ids(self, import_id: str) -> list[str]:
        record = self._records.get(IMPORT_KIND, import_id)
        return (
            [event_id for span in record.data["rows"] for event_id in self._events.ids_between(*span)] if record else []
        )

    def record_batch(self, import_id: str, format_name: str, count: int) -> None:
        """Adds the last `count` events to the import. Call it in the transaction that inserted them."""
        last = self._events.last_seq()
        if record := self._records.get(IMPORT_KIND, import_id):
            data = record.data
        else:
            data = {"time": datetime.now(UTC).isoformat(), "format": format_name, "finished": False, "rows": []}
            for old in self._records.list(IMPORT_KIND)[MAX_LOGGED_IMPORTS - 1 :]:
                self._records.delete(IMPORT_KIND, old.id)
        self._records.put(IMPORT_KIND, import_id, data | {"rows": [*data["rows"], [last - count + 1, last]]})

    def finish(self, import_id: str) -> None:
        if record := self._records.get(IMPORT_KIND, import_id):
            self._records.put(IMPORT_KIND, import_id, record.data | {"finished": True})

    def trim(self) -> None:
        """Drops row numbers that no longer exist. Call it after deleting events, since the highest get reused."""
        for record in reversed(self._records.list(IMPORT_KIND)):
            if rows := self._rows_left(record):
                self._records.put(IMPORT_KIND, record.id, record.data | {"rows": rows})
            else:
                self._records.delete(IMPORT_KIND, record.id)

    def _rows_left(self, record: Record) -> list[list[int]]:
        last_row, spans = self._events.last_seq(), record.data["rows"]
        return [[first, min(last, last_row)] for first, last in spans if self._events.count_between(first, last)]
