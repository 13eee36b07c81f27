"""The events table. Events are ordered by time, and then by order of insertion."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import ValidationError

from asusual.core.errors import StorageError
from asusual.core.events import Event
from asusual.memory.database.engine import DatabaseEngine, query_by_keys, to_micros
from asusual.memory.ingestion.field_limits import MAX_EVENT_TEXT_CHARS, truncate_event

NO_EPISODE = ""
"""The episode id of an event that learning skips: an advert, or an event that it failed on."""
_PAGE_SIZE = 2000
_UNBOUNDED = 2**62


class EventKey(NamedTuple):
    """The fields by which an import recognises an event that is already stored."""

    id: str
    bucket: str
    """Shared by events that did the same thing in the same minute."""
    time: int
    precision: int
    """The time resolution of the source file. Like `time`, it is in microseconds."""


class EventTable:
    def __init__(self, engine: DatabaseEngine) -> None:
        self._engine = engine

    def insert(self, keyed_events: Iterable[tuple[EventKey, Event]]) -> None:
        """Inserts events. Call it in a transaction."""
        last = self.last_seq()
        self._engine.execute_many(
            "INSERT INTO events (seq, id, slot, time, grain, site, data) VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                (seq, *key, event.site or "", event.model_dump_json(exclude_defaults=True))
                for seq, (key, event) in enumerate(keyed_events, last + 1)
            ],
        )

    def last_seq(self) -> int:
        """Returns the highest sequence number. Rows are numbered in order of insertion."""
        return int(self._engine.query("SELECT MAX(seq) FROM events")[0][0] or 0)

    def ids_between(self, first: int, last: int) -> list[str]:
        rows = self._engine.query("SELECT id FROM events WHERE seq BETWEEN ? AND ?", (first, last))
        return [event_id for (event_id,) in rows]

    def count_between(self, first: int, last: int) -> int:
        return int(self._engine.query("SELECT COUNT(*) FROM events WHERE seq BETWEEN ? AND ?", (first, last))[0][0])

    def keys_in_buckets(self, buckets: Sequence[str]) -> list[EventKey]:
        sql = "SELECT id, slot, time, grain FROM events WHERE slot IN ({})"
        return [EventKey(*row) for row in query_by_keys(self._engine, sql, buckets)]

    def by_id(self, ids: Sequence[str]) -> list[Event]:
        sql = "SELECT time, seq, data FROM events WHERE id IN ({})"
        return _parse_rows(sorted(query_by_keys(self._engine, sql, list(dict.fromkeys(ids)))))

    def latest(self, limit: int, site: str | None = None) -> list[Event]:
        """Returns the latest events, oldest first, without those that learning skipped."""
        where, parameters = ("", []) if site is None else ("AND site = ?", [site])
        sql = f"""SELECT data FROM events WHERE (episode IS NULL OR episode <> '{NO_EPISODE}') {where}
            ORDER BY time DESC, seq DESC LIMIT ?"""
        return _parse_rows(reversed(self._engine.query(sql, [*parameters, min(max(limit, 0), _UNBOUNDED)])))

    def things(self, limit: int = _UNBOUNDED) -> list[Event]:
        """Returns the latest events that are purchases or have attributes from their source, oldest first."""
        sql = "SELECT data FROM events WHERE data LIKE ? OR data LIKE ? ORDER BY time DESC, seq DESC LIMIT ?"
        return _parse_rows(reversed(self._engine.query(sql, ['%"action":"purchase"%', '%"attributes":{%', limit])))

    def between(self, start: datetime, end: datetime, actions: Sequence[str], limit: int) -> list[Event]:
        """Returns the latest events in a time range, newest first. `actions` filters them unless it is empty."""
        action_filter = " OR ".join(["data LIKE ?"] * len(actions)) or "1 = 1"
        sql = f"SELECT data FROM events WHERE time >= ? AND time < ? AND ({action_filter}) ORDER BY time DESC LIMIT ?"
        patterns = [f'%"action":"{action}"%' for action in actions]
        return _parse_rows(self._engine.query(sql, [to_micros(start), to_micros(end), *patterns, limit]))

    def scan(
        self,
        start: datetime | None = None,
        end: datetime | None = None,
        unreadable: Callable[[str, str], None] | None = None,
    ) -> Iterator[Event]:
        """Streams the events from `start` up to but excluding `end`.

        `unreadable` is called with the id and the raw text of each damaged row.
        """
        time, seq = to_micros(start) if start else -_UNBOUNDED, 0
        while page := self._engine.query(
            """SELECT time, seq, id, data FROM events WHERE (time, seq) > (?, ?) AND time < ?
            ORDER BY time, seq LIMIT ?""",
            (time, seq, to_micros(end) if end else _UNBOUNDED, _PAGE_SIZE),
        ):
            for *_, event_id, data in page:
                if event := _parse_event(data):
                    yield event
                elif unreadable:
                    unreadable(event_id, str(data))
            time, seq, *_ = page[-1]

    def scan_with_damaged(self) -> Iterator[Event | None]:
        """Streams every event, with None for each that is damaged or lies in a damaged part of the file."""
        sql = "SELECT time, seq FROM events WHERE (time, seq) > (?, ?) ORDER BY time, seq LIMIT ?"
        last = (-_UNBOUNDED, 0)
        while page := self._engine.query(sql, (*last, _PAGE_SIZE)):
            data = self._read_intact_rows([seq for _, seq in page])
            yield from (_parse_event(data.get(seq, "")) for _, seq in page)
            last = page[-1]

    def _read_intact_rows(self, seqs: list[int]) -> dict[int, str]:
        """Returns the rows' data by sequence number, bisecting to skip the rows that cannot be read."""
        try:
            return dict(query_by_keys(self._engine, "SELECT seq, data FROM events WHERE seq IN ({})", seqs))
        except StorageError:
            if len(seqs) > 1:
                return self._read_intact_rows(seqs[: len(seqs) // 2]) | self._read_intact_rows(seqs[len(seqs) // 2 :])
        self._engine.query("SELECT 1")  # raises if the server is down, which must not be mistaken for damage
        return {}

    def with_order_key(self) -> list[Event]:
        """Returns the purchases and returns that name their purchase order."""
        return _parse_rows(self._engine.query("SELECT data FROM events WHERE data LIKE ?", ('%"order":"%',)))

    def replace(self, events: Iterable[Event]) -> None:
        rows = [(event.model_dump_json(exclude_defaults=True), event.id) for event in events]
        self._engine.execute_many("UPDATE events SET data = ?, episode = NULL WHERE id = ?", rows)

    def count(self, site: str | None = None) -> int:
        where, parameters = ("", []) if site is None else ("WHERE site = ?", [site])
        return int(self._engine.query(f"SELECT COUNT(*) FROM events {where}", parameters)[0][0])

    def unlearned(self, limit: int) -> list[tuple[str, int]]:
        """Returns the ids and times of the oldest events that are not in an episode yet."""
        return self._engine.query(
            "SELECT id, time FROM events WHERE episode IS NULL ORDER BY time, seq LIMIT ?", (limit,)
        )

    def count_unlearned(self) -> int:
        return int(self._engine.query("SELECT COUNT(*) FROM events WHERE episode IS NULL")[0][0])

    def episode_ids_of(self, ids: Sequence[str]) -> set[str]:
        sql = "SELECT episode FROM events WHERE episode IS NOT NULL AND id IN ({})"
        return {row[0] for row in query_by_keys(self._engine, sql, ids)}

    def episode_ids_on_site(self, site: str, events: int) -> set[str]:
        """Returns the ids of the episodes that contain the site's latest events. `events` is how many to look at."""
        sql = "SELECT episode FROM events WHERE site = ? ORDER BY time DESC, seq DESC LIMIT ?"
        return {row[0] for row in self._engine.query(sql, (site, events)) if row[0]}

    def assign_episode(self, ids: Iterable[str], episode: str | None) -> None:
        self._engine.execute_many(
            "UPDATE events SET episode = ? WHERE id = ?", [(episode, event_id) for event_id in ids]
        )

    def delete(self, ids: Iterable[str]) -> None:
        self._engine.execute_many("DELETE FROM events WHERE id = ?", [(event_id,) for event_id in ids])

    def clear(self) -> None:
        self._engine.execute("DELETE FROM events")


def _parse_rows(rows: Iterable[Any]) -> list[Event]:
    """Parses the last column of each row, skipping damaged rows.

    Old databases may hold fields of any length, so long events are truncated here.
    """
    events = []
    for *_, data in rows:
        if event := _parse_event(data):
            events.append(truncate_event(event) if len(data) > MAX_EVENT_TEXT_CHARS else event)
    return events


def _parse_event(data: str) -> Event | None:
    try:
        return Event.model_validate_json(data)
    except (ValidationError, OverflowError):
        return None
