"""Has a model write or revise the report, and confirms that each of its quotes is in the cited source."""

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
from asusual.nodes.research.plan_steps import MAX_REPORT_ACTIONS
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import format_section, join_lines, load_prompt

WRITING_PROMPT = load_prompt(__file__, "writing.md")
MIN_QUOTE_CHARS = 12  # a shorter quote could be found in almost any text
MAX_REPORT_SENTENCES = 100

_MARKDOWN_LINK = re.compile(r"!?\[([^\]]*)\]\([^)]*\)")
_SPACE_AND_URL = re.compile(f" ?{URL_IN_PROSE.pattern}", re.IGNORECASE)
# Matches "[3]", "[s3]" and "[1, 2]".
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
    not_done: list[NotDone] = Field(default_factory=list, max_length=MAX_REPORT_ACTIONS)


async def write_draft(chat: Chat, request: Request, research: ResearchState) -> ReportDraft | None:
    """Returns a new draft, or a revision of `research.draft` if there is one. None if the model gives no answer."""
    reply = await chat.try_ask(WRITING_PROMPT, lambda share: _build_prompt(request, research, share), WrittenReport)
    if reply is None:
        return None
    action_ids = {f"a{number}": action.id for number, action in enumerate(research.actions, 1)}
    return ReportDraft(
        title=strip_links_and_citations(reply.title),
        sentences=list(_draft_sentences(reply, research))[:MAX_REPORT_SENTENCES],
        not_done={
            action_ids[omission.action]: strip_links_and_citations(omission.reason)
            for omission in reply.not_done
            if omission.action in action_ids
        },
        searches=[terms for omission in reply.not_done if (terms := collapse_whitespace(omission.search))],
    )


def draft_from_report(report: Report) -> ReportDraft:
    """Turns an earlier report into a draft to revise.

    Citations keep their numbers, so the report's sources have to be the first ones of the new run.
    """
    paragraphs = [(section.heading, paragraph) for section in report.sections for paragraph in section.paragraphs]
    sentences = [
        DraftSentence(
            text=sentence.text,
            citations=sentence.citations,
            heading=heading,
            paragraph=index,
            bullet=paragraph.bullet,
            accepted=True,
        )
        for index, (heading, paragraph) in enumerate(paragraphs)
        for sentence in paragraph.sentences
    ]
    return ReportDraft(title=report.title, sentences=sentences)


def strip_links_and_citations(text: str) -> str:
    """Removes links and citation marks from a model's text, since only code may add them."""
    return collapse_whitespace(_CITATION_MARK.sub("", _SPACE_AND_URL.sub("", _MARKDOWN_LINK.sub(r"\1", text))))


def _build_prompt(request: Request, research: ResearchState, share: float) -> str:
    outcomes = research.report.actions if research.report else []
    unmet = (f"a{number}: {outcome.reason}" for number, outcome in enumerate(outcomes, 1) if not outcome.carried_out)
    return join_lines(
        format_section("Sources", source_lines(enumerate(research.sources, 1), share)),
        request_lines(request, research.question),
        format_section("Actions", action_lines(research, with_basis=True)),
        research.draft and format_section("The current draft", draft_lines(research.draft)),
        format_section("Actions that the fact checker did not find carried out", unmet),
        research.missing and f"The fact checker found this missing: {research.missing}",
    )


def _draft_sentences(written: WrittenReport, research: ResearchState) -> Iterator[DraftSentence]:
    """Yields the reply's sentences. One that only names an earlier sentence to `keep` retains its fact check."""
    earlier = {
        f"t{number}": sentence for number, sentence in enumerate(research.draft.sentences if research.draft else [], 1)
    }
    paragraphs = [(section.heading, paragraph) for section in written.sections for paragraph in section.paragraphs]
    for number, (heading, paragraph) in enumerate(paragraphs):
        heading, bullet = strip_links_and_citations(heading), paragraph.bullet
        for sentence in paragraph.sentences:
            text, kept = strip_links_and_citations(sentence.text), earlier.get(sentence.keep.strip())
            if kept and text in ("", kept.text) and not sentence.citations:
                yield kept.model_copy(update={"heading": heading, "paragraph": number, "bullet": bullet})
            elif text:
                citations, fault = _confirm_citations(sentence.citations, research.sources)
                yield DraftSentence(
                    text=text, citations=citations, fault=fault, heading=heading, paragraph=number, bullet=bullet
                )


def _confirm_citations(
    cited: Sequence[WrittenCitation], sources: Sequence[ReportSource]
) -> tuple[list[Citation], str | None]:
    """Returns the citations whose quotes are in their sources, and a fault if none of them is."""
    confirmed = [citation for written in cited if (citation := _locate_citation(written, sources))]
    if cited and not confirmed:
        quote = truncate_line(cited[0].quote, 200)
        return [], f'its quote is not in the source letter for letter, or is too short: "{quote}"'
    return confirmed, None


def _locate_citation(cited: WrittenCitation, sources: Sequence[ReportSource]) -> Citation | None:
    """Finds the quote in the cited source only, because the sentence may attribute it to that source's authors."""
    number = next((n for n in range(1, len(sources) + 1) if cited.source.strip() in (f"s{n}", str(n))), None)
    if number is None:
        return None
    for excerpt in sources[number - 1].excerpts:
        quote = find_quote(cited.quote, excerpt.text)
        if quote and len(quote) >= MIN_QUOTE_CHARS:
            return Citation(source=number, quote=collapse_whitespace(quote), where=excerpt.where)
    return None
