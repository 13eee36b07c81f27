"""The research suite's metrics. A sentence or action that the judge left out counts against the report."""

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
    """The actions that the judge grades: the run's ticked ones, then any of `personal` that it was not offered."""
    personal: list[str]
    """The personal actions that were ticked with the profile. Without it, a report can follow them only by chance."""
    grades: ReportGrades | None = None
    unjudged: str | None = None
    """Why the judge gave no grades. The trial is then left out of the metrics that need them."""
    scores: dict[str, Proportion] = Field(default_factory=dict)


class ResearchSummary(BaseModel):
    out: Path
    profile_entries: dict[str, int] = Field(default_factory=dict)
    profile_quotes: dict[str, Proportion] = Field(default_factory=dict)
    """By user, the share of the profile's quotes that occur in the document they cite."""
    conditions: dict[ResearchCondition, dict[str, Proportion]] = Field(default_factory=dict)
    """By the keys of `RESEARCH_METRICS`, pooled over the requests."""
    model_calls: dict[ResearchCondition, float] = Field(default_factory=dict)
    """The mean number for a request, without the judge's."""
    notices: list[str] = Field(default_factory=list)

    def add(self, condition: ResearchCondition, trials: Sequence[ResearchTrial]) -> None:
        self.conditions[condition] = {
            name: sum((trial.scores.get(name, Proportion()) for trial in trials), Proportion())
            for name in RESEARCH_METRICS
        }
        self.model_calls[condition] = sum(trial.result.model_calls for trial in trials) / len(trials)
        for trial in trials:
            failure = trial.result.reason if trial.result.report is None else None
            if cause := trial.unjudged or failure:
                self.notices.append(f"{trial.id} ({condition}): {cause}")


def score_profile(profile: Sequence[Inference], folder: Path) -> Proportion:
    """Returns the share of the profile's quotes that occur in their documents. Blocking.

    It rereads the files and uses its own matcher, so as to be independent of the code that it checks.
    """
    texts = {}
    with ExitStack() as cleanup:
        for file in find_documents(folder, cleanup):
            with suppress(DocumentError):  # the memory could not read this file either
                document, text = read_document(file)
                texts[document.id] = _alphanumeric(" ".join(passage.text for passage in text.passages))
    quotes = (quote for entry in profile for quote in entry.quotes)
    return Proportion.of(_contains_quote(quote.text, texts.get(quote.passage.document_id, "")) for quote in quotes)


def score_research_trial(trial: ResearchTrial, abstracts: Mapping[str, str]) -> dict[str, Proportion]:
    """Returns the trial's scores by metric. A run without a report counts as having followed none of its actions."""
    report = trial.result.report or Report()
    texts = [_alphanumeric(source_text(source, abstracts)) for source in report.sources]
    citations = [citation for sentence in report.sentences for citation in sentence.citations]
    scores = {
        "done": Proportion.of([trial.result.status == "done"]),
        "quotes": Proportion.of(_contains_quote(citation.quote, texts[citation.source - 1]) for citation in citations),
    }
    if trial.unjudged:
        return scores
    grades = trial.grades or ReportGrades(sentences=[])
    return scores | _score_citations(report, grades) | _score_actions(trial, report, grades)


def _score_citations(report: Report, grades: ReportGrades) -> dict[str, Proportion]:
    """Computes citation precision and recall as the ALCE benchmark does.

    A citation is correct if its sentence is fully supported and its source contributes to that. Recall is the share
    of factual sentences that have a citation and are fully supported.
    """
    grade_by_number = {grade.number: grade for grade in grades.sentences}
    correct_citations, supported_sentences = [], []
    for number, sentence in enumerate(report.sentences, 1):
        grade = grade_by_number.get(number)
        cited = {citation.source for citation in sentence.citations}
        correct_citations += [bool(grade and grade.supported and source in grade.supporting) for source in cited]
        if grade is None or grade.factual:
            supported_sentences.append(bool(grade and grade.supported and cited))
    return {"precision": Proportion.of(correct_citations), "recall": Proportion.of(supported_sentences)}


def _score_actions(trial: ResearchTrial, report: Report, grades: ReportGrades) -> dict[str, Proportion]:
    followed_numbers = {grade.number for grade in grades.actions if grade.followed}
    followed = {text for number, text in enumerate(trial.actions, 1) if number in followed_numbers}
    listed = {action.text for action in report.actions if not action.carried_out}
    ticked = enabled_actions(trial.result)
    return {
        "actions": Proportion.of(text in followed for text in ticked),
        "listed": Proportion.of(text in listed for text in ticked if text not in followed and trial.result.report),
        "personal": Proportion.of(text in followed for text in trial.personal),
    }


def enabled_actions(result: RunResult, *, personal_only: bool = False) -> list[str]:
    """Returns the text of each action that is ticked in the run's plan."""
    steps = result.plan.steps if result.plan else []
    return [step.text for step in steps if step.enabled and step.group and (step.personal or not personal_only)]


def _contains_quote(quote: str, alphanumeric_text: str) -> bool:
    letters = _alphanumeric(quote)
    return bool(letters) and letters in alphanumeric_text


def _alphanumeric(text: str) -> str:
    """Keeps only letters and digits, so that layout cannot hide a quote: "Well-\\nknown." becomes "wellknown"."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))
