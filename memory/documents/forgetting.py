"""Works out which documents and profile entries a forget operation removes, and deletes them."""

from asusual.core.documents import Document
from asusual.memory.database.records import RecordTable
from asusual.memory.documents.records import (
    DOCUMENT_KIND,
    DOCUMENT_TEXT_KIND,
    DOCUMENT_VECTORS_KIND,
    INFERENCE_EDIT_KIND,
    INFERENCE_KIND,
    delete_inference,
    load_documents,
    load_inferences,
    load_passages,
    save_inference,
)
from asusual.memory.forgetting.selection import ForgetSelection


class DocumentsToForget:
    """The documents that a selection matches, with the profile entries that match it or have no other support.

    A document is always deleted whole. Entries that other documents also support lose only its quotes.
    """

    def __init__(self, records: RecordTable, selection: ForgetSelection) -> None:
        self._records = records
        self._selection = selection
        self.documents = list(filter(self._is_selected, load_documents(records)))
        self._ids = {document.id for document in self.documents}
        by_text_alone = bool(selection.matching) and not (selection.site or selection.before or selection.after)
        self.entries = [
            entry
            for entry in load_inferences(records)
            if entry.document_ids <= self._ids
            or (by_text_alone and selection.matches_text(f"{entry.text}\n{entry.current_text}"))
        ]

    @property
    def ids(self) -> set[str]:
        """The ids of the documents and entries. Any other record that contains one was derived from them."""
        return self._ids | {entry.id for entry in self.entries}

    def delete(self) -> None:
        """Deletes the documents and entries. Call it in a transaction."""
        for document_id in self._ids:
            for kind in (DOCUMENT_KIND, DOCUMENT_TEXT_KIND, DOCUMENT_VECTORS_KIND):
                self._records.delete(kind, document_id)
        for entry in self.entries:
            delete_inference(self._records, entry.id)
        # Redoing an undone edit leaves it orphaned if a better entry has replaced its own in the meantime.
        edited_ids = self._records.updated_times(INFERENCE_EDIT_KIND).keys()
        for entry_id in edited_ids - self._records.updated_times(INFERENCE_KIND).keys():
            delete_inference(self._records, entry_id)
        for entry in load_inferences(self._records):
            if entry.document_ids & self._ids:
                entry.quotes = [quote for quote in entry.quotes if quote.document_id not in self._ids]
                save_inference(self._records, entry)

    def _is_selected(self, document: Document) -> bool:
        return self._selection.matches_document(document, lambda: self._text_of(document))

    def _text_of(self, document: Document) -> str:
        passages = load_passages(self._records, document.id)
        return "\n".join([document.name, document.title, *(passage.text for passage in passages)])


def document_ids_by_prefix(records: RecordTable, prefix: str) -> list[str]:
    """Returns a list of the one document id that has this prefix, or [] if none or several have it."""
    matches = [
        document_id for document_id in records.updated_times(DOCUMENT_KIND) if prefix and document_id.startswith(prefix)
    ]
    return matches if len(matches) == 1 else []
