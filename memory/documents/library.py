"""One user's stored documents."""

import base64
import builtins
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

import numpy as np
from pydantic import ValidationError

from asusual.core.documents import DIMENSIONS, Document, Inference, Passage, Quote
from asusual.memory.documents.records import (
    DOCUMENT,
    DOCUMENT_TEXT,
    DOCUMENT_VECTORS,
    INFERENCE,
    DocumentText,
    StoredInference,
)
from asusual.memory.documents.search import PassageIndex
from asusual.memory.ledger import Ledger
from asusual.tools.embedder import Embedder, Vectors


class Documents:
    """Implements `DocumentLibrary`. Damaged records are passed over."""

    def __init__(self, ledger: Ledger, embedder: Embedder) -> None:
        self._ledger = ledger
        self._records = ledger.records
        self._embedder = embedder
        self._index: tuple[dict[str, datetime], PassageIndex] | None = None

    def list(self) -> builtins.list[Document]:
        documents = []
        for record in self._records.list(DOCUMENT):
            with suppress(ValidationError):
                documents.append(Document.model_validate(record.data))
        return sorted(documents, key=lambda document: document.added, reverse=True)

    def passages(self, document_id: str) -> builtins.list[Passage]:
        document, text = (self._records.get(kind, document_id) for kind in (DOCUMENT, DOCUMENT_TEXT))
        if document and text:
            with suppress(ValidationError):
                return DocumentText.model_validate(text.data).of(Document.model_validate(document.data))
        return []

    def add(self, document: Document, text: DocumentText) -> bool:
        """False if it is there already."""
        with self._ledger.transaction():
            if is_new := not self.passages(document.id):
                self._records.put(DOCUMENT, document.id, document.model_dump(mode="json"))
                self._records.put(DOCUMENT_TEXT, document.id, text.model_dump(exclude_defaults=True))
        return is_new

    def search(self, text: str, k: int = 5) -> builtins.list[Passage]:
        stored, cached = self._records.times(DOCUMENT_TEXT), self._index
        if cached is None or cached[0] != stored:
            self._index = None
            if not (by_document := [passages for id in sorted(stored) if (passages := self.passages(id))]):
                return []
            vectors = np.concatenate([self.vectors(passages) for passages in by_document])
            passages = [passage for each in by_document for passage in each]
            cached = self._index = stored, PassageIndex(passages, vectors, self._embedder)
        return cached[1].search(text, k)

    def vectors(self, passages: Sequence[Passage]) -> Vectors:
        """Of one whole document. They are computed and stored once for each embedder."""
        id = passages[0].document_id
        record = self._records.get(DOCUMENT_VECTORS, id)
        if record and record.data.get("embedder") == self._embedder.name:
            with suppress(KeyError, ValueError):
                stored = np.frombuffer(base64.b64decode(record.data["float16"]), dtype="<f2")
                return stored.reshape(len(passages), -1).astype(np.float32)
        vectors = self._embedder.embed([passage.text for passage in passages])
        packed = base64.b64encode(vectors.astype("<f2").tobytes()).decode()
        with self._ledger.transaction():
            if self._records.status(DOCUMENT, id) is not None:  # it may have been forgotten meanwhile
                self._records.put(DOCUMENT_VECTORS, id, {"embedder": self._embedder.name, "float16": packed})
        return vectors

    def profile(self) -> builtins.list[Inference]:
        entries = [entry for entry in self.inferences() if not entry.deleted]
        cited = {id for entry in entries for id in entry.document_ids}
        passages = {passage.id: passage for id in cited for passage in self.passages(id)}
        profile = [
            Inference(
                id=entry.id,
                dimension=entry.dimension,
                text=entry.edited_text or entry.text,
                quotes=[
                    Quote(text=q.text, passage=passages[q.passage_id]) for q in entry.quotes if q.passage_id in passages
                ],
                enabled=entry.enabled,
                edited=entry.edited_text is not None,
            )
            for entry in entries
        ]
        return [inference for inference in profile if inference.quotes]

    def inferences(self) -> builtins.list[StoredInference]:
        """By dimension, the best supported first. Deleted ones are included."""
        entries = []
        for record in self._records.list(INFERENCE):
            with suppress(ValidationError):
                entries.append(StoredInference.model_validate(record.data))
        return sorted(entries, key=lambda it: (DIMENSIONS.index(it.dimension), -len(it.document_ids), it.id))

    def save_inference(self, entry: StoredInference) -> None:
        self._records.put(INFERENCE, entry.id, entry.model_dump(exclude_defaults=True))
