"""How documents and profile entries are kept in the ledger's records."""

from pydantic import BaseModel, Field

from asusual.core.documents import Dimension, Document, Passage

DOCUMENT, DOCUMENT_TEXT, DOCUMENT_VECTORS, INFERENCE = "document", "document_text", "document_vectors", "inference"
DOCUMENT_KINDS = (DOCUMENT, DOCUMENT_TEXT, DOCUMENT_VECTORS, INFERENCE)
PROFILED = "profiled"
"""The status of a document's record once a model has read it."""


class Section(BaseModel):
    """Some of a document's text, with its page or heading."""

    text: str = Field(min_length=1)
    where: str = ""


class DocumentText(BaseModel):
    passages: list[Section] = Field(min_length=1)

    def of(self, document: Document) -> list[Passage]:
        return [
            Passage(id=f"{document.id}-{number}", document_id=document.id, title=document.title, **each.model_dump())
            for number, each in enumerate(self.passages, 1)
        ]


class StoredQuote(BaseModel):
    text: str
    passage_id: str

    @property
    def document_id(self) -> str:
        return self.passage_id.partition("-")[0]


class StoredInference(BaseModel):
    """What the model inferred, and what the user has changed about it."""

    id: str
    dimension: Dimension
    text: str
    quotes: list[StoredQuote]
    edited_text: str | None = None
    enabled: bool = True
    deleted: bool = False
    """It is kept out of sight, so that it is not inferred again."""

    @property
    def document_ids(self) -> set[str]:
        return {quote.document_id for quote in self.quotes}
