"""What the ledger needs of a database engine. Everything else in this package is portable SQL."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol

from asusual.core.errors import StorageError
from asusual.memory.database.checkpoints import CheckpointStore

SCHEMA_VERSION = 2
"""The stored format. A ledger with a lower number is migrated as it is opened, and one with a higher is refused."""

TABLE_NAMES = ("meta", "events", "episodes", "sites", "records")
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
    """One user's tables. Thread-safe; parameters are `?`; every failure is a `StorageError`."""

    @property
    def checkpoints(self) -> CheckpointStore: ...

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        """Returns the number of rows changed. Outside a transaction, the change is durable on return."""

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing, and alone among this user's writers. It may be nested."""

    def lock(self, name: str, *, wait: bool = True) -> AbstractContextManager[bool]:
        """Excludes other threads and processes, and dies with its holder. Yields whether it was had."""

    def search_episodes(self, words: Sequence[str], limit: int, *, every: bool = False) -> list[str]:
        """The ids of the episodes whose `words` best match any of these, or that have `every` one."""

    def newest_with_terms(self, words: Sequence[str], limit: int) -> list[str]:
        """The ids of the latest episodes that have every one of the words."""

    def document_frequency(self, word: str) -> int:
        """How many episodes have the word."""

    def purge_deleted(self) -> None:
        """Removes what is left on disk of deleted rows."""

    def close(self) -> None:
        """The next use opens it again."""


def newer_schema_error(place: object, found: int) -> StorageError:
    return StorageError(
        f"{place} was written by a newer asusual (format {found}; this one reads {SCHEMA_VERSION}). "
        "It was left untouched: upgrade asusual."
    )


def query_by_keys(database: DatabaseEngine, sql: str, keys: Sequence[Any]) -> Iterator[Any]:
    """The rows of a query whose `{}` stands for a list of keys of any length."""
    for start in range(0, len(keys), _MAX_SQL_PARAMETERS):
        some = keys[start : start + _MAX_SQL_PARAMETERS]
        yield from database.query(sql.format(",".join("?" * len(some))), some)


def to_micros(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND
