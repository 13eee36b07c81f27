"""A model writes the report, or mends it. Code looks for each of its quotes in the sources."""

import re
from collections.abc import Iterator, Sequence

from pydantic import BaseModel, Field

from asusual.core.constraints import Request
from asusual.core.quotes import find_quote
from asusual.core.report import Citation, Report, Source
from asusual.core.research import Draft, DraftSentence, Research
from asusual.nodes.research.prompts import action_lines, draft_lines, request_lines, source_lines
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import clip, instructions, joined, section

SYSTEM = instructions(__file__, "writing.md")
SHORTEST_QUOTE = 12  # characters; anything shorter stands in most texts
MOST_SENTENCES = 100

_LINK = re.compile(r"!?\[([^\]]*)\]\([^)]*\)")
_URL = re.compile(r" ?(?:https?://|www\.)[^\s<>\"')\]]*[^\s<>\"')\].,;:!?]", re.IGNORECASE)
_CITATION_MARK = re.compile(r" ?\[s?\d+(?:, ?s?\d+)*\]")


class WrittenCitation(BaseModel):
    source: str = Field(max_length=6)
    quote: str = Field(max_length=700)


class WrittenSentence(BaseModel):
    keep: str = Field(default="", max_length=6)
    citations: list[WrittenCitation] = Field(default_factory=list, max_length=5)
    text: str = Field(default="", max_length=900)


class WrittenParagraph(BaseModel):
    bullet: bool = False
    sentences: list[WrittenSentence] = Field(max_length=12)


class WrittenSection(BaseModel):
    heading: str = Field(max_length=120)
    paragraphs: list[WrittenParagraph] = Field(max_length=12)


class NotDone(BaseModel):
    action: str = Field(max_length=6)
    reason: str = Field(max_length=400)
    search: str = Field(default="", max_length=120)


class WrittenReport(BaseModel):
    title: str = Field(default="", max_length=160)
    sections: list[WrittenSection] = Field(max_length=10)
    not_done: list[NotDone] = Field(default_factory=list, max_length=24)


async def write_draft(chat: Chat, request: Request, research: Research) -> Draft | None:
    """None if the model gives no answer."""
    written = await chat.attempt(SYSTEM, lambda share: _prompt(request, research, share), WrittenReport)
    if written is None:
        return None
    ids = {f"a{number}": action.id for number, action in enumerate(research.actions, 1)}
    return Draft(
        title=plain_text(written.title),
        sentences=list(_sentences(written, research))[:MOST_SENTENCES],
        not_done={ids[each.action]: plain_text(each.reason) for each in written.not_done if each.action in ids},
        searches=[terms for each in written.not_done if (terms := " ".join(each.search.split()))],
    )


def draft_of(report: Report) -> Draft:
    """An earlier report as the draft to revise. Its sources must be the first of the run's."""
    paragraphs = [(part.heading, paragraph) for part in report.sections for paragraph in part.paragraphs]
    sentences = [
        DraftSentence(
            text=each.text, citations=each.citations, heading=heading, paragraph=at, bullet=it.bullet, accepted=True
        )
        for at, (heading, it) in enumerate(paragraphs)
        for each in it.sentences
    ]
    return Draft(title=report.title, sentences=sentences)


def plain_text(text: str) -> str:
    """A model's words without links or citation marks, which only code may add."""
    return " ".join(_CITATION_MARK.sub("", _URL.sub("", _LINK.sub(r"\1", text))).split())


def _prompt(request: Request, research: Research, share: float) -> str:
    outcomes = research.report.actions if research.report else []
    unmet = (f"a{number}: {each.reason}" for number, each in enumerate(outcomes, 1) if not each.carried_out)
    return joined(
        section("Sources", source_lines(enumerate(research.sources, 1), share)),
        request_lines(request, research.question),
        section("Actions", action_lines(research, with_basis=True)),
        research.draft and section("The current draft", draft_lines(research.draft)),
        section("Actions that the fact checker did not find carried out", unmet),
        research.missing and f"The fact checker found this missing: {research.missing}",
    )


def _sentences(written: WrittenReport, research: Research) -> Iterator[DraftSentence]:
    earlier = {f"t{n}": each for n, each in enumerate(research.draft.sentences if research.draft else [], 1)}
    paragraphs = [(part.heading, paragraph) for part in written.sections for paragraph in part.paragraphs]
    for number, (heading, paragraph) in enumerate(paragraphs):
        heading, bullet = plain_text(heading), paragraph.bullet
        for sentence in paragraph.sentences:
            text, kept = plain_text(sentence.text), earlier.get(sentence.keep.strip())
            if kept and text in ("", kept.text) and not sentence.citations:
                yield kept.model_copy(update={"heading": heading, "paragraph": number, "bullet": bullet})
            elif text:
                found, fault = _confirmed(sentence.citations, research.sources)
                yield DraftSentence(
                    text=text, citations=found, fault=fault, heading=heading, paragraph=number, bullet=bullet
                )


def _confirmed(cited: Sequence[WrittenCitation], sources: Sequence[Source]) -> tuple[list[Citation], str | None]:
    """The citations whose quotes are real, and a fault if that leaves none."""
    found = [citation for each in cited if (citation := _locate(each, sources))]
    if cited and not found:
        return [], f'its quote is not in the source letter for letter, or is too short: "{clip(cited[0].quote, 200)}"'
    return found, None


def _locate(cited: WrittenCitation, sources: Sequence[Source]) -> Citation | None:
    """Only the source that is named counts: the sentence may name its authors."""
    number = next((n for n in range(1, len(sources) + 1) if cited.source.strip() in (f"s{n}", str(n))), None)
    for excerpt in sources[number - 1].excerpts if number else []:
        if number and (quote := find_quote(cited.quote, excerpt.text)) and len(quote) >= SHORTEST_QUOTE:
            return Citation(source=number, quote=" ".join(quote.split()), where=excerpt.where)
    return None
