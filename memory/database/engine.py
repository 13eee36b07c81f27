"""The schema, and the interface that a database engine implements. The tables use only portable SQL on top of it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol

from asusual.core.errors import StorageError
from asusual.memory.database.checkpoints import CheckpointStore

SCHEMA_VERSION = 2
"""A database with a lower version is migrated when it is opened. One with a higher version is rejected."""

TABLE_NAMES = ("meta", "events", "episodes", "sites", "records")
# `events.slot` and `events.grain` are `EventKey.bucket` and `EventKey.precision`. `events.episode` is NULL until the
# event has been learned from. Times are microseconds since 1970.
SCHEMA_STATEMENTS = (
    "CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE events (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, slot TEXT NOT NULL, time BIGINT NOT NULL,
        grain INTEGER NOT NULL, site TEXT NOT NULL, episode TEXT, data TEXT NOT NULL)""",
    "CREATE INDEX events_by_slot ON events (slot)",
    "CREATE INDEX events_by_time ON events (time, seq)",
    "CREATE INDEX events_by_site ON events (site, time, seq)",
    "CREATE INDEX events_unlearned ON events (time, seq) WHERE episode IS NULL",
    """CREATE TABLE episodes (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, start BIGINT NOT NULL, finish BIGINT NOT NULL,
        titled INTEGER NOT NULL, summary TEXT NOT NULL, vector BLOB NOT NULL, words TEXT NOT NULL,
        data TEXT NOT NULL)""",
    "CREATE INDEX episodes_by_time ON episodes (start, finish)",
    """CREATE TABLE sites (
        site TEXT PRIMARY KEY, stale INTEGER NOT NULL, events INTEGER NOT NULL, notes TEXT, habits TEXT,
        skills TEXT)""",
    "CREATE INDEX sites_stale ON sites (site) WHERE stale = 1",
    """CREATE TABLE records (
        kind TEXT NOT NULL, id TEXT NOT NULL, status TEXT NOT NULL, updated BIGINT NOT NULL, data TEXT NOT NULL,
        PRIMARY KEY (kind, id))""",
    "CREATE INDEX records_by_time ON records (kind, updated)",
)

# Well under every engine's limit on a statement's parameters.
_MAX_SQL_PARAMETERS = 500
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class DatabaseEngine(Protocol):
    """Access to one user's tables.

    It is thread-safe, uses `?` for parameters, and raises `StorageError` for every failure.
    """

    @property
    def checkpoints(self) -> CheckpointStore: ...

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        """Returns the number of rows changed. Outside a transaction, the change is durable on return."""

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    def transaction(self) -> AbstractContextManager[None]:
        """Returns an atomic transaction that excludes this user's other writers. A nested one joins the outer."""

    def lock(self, name: str, *, wait: bool = True) -> AbstractContextManager[bool]:
        """Takes a named lock across threads and processes, and yields whether it was acquired.

        The lock is released if its holder dies. Do not rely on it being re-entrant: on SQLite it is not.
        """

    def search_episodes(self, words: Sequence[str], limit: int, *, every: bool = False) -> list[str]:
        """Returns the ids of the episodes that contain any of the words (or `every` one), best BM25 score first."""

    def newest_with_terms(self, words: Sequence[str], limit: int) -> list[str]:
        """Returns the ids of the newest episodes that contain all the words."""

    def document_frequency(self, word: str) -> int:
        """Returns the number of episodes that contain the word."""

    def purge_deleted(self) -> None:
        """Removes what is left on disk of deleted rows."""

    def close(self) -> None:
        """Releases the connection. The next use reopens it."""


def newer_schema_error(location: object, version: int) -> StorageError:
    return StorageError(
        f"{location} was written by a newer asusual (format {version}; this one reads {SCHEMA_VERSION}). "
        "It was left untouched: upgrade asusual."
    )


def query_by_keys(engine: DatabaseEngine, sql: str, keys: Sequence[Any]) -> Iterator[Any]:
    """Yields the rows of a query in which `{}` stands for a list of keys. Long lists are sent in batches."""
    for start in range(0, len(keys), _MAX_SQL_PARAMETERS):
        batch = keys[start : start + _MAX_SQL_PARAMETERS]
        yield from engine.query(sql.format(",".join("?" * len(batch))), batch)


def to_micros(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND
