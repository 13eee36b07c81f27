"""The records table: small JSON documents such as saved runs, the action journal and the user's edits."""

import builtins
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

from pydantic import BaseModel

from asusual.core.text.strings import replace_surrogates
from asusual.memory.database.engine import DatabaseEngine, from_micros, to_micros

T = TypeVar("T")
ModelT = TypeVar("ModelT", bound=BaseModel)

_SELECT = "SELECT kind, id, status, data, updated FROM records"


@dataclass(frozen=True)
class Record:
    kind: str
    id: str
    status: str
    data: dict[str, Any]
    updated: datetime


def parse_records(records: Iterable[Record], parse: Callable[[Record], T]) -> list[T]:
    """Parses each record, skipping those that fail validation, so that one damaged record does not hide the rest."""
    parsed = []
    for record in records:
        with suppress(ValueError):
            parsed.append(parse(record))
    return parsed


class RecordTable:
    """Stores records by kind and id. Outside a transaction, every change is durable on return."""

    def __init__(self, engine: DatabaseEngine) -> None:
        self._engine = engine

    def put(self, kind: str, id: str, data: dict[str, Any], status: str = "") -> None:
        self._engine.execute(
            """INSERT INTO records (kind, id, status, updated, data) VALUES (?, ?, ?, ?, ?) ON CONFLICT (kind, id)
            DO UPDATE SET status = excluded.status, updated = excluded.updated, data = excluded.data""",
            (kind, _sanitise_id(id), status, _now_micros(), json.dumps(data)),
        )

    def get(self, kind: str, id: str) -> Record | None:
        return next(iter(self._select("WHERE kind = ? AND id = ?", kind, _sanitise_id(id))), None)

    def list(self, kind: str, limit: int | None = None) -> builtins.list[Record]:
        """Returns the records of a kind, most recently updated first."""
        return self._select("WHERE kind = ? ORDER BY updated DESC, id LIMIT ?", kind, 2**62 if limit is None else limit)

    def load(self, kind: str, model: type[ModelT]) -> dict[str, ModelT]:
        """Returns the valid records of a kind as models, by id and most recently updated first."""
        return dict(parse_records(self.list(kind), lambda record: (record.id, model.model_validate(record.data))))

    def status(self, kind: str, id: str) -> str | None:
        rows = self._engine.query("SELECT status FROM records WHERE kind = ? AND id = ?", (kind, _sanitise_id(id)))
        return rows[0][0] if rows else None

    def updated_times(self, kind: str) -> dict[str, datetime]:
        """Returns when each record of a kind was last updated, by id. It includes records that are damaged."""
        rows = self._engine.query("SELECT id, updated FROM records WHERE kind = ?", (kind,))
        return {record_id: from_micros(updated) for record_id, updated in rows}

    def kinds(self) -> builtins.list[str]:
        return [row[0] for row in self._engine.query("SELECT DISTINCT kind FROM records")]

    def delete(self, kind: str, id: str) -> None:
        self._engine.execute("DELETE FROM records WHERE kind = ? AND id = ?", (kind, _sanitise_id(id)))

    def clear(self) -> None:
        self._engine.execute("DELETE FROM records")

    def set_status(self, kind: str, id: str, status: str) -> None:
        """Sets a record's status without changing its update time."""
        self._engine.execute(
            "UPDATE records SET status = ? WHERE kind = ? AND id = ?", (status, kind, _sanitise_id(id))
        )

    def compare_and_set_status(self, kind: str, id: str, expect_status: str, new_status: str) -> bool:
        """Changes the status only if it is the expected one, and returns whether it did. Atomic across processes."""
        return bool(
            self._engine.execute(
                "UPDATE records SET status = ?, updated = ? WHERE kind = ? AND id = ? AND status = ?",
                (new_status, _now_micros(), kind, _sanitise_id(id), expect_status),
            )
        )

    def _select(self, clause: str, *parameters: object) -> builtins.list[Record]:
        """Returns the records that match the SQL clause, skipping damaged rows."""
        records = []
        for kind, id, status, data, updated in self._engine.query(f"{_SELECT} {clause}", parameters):
            with suppress(ValueError):
                records.append(Record(kind, id, status, json.loads(data), from_micros(updated)))
        return records


def _now_micros() -> int:
    return to_micros(datetime.now(UTC))


def _sanitise_id(id: str) -> str:
    """Replaces surrogates, which an id from the command line has if its bytes were not valid text."""
    return replace_surrogates(id)
