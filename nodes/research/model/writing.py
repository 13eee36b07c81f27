"""A model writes the report, or mends it. Code looks for each of its quotes in the sources."""

import re
from collections.abc import Iterator, Sequence

from pydantic import BaseModel, Field

from asusual.core.constraints import Request
from asusual.core.report import Citation, Report, ReportSource
from asusual.core.runs.research_state import DraftSentence, ReportDraft, ResearchState
from asusual.core.text.quotes import find_quote
from asusual.core.text.strings import collapse_whitespace, truncate_line
from asusual.core.web.sites import URL_IN_PROSE
from asusual.nodes.research.model.prompt_sections import action_lines, draft_lines, request_lines, source_lines
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import format_section, join_lines, load_prompt

WRITING_PROMPT = load_prompt(__file__, "writing.md")
MIN_QUOTE_CHARS = 12  # characters; anything shorter stands in most texts
MAX_REPORT_SENTENCES = 100

_MARKDOWN_LINK = re.compile(r"!?\[([^\]]*)\]\([^)]*\)")
_SPACE_AND_URL = re.compile(f" ?{URL_IN_PROSE.pattern}", re.IGNORECASE)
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


async def write_draft(chat: Chat, request: Request, research: ResearchState) -> ReportDraft | None:
    """None if the model gives no answer."""
    written = await chat.try_ask(WRITING_PROMPT, lambda share: _build_prompt(request, research, share), WrittenReport)
    if written is None:
        return None
    ids = {f"a{number}": action.id for number, action in enumerate(research.actions, 1)}
    return ReportDraft(
        title=strip_links_and_citations(written.title),
        sentences=list(_draft_sentences(written, research))[:MAX_REPORT_SENTENCES],
        not_done={
            ids[each.action]: strip_links_and_citations(each.reason) for each in written.not_done if each.action in ids
        },
        searches=[terms for each in written.not_done if (terms := collapse_whitespace(each.search))],
    )


def draft_from_report(report: Report) -> ReportDraft:
    """An earlier report as the draft to revise. Its sources must be the first of the run's."""
    paragraphs = [(part.heading, paragraph) for part in report.sections for paragraph in part.paragraphs]
    sentences = [
        DraftSentence(
            text=each.text, citations=each.citations, heading=heading, paragraph=at, bullet=it.bullet, accepted=True
        )
        for at, (heading, it) in enumerate(paragraphs)
        for each in it.sentences
    ]
    return ReportDraft(title=report.title, sentences=sentences)


def strip_links_and_citations(text: str) -> str:
    """A model's words without links or citation marks, which only code may add."""
    return collapse_whitespace(_CITATION_MARK.sub("", _SPACE_AND_URL.sub("", _MARKDOWN_LINK.sub(r"\1", text))))


def _build_prompt(request: Request, research: ResearchState, share: float) -> str:
    outcomes = research.report.actions if research.report else []
    unmet = (f"a{number}: {each.reason}" for number, each in enumerate(outcomes, 1) if not each.carried_out)
    return join_lines(
        format_section("Sources", source_lines(enumerate(research.sources, 1), share)),
        request_lines(request, research.question),
        format_section("Actions", action_lines(research, with_basis=True)),
        research.draft and format_section("The current draft", draft_lines(research.draft)),
        format_section("Actions that the fact checker did not find carried out", unmet),
        research.missing and f"The fact checker found this missing: {research.missing}",
    )


def _draft_sentences(written: WrittenReport, research: ResearchState) -> Iterator[DraftSentence]:
    earlier = {f"t{n}": each for n, each in enumerate(research.draft.sentences if research.draft else [], 1)}
    paragraphs = [(part.heading, paragraph) for part in written.sections for paragraph in part.paragraphs]
    for number, (heading, paragraph) in enumerate(paragraphs):
        heading, bullet = strip_links_and_citations(heading), paragraph.bullet
        for sentence in paragraph.sentences:
            text, kept = strip_links_and_citations(sentence.text), earlier.get(sentence.keep.strip())
            if kept and text in ("", kept.text) and not sentence.citations:
                yield kept.model_copy(update={"heading": heading, "paragraph": number, "bullet": bullet})
            elif text:
                found, fault = _confirm_citations(sentence.citations, research.sources)
                yield DraftSentence(
                    text=text, citations=found, fault=fault, heading=heading, paragraph=number, bullet=bullet
                )


def _confirm_citations(
    cited: Sequence[WrittenCitation], sources: Sequence[ReportSource]
) -> tuple[list[Citation], str | None]:
    """The citations whose quotes are real, and a fault if that leaves none."""
    found = [citation for each in cited if (citation := _locate_citation(each, sources))]
    if cited and not found:
        return (
            [],
            f'its quote is not in the source letter for letter, or is too short: "{truncate_line(cited[0].quote, 200)}"',
        )
    return found, None


def _locate_citation(cited: WrittenCitation, sources: Sequence[ReportSource]) -> Citation | None:
    """Only the source that is named counts: the sentence may name its authors."""
    number = next((n for n in range(1, len(sources) + 1) if cited.source.strip() in (f"s{n}", str(n))), None)
    for excerpt in sources[number - 1].excerpts if number else []:
        if number and (quote := find_quote(cited.quote, excerpt.text)) and len(quote) >= MIN_QUOTE_CHARS:
            return Citation(source=number, quote=collapse_whitespace(quote), where=excerpt.where)
    return None
