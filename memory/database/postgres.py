"""The PostgreSQL engine. Each user has a separate schema, so that no query can reach another user's rows."""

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
from asusual.memory.database.engine import SCHEMA_STATEMENTS, SCHEMA_VERSION, TABLE_NAMES, newer_schema_error
from asusual.memory.database.migrations import migrate
from asusual.memory.database.postgres_pool import SHARED_SCHEMA, PooledConnection, PostgresPool

_TABLE_REFERENCE = re.compile(rf"\b(FROM|INTO|UPDATE|JOIN|TABLE|ON) ({'|'.join(TABLE_NAMES)})\b")
_POSTGRES_TYPES = {"INTEGER": "BIGINT", "BLOB": "BYTEA", "TEXT": 'TEXT COLLATE "C"'}
_FULL_TEXT_SCHEMA = (
    # A tsvector holds at most a megabyte.
    "ALTER TABLE episodes ADD terms tsvector GENERATED ALWAYS AS (to_tsvector('simple', left(words, 100000))) STORED",
    "CREATE INDEX episodes_by_word ON episodes USING gin (terms) WITH (fastupdate = off)",
)
# ANALYZE would keep samples of these in the server's catalogue, beyond the reach of forgetting.
# The last column of each table is the one that `purge_deleted` rewrites, and must be text.
_COLUMNS_WITHOUT_STATISTICS = {
    "events": ("site", "data"),
    "episodes": ("summary", "vector", "words", "terms", "data"),
    "sites": ("site", "notes", "habits", "skills"),
    "records": ("id", "data"),
}
# BM25, as in SQLite's FTS5, for texts in which each word occurs once. PostgreSQL's ranking ignores word rarity.
_BM25_QUERY = """WITH hits AS (
        SELECT id, seq, length(terms) AS size, COUNT(*) OVER (PARTITION BY word) AS holders,
            AVG(length(terms)) OVER ()::float8 AS usual
        FROM (SELECT DISTINCT word, phraseto_tsquery('simple', word) AS query FROM unnest(?::text[]) AS word) AS wanted
        JOIN episodes ON terms @@ query)
    SELECT id FROM hits, (SELECT COUNT(*)::float8 AS total FROM episodes) AS everything
    GROUP BY id, seq HAVING COUNT(*) >= ?
    ORDER BY SUM(ln(1 + (total - holders + 0.5) / (holders + 0.5)) / (1.3 + 0.9 * size / usual)) DESC, seq LIMIT ?"""
_CHECKPOINT_TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")


class PostgresServer:
    """One PostgreSQL database that holds any number of users. A user's `key` is the name of their folder."""

    def __init__(self, url: str) -> None:
        self._pool = PostgresPool(url)
        self.location = self._pool.location
        self.close = self._pool.close
        self._is_ready = False

    def open_engine(self, key: str) -> "PostgresEngine":
        if not self._is_ready:
            self.set_up()
        engine = PostgresEngine(self._pool, key)
        engine.create()
        return engine

    def all_keys(self) -> list[str]:
        with self._pool.lease() as lease:
            pattern = f"^{SHARED_SCHEMA}_[a-z0-9_]+_[0-9a-f]{{24}}$"
            rows = lease.connection.execute("SELECT nspname FROM pg_namespace WHERE nspname ~ %s", (pattern,))
            return sorted(name.removeprefix(f"{SHARED_SCHEMA}_").replace("_", "-") for (name,) in rows)

    def set_up(self) -> None:
        """Checks the database's encoding, and creates the shared schema with LangGraph's checkpoint tables."""
        with self._pool.lease() as lease:
            if (encoding := lease.connection.info.parameter_status("server_encoding")) != "UTF8":
                raise StorageError(
                    f"The database on {self.location} is in {encoding}. Create one with ENCODING 'UTF8'."
                )
            # Poll rather than block. LangGraph builds its indexes concurrently, which waits for every running
            # statement, including one that is blocked on this lock.
            lock_id = _advisory_lock_id(SHARED_SCHEMA, "set-up")
            while not _fetch_scalar(lease, "SELECT pg_try_advisory_lock(%s)", lock_id):
                time.sleep(0.05)
            try:
                if not _fetch_scalar(lease, "SELECT to_regnamespace(%s)", SHARED_SCHEMA):
                    lease.connection.execute(f"CREATE SCHEMA {SHARED_SCHEMA}")
                PostgresSaver(lease.connection).setup()
            finally:
                _unlock(lease, lock_id)
        self._is_ready = True


