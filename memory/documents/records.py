"""The stored form of documents and profile entries. The `load_` functions ignore damaged records."""

from contextlib import suppress
from hashlib import sha256

from pydantic import BaseModel, Field, ValidationError

from asusual.core.documents import PROFILE_DIMENSIONS, Document, Passage, ProfileDimension
from asusual.memory.database.records import RecordTable

DOCUMENT_KIND, DOCUMENT_TEXT_KIND, DOCUMENT_VECTORS_KIND = "document", "document_text", "document_vectors"
INFERENCE_KIND, INFERENCE_EDIT_KIND = "inference", "inference_edit"
DOCUMENT_RECORD_KINDS = (DOCUMENT_KIND, DOCUMENT_TEXT_KIND, DOCUMENT_VECTORS_KIND, INFERENCE_KIND, INFERENCE_EDIT_KIND)
MAX_INFERENCE_CHARS = 400


class DocumentSection(BaseModel):
    """A piece of a document's text. `where` is its page or heading."""

    text: str = Field(min_length=1)
    where: str = ""


class DocumentText(BaseModel):
    passages: list[DocumentSection] = Field(min_length=1)

    @property
    def id(self) -> str:
        """A digest of the text without whitespace, so that the same document is stored only once."""
        return content_id("".join("".join(section.text.split()) for section in self.passages))

    def to_passages(self, document: Document) -> list[Passage]:
        return [
            Passage(id=f"{document.id}-{number}", document_id=document.id, title=document.title, **section.model_dump())
            for number, section in enumerate(self.passages, 1)
        ]


class StoredQuote(BaseModel):
    text: str
    passage_id: str

    @property
    def document_id(self) -> str:
        return self.passage_id.partition("-")[0]


class InferenceEdit(BaseModel):
    """The user's changes to a profile entry. They are stored as a separate record with the entry's id."""

    text: str | None = None
    enabled: bool = True
    deleted: bool = False
    """A deleted entry is hidden but kept, so that it is not inferred again."""


class StoredInference(BaseModel):
    """A profile entry as the model worded it."""

    id: str
    dimension: ProfileDimension
    text: str
    quotes: list[StoredQuote]
    edit: InferenceEdit = Field(default_factory=InferenceEdit)

    @property
    def document_ids(self) -> set[str]:
        return {quote.document_id for quote in self.quotes}

    @property
    def current_text(self) -> str:
        return self.edit.text or self.text

    @property
    def is_edited(self) -> bool:
        return self.edit != InferenceEdit()


def content_id(text: str) -> str:
    """Returns a digest as long as an event's id, so that forgetting can find both kinds in a run's record alike."""
    return sha256(text.encode(errors="replace")).hexdigest()[:20]


def load_documents(records: RecordTable) -> list[Document]:
    """Returns the documents, newest first."""
    return sorted(records.load(DOCUMENT_KIND, Document).values(), key=lambda document: document.added, reverse=True)


def load_passages(records: RecordTable, document_id: str) -> list[Passage]:
    document, text = (records.get(kind, document_id) for kind in (DOCUMENT_KIND, DOCUMENT_TEXT_KIND))
    if document and text:
        with suppress(ValidationError):
            return DocumentText.model_validate(text.data).to_passages(Document.model_validate(document.data))
    return []


def load_inferences(records: RecordTable) -> list[StoredInference]:
    """Returns all entries with their edits, deleted ones included, by dimension and then best supported first."""
    entries = records.load(INFERENCE_KIND, StoredInference)
    edits = records.load(INFERENCE_EDIT_KIND, InferenceEdit)
    for entry_id in entries.keys() & edits.keys():
        entries[entry_id].edit = edits[entry_id]
    return sorted(
        entries.values(),
        key=lambda entry: (PROFILE_DIMENSIONS.index(entry.dimension), -len(entry.document_ids), entry.id),
    )


def save_document(records: RecordTable, document: Document) -> None:
    records.put(DOCUMENT_KIND, document.id, document.model_dump(mode="json"))


def save_inference(records: RecordTable, entry: StoredInference) -> None:
    records.put(INFERENCE_KIND, entry.id, entry.model_dump(exclude={"edit"}))


def save_inference_edit(records: RecordTable, entry_id: str, edit: InferenceEdit) -> None:
    if changed := edit.model_dump(exclude_defaults=True):
        records.put(INFERENCE_EDIT_KIND, entry_id, changed)
    else:
        records.delete(INFERENCE_EDIT_KIND, entry_id)


def delete_inference(records: RecordTable, entry_id: str) -> None:
    records.delete(INFERENCE_KIND, entry_id)
    records.delete(INFERENCE_EDIT_KIND, entry_id)
