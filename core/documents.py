"""The user's own documents, and the research profile that a model infers from them."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel

DocumentFormat = Literal["pdf", "markdown", "text", "html"]
ProfileDimension = Literal["knowledge", "research_style", "writing_style", "audience", "positions"]
PROFILE_DIMENSIONS: tuple[ProfileDimension, ...] = get_args(ProfileDimension)
PROFILE_NEEDS_MODEL_NOTICE = (
    "Your documents are kept and can be searched. A research profile needs a model: set ASUSUAL_MODEL, or "
    "ASUSUAL_INGEST_MODEL for imports alone. The next import then makes it, as does `asusual documents profile`."
)


class Document(BaseModel):
    """One PDF, Markdown, text or HTML file that the user added."""

    id: str
    """A hash of its text, so a copy under another name is the same document."""
    title: str
    name: str
    """The file's name, without its folder."""
    format: DocumentFormat
    added: datetime
    passages: int
    """How many passages it was split into."""
    profiled: bool = False
    """Whether a model has read it for the research profile."""


class Passage(BaseModel):
    """A piece of a document, about a paragraph long."""

    id: str
    """Starts with the document's id. Forgetting a document also removes every run that contains that id."""
    document_id: str
    title: str
    """The document's title."""
    text: str
    where: str = ""
    """Its page or heading, such as "page 3". Empty if the document has neither."""


class Quote(BaseModel):
    """A quotation that was verified to occur in a passage, in the passage's own spelling."""

    text: str
    passage: Passage


class Inference(BaseModel):
    """One entry of the research profile. It is never a constraint on a browsing task."""

    id: str
    dimension: ProfileDimension
    text: str
    quotes: list[Quote]
    enabled: bool = True
    edited: bool = False
    """Whether the user has reworded the text."""

    @property
    def document_ids(self) -> list[str]:
        return list(dict.fromkeys(quote.passage.document_id for quote in self.quotes))

    @property
    def single_document(self) -> bool:
        """Whether all its quotes are from one document, which may show a one-off rather than a trait."""
        return len(self.document_ids) == 1

    @property
    def why(self) -> str:
        """Its evidence, in words."""
        return "from one document only" if self.single_document else f"from {len(self.document_ids)} documents"
