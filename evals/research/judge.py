"""Has a model grade a report. It sees the whole sources, and none of the run's own quotes, colours or checks."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel, Field

from asusual.core.report import Report, ReportSource
from asusual.core.text.strings import truncate_line
from asusual.nodes.research.rendering import citation_marks, source_details
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import format_section, join_lines, load_prompt

SYSTEM_PROMPT = load_prompt(__file__, "judge.md")
MAX_SOURCE_CHARS = 12_000


class SentenceGrade(BaseModel):
    number: int
    factual: bool
    supporting: list[int] = Field(default_factory=list, max_length=8)
    supported: bool


class ActionGrade(BaseModel):
    number: int
    reason: str = Field(default="", max_length=300)
    followed: bool


class ReportGrades(BaseModel):
    sentences: list[SentenceGrade] = Field(max_length=100)
    actions: list[ActionGrade] = Field(default_factory=list, max_length=48)


async def grade_report(
    chat: Chat, report: Report, actions: Sequence[str], abstracts: Mapping[str, str]
) -> ReportGrades:
    """Grades each sentence and each action. Raises `NoModelAnswer` if the model gives no answer.

    `abstracts` has the corpus's abstracts, by the paper's title as it appears in a report.
    """
    sources = (
        f"[{number}] {truncate_line(f'{source.title} | {source_details(source)}', 500)}\n"
        f"    {truncate_line(source_text(source, abstracts), MAX_SOURCE_CHARS)}"
        for number, source in enumerate(report.sources, 1)
    )
    prompt = join_lines(
        format_section("Sources", sources),
        f"Request: {truncate_line(report.question, 2_000)}",
        format_section("Report", _numbered_report_lines(report)),
        format_section("Actions", (f"{number}. {truncate_line(text, 600)}" for number, text in enumerate(actions, 1))),
    )
    return await chat.ask(SYSTEM_PROMPT, prompt, ReportGrades)


def _numbered_report_lines(report: Report) -> list[str]:
    """Returns the report with one sentence on each line, numbered as the grades refer to them."""
    lines = []
    number = 0
    for section in report.sections:
        lines.append(f"## {section.heading}")
        for paragraph in section.paragraphs:
            lines.append("(bullet point)" if paragraph.bullet else "(paragraph)")
            for sentence in paragraph.sentences:
                number += 1
                lines.append(f"{number}. {sentence.text} {citation_marks(sentence)}".rstrip())
    return lines


def source_text(source: ReportSource, abstracts: Mapping[str, str]) -> str:
    """Returns the text to check citations against. It is empty for a paper outside the corpus, so those fail."""
    if source.kind == "paper":
        return abstracts.get(source.title, "")
    return " … ".join(excerpt.text for excerpt in source.excerpts)
