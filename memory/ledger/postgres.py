"""The shared engine: a PostgreSQL schema a user, so that no query can reach another user's rows."""

import hashlib
import re
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver

from asusual.core.errors import StorageError
from asusual.memory.ledger.connections import SHARED_SCHEMA, Connections, Lease
from asusual.memory.ledger.database import FORMAT, TABLE_NAMES, TABLES, newer_format
from asusual.memory.ledger.migrations import migrate

_TABLE = re.compile(rf"\b(FROM|INTO|UPDATE|JOIN|TABLE|ON) ({'|'.join(TABLE_NAMES)})\b")
_TYPES = {"INTEGER": "BIGINT", "BLOB": "BYTEA", "TEXT": 'TEXT COLLATE "C"'}
_WORDS = (
    # A tsvector holds at most a megabyte.
    "ALTER TABLE episodes ADD terms tsvector GENERATED ALWAYS AS (to_tsvector('simple', left(words, 100000))) STORED",
    "CREATE INDEX episodes_by_word ON episodes USING gin (terms) WITH (fastupdate = off)",
)
# ANALYZE would keep samples of these in the server's catalogue, beyond the reach of forgetting.
_UNSAMPLED = {
    "events": ("site", "data"),
    "episodes": ("summary", "vector", "words", "terms", "data"),
    "sites": ("site", "notes", "habits"),
    "records": ("id", "data"),
}
# BM25, as FTS5 ranks, for texts in which a word counts once. PostgreSQL's own ranking ignores how rare a word is.
_MATCH = """WITH hits AS (
        SELECT id, seq, length(terms) AS size, COUNT(*) OVER (PARTITION BY word) AS holders,
            AVG(length(terms)) OVER ()::float8 AS usual
        FROM (SELECT DISTINCT word, phraseto_tsquery('simple', word) AS query FROM unnest(?::text[]) AS word) AS wanted
        JOIN episodes ON terms @@ query)
    SELECT id FROM hits, (SELECT COUNT(*)::float8 AS total FROM episodes) AS everything
    GROUP BY id, seq HAVING COUNT(*) >= ?
    ORDER BY SUM(ln(1 + (total - holders + 0.5) / (holders + 0.5)) / (1.3 + 0.9 * size / usual)) DESC, seq LIMIT ?"""
_CHECKPOINT_TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")


class Server:
    """One database, for any number of users. A user's `key` is the name of their folder."""

    def __init__(self, url: str) -> None:
        self._connections = Connections(url)
        self.place = self._connections.place
        self.close = self._connections.close
        self._is_ready = False

    def database(self, key: str) -> "PostgresDatabase":
        if not self._is_ready:
            self.set_up()
        database = PostgresDatabase(self._connections, key)
        database.create()
        return database

    def all_keys(self) -> list[str]:
        with self._connections.lease() as lease:
            pattern = f"^{SHARED_SCHEMA}_[a-z0-9_]+_[0-9a-f]{{24}}$"
            found = lease.connection.execute("SELECT nspname FROM pg_namespace WHERE nspname ~ %s", (pattern,))
            return sorted(name.removeprefix(f"{SHARED_SCHEMA}_").replace("_", "-") for (name,) in found)

    def set_up(self) -> None:
        with self._connections.lease() as lease:
            if (encoding := lease.connection.info.parameter_status("server_encoding")) != "UTF8":
                raise StorageError(f"The database on {self.place} is in {encoding}. Create one with ENCODING 'UTF8'.")
            # Polled: LangGraph builds its indexes concurrently, which would wait for whoever waits for this lock.
            while not _one(lease, "SELECT pg_try_advisory_lock(%s)", _number(SHARED_SCHEMA, "set-up")):
                time.sleep(0.05)
            try:
                if not _one(lease, "SELECT to_regnamespace(%s)", SHARED_SCHEMA):
                    lease.connection.execute(f"CREATE SCHEMA {SHARED_SCHEMA}")
                PostgresSaver(lease.connection).setup()
            finally:
                _unlock(lease, _number(SHARED_SCHEMA, "set-up"))
        self._is_ready = True


