"""The parts that the research prompts share. Whatever comes from outside is put on one line, behind a mark of ours."""

from collections.abc import Iterable, Iterator

from asusual.core.constraints import Request
from asusual.core.report import Report, ReportSource
from asusual.core.runs.inputs import MAX_REQUEST_CHARS
from asusual.core.runs.research_state import DraftSentence, ReportDraft, ResearchState
from asusual.core.text.strings import truncate_line
from asusual.tools.chat.prompting import format_section, join_lines

_SOURCE_DESCRIPTIONS = {"paper": "a paper's abstract", "page": "a web page", "document": "the user's own document"}


def request_lines(request: Request, question: str | None = None) -> str:
    """`question` stands in for a follow-up's own words. Another kind of last request may be what "that" means."""
    last = request.previous if request.previous and not request.previous.report else None
    answers = (f"{id}: {truncate_line(answer, 500) or 'no preference'}" for id, answer in request.answers.items())
    return join_lines(
        f"Today: {request.now:%Y-%m-%d}",
        last
        and f"Last request: {truncate_line(last.request, 300)} (answer: {truncate_line(last.answer or 'none', 600)})",
        f"Request: {truncate_line(question or request.text, MAX_REQUEST_CHARS)}",
        format_section("The user added", answers),
    )


def action_lines(research: ResearchState, *, with_basis: bool) -> Iterator[str]:
    for number, action in enumerate(research.actions, 1):
        yield f"a{number} {truncate_line(action.text, 2_000)}"
        if with_basis and action.basis:
            yield f"   known of the user: {truncate_line(action.basis, 600)}"


def source_lines(numbered: Iterable[tuple[int, ReportSource]], share: float) -> Iterator[str]:
    for number, source in numbered:
        name = " | ".join(filter(None, [source.title, source.byline or source.url]))
        yield f"s{number} ({_SOURCE_DESCRIPTIONS[source.kind]}) {truncate_line(name, 500)}"
        for excerpt in source.excerpts:
            yield f"   > {truncate_line(excerpt.text, round(len(excerpt.text) * share) + 1)}"


def draft_lines(draft: ReportDraft) -> Iterator[str]:
    yield f"# {draft.title}"
    previous: DraftSentence | None = None
    for number, sentence in enumerate(draft.sentences, 1):
        if previous is None or sentence.heading != previous.heading:
            yield f"## {sentence.heading}"
        if previous is None or sentence.paragraph != previous.paragraph:
            yield "(bullet point)" if sentence.bullet else "(paragraph)"
        state = "accepted" if sentence.accepted else f"rejected: {sentence.fault}" if sentence.fault else "to check"
        yield f"t{number} [{state}] {sentence.text}"
        for citation in sentence.citations:
            yield f'   s{citation.source} "{truncate_line(citation.quote, 1_000)}"'
        previous = sentence


def report_lines(report: Report, share: float) -> Iterator[str]:
    for part in report.sections:
        text = " ".join(sentence.text for paragraph in part.paragraphs for sentence in paragraph.sentences)
        yield f"## {part.heading}"
        yield truncate_line(text, round(len(text) * share) + 1)
