"""Which events each recent import of a file added, so that it can be taken back."""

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
    """A record holds ranges of row numbers and no file name, so nothing in it can tell what was forgotten."""

    def __init__(self, ledger: UserDatabase) -> None:
        self._events = ledger.events
        self._records = ledger.records

    def all(self) -> list[PastImport]:
        """Newest first."""
        return [
            PastImport(id=it.id, events=sum(self._events.count_between(*span) for span in it.data["rows"]), **it.data)
            for it in self._records.list(IMPORT_KIND)
        ]

    def event_ids(self, import_id: str) -> list[str]:
        record = self._records.get(IMPORT_KIND, import_id)
        return [id for span in record.data["rows"] for id in self._events.ids_between(*span)] if record else []

    def record_batch(self, import_id: str, format: str, count: int) -> None:
        """Call it in the transaction that has just inserted that many events."""
        last = self._events.last_seq()
        if record := self._records.get(IMPORT_KIND, import_id):
            data = record.data
        else:
            data = {"time": datetime.now(UTC).isoformat(), "format": format, "finished": False, "rows": []}
            for old in self._records.list(IMPORT_KIND)[MAX_LOGGED_IMPORTS - 1 :]:
                self._records.delete(IMPORT_KIND, old.id)
        self._records.put(IMPORT_KIND, import_id, data | {"rows": [*data["rows"], [last - count + 1, last]]})

    def finish(self, import_id: str) -> None:
        if record := self._records.get(IMPORT_KIND, import_id):
            self._records.put(IMPORT_KIND, import_id, record.data | {"finished": True})

    def trim(self) -> None:
        """Call it after deleting events: the numbers above the last row left will be given out again."""
        for record in reversed(self._records.list(IMPORT_KIND)):
            if rows := self._rows_left(record):
                self._records.put(IMPORT_KIND, record.id, record.data | {"rows": rows})
            else:
                self._records.delete(IMPORT_KIND, record.id)

    def _rows_left(self, record: Record) -> list[list[int]]:
        top, spans = self._events.last_seq(), record.data["rows"]
        return [[first, min(last, top)] for first, last in spans if self._events.count_between(first, last)]
