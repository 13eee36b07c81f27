"""Nearest episodes by vector. The index holds ids and vectors only, and is a cache of the ledger's."""

import secrets
import shutil
import threading
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from pydantic import BaseModel

from asusual.core.errors import StorageError
from asusual.core.utils.logs import get_logger
from asusual.core.utils.telemetry import without_telemetry
from asusual.memory.database import UserDatabase
from asusual.memory.filesystem import storage_error
from asusual.tools.embedder import Vectors

if TYPE_CHECKING:
    from chromadb.api import ClientAPI
    from chromadb.api.models.Collection import Collection

# Each open index costs about seven threads and a dozen files.
MAX_OPEN_INDEXES = 8
# Episodes that were merged away stay in the index and take places in its answers.
MAX_STALE_VECTOR_SHARE = 0.2
# After a failure, so that a silent server does not cost every request its time-out.
CHROMA_BACKOFF_SECONDS = 10.0

log = get_logger(__name__)


class IndexInUse(StorageError):
    """The index cannot be deleted yet. Windows deletes no file that another process has open."""


class ChromaError(StorageError):
    """A Chroma server cannot be used."""


class VectorIndex(Protocol):
    """Follows one ledger's `episodes.vectors()`, and starts afresh when the ledger's `epoch` changes."""

    def sync(self) -> None: ...

    def nearest(self, vector: Vectors, limit: int) -> list[str]:
        """Episode ids, from an index that is up to date. Some may be of episodes that are gone."""

    def drop(self) -> None:
        """Removes every trace of it."""

    def close(self) -> None: ...


class _IndexManifest(BaseModel):
    """What the index held when it was last left in good order."""

    folder: str
    epoch: str
    version: int
    """Required, so that an index from before `_zero_new_files` is built again."""
    upto: int = 0
    files: dict[str, tuple[int, int]] = {}


@dataclass
class _IndexHandle:
    client: "ClientAPI"
    collection: "Collection"
    folder: str
    upto: int

    def close(self) -> None:
        self.client.close()  # type: ignore[attr-defined]


# Chroma shares one engine among a process's clients of a folder, so a handle must be shared too, or closing it
# would not make the next one read the disk. Handles in use are out of this table.
_idle_handles: OrderedDict[Path, _IndexHandle] = OrderedDict()
_idle_lock = threading.Lock()


def _zero_new_files(folder: Path) -> None:
    """Chroma makes these files from uninitialised memory, which may hold another user's text or a key.

    They hold no vector yet: it keeps the first thousand in its SQLite file.
    """
    for file in (*folder.glob("*/data_level0.bin"), *folder.glob("*/length.bin")):
        with file.open("r+b") as opened:
            opened.write(bytes(file.stat().st_size))


