"""Indexes that leave nothing on a worker's disk: a Chroma server, and exact search of the ledger's own vectors."""

import base64
import secrets
import time
from collections.abc import Callable
from typing import Any, TypeVar

import httpx
import numpy as np

from asusual.core.errors import SettingsError
from asusual.core.text.strings import collapse_whitespace
from asusual.core.utils.logs import get_logger
from asusual.memory.database import UserDatabase
from asusual.memory.index.local import CHROMA_BACKOFF_SECONDS, MAX_STALE_VECTOR_SHARE, ChromaError
from asusual.tools.embedder import Vectors

COLLECTION_META_KEY = "collection"
"""The ledger's name for its collection. It is random, so the server never learns whose vectors it holds."""
TIMEOUT = httpx.Timeout(30, connect=3)
_COLLECTIONS_PATH = "/api/v2/tenants/default_tenant/databases/default_database/collections"

T = TypeVar("T")
log = get_logger(__name__)


class ChromaServer:
    """Its HTTP API, directly: Chroma's own client has no time-out."""

    def __init__(self, url: str) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL:
            raise SettingsError("ASUSUAL_CHROMA_URL is not like http://host:8000.") from None
        self.location = f"Chroma at {self._url.netloc.decode()}"
        self.backoff_until = 0.0
        self._client: httpx.Client | None = None

    def call(self, method: str, path: str = "", body: dict[str, Any] | None = None, *, maybe: bool = False) -> Any:
        """With `maybe`, a collection that is not there gives None."""
        client = self._client = self._client or httpx.Client(base_url=self._url, timeout=TIMEOUT, trust_env=False)
        try:
            reply = client.request(method, _COLLECTIONS_PATH + path, json=body)
            if reply.is_success:
                return reply.json()
            if maybe and reply.status_code == httpx.codes.NOT_FOUND and "NotFoundError" in reply.text:
                return None
            cause = f"HTTP {reply.status_code} {collapse_whitespace(reply.text)[:150]}".strip()
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
        except ValueError:
            cause = "what answers there is not Chroma"
        raise ChromaError(f"{self.location} cannot be used: {cause}. Check the server and ASUSUAL_CHROMA_URL.")

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()


class ExactIndex:
    """Reads all of the user's vectors for each search."""

    def __init__(self, ledger: UserDatabase) -> None:
        self._ledger = ledger

    def sync(self) -> None:
        """It stores nothing."""

    drop = close = sync

    def nearest(self, vector: Vectors, limit: int) -> list[str]:
        best: list[tuple[float, str]] = []
        for ids, vectors in self._ledger.episodes.vectors():
            cosines = vectors @ vector
            best += [(float(cosines[row]), ids[row]) for row in np.argsort(-cosines)[:limit]]
        return [id for _, id in sorted(best, reverse=True)[:limit]]


class ServerIndex:
    """A collection a user, whose metadata says how much of the ledger it holds. While it is down, search is exact."""

    def __init__(self, server: ChromaServer, ledger: UserDatabase) -> None:
        self._server = server
        self._ledger = ledger

    def sync(self) -> None:
        self._if_up(self._current)

    def nearest(self, vector: Vectors, limit: int) -> list[str]:
        found = self._if_up(lambda: self._query(vector, limit))
        return ExactIndex(self._ledger).nearest(vector, limit) if found is None else found

    def drop(self) -> None:
        with self._ledger.lock("index"):
            if name := self._ledger.meta().get(COLLECTION_META_KEY):
                try:
                    self._server.call("DELETE", f"/{name}", maybe=True)
                except ChromaError as error:
                    raise ChromaError(
                        f"{error} It still holds this user's vectors, until it is next reached."
                    ) from None

    def close(self) -> None:
        """It holds no connection of its own."""

    def _if_up(self, work: Callable[[], T]) -> T | None:
        if time.monotonic() >= self._server.backoff_until:
            try:
                return work()
            except ChromaError as error:
                self._server.backoff_until = time.monotonic() + CHROMA_BACKOFF_SECONDS
                log.warning("searching without the index", cause=str(error))
        return None

    def _query(self, vector: Vectors, limit: int) -> list[str] | None:
        if (collection := self._current()) is None:
            return []
        query = {"query_embeddings": [vector.tolist()], "n_results": limit, "include": []}
        # Another worker may have dropped it since.
        found = self._server.call("POST", f"/{collection}/query", query, maybe=True)
        return None if found is None else list(found["ids"][0])

    def _current(self) -> str | None:
        """The id of a collection that is up to date, unless there are no episodes."""
        meta = self._ledger.meta()
        if not int(meta.get("episodes", 0)):
            return None
        if (found := self._found(meta)) and found["metadata"] == _collection_metadata(meta):
            return str(found["id"])
        with self._ledger.lock("index"):
            return self._update()

    def _found(self, meta: dict[str, str]) -> Any:
        return (
            self._server.call("GET", f"/{meta[COLLECTION_META_KEY]}", maybe=True)
            if COLLECTION_META_KEY in meta
            else None
        )

    def _update(self) -> str:
        if COLLECTION_META_KEY not in self._ledger.meta():
            self._ledger.set_meta(**{COLLECTION_META_KEY: f"asusual-{secrets.token_hex(12)}"})
        meta = self._ledger.meta()
        found, wanted = self._found(meta), _collection_metadata(meta)
        if found and not self._can_extend(found, wanted):
            found = None
            self._server.call("DELETE", f"/{meta[COLLECTION_META_KEY]}", maybe=True)
        new = {
            "name": meta[COLLECTION_META_KEY],
            "metadata": wanted | {"upto": 0},
            "configuration": {"hnsw": {"space": "ip"}},
        }
        found = found or self._server.call("POST", "", new)
        if found["metadata"] != wanted:
            for ids, vectors in self._ledger.episodes.vectors(after=found["metadata"]["upto"]):
                packed = [base64.b64encode(row.astype("<f4").tobytes()).decode() for row in vectors]
                self._server.call("POST", f"/{found['id']}/upsert", {"ids": ids, "embeddings": packed})
            self._server.call("PUT", f"/{found['id']}", {"new_metadata": wanted})
        return str(found["id"])

    def _can_extend(self, found: Any, wanted: dict[str, Any]) -> bool:
        held = found["metadata"] or {}
        if held.get("epoch") != wanted["epoch"] or held["upto"] > wanted["upto"]:
            return False
        count: int = self._server.call("GET", f"/{found['id']}/count")
        return self._ledger.episodes.count() >= count * (1 - MAX_STALE_VECTOR_SHARE)


def _collection_metadata(meta: dict[str, str]) -> dict[str, Any]:
    return {"epoch": meta.get("epoch", ""), "upto": int(meta.get("episodes", 0))}
