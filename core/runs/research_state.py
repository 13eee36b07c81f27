"""The state of a research run, between its plan and its report."""

from pydantic import BaseModel, Field

from asusual.core.execution import Plan, PlanStep
from asusual.core.report import Citation, Report, ReportSearch, ReportSource


class DraftSentence(BaseModel):
    text: str
    citations: list[Citation] = Field(default_factory=list)
    """Only those whose quotes code has found. They count into `ResearchState.sources`."""
    heading: str
    paragraph: int
    bullet: bool = False
    accepted: bool = False
    """The fact checker has passed it."""
    fault: str | None = None
    """Why code or the fact checker turned it down."""


class ReportDraft(BaseModel):
    """The writer's text. Nothing of it is shown until it has been checked."""

    title: str = ""
    sentences: list[DraftSentence] = Field(default_factory=list)
    not_done: dict[str, str] = Field(default_factory=dict)
    """By action id, why the writer says that it could not be carried out."""
    searches: list[str] = Field(default_factory=list)
    """Search terms by which the writer hopes to find what those actions lack."""


class ResearchState(BaseModel):
    plan: Plan = Field(default_factory=Plan)
    """Searches, pages to read and actions. The browser's own plan is `Job.plan`."""
    question: str = ""
    """The request, or for a revision the one that the earlier report answered."""
    is_revision: bool = False
    since_year: int | None = None
    own_documents_only: bool = False
    unread: list[str] = Field(default_factory=list)
    """The addresses that are still to be opened."""
    sources: list[ReportSource] = Field(default_factory=list)
    searches: list[ReportSearch] = Field(default_factory=list)
    problems: list[str] = Field(default_factory=list)
    """Sources that were to be read and could not be. With any, the run is not `done`."""
    draft: ReportDraft | None = None
    drafts: int = 0
    """How many this run has written."""
    missing: str = ""
    """What the fact checker found that the request asks for and the report lacks."""
    report: Report | None = None

    @property
    def actions(self) -> list[PlanStep]:
        """The ticked ones."""
        return [step for step in self.plan.steps if step.enabled and step.group]

    def enabled_steps(self, kind: str) -> list[PlanStep]:
        """The other ticked steps: `search` terms, a page to `open`, or the `task` of searching in the browser."""
        return [step for step in self.plan.steps if step.enabled and not step.group and step.kind == kind]
