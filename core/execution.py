"""Plans, and what the roles tell each other while one is carried out."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from asusual.core.constraints import Constraint, Intent, Need, Request
from asusual.core.failures import Cause
from asusual.core.habits import SiteNotes
from asusual.core.history import EpisodeTrail
from asusual.core.page import Action, Exchange, Item, Page, Risk
from asusual.core.report import ActionGroup
from asusual.core.skills import Skill, SkillCall

Stage = Literal["retrieval", "extraction", "planning", "action", "loop", "termination", "environment"]


StepKind = Literal["open", "search", "refine", "fill", "pick", "act", "answer", "task", "skill"]


class PlanStep(BaseModel):
    id: str
    kind: StepKind = "task"
    """A `task` is any step in free words. A `skill` is the replay of `Job.skill`."""
    text: str
    value: str | None = None
    """The URL to open or the text to search for."""
    constraint_ids: list[str] = Field(default_factory=list)
    personal: bool = False
    """It comes from the user's profile, not from the request alone."""
    enabled: bool = True
    group: ActionGroup | None = None
    """Set on the actions of a research plan. An action's `value` is the search terms that it needs, if any."""
    basis: str | None = None
    """For a personal action, the profile entry that it rests on, in words."""
    inference_id: str | None = None
    """That entry's id, if it is one of the research profile."""


class Plan(BaseModel):
    steps: list[PlanStep] = Field(default_factory=list)
    obstacle: str | None = None
    """Why there can be no plan."""
    cause: Cause | None = None
    """The kind of that obstacle."""


class Check(BaseModel):
    """Whether one constraint was seen to hold."""

    constraint_id: str
    status: Literal["met", "unmet", "unverified"] = "unverified"
    seen: str = ""
    """What the page showed, in words for the user."""
    remark: str = ""
    """Why a model's proof was rejected, in words for a model. It is never shown to the user."""
    url: str | None = None
    listing: str = ""
    """A digest of the results on show, which tells a site that applies a URL's value from one that echoes it."""
    by: Literal["code", "model"] = "code"
    """Who gave the verdict. A model's rests on words that code then found on the page."""


class Verdict(BaseModel):
    outcome: Literal["worked", "no_effect", "wrong_effect", "blocked", "error_page"]
    seen: str = ""
    cause: Cause | None = None
    """What was in the way, if it is something that the user could remove."""


class Change(BaseModel):
    """Something that a run did to a site, or may have."""

    text: str
    """Such as: click "Place order" on shop.example for $22.95."""
    past: str = ""
    """The same in the past tense. Runs of earlier releases lack it."""
    item: str | None = None
    """The title of the item that it was done to."""
    url: str = ""
    risk: Risk | None = None
    amount: str | None = None
    certain: bool = False
    """The site was seen to take it. Otherwise it may or may not have gone through."""


class Step(BaseModel):
    """One action and what came of it."""

    number: int
    plan_step: str | None = None
    action: Action
    verdict: Verdict
    url_before: str = ""
    url: str = ""
    title: str = ""
    before: str = ""
    after: str = ""
    """Fingerprints of the page."""
    lasting_before: str = ""
    """Of the page before it, without the passing messages of the run's own changes."""
    changes_state: bool = False
    risk: Risk | None = None
    change: Change | None = None
    seconds: float = 0.0
    item: Item | None = None
    """The result that the action opened, or whose control it worked, as the list showed it."""
    line: str = ""
    """The line of the page on which the control stood, if its name alone does not say which it was."""
    entered: dict[str, str] = Field(default_factory=dict)
    """What the fields of the control's form held, by their labels, when the action sent it."""
    writes: list[Exchange] = Field(default_factory=list)
    """The requests other than reads that it sent to the site itself. Other origins' are left out."""
    stored: bool = False
    """The page wrote to the browser's storage."""
    appeared: list[str] = Field(default_factory=list)
    vanished: list[str] = Field(default_factory=list)
    """The first few lines of the page that came and went. On a new page, only its messages count."""
    recovered: bool = False
    """The run was cut off around the action, and the verdict is its journal's or the user's."""


class Clearance(BaseModel):
    """A guard's ruling on one action."""

    ruling: Literal["allow", "ask", "deny"] = "allow"
    changes_state: bool = False
    """It changes something on the site, so it must never be repeated blindly."""
    amount: str | None = None
    """The sum at stake, to which an approval is bound."""
    risk: Risk | None = None
    """What sort of change it is. `keep` can be undone: a cart, a list, a follow. An `unknown` one that is allowed
    is listed as a possible change if the page then sends or stores something."""
    reason: str = ""


class Loop(BaseModel):
    kind: Literal["repeat", "cycle", "no_progress"]
    recovery: Literal["wait", "clear_obstacle", "other_control", "other_route", "replan", "stop"]
    reason: str


class Note(BaseModel):
    """Something read on a page, kept for later steps and for the answer."""

    text: str
    url: str
    title: str = ""
    after_step: int | None = None
    """How many steps the run had taken when it was noted."""
    tool: str | None = None
    """The host's tool that gave it, if it is not from the page."""


