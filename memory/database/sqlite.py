"""The default engine: one SQLite file per user, with FTS5 for full-text search."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from asusual.core.errors import StorageError
from asusual.memory.database.checkpoints import SqliteCheckpointStore
from asusual.memory.database.engine import SCHEMA_STATEMENTS, SCHEMA_VERSION, newer_schema_error
from asusual.memory.database.migrations import migrate
from asusual.memory.filesystem import make_private_folder, storage_error

DATABASE_FILE = "ledger.sqlite"
# Longer than another process takes to vacuum a database with millions of events.
BUSY_TIMEOUT_SECONDS = 300

_FULL_TEXT_SCHEMA = (
    """CREATE VIRTUAL TABLE episode_words USING fts5(
        words, content=episodes, content_rowid=seq, tokenize='unicode61')""",
    """CREATE TRIGGER episode_added AFTER INSERT ON episodes BEGIN
        INSERT INTO episode_words (rowid, words) VALUES (new.seq, new.words); END""",
    """CREATE TRIGGER episode_dropped AFTER DELETE ON episodes BEGIN
        INSERT INTO episode_words (episode_words, rowid, words) VALUES ('delete', old.seq, old.words); END""",
)


class SqliteEngine:
    """Implements `DatabaseEngine` on one connection shared by all threads. Locks are files beside the database."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._opened_inode: int | None = None
        self._mutex = threading.RLock()
        self.checkpoints = SqliteCheckpointStore(path.with_name("checkpoints"))

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._connected() as connection:
            return connection.execute(sql, parameters).fetchall()

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        with self._connected() as connection:
            return connection.execute(sql, parameters).rowcount

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction(), self._connected() as connection:
            connection.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connected() as connection:
            if connection.in_transaction:
                yield
                return
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                yield

    @contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[bool]:
        with ExitStack() as stack:
            try:
                make_private_folder(self._path.parent)
                stack.enter_context(FileLock(self._path.with_name(f"{name}.lock"), timeout=-1 if wait else 0))
                acquired = True
            except Timeout:
                acquired = False
            except OSError as error:
                raise storage_error(self._path.parent, error) from error
            yield acquired

    def search_episodes(self, words: Sequence[str], limit: int, *, every: bool = False) -> list[str]:
        if not words:
            return []
        query = (" AND " if every else " OR ").join(map(_quote_fts_term, words))
        rows = self.query(
            """SELECT id FROM episodes JOIN (
                SELECT rowid AS hit, rank FROM episode_words WHERE episode_words MATCH ? ORDER BY rank LIMIT ?
            ) ON seq = hit ORDER BY rank""",
            (query, limit),
        )
        return [row[0] for row in rows]

    def newest_with_terms(self, words: Sequence[str], limit: int) -> list[str]:
        sql = """SELECT id FROM episode_words CROSS JOIN episodes ON seq = episode_words.rowid
            WHERE episode_words MATCH ? ORDER BY start DESC LIMIT ?"""
        return [row[0] for row in self.query(sql, (" AND ".join(map(_quote_fts_term, words)), limit))] if words else []

    def document_frequency(self, word: str) -> int:
        sql = "SELECT COUNT(*) FROM episode_words WHERE episode_words MATCH ?"
        return int(self.query(sql, (_quote_fts_term(word),))[0][0])

    def purge_deleted(self) -> None:
        with self._connected() as connection:
            # FTS5 only marks a deleted row; its words stay in the index until that is built again.
            connection.execute("INSERT INTO episode_words (episode_words) VALUES ('rebuild')")
            vacuum_sqlite(connection, self._path)

    def close(self) -> None:
        with self._mutex:
            if self._connection:
                self._connection.close()
                self._connection = None

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with self._mutex:
            try:
                # Reconnect if the file was replaced: another process deletes a damaged file to forget its contents.
                if (
                    self._connection
                    and not self._connection.in_transaction
                    and self._opened_inode != _inode(self._path)
                ):
                    self.close()
                self._connection = self._connection or self._connect()
                yield self._connection
            except (sqlite3.Error, OSError) as error:
                raise storage_error(self._path, error) from error

    def _connect(self) -> sqlite3.Connection:
        # Two processes that both switch a new file to WAL fail at once, without waiting for each other.
        with self.lock("open"), ExitStack() as on_failure:
            connection = sqlite3.connect(
                self._path, BUSY_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
            )
            on_failure.callback(connection.close)
            self._opened_inode = _inode(self._path)
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > SCHEMA_VERSION:
                raise newer_schema_error(self._path, version)
            if not version:
                with suppress(OSError):  # some file systems have no modes
                    self._path.chmod(0o600)  # SQLite gives its log the same one
            connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
            if not version:
                set_version = f"PRAGMA user_version = {SCHEMA_VERSION}"
                statements = ["BEGIN", *SCHEMA_STATEMENTS, *_FULL_TEXT_SCHEMA, set_version, "COMMIT"]
                connection.executescript(";".join(statements))
            elif version < SCHEMA_VERSION:
                self._connection = connection
                on_failure.callback(self.close)
                with self.transaction():
                    migrate(self, version)
                    self.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
            on_failure.pop_all()
            return connection


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None


def is_sqlite_error(error: StorageError) -> bool:
    """Returns whether the error came from SQLite itself failing to read or write the file."""
    return isinstance(error.__cause__, sqlite3.Error)


def _quote_fts_term(word: str) -> str:
    return '"{}"'.format(word.replace('"', ""))


def vacuum_sqlite(connection: sqlite3.Connection, path: Path) -> None:
    """Rewrites the file without its free pages, and empties the write-ahead log, which holds their old copies."""
    connection.execute("VACUUM")
    if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise StorageError(f"{path} is held open by another program, so deleted text remains. Close it; forget again.")
