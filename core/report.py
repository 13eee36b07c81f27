"""A research report: its sentences, the sources that they cite, and the outcome of each research action."""

from typing import Literal

from pydantic import BaseModel, Field

ResearchActionGroup = Literal["content", "style", "specificity", "ideas"]
ACTION_GROUP_LABELS: dict[ResearchActionGroup, str] = {
    "content": "Content",
    "style": "Style",
    "specificity": "Specificity",
    "ideas": "Research ideas",
}
MAX_AUTHORS_NAMED = 2


class Excerpt(BaseModel):
    """A part of a source that was read."""

    text: str
    where: str = ""
    """Its page or heading in one of the user's documents."""


class ReportSource(BaseModel):
    """A paper's abstract, a page or PDF from the browser, or one of the user's own documents."""

    kind: Literal["paper", "page", "document"]
    title: str
    url: str = ""
    authors: list[str] = Field(default_factory=list)
    year: int | None = None
    venue: str = ""
    document_id: str | None = None
    excerpts: list[Excerpt] = Field(default_factory=list)
    """The parts that were read."""

    @property
    def byline(self) -> str:
        """Authors, year and venue, as far as they are known."""
        is_long = len(self.authors) > MAX_AUTHORS_NAMED
        authors = f"{self.authors[0]} et al." if is_long else " and ".join(self.authors)
        return ", ".join(str(part) for part in (authors, self.year, self.venue) if part)


class Citation(BaseModel):
    """A quotation that supports a sentence."""

    source: int
    """The source's number, from 1."""
    quote: str
    """Words that were verified to occur in that source, in its own spelling."""
    where: str = ""


class ReportSentence(BaseModel):
    """A sentence of a report. One without citations is a transition, an opinion or a suggestion, never a fact."""

    text: str
    citations: list[Citation] = Field(default_factory=list)
    actions: list[int] = Field(default_factory=list)
    """The numbers, from 1, of the research actions that it carries out, by the fact checker. The first sets its colour.
    """


class ReportParagraph(BaseModel):
    sentences: list[ReportSentence]
    bullet: bool = False
    """Whether it is an item of a list."""


class ReportSection(BaseModel):
    heading: str
    paragraphs: list[ReportParagraph]


class ResearchActionOutcome(BaseModel):
    """Whether one enabled research action was carried out."""

    id: str
    """The id of its step in the plan."""
    text: str
    group: ResearchActionGroup
    basis: str | None = None
    """For a personal action, the profile entry on which it is based."""
    inference_id: str | None = None
    carried_out: bool = False
    reason: str = ""
    """Why it was not carried out."""


class ReportSearch(BaseModel):
    """Search terms, exactly as they were used."""

    terms: str
    where: str
    """A scholarly service's name, or "the browser"."""
    found: int | None = None
    problem: str | None = None
    """Why the terms were not sent, or the service gave no answer."""


class Report(BaseModel):
    """A research report. Every sentence in it has passed the fact checker."""

    title: str = ""
    question: str = ""
    """The request that it answers. After follow-ups, the first one."""
    since_year: int | None = None
    """The earliest year of the papers that were searched for."""
    sections: list[ReportSection] = Field(default_factory=list)
    sources: list[ReportSource] = Field(default_factory=list)
    """The cited sources, in the order of their first citation."""
    actions: list[ResearchActionOutcome] = Field(default_factory=list)
    searches: list[ReportSearch] = Field(default_factory=list)
    problems: list[str] = Field(default_factory=list)
    """The sources that could not be read, and any part of the request that is not covered."""
    removed: int = 0
    """How many sentences of the last draft were left out because their sources did not support them."""
    files: list[str] = Field(default_factory=list)
    """The paths of its Markdown and HTML copies."""

    @property
    def sentences(self) -> list[ReportSentence]:
        return [
            sentence
            for section in self.sections
            for paragraph in section.paragraphs
            for sentence in paragraph.sentences
        ]


# Aliases that are part of the public API.
Source = ReportSource
Sentence = ReportSentence
Paragraph = ReportParagraph
Section = ReportSection
ActionOutcome = ResearchActionOutcome
Search = ReportSearch
