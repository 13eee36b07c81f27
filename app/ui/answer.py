"""Splits a run's answer into lines and spans, so that a template can add links and mark what constraints shaped."""

import re
from dataclasses import dataclass, field

from asusual.core.results import RunResult

# Matches "[3]" or "https://shop.example/item". The group makes `split` keep the matches.
_CITATION_OR_URL = re.compile(r"(\[\d{1,3}\]|https?://\S+)")
# Matches an entry in a report's sources: "3. A title https://a.example" gives ("3", "https://a.example").
_SOURCE_LINE = re.compile(r"^(\d+)\. .*?(https?://\S+)$", re.MULTILINE)


@dataclass
class AnswerSpan:
    text: str
    constraint_index: int | None = None
    """The index in `RunResult.constraints` of the constraint that shaped this text."""
    url: str | None = None


@dataclass
class AnswerLine:
    is_heading: bool = False
    spans: list[AnswerSpan] = field(default_factory=list)


def build_answer_lines(result: RunResult) -> list[AnswerLine]:
    """Returns the answer's non-empty lines. Only a research report has headings."""
    index_by_id = {constraint.id: index for index, constraint in enumerate(result.constraints)}
    parts = [(part.text, index_by_id.get(part.constraint_id or "")) for part in result.parts]
    is_report = bool(result.intent and result.intent.report)
    links = _link_targets(result, is_report)

    lines = [AnswerLine()]
    for part_text, constraint_index in parts or [(result.answer or "", None)]:
        for line_index, text in enumerate(part_text.split("\n")):
            if line_index > 0:
                lines.append(AnswerLine())
            line = lines[-1]
            if is_report and not line.spans and text.startswith("## "):
                line.is_heading = True
                text = text.removeprefix("## ")
            pieces = _CITATION_OR_URL.split(text) if constraint_index is None else [text]
            line.spans += [AnswerSpan(piece, constraint_index, links.get(piece)) for piece in pieces if piece]
    return [line for line in lines if line.spans]


def _link_targets(result: RunResult, is_report: bool) -> dict[str, str]:
    """Maps each URL or citation that may become a link to its target. Only pages that the run opened are linked."""
    opened = {result.final_url, *(step.url for step in result.steps), *(source.url for source in result.sources)}
    links = {url: url for url in opened if url}
    if is_report:
        links |= {f"[{number}]": url for number, url in _SOURCE_LINE.findall(result.answer or "") if url in opened}
    return links
