"""Has a separate model call judge each sentence and action of a draft. Only the sentences that pass are published."""

from collections.abc import Iterator
from itertools import groupby
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from asusual.core.constraints import Request
from asusual.core.report import Report, ReportParagraph, ReportSection, ReportSentence, ResearchActionOutcome
from asusual.core.runs.research_state import DraftSentence, ReportDraft, ResearchState
from asusual.nodes.research.model.prompt_sections import (
    ShortId,
    action_lines,
    draft_lines,
    report_lines,
    request_lines,
    source_lines,
)
from asusual.nodes.research.model.writing import MAX_REPORT_SENTENCES, strip_links_and_citations
from asusual.nodes.research.plan_steps import MAX_REPORT_ACTIONS
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import format_section, join_lines, load_prompt

FACT_CHECK_PROMPT = load_prompt(__file__, "fact_checking.md")

ShortReason = Annotated[str, Field(max_length=400)]


class SentenceVerdict(BaseModel):
    id: ShortId
    reason: ShortReason = ""
    irrelevant: list[ShortId] = Field(default_factory=list, max_length=5)
    verdict: Literal["supported", "no_claim", "unsupported"]


class ActionVerdict(BaseModel):
    id: ShortId
    sentences: list[ShortId] = Field(default_factory=list, max_length=12)
    reason: ShortReason = ""
    carried_out: bool


class FactCheck(BaseModel):
    sentences: list[SentenceVerdict] = Field(default_factory=list, max_length=MAX_REPORT_SENTENCES)
    actions: list[ActionVerdict] = Field(default_factory=list, max_length=MAX_REPORT_ACTIONS)
    missing: ShortReason = ""


async def fact_check_draft(
    chat: Chat, request: Request, research: ResearchState, draft: ReportDraft
) -> tuple[Report, str] | None:
    """Returns the report and a note on what it lacks of the request, or None if the model gives no answer.

    The draft's sentences are marked as accepted or rejected in place. The model is shown neither the profile nor what
    the writer said about the actions.
    """
    reply = await chat.try_ask(
        FACT_CHECK_PROMPT, lambda share: _build_prompt(request, research, draft, share), FactCheck
    )
    if reply is None:
        return None
    verdicts = {verdict.id: verdict for verdict in reply.sentences}
    for number, sentence in enumerate(draft.sentences, 1):
        if _is_unchecked(sentence):
            _accept_or_reject(sentence, verdicts.get(f"t{number}"))
    return _build_report(research, draft, reply.actions), strip_links_and_citations(reply.missing)


def _is_unchecked(sentence: DraftSentence) -> bool:
    return not sentence.accepted and sentence.fault is None


def _build_prompt(request: Request, research: ResearchState, draft: ReportDraft, share: float) -> str:
    cited = {
        citation.source for sentence in draft.sentences if _is_unchecked(sentence) for citation in sentence.citations
    }
    earlier_report = request.previous.report if request.previous and research.is_revision else None
    earlier_lines = report_lines(earlier_report, share) if earlier_report else ()
    return join_lines(
        format_section("Sources", source_lines(((n, research.sources[n - 1]) for n in sorted(cited)), share)),
        format_section("The earlier report, which the user asked to have revised", earlier_lines),
        request_lines(request, research.question),
        format_section("Actions", action_lines(research, with_basis=False)),
        format_section("The report", draft_lines(draft)),
    )


def _accept_or_reject(sentence: DraftSentence, verdict: SentenceVerdict | None) -> None:
    if verdict is None:
        sentence.fault = "the fact checker gave no verdict on it, so write it again"
    elif verdict.verdict == "no_claim":
        sentence.accepted, sentence.citations = True, []
    elif verdict.verdict == "unsupported":
        sentence.fault = strip_links_and_citations(verdict.reason) or "its quotes do not bear it out"
    elif relevant := [citation for citation in sentence.citations if f"s{citation.source}" not in verdict.irrelevant]:
        sentence.accepted, sentence.citations = True, relevant
    else:
        sentence.fault = "it states a fact and has no quote for it"


def _build_report(research: ResearchState, draft: ReportDraft, verdicts: list[ActionVerdict]) -> Report:
    """Builds the report from the accepted sentences. Only cited sources are kept, numbered by their first citation."""
    accepted = {f"t{number}": sentence for number, sentence in enumerate(draft.sentences, 1) if sentence.accepted}
    cited = list(dict.fromkeys(citation.source for sentence in accepted.values() for citation in sentence.citations))
    ids_by_action = {verdict.id: accepted.keys() & verdict.sentences for verdict in verdicts if verdict.carried_out}
    # For each action, the ids of the accepted sentences that carry it out.
    evidence = [ids_by_action.get(f"a{number}", set()) for number in range(1, len(research.actions) + 1)]
    return Report(
        title=draft.title,
        question=research.question,
        since_year=research.since_year,
        sections=_build_sections(accepted, cited, evidence),
        sources=[research.sources[number - 1] for number in cited],
        actions=list(_action_outcomes(research, draft, verdicts, evidence)),
        searches=research.searches,
        removed=len(draft.sentences) - len(accepted),
    )


def _build_sections(
    accepted: dict[str, DraftSentence], cited: list[int], evidence: list[set[str]]
) -> list[ReportSection]:
    sections = []
    for heading, section_ids in groupby(accepted, key=lambda key: accepted[key].heading):
        paragraphs = []
        for (_, bullet), ids in groupby(section_ids, key=lambda key: (accepted[key].paragraph, accepted[key].bullet)):
            sentences = [_build_sentence(sentence_id, accepted[sentence_id], cited, evidence) for sentence_id in ids]
            paragraphs.append(ReportParagraph(sentences=sentences, bullet=bullet))
        sections.append(ReportSection(heading=heading, paragraphs=paragraphs))
    return sections


def _build_sentence(
    sentence_id: str, sentence: DraftSentence, cited: list[int], evidence: list[set[str]]
) -> ReportSentence:
    citations = [
        citation.model_copy(update={"source": cited.index(citation.source) + 1}) for citation in sentence.citations
    ]
    actions = [number for number, ids in enumerate(evidence, 1) if sentence_id in ids]
    # The first action gives the sentence its colour. The rarest goes first, so that each is likely to show somewhere.
    actions.sort(key=lambda number: len(evidence[number - 1]))
    return ReportSentence(text=sentence.text, citations=citations, actions=actions)


def _action_outcomes(
    research: ResearchState, draft: ReportDraft, verdicts: list[ActionVerdict], evidence: list[set[str]]
) -> Iterator[ResearchActionOutcome]:
    """Yields each action's outcome. It is carried out only if the fact checker names an accepted sentence for it."""
    by_id = {verdict.id: verdict for verdict in verdicts}
    for number, (action, sentence_ids) in enumerate(zip(research.actions, evidence, strict=True), 1):
        verdict, writer_reason = by_id.get(f"a{number}"), draft.not_done.get(action.id)
        if verdict is None:
            reason = "The fact checker gave no verdict on it."
        elif verdict.carried_out:
            reason = "No sentence that carries it out passed the fact check."
        else:
            reason = writer_reason or strip_links_and_citations(verdict.reason) or "The report does not do it."
        yield ResearchActionOutcome(
            **action.model_dump(include={"id", "text", "group", "basis", "inference_id"}),
            carried_out=bool(sentence_ids),
            reason="" if sentence_ids else reason,
        )
