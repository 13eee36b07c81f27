"""Indexes that store nothing on a worker's disk: a Chroma server, and exact search over the database's vectors."""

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
"""The metadata key for the name of the user's collection. The name is random, so the server cannot identify the user.
"""
TIMEOUT = httpx.Timeout(30, connect=3)
# The vectors have length 1, but with "ip" Chroma saves uninitialised memory in place of their lengths.
_DISTANCE = "cosine"
_COLLECTIONS_PATH = "/api/v2/tenants/default_tenant/databases/default_database/collections"

T = TypeVar("T")
log = get_logger(__name__)


class ChromaServer:
    """A minimal client for Chroma's HTTP API. Chroma's own client is not used because it has no time-out."""

    def __init__(self, url: str) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL:
            raise SettingsError("ASUSUAL_CHROMA_URL is not like http://host:8000.") from None
        self.location = f"Chroma at {self._url.netloc.decode()}"
        self.backoff_until = 0.0
        self._client: httpx.Client | None = None

    def call(self, method: str, path: str = "", body: dict[str, Any] | None = None, *, maybe: bool = False) -> Any:
        """Calls the collections API and returns its JSON. With `maybe`, a missing collection gives None."""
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
    """Brute-force search, which reads all of the user's vectors from the database each time."""

    def __init__(self, database: UserDatabase) -> None:
        self._database = database

    def sync(self) -> None:
        """Does nothing, like `drop` and `close`: this index has no state."""

    def drop(self) -> None:
        pass

    def close(self) -> None:
        pass

    def nearest(self, vector: Vectors, limit: int) -> list[str]:
        best: list[tuple[float, str]] = []
        for ids, vectors in self._database.episodes.vectors():
            cosines = vectors @ vector
            best += [(float(cosines[row]), ids[row]) for row in np.argsort(-cosines)[:limit]]
        return [episode_id for _, episode_id in sorted(best, reverse=True)[:limit]]


class ServerIndex:
    """An index on a Chroma server, with one collection per user.

    The collection's metadata records how much of the database it holds. While the server is down, searches fall back on
    `ExactIndex`.
    """

    def __init__(self, server: ChromaServer, database: UserDatabase) -> None:
        self._server = server
        self._database = database

    def sync(self) -> None:
        self._call_unless_down(self._synced_collection_id)

    def nearest(self, vector: Vectors, limit: int) -> list[str]:
        ids = self._call_unless_down(lambda: self._query(vector, limit))
        return ExactIndex(self._database).nearest(vector, limit) if ids is None else ids

    def drop(self) -> None:
        with self._database.lock("index"):
            if name := self._database.meta().get(COLLECTION_META_KEY):
                try:
                    self._server.call("DELETE", f"/{name}", maybe=True)
                except ChromaError as error:
                    raise ChromaError(
                        f"{error} It still holds this user's vectors, until it is next reached."
                    ) from None

    def close(self) -> None:
        """Does nothing: the connection belongs to the `ChromaServer`."""

    def _call_unless_down(self, operation: Callable[[], T]) -> T | None:
        """Returns the operation's result, or None if the server fails or has failed recently."""
        if time.monotonic() >= self._server.backoff_until:
            try:
                return operation()
            except ChromaError as error:
                self._server.backoff_until = time.monotonic() + CHROMA_BACKOFF_SECONDS
                log.warning("searching without the index", cause=str(error))
        return None

    def _query(self, vector: Vectors, limit: int) -> list[str] | None:
        if (collection_id := self._synced_collection_id()) is None:
            return []
        query = {"query_embeddings": [vector.tolist()], "n_results": limit, "include": []}
        # Another worker may have dropped it since.
        reply = self._server.call("POST", f"/{collection_id}/query", query, maybe=True)
        return None if reply is None else list(reply["ids"][0])

    def _synced_collection_id(self) -> str | None:
        """Brings the collection up to date and returns its id, or None if there are no episodes."""
        meta = self._database.meta()
        if not int(meta.get("episodes", 0)):
            return None
        if (collection := self._get_collection(meta)) and collection["metadata"] == _collection_metadata(meta):
            return str(collection["id"])
        with self._database.lock("index"):
            return self._update()

    def _get_collection(self, meta: dict[str, str]) -> Any:
        if COLLECTION_META_KEY not in meta:
            return None
        return self._server.call("GET", f"/{meta[COLLECTION_META_KEY]}", maybe=True)

    def _update(self) -> str:
        if COLLECTION_META_KEY not in self._database.meta():
            self._database.set_meta(**{COLLECTION_META_KEY: f"asusual-{secrets.token_hex(12)}"})
        meta = self._database.meta()
        collection, metadata = self._get_collection(meta), _collection_metadata(meta)
        if collection and not self._can_extend(collection, metadata):
            collection = None
            self._server.call("DELETE", f"/{meta[COLLECTION_META_KEY]}", maybe=True)
        definition = {
            "name": meta[COLLECTION_META_KEY],
            "metadata": metadata | {"upto": 0},
            "configuration": {"hnsw": {"space": _DISTANCE}},
        }
        collection = collection or self._server.call("POST", "", definition)
        if collection["metadata"] != metadata:
            for ids, vectors in self._database.episodes.vectors(after=collection["metadata"]["upto"]):
                packed = [base64.b64encode(row.astype("<f4").tobytes()).decode() for row in vectors]
                self._server.call("POST", f"/{collection['id']}/upsert", {"ids": ids, "embeddings": packed})
            self._server.call("PUT", f"/{collection['id']}", {"new_metadata": metadata})
        return str(collection["id"])

    def _can_extend(self, collection: Any, metadata: dict[str, Any]) -> bool:
        indexed = collection["metadata"] or {}
        if (
            any(indexed.get(key) != metadata[key] for key in ("epoch", "distance"))
            or indexed["upto"] > metadata["upto"]
        ):
            return False
        count: int = self._server.call("GET", f"/{collection['id']}/count")
        return self._database.episodes.count() >= count * (1 - MAX_STALE_VECTOR_SHARE)


def _collection_metadata(meta: dict[str, str]) -> dict[str, Any]:
    return {"epoch": meta.get("epoch", ""), "upto": int(meta.get("episodes", 0)), "distance": _DISTANCE}