class LocalIndex:
    """Chroma in a folder.

    Two processes on one Chroma folder lose vectors without a word, since each trusts its own copy in memory.
    So it is used under a lock, and opened again whenever another process has written to it.
    """

    def __init__(self, root: Path, ledger: UserDatabase) -> None:
        self._root = root
        self._ledger = ledger

    def sync(self) -> None:
        self._use(None, 0)

    def nearest(self, vector: Vectors, limit: int) -> list[str]:
        return self._use(vector, limit)

    def drop(self) -> None:
        with self._ledger.lock("index"):
            self._remove()
            if self._root.exists():
                raise IndexInUse(
                    f"The old search index in {self._root} could not be deleted. It holds vectors and no text, and is "
                    "no longer used. Close any other asusual that is running, and it is deleted on the next use."
                )

    def close(self) -> None:
        if handle := self._take():
            handle.close()

    def _use(self, vector: Vectors | None, limit: int) -> list[str]:
        with self._ledger.lock("index"):
            try:
                return self._query(vector, limit)
            except StorageError:
                raise
            # Chroma reports damage with many kinds of error.
            except Exception as error:
                log.warning("the index failed and is being rebuilt", error=type(error).__name__)
            self._remove()
            try:
                return self._query(vector, limit)
            except StorageError:
                raise
            except Exception as error:
                raise storage_error(self._root, error) from error

    def _query(self, vector: Vectors | None, limit: int) -> list[str]:
        meta = self._ledger.meta()
        upto, epoch = int(meta.get("episodes", 0)), meta.get("epoch", "")
        if not upto:
            return []
        state = self._state()
        if state is None or state.epoch != epoch or state.upto > upto or state.files != self._files(state):
            self._remove()
            state = _IndexManifest(folder=secrets.token_hex(8), epoch=epoch, version=2)
        handle = self._take()
        if handle and (handle.folder, handle.upto) != (state.folder, state.upto):
            handle.close()
            handle = None
        touched = handle is None or state.upto < upto
        handle = handle or self._open(state)
        try:
            spent = state.upto < upto and self._extend(handle, upto)
            found = [] if vector is None else handle.collection.query(vector, n_results=limit, include=[])["ids"][0]
        except BaseException:
            handle.close()
            raise
        self._put_back(handle)
        if spent:
            self._remove()
        elif touched:
            state.upto, state.files = upto, self._files(state)
            (self._root / "state.json").write_text(state.model_dump_json(), encoding="utf-8")
            for folder in self._root.iterdir():
                if folder.is_dir() and folder.name != state.folder:  # it was in use when it was replaced
                    shutil.rmtree(folder, ignore_errors=True)
        return found

    def _extend(self, handle: _IndexHandle, upto: int) -> bool:
        """Adds what is new, and says whether so much of the index is dead that it should be built again."""
        for ids, vectors in self._ledger.episodes.vectors(after=handle.upto):
            if not handle.collection.count():
                handle.collection.upsert(ids[:1], vectors[:1])
                _zero_new_files(self._root / handle.folder)
            handle.collection.upsert(ids, vectors)
        handle.upto = upto
        return self._ledger.episodes.count() < handle.collection.count() * (1 - MAX_STALE_VECTOR_SHARE)

    def _open(self, state: _IndexManifest) -> _IndexHandle:
        with without_telemetry():
            import chromadb
            from chromadb.config import Settings

        settings = Settings(anonymized_telemetry=False, _env_file=None)
        client = chromadb.PersistentClient(self._root / state.folder, settings)
        try:
            # The vectors have length 1, but with "ip" Chroma saves uninitialised memory in place of their lengths.
            collection = client.get_or_create_collection(
                "episodes", configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
            )
        except BaseException:
            client.close()  # type: ignore[attr-defined]
            raise
        return _IndexHandle(client, collection, state.folder, state.upto)

    def _state(self) -> _IndexManifest | None:
        with suppress(OSError, ValueError):
            return _IndexManifest.model_validate_json((self._root / "state.json").read_bytes())
        return None

    def _files(self, state: _IndexManifest) -> dict[str, tuple[int, int]]:
        """Chroma may crash the process on a damaged file, so any change that we did not see made is damage."""
        files = {file.name: file.stat() for file in (self._root / state.folder).rglob("*.*")}
        return {name: (stat.st_size, stat.st_mtime_ns) for name, stat in files.items()}

    def _remove(self) -> None:
        """Files that another process has open may stay. Without `state.json` nothing reads them again."""
        self.close()
        try:
            (self._root / "state.json").unlink(missing_ok=True)
        except OSError as error:
            raise storage_error(self._root, error) from error
        shutil.rmtree(self._root, ignore_errors=True)

    def _take(self) -> _IndexHandle | None:
        with _idle_lock:
            return _idle_handles.pop(self._root, None)

    def _put_back(self, handle: _IndexHandle) -> None:
        with _idle_lock:
            _idle_handles[self._root] = handle
            if len(_idle_handles) > MAX_OPEN_INDEXES:
                _idle_handles.popitem(last=False)[1].close()
