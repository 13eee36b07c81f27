"""A run's result, the events that report its progress, and the user's reply to a pause."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from asusual.core.constraints import Constraint, Intent, Question, Resolution
from asusual.core.execution import Change, Check, Note, Plan, Stage, Step
from asusual.core.failures import Failure
from asusual.core.report import Report
from asusual.core.runs.usage import Usage

RunStatus = Literal["done", "partial", "failed", "needs_input"]


class Part(BaseModel):
    """A piece of an answer, and the constraint that shaped it, if one did."""

    text: str
    constraint_id: str | None = None


class PlanEdit(BaseModel):
    """An edit of a plan that has not been run: it was refused, or the user has yet to confirm how it was understood."""

    plan: Plan
    constraints: list[Constraint] = Field(default_factory=list)
    """The constraints that the reply sent with `plan`."""
    readings: dict[str, str] = Field(default_factory=dict)
    """How the user's own words were understood, by step id."""
    refusal: str | None = None
    """Why it cannot be run."""
    refused_step: str | None = None
    """The id of the step at fault, if the refusal concerns a single step."""


class RunResult(BaseModel):
    run_id: str
    status: RunStatus
    request: str = ""
    start_url: str | None = None
    reviewed: bool = False
    """Whether the user was asked to review the plan."""
    used_profile: bool = False
    """Whether it ran with the user's saved logins."""
    thread_id: str | None = None
    started: datetime | None = None
    answer: str | None = None
    """What was done, to what, at what price and why that one; or the answer to the request's question."""
    parts: list[Part] = Field(default_factory=list)
    """The answer in pieces, each with the constraint that shaped it. A sentence on how it was reached may follow."""
    output: dict[str, Any] | None = None
    """The answer in the shape of `output_schema`."""
    report: Report | None = None
    """The report, for a research request. `answer` then holds it as Markdown."""
    final_url: str | None = None
    reason: str | None = None
    """Why the run is not done. It starts with any changes that were made nevertheless."""
    failure: Failure | None = None
    """The cause as a value, and what to try. A run that waits at a login or a bot wall has one too."""
    changes: list[Change] = Field(default_factory=list)
    """What the run changed on sites, or may have, however it ended."""
    stage: Stage | None = None
    """Where a run that is not done went wrong."""
    resumable: bool = False
    """Whether it was interrupted or is still under way, so that `resume` needs no reply."""
    intent: Intent | None = None
    constraints: list[Constraint] = Field(default_factory=list)
    checks: list[Check] = Field(default_factory=list)
    task_checks: list[Check] = Field(default_factory=list)
    """The checks of the task itself: its subject, quantity and outcomes, and the request as a whole."""
    not_applied: list[Check] = Field(default_factory=list)
    """The checks that were not met when the run ended. `seen` gives the reason."""
    plan: Plan | None = None
    plan_edit: PlanEdit | None = None
    """While the plan is under review: the last edit that was sent. `plan` is still as it was offered."""
    steps: list[Step] = Field(default_factory=list)
    skills: list[str] = Field(default_factory=list)
    """The ids of the skills that the run replayed, wholly or in part."""
    sources: list[Note] = Field(default_factory=list)
    """What was read, and on which page."""
    downloads: list[str] = Field(default_factory=list)
    questions: list[Question] = Field(default_factory=list)
    notices: list[str] = Field(default_factory=list)
    model_calls: int = 0
    tokens: int = 0
    usage: dict[str, Usage] = Field(default_factory=dict)
    """Calls and tokens by role."""
    seconds: float = 0.0


class Reply(BaseModel):
    """The user's reply to a paused run. Give the field that its question calls for."""

    answers: dict[str, str] = Field(default_factory=dict)
    """By question id. An empty answer means "no preference"."""
    approve: bool | None = None
    plan: Plan | None = None
    constraints: list[Constraint] | None = None
    """With a reviewed plan: replacements, by id, and additions."""
    confirm_reading: bool = False
    """With a reviewed plan: if the user wrote any step, pause again to show how it was understood."""
    in_reply_to: str | None = None
    """The text of the question that the user saw. If the run now waits for another, the reply is refused."""


class Started(BaseModel):
    type: Literal["started"] = "started"
    run_id: str


class Resolved(BaseModel):
    type: Literal["resolved"] = "resolved"
    resolution: Resolution


class Planned(BaseModel):
    type: Literal["planned"] = "planned"
    plan: Plan


class Stepped(BaseModel):
    type: Literal["stepped"] = "stepped"
    step: Step
    screenshot: str | None = None
    """A JPEG in base64, if the run was asked for them."""


class Finished(BaseModel):
    type: Literal["finished"] = "finished"
    result: RunResult


Progress = Started | Resolved | Planned | Stepped | Finished
