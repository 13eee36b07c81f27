"""Grades a report. The judge sees whole sources, and none of the run's own quotes, colours or verdicts."""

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
    """`abstracts` are the corpus's own, by the title as a report has it. Raises `NoAnswer`."""
    sources = (
        f"[{number}] {truncate_line(f'{source.title} | {source_details(source)}', 500)}\n"
        f"    {truncate_line(source_text(source, abstracts), MAX_SOURCE_CHARS)}"
        for number, source in enumerate(report.sources, 1)
    )
    lines, number = [], 0
    for part in report.sections:
        lines.append(f"## {part.heading}")
        for paragraph in part.paragraphs:
            lines.append("(bullet point)" if paragraph.bullet else "(paragraph)")
            for sentence in paragraph.sentences:
                number += 1
                lines.append(f"{number}. {sentence.text} {citation_marks(sentence)}".rstrip())
    prompt = join_lines(
        format_section("Sources", sources),
        f"Request: {truncate_line(report.question, 2_000)}",
        format_section("Report", lines),
        format_section("Actions", (f"{number}. {truncate_line(text, 600)}" for number, text in enumerate(actions, 1))),
    )
    return await chat.ask(SYSTEM_PROMPT, prompt, ReportGrades)


def source_text(source: ReportSource, abstracts: Mapping[str, str]) -> str:
    """A paper that is not in the corpus has no text, so nothing that cites it is supported."""
    if source.kind == "paper":
        return abstracts.get(source.title, "")
    return " … ".join(excerpt.text for excerpt in source.excerpts)
