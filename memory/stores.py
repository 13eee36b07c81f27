"""The users of one home, or of one database: which engines hold them, and which are open."""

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
from asusual.memory.disk import make_private, user_folder
from asusual.memory.forgetting import remove_files
from asusual.memory.index import Index, LocalIndex
from asusual.memory.ledger import Ledger
from asusual.memory.ledger.sqlite import LEDGER_FILE, SqliteDatabase, is_file_fault
from asusual.memory.report_files import clear_reports
from asusual.memory.retention import RUN, expire_runs
from asusual.memory.selection import Selection
from asusual.memory.shared_index import ChromaServer, ExactIndex, ServerIndex
from asusual.memory.store import UserStore
from asusual.tools.embedder import Embedder

if TYPE_CHECKING:
    from asusual.memory.ledger.postgres import Server

# Each holds three files open. One that is closed opens again when it is next used.
OPEN_USERS = 32
EXPIRE_EVERY_SECONDS = 3600


class Stores:
    """A user's key is the name of their folder: the name itself is stored nowhere."""

    def __init__(self, settings: Settings, embedder: Embedder) -> None:
        self._settings = settings
        self._embedder = embedder
        self._home = settings.home.absolute()
        self._server = _postgres(settings.database_url.get_secret_value()) if settings.database_url else None
        self._chroma = ChromaServer(settings.chroma_url.get_secret_value()) if settings.chroma_url else None
        self._in_use: WeakValueDictionary[str, UserStore] = WeakValueDictionary()
        self._recent: OrderedDict[str, UserStore] = OrderedDict()
        self._next_expiry: WeakKeyDictionary[UserStore, float] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def user(self, name: str) -> UserStore:
        store = self.by_key(self.key(name))
        if (days := self._settings.retention_days) and time.monotonic() >= self._next_expiry.get(store, 0):
            self._next_expiry[store] = time.monotonic() + EXPIRE_EVERY_SECONDS
            expire_runs(store.ledger, days)
            clear_reports(store.folder, spared=store.records.times(RUN))
        return store

    def forget(self, name: str, selection: Selection, *, dry_run: bool = False, exclude: bool = False) -> Forgotten:
        """To forget everything, a ledger that SQLite cannot read or has no room to change is removed whole."""
        try:
            return self.user(name).forget(selection, dry_run=dry_run, exclude=exclude)
        except StorageError as error:
            if self._server or not (selection.is_everything and is_file_fault(error)):
                raise
        if not dry_run:
            if store := self._in_use.get(self.key(name)):
                store.close()
            remove_files(user_folder(self._home, name))
        return Forgotten(counted=False)

    def key(self, name: str) -> str:
        if not isinstance(name, str) or not name:
            raise InputError(f"A user's name must be some text, not {name!r}.")
        return user_folder(self._home, name).name

    def all_keys(self) -> list[str]:
        if self._server:
            return self._server.all_keys()
        folders = (ledger.parent.name for ledger in self._home.glob(f"users/*/{LEDGER_FILE}"))
        return sorted(name for name in folders if re.fullmatch(r"[a-z0-9-]+-[0-9a-f]{24}", name))

    def by_key(self, key: str) -> UserStore:
        # Opened outside the lock, so that one slow user holds up no other.
        opened = self._in_use.get(key) or self._open(key)
        with self._lock:
            store = self._recent[key] = self._in_use.setdefault(key, opened)
            self._recent.move_to_end(key)
            oldest = self._recent.popitem(last=False)[1] if len(self._recent) > OPEN_USERS else None
        if opened is not store:
            opened.ledger.close()
        if oldest:
            oldest.close()
        return store

    @property
    def place(self) -> str:
        """Where the ledgers are, without a password."""
        return self._server.place if self._server else str(self._home)

    def check(self) -> list[str]:
        """The servers that the settings name. Raises `StorageError` if one cannot be used."""
        if self._server:
            self._server.set_up()
        if self._chroma:
            self._chroma.call("GET", "?limit=1")
        return [server.place for server in (self._server, self._chroma) if server]

    def close(self) -> None:
        with self._lock:
            stores = list(self._in_use.values())
            self._recent.clear()
        for closable in (*stores, self._server, self._chroma):
            if closable:
                closable.close()

    def _open(self, key: str) -> UserStore:
        folder = self._home / "users" / key
        index: Index
        if self._server:
            ledger = Ledger(self._server.database(key))
            index = ExactIndex(ledger)
            with suppress(OSError):  # only downloads and a lasting profile go there, and they say so if they cannot
                make_private(folder.parent)
        else:
            ledger = Ledger(SqliteDatabase(folder / LEDGER_FILE))
            # Makes the folder, and refuses a newer format before anything else is written there.
            ledger.meta()
            index = LocalIndex(folder / "index", ledger)
        if self._chroma:
            if (folder / "index").exists():  # forgetting would no longer reach it
                index.drop()
            index = ServerIndex(self._chroma, ledger)
        return UserStore(folder, ledger, index, self._embedder, self._settings)


def _postgres(url: str) -> "Server":
    try:
        from asusual.memory.ledger.postgres import Server
    except ImportError as error:
        raise SettingsError(
            f"ASUSUAL_DATABASE_URL needs the postgres extra ({error}). In asusual's folder: pip install '.[postgres]'"
        ) from error
    return Server(url)
