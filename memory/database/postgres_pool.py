"""A PostgreSQL connection pool, shared by all users in a process.

psycopg's own pool is not used because it connects in the background, and so reports a wrong password or a stopped
server as a time-out.
"""

import os
import selectors
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from asusual.core.errors import SettingsError, StorageError
from asusual.core.text.strings import collapse_whitespace

SHARED_SCHEMA = "asusual"
# PostgreSQL allows 100 by default, so this leaves room for six workers.
MAX_CONNECTIONS = 16
POOL_TIMEOUT_SECONDS = 300
# How long to retry a server that was reachable before, since it is probably restarting.
RECONNECT_SECONDS = 10.0
# Connections are recycled because a backend caches metadata for each table, and every user adds tables.
MAX_CONNECTION_AGE_SECONDS = 120

# Either end notices within a minute that the other has gone silent; the server then frees a lost worker's locks.
_DEFAULT_OPTIONS = {
    "application_name": "asusual",
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 60_000,
}
_SESSION_SETUP_SQL = f"""SET search_path = {SHARED_SCHEMA}; SET default_transaction_isolation = 'read committed';
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3; SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"""
_ADVICE_BY_SQLSTATE = {
    "53100": "Free some space on the server's disk and try again; what was saved is kept.",
    "42501": "The role needs to own its database, or to have CREATE on it.",
}


@dataclass
class PooledConnection:
    connection: psycopg.Connection[Any]
    created_at: float = field(default_factory=time.monotonic)
    depth: int = 0
    """The number of nested leases that are using it."""
    held: set[tuple[str, str]] = field(default_factory=set)
    """The locks that it holds, as (schema, name). A transaction has the empty name."""


class PostgresPool:
    def __init__(self, url: str) -> None:
        try:
            url_options = conninfo_to_dict(url)
        except psycopg.Error:
            # Its message would quote the password.
            raise SettingsError("ASUSUAL_DATABASE_URL is not like postgresql://user:password@host/name.") from None
        self._options: dict[str, Any] = _DEFAULT_OPTIONS | url_options | {"client_encoding": "UTF8"}
        host = url_options.get("host") or os.environ.get("PGHOST") or "localhost"
        self.location = f"PostgreSQL at {host}" + (f":{url_options['port']}" if url_options.get("port") else "")
        self._idle: list[PooledConnection] = []
        self._lock = threading.Lock()
        self._slots = threading.Semaphore(MAX_CONNECTIONS)
        self._thread_state = threading.local()
        # None after a successful connection. It starts at 0, so that a server that was never reached fails at once.
        self._retry_until: float | None = 0.0

    @contextmanager
    def lease(self) -> Iterator[PooledConnection]:
        """Lends the calling thread a connection.

        Nested leases share one connection. So if a lock is lost with its connection, the work under that lock fails
        too.
        """
        current: list[PooledConnection] = vars(self._thread_state).setdefault("lease", [])
        try:
            if not current:
                current.append(self._acquire())
            lease = current[0]
            lease.depth += 1
            try:
                yield lease
            finally:
                lease.depth -= 1
                if not lease.depth:
                    self._release(current.pop())
        except psycopg.Error as error:
            raise self._to_storage_error(error) from error

    def close(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for lease in idle:
            lease.connection.close()

    def _acquire(self) -> PooledConnection:
        if not self._slots.acquire(timeout=POOL_TIMEOUT_SECONDS):
            raise StorageError(f"All {MAX_CONNECTIONS} connections to {self.location} stayed busy. Add a worker.")
        try:
            while lease := self._pop_idle():
                is_fresh = time.monotonic() - lease.created_at < MAX_CONNECTION_AGE_SECONDS
                if is_fresh and not _is_closed_by_server(lease.connection):
                    return lease
                lease.connection.close()
            return PooledConnection(self._connect())
        except BaseException:
            self._slots.release()
            raise

    def _pop_idle(self) -> PooledConnection | None:
        with self._lock:
            return self._idle.pop() if self._idle else None

    def _release(self, lease: PooledConnection) -> None:
        if lease.connection.info.transaction_status == TransactionStatus.IDLE and not lease.held:
            with self._lock:
                self._idle.append(lease)
        else:
            lease.connection.close()
        self._slots.release()

    def _connect(self) -> psycopg.Connection[Any]:
        while True:
            try:
                connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self._options)
            except psycopg.OperationalError:
                if self._retry_until is None:
                    self._retry_until = time.monotonic() + RECONNECT_SECONDS
                if time.monotonic() >= self._retry_until:
                    raise
                time.sleep(0.2)
            else:
                break
        try:
            connection.execute(_SESSION_SETUP_SQL)
        except BaseException:
            connection.close()
            raise
        self._retry_until = None
        return connection

    def _to_storage_error(self, error: psycopg.Error) -> StorageError:
        # The lines after the first may quote a row.
        cause = collapse_whitespace(str(error).strip().partition("\n")[0]).rstrip(".")
        advice = _ADVICE_BY_SQLSTATE.get(error.sqlstate or "", "")
        if not advice and isinstance(error, psycopg.OperationalError) and not (error.sqlstate or "").startswith("54"):
            advice = "Check the server and ASUSUAL_DATABASE_URL, then try again; what was saved is kept."
        return StorageError(f"{self.location} cannot be used: {cause}. {advice}".rstrip())


def _is_closed_by_server(connection: psycopg.Connection[Any]) -> bool:
    """Returns whether an idle connection is readable, which only happens once the server has closed it."""
    with selectors.DefaultSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return bool(selector.select(0))
