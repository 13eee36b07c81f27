"""Documents and the research profile as lines of an export, and back."""

from collections.abc import Iterator, Sequence
from datetime import UTC
from typing import Any

from asusual.core.documents import Document
from asusual.core.history import Exported
from asusual.core.quotes import find_quote
from asusual.memory.documents.library import Documents
from asusual.memory.documents.records import (
    DOCUMENT,
    DOCUMENT_TEXT,
    INFERENCE,
    DocumentText,
    StoredInference,
    save_edit,
    save_inference,
    stored_inferences,
)
from asusual.memory.ledger import Ledger

Line = dict[str, Any]


class DocumentExport:
    def __init__(self, documents: Documents, ledger: Ledger) -> None:
        self._documents = documents
        self._ledger = ledger
        self._records = ledger.records

    def exported(self, counts: Exported) -> Iterator[Line]:
        for document in reversed(self._documents.list()):
            if text := self._records.get(DOCUMENT_TEXT, document.id):
                counts.documents += 1
                yield {"asusual": DOCUMENT, DOCUMENT: document.model_dump(mode="json"), **text.data}
        counts.skipped += len(self._records.times(DOCUMENT)) - counts.documents
        for entry in stored_inferences(self._records):
            yield {"asusual": INFERENCE, **entry.model_dump(exclude_defaults=True)}

    def restore(self, lines: Sequence[Line]) -> tuple[int, int]:
        """Takes in what is not here yet. Returns how many documents that was, and how many lines were unreadable."""
        before, unreadable = len(self._documents.list()), 0
        for kind, restore in ((DOCUMENT, self._restore_document), (INFERENCE, self._restore_entry)):
            for line in (line for line in lines if line.get("asusual") == kind):
                try:
                    with self._ledger.transaction():
                        restore(line)
                except (ValueError, OverflowError):
                    unreadable += 1
        return len(self._documents.list()) - before, unreadable

    def _restore_document(self, line: Line) -> None:
        text, document = DocumentText.model_validate(line), Document.model_validate(line.get(DOCUMENT))
        checked = {"id": text.id, "passages": len(text.passages), "added": document.added.astimezone(UTC)}
        self._documents.add(document.model_copy(update=checked), text)

    def _restore_entry(self, line: Line) -> None:
        """The file may have been edited, so its quotes are confirmed again."""
        entry = StoredInference.model_validate(line)
        if self._records.get(INFERENCE, entry.id):
            return
        texts = {passage.id: passage.text for id in entry.document_ids for passage in self._documents.passages(id)}
        entry.quotes = [quote for quote in entry.quotes if find_quote(quote.text, texts.get(quote.passage_id, ""))]
        if not entry.quotes:
            raise ValueError("none of its quotes is in the documents")
        save_inference(self._records, entry)
        save_edit(self._records, entry.id, entry.edit)
