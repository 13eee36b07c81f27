"""Opens and caches each user's store, on the database engine and index that the settings choose."""

import re
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, WeakValueDictionary

from asusual.core.errors import InputError, SettingsError, StorageError
from asusual.core.history import Forgotten
from asusual.core.settings import Settings
from asusual.memory.database import UserDatabase
from asusual.memory.database.sqlite import DATABASE_FILE, SqliteEngine, is_sqlite_error
from asusual.memory.filesystem import make_private_folder, user_folder
from asusual.memory.forgetting.forgetter import empty_user_folder
from asusual.memory.forgetting.selection import ForgetSelection
from asusual.memory.index.local import LocalIndex, VectorIndex
from asusual.memory.runs.records import RUN_KIND
from asusual.memory.runs.report_files import clear_reports
from asusual.memory.runs.retention import expire_runs
from asusual.memory.store import UserStore
from asusual.tools.embedder import Embedder

# The clients of servers are slow to import, so they are imported only if the settings name one.
if TYPE_CHECKING:
    from asusual.memory.database.postgres import PostgresServer
    from asusual.memory.index.shared import ChromaServer

# Each open store holds three file handles. A closed store reopens on its next use.
MAX_OPEN_STORES = 32
EXPIRY_INTERVAL_SECONDS = 3600


class StoreRegistry:
    """The stores of all users in one home folder, or on one PostgreSQL server.

    A user is identified by a key, which is the name of their folder: a slug and a hash of their name. See `user_names`
    for the way back from a key to a name.
    """

    def __init__(self, settings: Settings, embedder: Embedder) -> None:
        self._settings = settings
        self._embedder = embedder
        self._home = settings.home.absolute()
        self._server = (
            _load_postgres_server(settings.database_url.get_secret_value()) if settings.database_url else None
        )
        self._chroma = _load_chroma_server(settings.chroma_url.get_secret_value()) if settings.chroma_url else None
        self._in_use: WeakValueDictionary[str, UserStore] = WeakValueDictionary()
        self._recent: OrderedDict[str, UserStore] = OrderedDict()
        self._next_expiry: WeakKeyDictionary[UserStore, float] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def user(self, name: str) -> UserStore:
        """Returns the user's store, creating it if needed. Expires their old runs at most once per interval."""
        store = self.by_key(self.key(name))
        if (days := self._settings.retention_days) and time.monotonic() >= self._next_expiry.get(store, 0):
            self._next_expiry[store] = time.monotonic() + EXPIRY_INTERVAL_SECONDS
            expire_runs(store.database, days)
            clear_reports(store.folder, spared=store.records.updated_times(RUN_KIND))
        return store

    def forget(
        self, name: str, selection: ForgetSelection, *, dry_run: bool = False, exclude: bool = False
    ) -> Forgotten:
        """Forgets the selected data of a user.

        If everything is to be forgotten and the SQLite file is damaged or the disk is full, the user's folder is
        emptied instead, and nothing is counted.
        """
        try:
            return self.user(name).forget(selection, dry_run=dry_run, exclude=exclude)
        except StorageError as error:
            if self._server or not (selection.is_everything and is_sqlite_error(error)):
                raise
        if not dry_run:
            if store := self._in_use.get(self.key(name)):
                store.close()
            empty_user_folder(user_folder(self._home, name))
        return Forgotten(counted=False)

    def key(self, name: str) -> str:
        if not isinstance(name, str) or not name:
            raise InputError(f"A user's name must be some text, not {name!r}.")
        return user_folder(self._home, name).name

    def all_keys(self) -> list[str]:
        if self._server:
            return self._server.all_keys()
        folders = (file.parent.name for file in self._home.glob(f"users/*/{DATABASE_FILE}"))
        return sorted(name for name in folders if re.fullmatch(r"[a-z0-9-]+-[0-9a-f]{24}", name))

    def by_key(self, key: str) -> UserStore:
        # Opened outside the lock, so that a slow store does not hold up other users.
        opened = self._in_use.get(key) or self._open(key)
        with self._lock:
            store = self._recent[key] = self._in_use.setdefault(key, opened)
            self._recent.move_to_end(key)
            oldest = self._recent.popitem(last=False)[1] if len(self._recent) > MAX_OPEN_STORES else None
        if opened is not store:
            opened.database.close()
        if oldest:
            oldest.close()
        return store

    @property
    def location(self) -> str:
        """Where the databases are, for messages. It never includes a password."""
        return self._server.location if self._server else str(self._home)

    def check_servers(self) -> list[str]:
        """Returns the locations of the configured servers. Raises `StorageError` if one cannot be used."""
        if self._server:
            self._server.set_up()
        if self._chroma:
            self._chroma.call("GET", "?limit=1")
        return [server.location for server in (self._server, self._chroma) if server]

    def close(self) -> None:
        with self._lock:
            stores = list(self._in_use.values())
            self._recent.clear()
        for closable in (*stores, self._server, self._chroma):
            if closable:
                closable.close()

    def _open(self, key: str) -> UserStore:
        folder = self._home / "users" / key
        index: VectorIndex
        if self._server:
            from asusual.memory.index.shared import ExactIndex

            database = UserDatabase(self._server.open_engine(key))
            index = ExactIndex(database)
            # Only downloads and a persistent browser profile go there, and those report their own errors.
            with suppress(OSError):
                make_private_folder(folder.parent)
        else:
            database = UserDatabase(SqliteEngine(folder / DATABASE_FILE))
            # The first query creates the folder, and rejects a newer schema before anything else is written there.
            database.meta()
            index = LocalIndex(folder / "index", database)
        if self._chroma:
            from asusual.memory.index.shared import ServerIndex

            if (folder / "index").exists():  # forgetting would not reach a leftover local index
                index.drop()
            index = ServerIndex(self._chroma, database)
        return UserStore(folder, database, index, self._embedder, self._settings)


def _load_chroma_server(url: str) -> "ChromaServer":
    from asusual.memory.index.shared import ChromaServer

    return ChromaServer(url)


def _load_postgres_server(url: str) -> "PostgresServer":
    try:
        from asusual.memory.database.postgres import PostgresServer
    except ImportError as error:
        raise SettingsError(
            f"ASUSUAL_DATABASE_URL needs the postgres extra ({error}). In asusual's folder: pip install '.[postgres]'"
        ) from error
    return PostgresServer(url)