class PostgresDatabase:
    def __init__(self, connections: Connections, key: str) -> None:
        self._connections = connections
        self._schema = f"{SHARED_SCHEMA}_{re.sub('[^a-z0-9]', '_', key)}"
        self.checkpoints = CheckpointRows(connections, key)

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._connections.lease() as lease:
            return lease.connection.execute(self._own(sql), _storable(parameters), binary=True).fetchall()

    def change(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        with self.transaction(), self._connections.lease() as lease:
            return lease.connection.execute(self._own(sql), _storable(parameters)).rowcount

    def change_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        if storable := [_storable(row) for row in rows]:
            with self.transaction(), self._connections.lease() as lease, lease.connection.cursor() as cursor:
                cursor.executemany(self._own(sql), storable)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        name = (self._schema, "")
        with self._connections.lease() as lease:
            if name in lease.held:
                yield
                return
            lease.held.add(name)
            try:
                with lease.connection.transaction():
                    lease.connection.execute("SELECT pg_advisory_xact_lock(%s)", (_number(*name),))
                    yield
            finally:
                lease.held.remove(name)

    @contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[bool]:
        held = (self._schema, name)
        with self._connections.lease() as lease:
            if held in lease.held:
                yield wait
                return
            # Noted first: if this is interrupted, the connection is closed, and any lock goes with it.
            lease.held.add(held)
            sql = "SELECT true FROM pg_advisory_lock(%s)" if wait else "SELECT pg_try_advisory_lock(%s)"
            if not _one(lease, sql, _number(*held)):
                lease.held.remove(held)
                yield False
                return
            try:
                yield True
            finally:
                if _unlock(lease, _number(*held)):
                    lease.held.remove(held)

    def match(self, words: Sequence[str], limit: int, *, every: bool = False) -> list[str]:
        least = len(set(words)) if every else 1
        return [row[0] for row in self.rows(_MATCH, (_storable(words), least, limit))] if words else []

    def newest_with(self, words: Sequence[str], limit: int) -> list[str]:
        sql = "SELECT id FROM episodes WHERE terms @@ plainto_tsquery('simple', ?) ORDER BY start DESC LIMIT ?"
        return [row[0] for row in self.rows(sql, (" ".join(words), limit))] if words else []

    def holding(self, word: str) -> int:
        return int(
            self.rows("SELECT COUNT(*) FROM episodes WHERE terms @@ phraseto_tsquery('simple', ?)", [word])[0][0]
        )

    def shred(self) -> None:
        """Writes this user's tables anew. The server's write-ahead log, replicas and backups are out of reach."""
        # VACUUM FULL would copy the deleted rows too, for as long as any older transaction is open.
        for table, (*_, column) in _UNSAMPLED.items():
            self.change(f"ALTER TABLE {table} ALTER {column} TYPE {_TYPES['TEXT']} USING {column} || ''")

    def close(self) -> None:
        """It holds no connection between calls."""

    def create(self) -> None:
        """Or migrates, if the schema is of an earlier format."""
        if (found := self._format()) is None or found < FORMAT:
            with self.transaction(), self._connections.lease() as lease:
                if (found := self._format()) is None:
                    lease.connection.execute(self._definition())
                elif found < FORMAT:
                    migrate(self, found)
                    lease.connection.execute(self._format_comment())
        if found and found > FORMAT:
            raise newer_format(f"The schema {self._schema} on {self._connections.place}", found)

    def _format(self) -> int | None:
        found = self.rows(
            "SELECT obj_description(oid, 'pg_namespace') FROM pg_namespace WHERE nspname = ?", [self._schema]
        )
        if not found:
            return None
        if not (stated := re.fullmatch(r"asusual format (\d+)", found[0][0] or "")):
            raise StorageError(f"The schema {self._schema} has lost its comment, which names its format. Restore it.")
        return int(stated[1])

    def _format_comment(self) -> str:
        return f"COMMENT ON SCHEMA {self._schema} IS 'asusual format {FORMAT}'"

    def _definition(self) -> str:
        tables = [re.sub("|".join(_TYPES), lambda name: _TYPES[name[0]], table) for table in TABLES]
        unsampled = [
            f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0"
            for table, columns in _UNSAMPLED.items()
            for column in columns
        ]
        schema = [f"CREATE SCHEMA {self._schema}", self._format_comment()]
        return ";".join([*schema, *map(self._own, [*tables, *_WORDS, *unsampled])])

    def _own(self, sql: str) -> str:
        """Each statement names the schema itself: a connection that passes between users remembers nothing."""
        return _in_dialect(sql).replace("\0", self._schema)


class _RunRows:
    def __init__(self, connections: Connections, thread: str) -> None:
        self.thread = thread
        self._connections = connections

    @contextmanager
    def saver(self) -> Iterator[PostgresSaver]:
        with self._connections.lease() as lease:
            yield PostgresSaver(lease.connection)

    def close(self) -> None:
        """A run holds no connection between its checkpoints."""


class CheckpointRows:
    """In LangGraph's own tables, which all users share: a run's thread id starts with its user's key."""

    def __init__(self, connections: Connections, key: str) -> None:
        self._connections = connections
        self._key = key

    def thread(self, run_id: str) -> str:
        return f"{self._key}/{run_id}"

    def of(self, run_id: str) -> _RunRows:
        return _RunRows(self._connections, self.thread(run_id))

    def text(self, run_id: str) -> str:
        sql = """SELECT convert_to(checkpoint::text || metadata::text, 'UTF8') FROM checkpoints WHERE thread_id = %(id)s
            UNION ALL SELECT blob FROM checkpoint_blobs WHERE thread_id = %(id)s AND blob IS NOT NULL
            UNION ALL SELECT blob FROM checkpoint_writes WHERE thread_id = %(id)s"""
        with self._connections.lease() as lease:
            found = lease.connection.execute(sql, {"id": _storable([self.thread(run_id)])[0]}, binary=True)
            return "\n".join(packed.decode(errors="replace") for (packed,) in found)

    def drop(self, run_id: str) -> None:
        with self.of(run_id).saver() as saver:
            saver.delete_thread(self.thread(run_id))

    def clear(self, spared: Collection[str] = ()) -> None:
        with self._connections.lease() as lease, lease.connection.transaction():
            for table in _CHECKPOINT_TABLES:
                lease.connection.execute(
                    f"DELETE FROM {table} WHERE starts_with(thread_id, %s) AND thread_id <> ALL(%s)",
                    (self.thread(""), [self.thread(run_id) for run_id in spared]),
                )


@lru_cache(maxsize=256)
def _in_dialect(sql: str) -> str:
    return _TABLE.sub("\\1 \0.\\2", sql).replace("%", "%%").replace("?", "%s")


def _storable(parameters: Sequence[Any]) -> list[Any]:
    """PostgreSQL's text cannot hold NUL. What the user gave is stored as JSON, which escapes it."""
    return [it.replace("\0", "\ufffd") if isinstance(it, str) else it for it in parameters]


def _number(schema: str, name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{schema} {name}".encode()).digest()[:8], signed=True)


def _one(lease: Lease, sql: str, parameter: object) -> Any:
    return lease.connection.execute(sql, (parameter,)).fetchall()[0][0]


def _unlock(lease: Lease, number: int) -> bool:
    """A failure here would hide the error that came before it."""
    with suppress(psycopg.Error):
        return bool(_one(lease, "SELECT pg_advisory_unlock(%s)", number))
    return False
