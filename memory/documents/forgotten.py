"""What a forgetting removes from the documents and the research profile."""

from asusual.core.documents import Document
from asusual.memory.documents.records import (
    DOCUMENT,
    DOCUMENT_TEXT,
    DOCUMENT_VECTORS,
    INFERENCE,
    INFERENCE_EDIT,
    delete_inference,
    save_inference,
    stored_documents,
    stored_inferences,
    stored_passages,
)
from asusual.memory.ledger.records import Records
from asusual.memory.selection import Selection


class DocumentsToForget:
    """A document goes whole, with its quotes and the entries that rest on it alone."""

    def __init__(self, records: Records, selection: Selection) -> None:
        self._records = records
        self._selection = selection
        self.documents = list(filter(self._is_selected, stored_documents(records)))
        self._ids = {document.id for document in self.documents}
        by_text_alone = bool(selection.matching) and not (selection.site or selection.before or selection.after)
        self.entries = [
            entry
            for entry in stored_inferences(records)
            if entry.document_ids <= self._ids
            or (by_text_alone and selection.named_in(f"{entry.text}\n{entry.current_text}"))
        ]

    @property
    def ids(self) -> set[str]:
        """Of the documents and the entries. Whatever else holds one of them was made from it."""
        return self._ids | {entry.id for entry in self.entries}

    def delete(self) -> None:
        """Call it in a transaction."""
        for id in self._ids:
            for kind in (DOCUMENT, DOCUMENT_TEXT, DOCUMENT_VECTORS):
                self._records.delete(kind, id)
        for entry in self.entries:
            delete_inference(self._records, entry.id)
        # Undoing an undo can leave an edit whose entry has given way to a better one.
        for id in self._records.times(INFERENCE_EDIT).keys() - self._records.times(INFERENCE).keys():
            delete_inference(self._records, id)
        for entry in stored_inferences(self._records):
            if entry.document_ids & self._ids:
                entry.quotes = [quote for quote in entry.quotes if quote.document_id not in self._ids]
                save_inference(self._records, entry)

    def _is_selected(self, document: Document) -> bool:
        return self._selection.picks_document(document, lambda: self._text_of(document))

    def _text_of(self, document: Document) -> str:
        passages = stored_passages(self._records, document.id)
        return "\n".join([document.name, document.title, *(passage.text for passage in passages)])


def document_named(records: Records, name: str) -> list[str]:
    """The id of the one document whose id starts so, if there is exactly one."""
    found = [id for id in records.times(DOCUMENT) if name and id.startswith(name)]
    return found if len(found) == 1 else []
