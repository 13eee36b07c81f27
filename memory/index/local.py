"""The `VectorIndex` protocol, and its default implementation: an embedded Chroma database in the user's folder."""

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
# The vectors of regrouped episodes stay in the index and crowd its results. Above this share, it is rebuilt.
MAX_STALE_VECTOR_SHARE = 0.2
# How long to avoid Chroma after a failure, so that an unresponsive server does not cost every request a time-out.
CHROMA_BACKOFF_SECONDS = 10.0

log = get_logger(__name__)


class IndexInUse(StorageError):
    """The index cannot be deleted yet, because Windows does not delete files that another process has open."""


class ChromaError(StorageError):
    """A Chroma server cannot be used."""


class VectorIndex(Protocol):
    """Mirrors a database's `episodes.vectors()`, and is rebuilt when the database's epoch changes."""

    def sync(self) -> None: ...

    def nearest(self, vector: Vectors, limit: int) -> list[str]:
        """Syncs the index and returns the ids of the nearest episodes. Some of them may have been deleted."""

    def drop(self) -> None:
        """Deletes the index and all its data."""

    def close(self) -> None: ...


class _IndexManifest(BaseModel):
    """The contents of `state.json`: what the index held after its last successful update."""

    folder: str
    epoch: str
    version: int
    """Required, so that a manifest without it is invalid. Such an index predates `_zero_new_files` and is rebuilt."""
    upto: int = 0
    """The sequence number of the last episode that was indexed."""
    files: dict[str, tuple[int, int]] = {}
    """The size and modification time of each file, by name."""


@dataclass
class _IndexHandle:
    client: "ClientAPI"
    collection: "Collection"
    folder: str
    upto: int

    def close(self) -> None:
        self.client.close()  # type: ignore[attr-defined]


# Chroma shares one engine among a process's clients of a folder. Handles must be shared too, or closing one would not
# make the next read the disk again. A handle is removed from this table while it is in use.
_idle_handles: OrderedDict[Path, _IndexHandle] = OrderedDict()
_idle_lock = threading.Lock()


def _zero_new_files(folder: Path) -> None:
    """Overwrites the files that Chroma creates from uninitialised memory, which may hold another user's text or a key.

    They contain no vectors yet, since Chroma keeps the first thousand in its SQLite file.
    """
    for file in (*folder.glob("*/data_level0.bin"), *folder.glob("*/length.bin")):
        with file.open("r+b") as opened:
            opened.write(bytes(file.stat().st_size))


class LocalIndex:
    """An embedded Chroma index in a folder.

    Two processes that use one Chroma folder silently lose vectors, because each trusts its in-memory copy. So the index
    is used under a lock, and is reopened whenever another process has written to it.
    """

    def __init__(self, root: Path, database: UserDatabase) -> None:
        self._root = root
        self._database = database

    def sync(self) -> None:
        self._query_or_rebuild(None, 0)

    def nearest(self, vector: Vectors, limit: int) -> list[str]:
        return self._query_or_rebuild(vector, limit)

    def drop(self) -> None:
        with self._database.lock("index"):
            self._remove()
            if self._root.exists():
                raise IndexInUse(
                    f"The old search index in {self._root} could not be deleted. It holds vectors and no text, and is "
                    "no longer used. Close any other asusual that is running, and it is deleted on the next use."
                )

    def close(self) -> None:
        if handle := self._take_handle():
            handle.close()

    def _query_or_rebuild(self, vector: Vectors | None, limit: int) -> list[str]:
        with self._database.lock("index"):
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
        """Brings the index up to date, and then searches it unless `vector` is None."""
        meta = self._database.meta()
        upto, epoch = int(meta.get("episodes", 0)), meta.get("epoch", "")
        if not upto:
            return []
        manifest = self._read_manifest()
        if (
            manifest is None
            or manifest.epoch != epoch
            or manifest.upto > upto
            or manifest.files != self._file_stats(manifest)
        ):
            self._remove()
            manifest = _IndexManifest(folder=secrets.token_hex(8), epoch=epoch, version=2)
        handle = self._take_handle()
        if handle and (handle.folder, handle.upto) != (manifest.folder, manifest.upto):
            handle.close()
            handle = None
        may_have_written = handle is None or manifest.upto < upto
        handle = handle or self._open(manifest)
        try:
            is_too_stale = manifest.upto < upto and self._extend(handle, upto)
            ids = [] if vector is None else handle.collection.query(vector, n_results=limit, include=[])["ids"][0]
        except BaseException:
            handle.close()
            raise
        self._return_handle(handle)
        if is_too_stale:
            self._remove()
        elif may_have_written:
            manifest.upto, manifest.files = upto, self._file_stats(manifest)
            (self._root / "state.json").write_text(manifest.model_dump_json(), encoding="utf-8")
            for folder in self._root.iterdir():
                if folder.is_dir() and folder.name != manifest.folder:  # it was in use when it was replaced
                    shutil.rmtree(folder, ignore_errors=True)
        return ids

    def _extend(self, handle: _IndexHandle, upto: int) -> bool:
        """Adds the new episodes, and returns whether so many vectors are stale that the index should be rebuilt."""
        for ids, vectors in self._database.episodes.vectors(after=handle.upto):
            if not handle.collection.count():
                handle.collection.upsert(ids[:1], vectors[:1])
                _zero_new_files(self._root / handle.folder)
            handle.collection.upsert(ids, vectors)
        handle.upto = upto
        return self._database.episodes.count() < handle.collection.count() * (1 - MAX_STALE_VECTOR_SHARE)

    def _open(self, manifest: _IndexManifest) -> _IndexHandle:
        with without_telemetry():
            import chromadb
            from chromadb.config import Settings

        settings = Settings(anonymized_telemetry=False, _env_file=None)
        client = chromadb.PersistentClient(self._root / manifest.folder, settings)
        try:
            # The vectors have length 1, but with "ip" Chroma saves uninitialised memory in place of their lengths.
            collection = client.get_or_create_collection(
                "episodes", configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
            )
        except BaseException:
            client.close()  # type: ignore[attr-defined]
            raise
        return _IndexHandle(client, collection, manifest.folder, manifest.upto)

    def _read_manifest(self) -> _IndexManifest | None:
        with suppress(OSError, ValueError):
            return _IndexManifest.model_validate_json((self._root / "state.json").read_bytes())
        return None

    def _file_stats(self, manifest: _IndexManifest) -> dict[str, tuple[int, int]]:
        """Returns each file's size and modification time.

        A damaged file can make Chroma crash the process, so any change that the manifest does not record is treated as
        damage.
        """
        files = {file.name: file.stat() for file in (self._root / manifest.folder).rglob("*.*")}
        return {name: (stat.st_size, stat.st_mtime_ns) for name, stat in files.items()}

    def _remove(self) -> None:
        """Deletes the index. Files open in another process may remain, but are never read without `state.json`."""
        self.close()
        try:
            (self._root / "state.json").unlink(missing_ok=True)
        except OSError as error:
            raise storage_error(self._root, error) from error
        shutil.rmtree(self._root, ignore_errors=True)

    def _take_handle(self) -> _IndexHandle | None:
        with _idle_lock:
            return _idle_handles.pop(self._root, None)

    def _return_handle(self, handle: _IndexHandle) -> None:
        with _idle_lock:
            _idle_handles[self._root] = handle
            if len(_idle_handles) > MAX_OPEN_INDEXES:
                _idle_handles.popitem(last=False)[1].close()
