"""A second model call rules on each sentence and each action. Only what it passes goes into the report."""

from collections.abc import Iterator
from itertools import groupby
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from asusual.core.constraints import Request
from asusual.core.report import Report, ReportParagraph, ReportSection, ReportSentence, ResearchActionOutcome
from asusual.core.runs.research_state import DraftSentence, ReportDraft, ResearchState
from asusual.nodes.research.model.prompt_sections import (
    action_lines,
    draft_lines,
    report_lines,
    request_lines,
    source_lines,
)
from asusual.nodes.research.model.writing import MAX_REPORT_SENTENCES, strip_links_and_citations
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import format_section, join_lines, load_prompt

FACT_CHECK_PROMPT = load_prompt(__file__, "fact_checking.md")

ShortId = Annotated[str, Field(max_length=6)]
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
    actions: list[ActionVerdict] = Field(default_factory=list, max_length=24)
    missing: ShortReason = ""


async def fact_check_draft(
    chat: Chat, request: Request, research: ResearchState, draft: ReportDraft
) -> tuple[Report, str] | None:
    """The report, and what it lacks of the request. The draft's sentences get their verdicts.

    None if the model gives no answer. It is shown neither the profile nor the writer's own account of the actions.
    """
    reply = await chat.try_ask(
        FACT_CHECK_PROMPT, lambda share: _build_prompt(request, research, draft, share), FactCheck
    )
    if reply is None:
        return None
    verdicts = {each.id: each for each in reply.sentences}
    for number, sentence in enumerate(draft.sentences, 1):
        if _is_unchecked(sentence):
            _accept_or_reject(sentence, verdicts.get(f"t{number}"))
    return _build_report(research, draft, reply.actions), strip_links_and_citations(reply.missing)


def _is_unchecked(sentence: DraftSentence) -> bool:
    return not sentence.accepted and sentence.fault is None


def _build_prompt(request: Request, research: ResearchState, draft: ReportDraft, share: float) -> str:
    cited = {citation.source for each in draft.sentences if _is_unchecked(each) for citation in each.citations}
    earlier = request.previous.report if request.previous and research.is_revision else None
    return join_lines(
        format_section("Sources", source_lines(((n, research.sources[n - 1]) for n in sorted(cited)), share)),
        earlier
        and format_section("The earlier report, which the user asked to have revised", report_lines(earlier, share)),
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
    elif needed := [each for each in sentence.citations if f"s{each.source}" not in verdict.irrelevant]:
        sentence.accepted, sentence.citations = True, needed
    else:
        sentence.fault = "it states a fact and has no quote for it"


def _build_report(research: ResearchState, draft: ReportDraft, verdicts: list[ActionVerdict]) -> Report:
    accepted = {f"t{number}": each for number, each in enumerate(draft.sentences, 1) if each.accepted}
    cited = list(dict.fromkeys(citation.source for each in accepted.values() for citation in each.citations))
    shown_by = {each.id: accepted.keys() & each.sentences for each in verdicts if each.carried_out}
    evidence = [shown_by.get(f"a{number}", set()) for number in range(1, len(research.actions) + 1)]

    def published(id: str) -> ReportSentence:
        citations = [
            each.model_copy(update={"source": cited.index(each.source) + 1}) for each in accepted[id].citations
        ]
        actions = [number for number, ids in enumerate(evidence, 1) if id in ids]
        # The action with the fewest sentences gives the colour, so that each is likely to show somewhere.
        actions.sort(key=lambda number: len(evidence[number - 1]))
        return ReportSentence(text=accepted[id].text, citations=citations, actions=actions)

    sections = []
    for heading, ids in groupby(accepted, key=lambda id: accepted[id].heading):
        paragraphs = groupby(ids, key=lambda id: (accepted[id].paragraph, accepted[id].bullet))
        parts = [ReportParagraph(sentences=list(map(published, its)), bullet=bullet) for (_, bullet), its in paragraphs]
        sections.append(ReportSection(heading=heading, paragraphs=parts))
    return Report(
        title=draft.title,
        question=research.question,
        since_year=research.since_year,
        sections=sections,
        sources=[research.sources[number - 1] for number in cited],
        actions=list(_action_outcomes(research, draft, verdicts, evidence)),
        searches=research.searches,
        removed=len(draft.sentences) - len(accepted),
    )


def _action_outcomes(
    research: ResearchState, draft: ReportDraft, verdicts: list[ActionVerdict], evidence: list[set[str]]
) -> Iterator[ResearchActionOutcome]:
    """An action is carried out only if the fact checker points to a sentence that does it, and that sentence stays."""
    by_id = {each.id: each for each in verdicts}
    for number, (action, ids) in enumerate(zip(research.actions, evidence, strict=True), 1):
        verdict, admitted = by_id.get(f"a{number}"), draft.not_done.get(action.id)
        if verdict is None:
            reason = "The fact checker gave no verdict on it."
        elif verdict.carried_out:
            reason = "No sentence that carries it out passed the fact check."
        else:
            reason = admitted or strip_links_and_citations(verdict.reason) or "The report does not do it."
        yield ResearchActionOutcome(
            **action.model_dump(include={"id", "text", "group", "basis", "inference_id"}),
            carried_out=bool(ids),
            reason="" if ids else reason,
        )
