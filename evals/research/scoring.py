"""The research suite's figures. A verdict that the judge left out counts against the report."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from asusual.core.documents import Inference
from asusual.core.errors import DocumentError
from asusual.core.report import Report
from asusual.core.results import RunResult
from asusual.evals.research.judge import ReportGrades, source_text
from asusual.memory.documents.files import find_documents, read_document

ResearchCondition = Literal["ours", "no-profile"]
RESEARCH_METRICS = {
    "done": "runs that ended done",
    "quotes": "citations whose quote is real",
    "precision": "citation precision",
    "recall": "citation recall",
    "actions": "ticked actions followed",
    "listed": "of the others, listed as not carried out",
    "personal": "personal actions followed",
}


class Proportion(BaseModel):
    hits: int = 0
    total: int = 0

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> "Proportion":
        outcomes = list(outcomes)
        return cls(hits=sum(outcomes), total=len(outcomes))

    def __add__(self, other: "Proportion") -> "Proportion":
        return Proportion(hits=self.hits + other.hits, total=self.total + other.total)

    def __str__(self) -> str:
        return f"{self.hits / self.total:.2f} ({self.hits} of {self.total})" if self.total else "-"


class ResearchTrial(BaseModel):
    """One request under one condition."""

    id: str
    condition: ResearchCondition
    result: RunResult
    actions: list[str]
    """Those put to the judge: the run's ticked ones, and then any of `personal` that it was not offered."""
    personal: list[str]
    """The personal actions that were ticked with the profile. Without it, a report can follow them only by chance."""
    grades: ReportGrades | None = None
    unjudged: str | None = None
    """Why the judge gave no grades for a report. The trial is then in no figure that needs them."""
    scores: dict[str, Proportion] = Field(default_factory=dict)


class ResearchSummary(BaseModel):
    out: Path
    profile_entries: dict[str, int] = Field(default_factory=dict)
    profile_quotes: dict[str, Proportion] = Field(default_factory=dict)
    """By user, the share that stand in the document which they name."""
    conditions: dict[ResearchCondition, dict[str, Proportion]] = Field(default_factory=dict)
    """By the keys of `RESEARCH_METRICS`, pooled over the requests."""
    model_calls: dict[ResearchCondition, float] = Field(default_factory=dict)
    """The mean for a request, without the judge's."""
    notices: list[str] = Field(default_factory=list)

    def add(self, condition: ResearchCondition, trials: Sequence[ResearchTrial]) -> None:
        self.conditions[condition] = {
            name: sum((trial.scores.get(name, Proportion()) for trial in trials), Proportion())
            for name in RESEARCH_METRICS
        }
        self.model_calls[condition] = sum(trial.result.model_calls for trial in trials) / len(trials)
        for trial in trials:
            if cause := trial.unjudged or (trial.result.report is None and trial.result.reason):
                self.notices.append(f"{trial.id} ({condition}): {cause}")


def score_profile(profile: Sequence[Inference], folder: Path) -> Proportion:
    """Reads the files again, and compares with a matcher of its own. Blocking."""
    texts = {}
    with ExitStack() as cleanup:
        for file in find_documents(folder, cleanup):
            with suppress(DocumentError):  # it was not added either
                document, text = read_document(file)
                texts[document.id] = _alphanumeric(" ".join(passage.text for passage in text.passages))
    quotes = (quote for entry in profile for quote in entry.quotes)
    return Proportion.of(_contains_quote(quote.text, texts.get(quote.passage.document_id, "")) for quote in quotes)


def score_research_trial(trial: ResearchTrial, abstracts: Mapping[str, str]) -> dict[str, Proportion]:
    """A run that gave no report has followed none of its actions."""
    report, grades = trial.result.report or Report(), trial.grades or ReportGrades(sentences=[])
    texts = [_alphanumeric(source_text(source, abstracts)) for source in report.sources]
    citations = (citation for sentence in report.sentences for citation in sentence.citations)
    by_code = {
        "done": Proportion.of([trial.result.status == "done"]),
        "quotes": Proportion.of(_contains_quote(each.quote, texts[each.source - 1]) for each in citations),
    }
    if trial.unjudged:
        return by_code
    by_number = {each.number: each for each in grades.sentences}
    precise, covered = [], []
    for number, sentence in enumerate(report.sentences, 1):
        grade, cited = by_number.get(number), {citation.source for citation in sentence.citations}
        # As in ALCE, a citation counts only if its sentence is wholly supported and the source plays a part in that.
        precise += [bool(grade and grade.supported and source in grade.supporting) for source in cited]
        covered += [bool(grade and grade.supported and cited)] if grade is None or grade.factual else []
    numbers = {each.number for each in grades.actions if each.followed}
    followed = {text for number, text in enumerate(trial.actions, 1) if number in numbers}
    listed = {action.text for action in report.actions if not action.carried_out}
    ticked = enabled_actions(trial.result)
    return by_code | {
        "precision": Proportion.of(precise),
        "recall": Proportion.of(covered),
        "actions": Proportion.of(text in followed for text in ticked),
        "listed": Proportion.of(text in listed for text in ticked if text not in followed and trial.result.report),
        "personal": Proportion.of(text in followed for text in trial.personal),
    }


def enabled_actions(result: RunResult, *, personal_only: bool = False) -> list[str]:
    steps = result.plan.steps if result.plan else []
    return [step.text for step in steps if step.enabled and step.group and (step.personal or not personal_only)]


def _contains_quote(quote: str, letters: str) -> bool:
    return bool(wanted := _alphanumeric(quote)) and wanted in letters


def _alphanumeric(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))
