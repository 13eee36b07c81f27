"""Writes documents and the research profile as lines of an export, and restores them from one."""

from collections.abc import Iterator, Sequence
from datetime import UTC

from asusual.core.documents import Document
from asusual.core.history import Exported
from asusual.core.text.quotes import find_quote
from asusual.memory.database import UserDatabase
from asusual.memory.documents.records import (
    DOCUMENT_KIND,
    DOCUMENT_TEXT_KIND,
    INFERENCE_KIND,
    DocumentText,
    StoredInference,
    load_inferences,
    save_inference,
    save_inference_edit,
)
from asusual.memory.documents.store import DocumentStore
from asusual.memory.export_file import EXPORT_KIND_KEY, ExportLine, export_line, lines_of_kind, restore_lines


class DocumentExport:
    def __init__(self, documents: DocumentStore, database: UserDatabase) -> None:
        self._documents = documents
        self._database = database
        self._records = database.records

    def export_lines(self, counts: Exported) -> Iterator[ExportLine]:
        for document in reversed(self._documents.list()):
            if text := self._records.get(DOCUMENT_TEXT_KIND, document.id):
                counts.documents += 1
                yield export_line(DOCUMENT_KIND, {DOCUMENT_KIND: document.model_dump(mode="json"), **text.data})
        counts.skipped += len(self._records.updated_times(DOCUMENT_KIND)) - counts.documents
        for entry in load_inferences(self._records):
            yield export_line(INFERENCE_KIND, entry.model_dump(exclude_defaults=True))

    def restore(self, lines: Sequence[ExportLine]) -> tuple[int, int]:
        """Adds what is not stored yet. Returns the number of documents added and the number of unreadable lines."""
        before = len(self._documents.list())
        # Documents go first, because an entry's quotes are checked against them.
        own_lines = [*lines_of_kind(lines, DOCUMENT_KIND), *lines_of_kind(lines, INFERENCE_KIND)]
        unreadable = restore_lines(own_lines, self._restore_line)
        return len(self._documents.list()) - before, unreadable

    def _restore_line(self, line: ExportLine) -> None:
        with self._database.transaction():
            if line[EXPORT_KIND_KEY] == DOCUMENT_KIND:
                self._restore_document(line)
            else:
                self._restore_entry(line)

    def _restore_document(self, line: ExportLine) -> None:
        text, document = DocumentText.model_validate(line), Document.model_validate(line.get(DOCUMENT_KIND))
        recomputed = {"id": text.id, "passages": len(text.passages), "added": document.added.astimezone(UTC)}
        self._documents.add(document.model_copy(update=recomputed), text)

    def _restore_entry(self, line: ExportLine) -> None:
        """Restores an entry with only those quotes that are in the documents: the file may have been edited."""
        entry = StoredInference.model_validate(line)
        if self._records.get(INFERENCE_KIND, entry.id):
            return
        texts = {
            passage.id: passage.text
            for document_id in entry.document_ids
            for passage in self._documents.passages(document_id)
        }
        entry.quotes = [quote for quote in entry.quotes if find_quote(quote.text, texts.get(quote.passage_id, ""))]
        if not entry.quotes:
            raise ValueError("none of its quotes is in the documents")
        save_inference(self._records, entry)
        save_inference_edit(self._records, entry.id, entry.edit)
