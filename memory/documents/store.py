"""Stores and searches one user's documents."""

import base64
import builtins
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from asusual.core.documents import Document, Inference, Passage, Quote
from asusual.memory.database import UserDatabase
from asusual.memory.documents.records import (
    DOCUMENT_KIND,
    DOCUMENT_TEXT_KIND,
    DOCUMENT_VECTORS_KIND,
    DocumentText,
    StoredInference,
    load_documents,
    load_inferences,
    load_passages,
    save_document,
)
from asusual.tools.embedder import Embedder, Vectors

# Listing documents needs no vectors, so numpy and the search are imported by the methods that use them.
if TYPE_CHECKING:
    from asusual.memory.documents.search import PassageSearch


class _CachedSearch(NamedTuple):
    updated_times: dict[str, datetime]
    """When each document's text was saved. The search is rebuilt if these change."""
    search: "PassageSearch"


class DocumentStore:
    """One user's documents and research profile. Every method blocks."""

    def __init__(self, database: UserDatabase, embedder: Embedder) -> None:
        self._database = database
        self._records = database.records
        self._embedder = embedder
        self._cached_search: _CachedSearch | None = None

    def list(self) -> builtins.list[Document]:
        """Returns the documents, newest first."""
        return load_documents(self._records)

    def passages(self, document_id: str) -> builtins.list[Passage]:
        """Returns all of a document's passages, in reading order."""
        return load_passages(self._records, document_id)

    def add(self, document: Document, text: DocumentText) -> bool:
        """Stores the document and returns True, or returns False if it is already stored."""
        with self._database.transaction():
            if is_new := not self.passages(document.id):
                save_document(self._records, document)
                self._records.put(DOCUMENT_TEXT_KIND, document.id, text.model_dump(exclude_defaults=True))
        return is_new

    def search(self, text: str, k: int = 5) -> builtins.list[Passage]:
        """Returns up to `k` passages that match by words and meaning, best first. Unrelated ones are left out."""
        return [passage for _, passage in self.search_with_scores(text, k)]

    def search_with_scores(self, text: str, k: int) -> builtins.list[tuple[float, Passage]]:
        """Like `search`, but with each passage's score, which is on the same scale as an episode's."""
        import numpy as np

        from asusual.memory.documents.search import PassageSearch

        updated_times, cached = self._records.updated_times(DOCUMENT_TEXT_KIND), self._cached_search
        if cached is None or cached.updated_times != updated_times:
            self._cached_search = None
            by_document = [passages for passages in map(self.passages, sorted(updated_times)) if passages]
            if not by_document:
                return []
            vectors = np.concatenate([self.vectors(passages) for passages in by_document])
            all_passages = [passage for passages in by_document for passage in passages]
            cached = _CachedSearch(updated_times, PassageSearch(all_passages, vectors, self._embedder))
            self._cached_search = cached
        return cached.search.search(text, k)

    def vectors(self, passages: Sequence[Passage]) -> Vectors:
        """Returns the vectors of all of one document's passages. They are stored, and reused for the same embedder."""
        import numpy as np

        document_id = passages[0].document_id
        record = self._records.get(DOCUMENT_VECTORS_KIND, document_id)
        if record and record.data.get("embedder") == self._embedder.name:
            with suppress(KeyError, ValueError):
                stored = np.frombuffer(base64.b64decode(record.data["float16"]), dtype="<f2")
                return stored.reshape(len(passages), -1).astype(np.float32)
        vectors = self._embedder.embed([passage.text for passage in passages])
        packed = base64.b64encode(vectors.astype("<f2").tobytes()).decode()
        with self._database.transaction():
            if self._records.status(DOCUMENT_KIND, document_id) is not None:  # it may have been forgotten meanwhile
                self._records.put(
                    DOCUMENT_VECTORS_KIND, document_id, {"embedder": self._embedder.name, "float16": packed}
                )
        return vectors

    def profile(self, *, deleted: bool = False) -> builtins.list[Inference]:
        """Returns the profile's entries or, with `deleted`, the entries that the user has deleted."""
        entries = [entry for entry in load_inferences(self._records) if entry.edit.deleted == deleted]
        cited = {document_id for entry in entries for document_id in entry.document_ids}
        passages = {passage.id: passage for document_id in cited for passage in self.passages(document_id)}
        return [inference for entry in entries if (inference := _with_passages(entry, passages)).quotes]

    def unprofiled(self) -> builtins.list[Document]:
        """Returns the documents that no model has read yet, newest first."""
        return [document for document in self.list() if not document.profiled]


def _with_passages(entry: StoredInference, passages: dict[str, Passage]) -> Inference:
    quotes = [
        Quote(text=quote.text, passage=passages[quote.passage_id])
        for quote in entry.quotes
        if quote.passage_id in passages
    ]
    return Inference(
        id=entry.id,
        dimension=entry.dimension,
        text=entry.current_text,
        quotes=quotes,
        enabled=entry.edit.enabled,
        edited=entry.edit.text is not None,
    )
