"""What a forgetting removes from the documents and the research profile."""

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
    """A document goes whole, with its quotes and the entries that rest on it alone."""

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
        """Of the documents and the entries. Whatever else holds one of them was made from it."""
        return self._ids | {entry.id for entry in self.entries}

    def delete(self) -> None:
        """Call it in a transaction."""
        for id in self._ids:
            for kind in (DOCUMENT_KIND, DOCUMENT_TEXT_KIND, DOCUMENT_VECTORS_KIND):
                self._records.delete(kind, id)
        for entry in self.entries:
            delete_inference(self._records, entry.id)
        # Undoing an undo can leave an edit whose entry has given way to a better one.
        for id in (
            self._records.updated_times(INFERENCE_EDIT_KIND).keys() - self._records.updated_times(INFERENCE_KIND).keys()
        ):
            delete_inference(self._records, id)
        for entry in load_inferences(self._records):
            if entry.document_ids & self._ids:
                entry.quotes = [quote for quote in entry.quotes if quote.document_id not in self._ids]
                save_inference(self._records, entry)

    def _is_selected(self, document: Document) -> bool:
        return self._selection.matches_document(document, lambda: self._text_of(document))

    def _text_of(self, document: Document) -> str:
        passages = load_passages(self._records, document.id)
        return "\n".join([document.name, document.title, *(passage.text for passage in passages)])


def document_ids_by_prefix(records: RecordTable, name: str) -> list[str]:
    """The id of the one document whose id starts so, if there is exactly one."""
    found = [id for id in records.updated_times(DOCUMENT_KIND) if name and id.startswith(name)]
    return found if len(found) == 1 else []
