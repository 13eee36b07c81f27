"""A run's answer as headings and paragraphs of plain text, with the parts that constraints shaped kept apart."""

import re
from dataclasses import dataclass, field

from asusual.core.results import RunResult

_CITATION_OR_URL = re.compile(r"(\[\d{1,3}\]|https?://\S+)")
_SOURCE_LINE = re.compile(r"^(\d+)\. .*?(https?://\S+)$", re.MULTILINE)


@dataclass
class AnswerSpan:
    text: str
    constraint_index: int | None = None
    """The position of the constraint that shaped it."""
    url: str | None = None


@dataclass
class AnswerLine:
    is_heading: bool = False
    spans: list[AnswerSpan] = field(default_factory=list)


def build_answer_lines(result: RunResult) -> list[AnswerLine]:
    """An address or a report's citation becomes a link only if the run opened that page."""
    positions = {constraint.id: n for n, constraint in enumerate(result.constraints)}
    parts = [(part.text, positions.get(part.constraint_id or "")) for part in result.parts]
    opened = {result.final_url, *(step.url for step in result.steps), *(note.url for note in result.sources)}
    links = {url: url for url in opened if url}
    is_report = bool(result.intent and result.intent.report)
    if is_report:
        links |= {f"[{n}]": url for n, url in _SOURCE_LINE.findall(result.answer or "") if url in opened}
    lines = [AnswerLine()]
    for text, constraint in parts or [(result.answer or "", None)]:
        for n, piece in enumerate(text.split("\n")):
            if n:
                lines.append(AnswerLine())
            if is_report and not lines[-1].spans and piece.startswith("## "):
                lines[-1].is_heading, piece = True, piece.removeprefix("## ")
            bits = _CITATION_OR_URL.split(piece) if constraint is None else [piece]
            lines[-1].spans += [AnswerSpan(bit, constraint, links.get(bit)) for bit in bits if bit]
    return [line for line in lines if line.spans]
