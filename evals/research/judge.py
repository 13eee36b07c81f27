"""Grades a report. The judge sees whole sources, and none of the run's own quotes, colours or verdicts."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel, Field

from asusual.core.report import Report, Source
from asusual.nodes.research.rendering import citation_marks, details
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import clip, instructions, joined, section

SYSTEM = instructions(__file__, "judge.md")
LONGEST_SOURCE = 12_000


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


async def grade(chat: Chat, report: Report, actions: Sequence[str], abstracts: Mapping[str, str]) -> ReportGrades:
    """`abstracts` are the corpus's own, by the title as a report has it. Raises `NoAnswer`."""
    sources = (
        f"[{number}] {clip(f'{source.title} | {details(source)}', 500)}\n"
        f"    {clip(text_of(source, abstracts), LONGEST_SOURCE)}"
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
    prompt = joined(
        section("Sources", sources),
        f"Request: {clip(report.question, 2_000)}",
        section("Report", lines),
        section("Actions", (f"{number}. {clip(text, 600)}" for number, text in enumerate(actions, 1))),
    )
    return await chat.ask(SYSTEM, prompt, ReportGrades)


def text_of(source: Source, abstracts: Mapping[str, str]) -> str:
    """A paper that is not in the corpus has no text, so nothing that cites it is supported."""
    if source.kind == "paper":
        return abstracts.get(source.title, "")
    return " … ".join(excerpt.text for excerpt in source.excerpts)
