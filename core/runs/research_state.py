"""The state of a research run, between its plan and its report."""

from pydantic import BaseModel, Field

from asusual.core.execution import Plan, PlanStep
from asusual.core.report import Citation, Report, ReportSearch, ReportSource


class DraftSentence(BaseModel):
    text: str
    citations: list[Citation] = Field(default_factory=list)
    """The citations whose quotes were found in their sources. Their numbers refer to `ResearchState.sources`."""
    heading: str
    paragraph: int
    bullet: bool = False
    accepted: bool = False
    """Whether the fact checker has passed it."""
    fault: str | None = None
    """Why it was rejected, by code or by the fact checker."""


class ReportDraft(BaseModel):
    """The writer's text. None of it is shown until it has been checked."""

    title: str = ""
    sentences: list[DraftSentence] = Field(default_factory=list)
    not_done: dict[str, str] = Field(default_factory=dict)
    """The writer's reason for each research action that it could not carry out, by action id."""
    searches: list[str] = Field(default_factory=list)
    """Search terms that the writer suggests, to find the sources that those actions need."""


class ResearchState(BaseModel):
    plan: Plan = Field(default_factory=Plan)
    """The searches, pages to read and research actions. The plan for the browser is `Job.plan`."""
    question: str = ""
    """The request, or for a revision the one that the earlier report answered."""
    is_revision: bool = False
    since_year: int | None = None
    own_documents_only: bool = False
    unread: list[str] = Field(default_factory=list)
    """The URLs that are still to be opened."""
    sources: list[ReportSource] = Field(default_factory=list)
    searches: list[ReportSearch] = Field(default_factory=list)
    problems: list[str] = Field(default_factory=list)
    """A sentence on each source that could not be read. If there are any, the run is not `done`."""
    draft: ReportDraft | None = None
    drafts: int = 0
    """How many drafts this run has written."""
    missing: str = ""
    """What the fact checker found that the request asks for and the report lacks."""
    report: Report | None = None

    @property
    def actions(self) -> list[PlanStep]:
        """The enabled research actions."""
        return [step for step in self.plan.steps if step.enabled and step.group]

    def enabled_steps(self, kind: str) -> list[PlanStep]:
        """Returns the enabled steps of a kind, without the research actions.

        The kinds are `search` (search terms), `open` (a page to read) and `task` (a search in the browser).
        """
        return [step for step in self.plan.steps if step.enabled and not step.group and step.kind == kind]
