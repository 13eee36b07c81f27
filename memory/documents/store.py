"""One user's stored documents."""

import base64
import builtins
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING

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


class DocumentStore:
    """Implements `DocumentLibrary`."""

    def __init__(self, ledger: UserDatabase, embedder: Embedder) -> None:
        self._ledger = ledger
        self._records = ledger.records
        self._embedder = embedder
        self._index: tuple[dict[str, datetime], PassageSearch] | None = None

    def list(self) -> builtins.list[Document]:
        return load_documents(self._records)

    def passages(self, document_id: str) -> builtins.list[Passage]:
        return load_passages(self._records, document_id)

    def add(self, document: Document, text: DocumentText) -> bool:
        """False if it is there already."""
        with self._ledger.transaction():
            if is_new := not self.passages(document.id):
                save_document(self._records, document)
                self._records.put(DOCUMENT_TEXT_KIND, document.id, text.model_dump(exclude_defaults=True))
        return is_new

    def search(self, text: str, k: int = 5) -> builtins.list[Passage]:
        return [passage for _, passage in self.search_with_scores(text, k)]

    def search_with_scores(self, text: str, k: int) -> builtins.list[tuple[float, Passage]]:
        """`search`, with scores on the same scale as those of episodes."""
        import numpy as np

        from asusual.memory.documents.search import PassageSearch

        stored, cached = self._records.updated_times(DOCUMENT_TEXT_KIND), self._index
        if cached is None or cached[0] != stored:
            self._index = None
            if not (by_document := [passages for id in sorted(stored) if (passages := self.passages(id))]):
                return []
            vectors = np.concatenate([self.vectors(passages) for passages in by_document])
            passages = [passage for each in by_document for passage in each]
            cached = self._index = stored, PassageSearch(passages, vectors, self._embedder)
        return cached[1].search(text, k)

    def vectors(self, passages: Sequence[Passage]) -> Vectors:
        """Of one whole document. They are computed and stored once for each embedder."""
        import numpy as np

        id = passages[0].document_id
        record = self._records.get(DOCUMENT_VECTORS_KIND, id)
        if record and record.data.get("embedder") == self._embedder.name:
            with suppress(KeyError, ValueError):
                stored = np.frombuffer(base64.b64decode(record.data["float16"]), dtype="<f2")
                return stored.reshape(len(passages), -1).astype(np.float32)
        vectors = self._embedder.embed([passage.text for passage in passages])
        packed = base64.b64encode(vectors.astype("<f2").tobytes()).decode()
        with self._ledger.transaction():
            if self._records.status(DOCUMENT_KIND, id) is not None:  # it may have been forgotten meanwhile
                self._records.put(DOCUMENT_VECTORS_KIND, id, {"embedder": self._embedder.name, "float16": packed})
        return vectors

    def profile(self, *, deleted: bool = False) -> builtins.list[Inference]:
        """With `deleted`, the entries that the user has deleted instead."""
        entries = [entry for entry in load_inferences(self._records) if entry.edit.deleted == deleted]
        cited = {id for entry in entries for id in entry.document_ids}
        passages = {passage.id: passage for id in cited for passage in self.passages(id)}
        return [inference for entry in entries if (inference := _with_passages(entry, passages)).quotes]

    def unprofiled(self) -> builtins.list[Document]:
        """Those that no model has read yet, newest first."""
        return [each for each in self.list() if not each.profiled]


def _with_passages(entry: StoredInference, passages: dict[str, Passage]) -> Inference:
    quotes = [Quote(text=it.text, passage=passages[it.passage_id]) for it in entry.quotes if it.passage_id in passages]
    return Inference(
        id=entry.id,
        dimension=entry.dimension,
        text=entry.current_text,
        quotes=quotes,
        enabled=entry.edit.enabled,
        edited=entry.edit.text is not None,
    )
