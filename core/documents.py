"""The user's own documents, and the research profile that a model infers from them."""

from datetime import datetime
from typing import Literal, Protocol, get_args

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
    """How many passages it was cut into."""
    profiled: bool = False
    """A model has read it for the research profile."""


class Passage(BaseModel):
    """About a paragraph of a document."""

    id: str
    """It starts with the document's id. Forgetting a document also removes every run that holds that id."""
    document_id: str
    title: str
    """The document's title."""
    text: str
    where: str = ""
    """Its page or heading, such as "page 3". Empty if the document has neither."""


class Quote(BaseModel):
    """Words that code has found in a passage, spelled as the passage has them."""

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
    """The text is the user's own wording."""

    @property
    def document_ids(self) -> list[str]:
        return list(dict.fromkeys(quote.passage.document_id for quote in self.quotes))

    @property
    def single_document(self) -> bool:
        """One document may show a one-off rather than a trait."""
        return len(self.document_ids) == 1

    @property
    def why(self) -> str:
        """What it rests on, in words."""
        return "from one document only" if self.single_document else f"from {len(self.document_ids)} documents"


class DocumentLibrary(Protocol):
    """One user's documents, read-only. Every method blocks: call it through `asyncio.to_thread`."""

    def search(self, text: str, k: int = 5) -> list[Passage]:
        """The passages that match best, by words and meaning. Unrelated ones are left out, so there may be fewer."""

    def passages(self, document_id: str) -> list[Passage]:
        """A whole document, in reading order."""

    def profile(self) -> list[Inference]:
        """Ordered by dimension, with the user's edits applied. Those switched off are included."""

    def list(self) -> list[Document]:
        """Newest first."""