class Findings(BaseModel):
    """A policy's own state between its decisions: any fields that JSON can hold. No other role reads them."""

    model_config = ConfigDict(extra="allow")


class Decision(BaseModel):
    """A policy's next move."""

    kind: Literal["act", "step_done", "step_failed", "finish", "need", "hand_over", "skill"]
    """Take `action`; close the current plan step; close all that are left; have `need` looked up in memory;
    pass the browser to the user; or make one of `Job.skills` the job's `skill`, and be asked again."""
    action: Action | None = None
    need: Need | None = None
    skill_id: str | None = None
    values: dict[str, str] = Field(default_factory=dict)
    """For that skill's slots."""
    reason: str = ""
    """Why a step failed or the user is needed, in words for the user."""
    cause: Cause | None = None
    answer: str | None = None
    note: str | None = None
    """A fact from this page to keep."""
    quotes: dict[str, str] = Field(default_factory=dict)
    """By constraint id, words on this page for the checker to look at."""
    revised: list[Constraint] = Field(default_factory=list)
    """Replacements, by id, for soft constraints that the page explains better: a word of the request that turns
    out to be one of a filter's values beats the habit for that filter. A hard one cannot be replaced."""
    skipped: dict[str, str] = Field(default_factory=dict)
    """By constraint id, why the site's controls could not apply it."""
    findings: Findings | None = None
    """Replaces `Trail.findings`."""


class StepResult(BaseModel):
    """How one step of the plan ended."""

    plan_step: str
    done: bool
    reason: str = ""
    cause: Cause | None = None


class HostTool(BaseModel):
    """An action of the host app's own."""

    name: str
    description: str
    parameters: dict[str, Any] = Field(default_factory=dict)
    read_only: bool = False


class Job(BaseModel):
    """What a planner plans and an executor carries out."""

    request: Request
    intent: Intent
    constraints: list[Constraint]
    sites: list[SiteNotes] = Field(default_factory=list)
    plan: Plan = Field(default_factory=Plan)
    setback: str | None = None
    """Why the last plan fell short."""
    amendments: list[str] = Field(default_factory=list)
    """What the user changed in reviewing the plan. It beats the request's own words."""
    tools: list[HostTool] = Field(default_factory=list)
    secrets: list[str] = Field(default_factory=list)
    """Placeholders, such as `{{password}}`, that are filled in at the keyboard."""
    files: list[str] = Field(default_factory=list)
    """Names of the files that may be uploaded."""
    output_schema: dict[str, Any] | None = None
    trails: list[EpisodeTrail] = Field(default_factory=list, exclude=True)
    """How the user has done such tasks. They are read from memory when needed, and never checkpointed."""
    advice: list[str] = Field(default_factory=list)
    """The retriever's `Evidence.advice`."""
    skill: SkillCall | None = None
    """The skill that is being replayed, or was."""
    skills: list[Skill] = Field(default_factory=list, exclude=True)
    """Those that a policy may call for a part of the task. Like the trails, they are never checkpointed."""


class Trail(BaseModel):
    """All that has happened so far. `results`, `skipped` and `findings` start afresh with each plan."""

    steps: list[Step] = Field(default_factory=list)
    results: list[StepResult] = Field(default_factory=list)
    checks: list[Check] = Field(default_factory=list)
    notes: list[Note] = Field(default_factory=list)
    answer: str | None = None
    skipped: dict[str, str] = Field(default_factory=dict)
    """By constraint id, why the policy could not apply it."""
    findings: Findings = Field(default_factory=Findings)
    loop: Loop | None = None
    """What the loop detector made of the last step."""


class Situation(BaseModel):
    job: Job
    trail: Trail
    page: Page
    earlier: list[Page] = Field(default_factory=list)
    """The pages before the latest actions, oldest first. A run that resumes in another process has lost them."""
    moment: Literal["step", "before_action", "final"] = "step"
    """For the checker: after an ordinary step, before `action` acts on an item, or before the run ends."""
    action: Action | None = None
    quotes: dict[str, str] = Field(default_factory=dict)
    """For the checker: the policy's `Decision.quotes`. They are claims, not proof."""

    @property
    def step(self) -> PlanStep | None:
        """The first step of the plan that has not ended."""
        ended = {result.plan_step for result in self.trail.results}
        return next((step for step in self.job.plan.steps if step.enabled and step.id not in ended), None)


class Judgement(BaseModel):
    """A terminator's ruling on the run."""

    outcome: Literal["done", "go_on", "give_up"]
    checks: list[Check] = Field(default_factory=list)
    """Only those that are not `met` are taken: a terminator can lower a check, and never raise one."""
    answer: str | None = None
    output: dict[str, Any] | None = None
    """The answer in the shape of `Job.output_schema`."""
    shaped: dict[str, str] = Field(default_factory=dict)
    """Passages of the answer and the explanation, each with the id of the constraint that shaped it."""
    explanation: str = ""
    """A sentence to follow the answer, on how it was reached."""
    reason: str = ""
    """Why the run is not done, in words for the user."""
    feedback: str = ""
    """With `go_on`: what the next plan is told in place of `reason`."""
    cause: Cause | None = None
    skill_id: str | None = None
    """The skill that the cause is about."""
    stage: Stage | None = None
