"""The sections that the research prompts share.

Text from outside is put on a single line after an id or a marker, so that it cannot imitate the prompt's structure.
"""

from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import Field

from asusual.core.constraints import Request
from asusual.core.report import Report, ReportSource
from asusual.core.runs.inputs import MAX_REQUEST_CHARS
from asusual.core.runs.research_state import DraftSentence, ReportDraft, ResearchState
from asusual.core.text.strings import truncate_line
from asusual.tools.chat.prompting import format_section, join_lines

ShortId = Annotated[str, Field(max_length=6)]
"""An id such as "s12" or "a3", as a model's reply repeats it."""

_SOURCE_DESCRIPTIONS = {"paper": "a paper's abstract", "page": "a web page", "document": "the user's own document"}


def request_lines(request: Request, question: str | None = None) -> str:
    """Returns the date, the request and the user's answers. `question` replaces the text of a follow-up.

    A previous request that produced no report is included, because a word such as "that" may refer to it.
    """
    previous, previous_line = request.previous, None
    if previous and not previous.report:
        previous_answer = truncate_line(previous.answer or "none", 600)
        previous_line = f"Last request: {truncate_line(previous.request, 300)} (answer: {previous_answer})"
    answers = (f"{key}: {truncate_line(answer, 500) or 'no preference'}" for key, answer in request.answers.items())
    return join_lines(
        f"Today: {request.now:%Y-%m-%d}",
        previous_line,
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
        yield f"t{number} [{_sentence_state(sentence)}] {sentence.text}"
        for citation in sentence.citations:
            yield f'   s{citation.source} "{truncate_line(citation.quote, 1_000)}"'
        previous = sentence


def _sentence_state(sentence: DraftSentence) -> str:
    if sentence.accepted:
        return "accepted"
    return f"rejected: {sentence.fault}" if sentence.fault else "to check"


def report_lines(report: Report, share: float) -> Iterator[str]:
    for section in report.sections:
        text = " ".join(sentence.text for paragraph in section.paragraphs for sentence in paragraph.sentences)
        yield f"## {section.heading}"
        yield truncate_line(text, round(len(text) * share) + 1)