class PostgresEngine:
    """Implements `DatabaseEngine` on one user's schema. Locks are PostgreSQL advisory locks."""

    def __init__(self, pool: PostgresPool, key: str) -> None:
        self._pool = pool
        self._schema = f"{SHARED_SCHEMA}_{re.sub('[^a-z0-9]', '_', key)}"
        self.checkpoints = PostgresCheckpointStore(pool, key)

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._pool.lease() as lease:
            return lease.connection.execute(self._qualify(sql), _replace_nuls(parameters), binary=True).fetchall()

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        with self.transaction(), self._pool.lease() as lease:
            return lease.connection.execute(self._qualify(sql), _replace_nuls(parameters)).rowcount

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        if storable := [_replace_nuls(row) for row in rows]:
            with self.transaction(), self._pool.lease() as lease, lease.connection.cursor() as cursor:
                cursor.executemany(self._qualify(sql), storable)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        lock_key = (self._schema, "")
        with self._pool.lease() as lease:
            if lock_key in lease.held:
                yield
                return
            lease.held.add(lock_key)
            try:
                with lease.connection.transaction():
                    lease.connection.execute("SELECT pg_advisory_xact_lock(%s)", (_advisory_lock_id(*lock_key),))
                    yield
            finally:
                lease.held.remove(lock_key)

    @contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[bool]:
        lock_key = (self._schema, name)
        with self._pool.lease() as lease:
            if lock_key in lease.held:
                yield wait
                return
            # Recorded before it is taken. If this is interrupted, the pool closes the connection, which frees the lock.
            lease.held.add(lock_key)
            sql = "SELECT true FROM pg_advisory_lock(%s)" if wait else "SELECT pg_try_advisory_lock(%s)"
            if not _fetch_scalar(lease, sql, _advisory_lock_id(*lock_key)):
                lease.held.remove(lock_key)
                yield False
                return
            try:
                yield True
            finally:
                if _unlock(lease, _advisory_lock_id(*lock_key)):
                    lease.held.remove(lock_key)

    def search_episodes(self, words: Sequence[str], limit: int, *, every: bool = False) -> list[str]:
        min_matches = len(set(words)) if every else 1
        return [row[0] for row in self.query(_BM25_QUERY, (_replace_nuls(words), min_matches, limit))] if words else []

    def newest_with_terms(self, words: Sequence[str], limit: int) -> list[str]:
        sql = "SELECT id FROM episodes WHERE terms @@ plainto_tsquery('simple', ?) ORDER BY start DESC LIMIT ?"
        return [row[0] for row in self.query(sql, (" ".join(words), limit))] if words else []

    def document_frequency(self, word: str) -> int:
        sql = "SELECT COUNT(*) FROM episodes WHERE terms @@ phraseto_tsquery('simple', ?)"
        return int(self.query(sql, [word])[0][0])

    def purge_deleted(self) -> None:
        """Rewrites this user's tables. The server's write-ahead log, replicas and backups are out of reach."""
        # Changing a column's type forces the rewrite. VACUUM FULL would copy the deleted rows too, for as long as any
        # older transaction is open.
        for table, (*_, column) in _COLUMNS_WITHOUT_STATISTICS.items():
            self.execute(f"ALTER TABLE {table} ALTER {column} TYPE {_POSTGRES_TYPES['TEXT']} USING {column} || ''")
            # Older schemas still sample `sites.skills`. The change of type has dropped the samples taken so far.
            self.execute(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")

    def close(self) -> None:
        """Does nothing: the engine holds no connection between calls."""

    def create(self) -> None:
        """Creates the user's schema, or migrates it if it has an earlier version."""
        if (version := self._schema_version()) is None or version < SCHEMA_VERSION:
            with self.transaction(), self._pool.lease() as lease:
                if (version := self._schema_version()) is None:
                    lease.connection.execute(self._create_schema_sql())
                elif version < SCHEMA_VERSION:
                    migrate(self, version)
                    lease.connection.execute(self._version_comment_sql())
        if version and version > SCHEMA_VERSION:
            raise newer_schema_error(f"The schema {self._schema} on {self._pool.location}", version)

    def _schema_version(self) -> int | None:
        """Returns the version recorded in the schema's comment, or None if the schema does not exist."""
        rows = self.query(
            "SELECT obj_description(oid, 'pg_namespace') FROM pg_namespace WHERE nspname = ?", [self._schema]
        )
        if not rows:
            return None
        if not (match := re.fullmatch(r"asusual format (\d+)", rows[0][0] or "")):
            raise StorageError(f"The schema {self._schema} has lost its comment, which names its format. Restore it.")
        return int(match[1])

    def _version_comment_sql(self) -> str:
        return f"COMMENT ON SCHEMA {self._schema} IS 'asusual format {SCHEMA_VERSION}'"

    def _create_schema_sql(self) -> str:
        tables = [
            re.sub("|".join(_POSTGRES_TYPES), lambda name: _POSTGRES_TYPES[name[0]], table)
            for table in SCHEMA_STATEMENTS
        ]
        unsampled = [
            f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0"
            for table, columns in _COLUMNS_WITHOUT_STATISTICS.items()
            for column in columns
        ]
        schema = [f"CREATE SCHEMA {self._schema}", self._version_comment_sql()]
        return ";".join([*schema, *map(self._qualify, [*tables, *_FULL_TEXT_SCHEMA, *unsampled])])

    def _qualify(self, sql: str) -> str:
        """Prefixes table names with the user's schema. Connections are shared by users, so they keep no such state."""
        return _to_postgres_sql(sql).replace("\0", self._schema)


class _PostgresRunCheckpoints:
    def __init__(self, pool: PostgresPool, thread: str) -> None:
        self.thread = thread
        self._pool = pool

    @contextmanager
    def saver(self) -> Iterator[PostgresSaver]:
        with self._pool.lease() as lease:
            yield PostgresSaver(lease.connection)

    def close(self) -> None:
        """Does nothing: a run holds no connection between checkpoints."""


class PostgresCheckpointStore:
    """Keeps checkpoints in LangGraph's tables, which all users share. A thread id starts with the user's key."""

    def __init__(self, pool: PostgresPool, key: str) -> None:
        self._pool = pool
        self._key = key

    def thread(self, run_id: str) -> str:
        return f"{self._key}/{run_id}"

    def for_run(self, run_id: str) -> _PostgresRunCheckpoints:
        return _PostgresRunCheckpoints(self._pool, self.thread(run_id))

    def raw_text(self, run_id: str) -> str:
        sql = """SELECT convert_to(checkpoint::text || metadata::text, 'UTF8') FROM checkpoints WHERE thread_id = %(id)s
            UNION ALL SELECT blob FROM checkpoint_blobs WHERE thread_id = %(id)s AND blob IS NOT NULL
            UNION ALL SELECT blob FROM checkpoint_writes WHERE thread_id = %(id)s"""
        with self._pool.lease() as lease:
            rows = lease.connection.execute(sql, {"id": _replace_nuls([self.thread(run_id)])[0]}, binary=True)
            return "\n".join(packed.decode(errors="replace") for (packed,) in rows)

    def drop(self, run_id: str) -> None:
        with self.for_run(run_id).saver() as saver:
            saver.delete_thread(self.thread(run_id))

    def clear(self, spared: Collection[str] = ()) -> None:
        with self._pool.lease() as lease, lease.connection.transaction():
            for table in _CHECKPOINT_TABLES:
                lease.connection.execute(
                    f"DELETE FROM {table} WHERE starts_with(thread_id, %s) AND thread_id <> ALL(%s)",
                    (self.thread(""), [self.thread(run_id) for run_id in spared]),
                )


@lru_cache(maxsize=256)
def _to_postgres_sql(sql: str) -> str:
    """Converts placeholders to psycopg's style, and puts a NUL where each table's schema name belongs."""
    return _TABLE_REFERENCE.sub("\\1 \0.\\2", sql).replace("%", "%%").replace("?", "%s")


def _replace_nuls(parameters: Sequence[Any]) -> list[Any]:
    """Replaces NUL characters, which PostgreSQL text cannot hold. User data is unaffected: JSON escapes them."""
    return [value.replace("\0", "\ufffd") if isinstance(value, str) else value for value in parameters]


def _advisory_lock_id(schema: str, name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{schema} {name}".encode()).digest()[:8], signed=True)


def _fetch_scalar(lease: PooledConnection, sql: str, parameter: object) -> Any:
    return lease.connection.execute(sql, (parameter,)).fetchall()[0][0]


def _unlock(lease: PooledConnection, lock_id: int) -> bool:
    """Releases an advisory lock and returns whether that worked. Raising here would hide an earlier error."""
    with suppress(psycopg.Error):
        return bool(_fetch_scalar(lease, "SELECT pg_advisory_unlock(%s)", lock_id))
    return False
