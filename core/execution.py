"""Plans, and the types that the roles exchange while one is carried out."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from asusual.core.constraints import Constraint, Intent, Need, Request
from asusual.core.failures import FailureCause
from asusual.core.habits import SiteNotes
from asusual.core.history import EpisodeTrail
from asusual.core.page import Action, HttpExchange, Item, Page, Risk
from asusual.core.report import ResearchActionGroup
from asusual.core.skills import Skill, SkillCall

Stage = Literal["retrieval", "extraction", "planning", "action", "loop", "termination", "environment"]


StepKind = Literal["open", "search", "refine", "fill", "pick", "act", "answer", "task", "skill"]


class PlanStep(BaseModel):
    """One step of a plan. It may take several actions."""

    id: str
    """Unique within the plan."""
    kind: StepKind = "task"
    """A `task` is a step in free text. A `skill` is the replay of `Job.skill`."""
    text: str
    """What to do, in words that a policy can act on and a user can review."""
    value: str | None = None
    """The URL to open or the text to search for."""
    constraint_ids: list[str] = Field(default_factory=list)
    """The ids of the constraints that it applies."""
    personal: bool = False
    """Whether it comes from the user's profile, rather than from the request alone."""
    enabled: bool = True
    """False if the user disabled it when reviewing the plan."""
    group: ResearchActionGroup | None = None
    """Set if the step is a research action. Its `value` is then the search terms that it needs, if any."""
    basis: str | None = None
    """For a personal research action, the profile entry on which it is based, in words."""
    inference_id: str | None = None
    """The id of that entry, if it is in the research profile."""


class Plan(BaseModel):
    """The steps of a job, in order."""

    steps: list[PlanStep] = Field(default_factory=list)
    obstacle: str | None = None
    """Why there can be no plan."""
    cause: FailureCause | None = None
    """The cause of that obstacle."""


class Check(BaseModel):
    """The checker's result for one constraint."""

    constraint_id: str
    """A `Constraint.id`, or an id that starts with `task:` for a part of the task itself."""
    status: Literal["met", "unmet", "unverified"] = "unverified"
    """`unverified` if no page showed it either way."""
    seen: str = ""
    """What the page showed, in words for the user."""
    remark: str = ""
    """Why a model's proof was rejected, in words for a model. It is never shown to the user."""
    url: str | None = None
    """The page on which it was seen."""
    listing: str = ""
    """A digest of the visible results. It reveals a site that copies a URL parameter into the page without applying it.
    """
    by: Literal["code", "model"] = "code"
    """What made the check. A model's check counts only if code finds its quotation on the page."""


class Verdict(BaseModel):
    """The verifier's result for one action: whether it had its effect."""

    outcome: Literal["worked", "no_effect", "wrong_effect", "blocked", "error_page"]
    """`wrong_effect` if something other than what was expected happened, `blocked` if it was not carried out."""
    seen: str = ""
    """What the page showed, in words."""
    cause: FailureCause | None = None
    """What was in the way, if it is something that the user could remove."""


class Change(BaseModel):
    """A change that a run made to a site, or may have made."""

    text: str
    """The change in words, such as: click "Place order" on shop.example for $22.95."""
    past: str = ""
    """The same in the past tense. Runs of earlier releases lack it."""
    item: str | None = None
    """The title of the item that it was done to."""
    url: str = ""
    """The page on which it was done."""
    risk: Risk | None = None
    """What sort of change it is."""
    amount: str | None = None
    """The amount of money, as the page wrote it."""
    certain: bool = False
    """Whether the site was seen to accept it. If not, it may or may not have gone through."""


class Step(BaseModel):
    """One action and its outcome."""

    number: int
    """Its position in the run, from 1."""
    plan_step: str | None = None
    """The `PlanStep.id` that it served."""
    action: Action
    verdict: Verdict
    """Whether it had its effect."""
    url_before: str = ""
    """The URL before the action."""
    url: str = ""
    """The URL after the action."""
    title: str = ""
    """The page's title after it."""
    before: str = ""
    """The page's fingerprint before the action. Equal fingerprints mean that the page looks the same."""
    after: str = ""
    """The page's fingerprint after the action."""
    lasting_before: str = ""
    """The stable fingerprint: like `before`, but without the short-lived messages that the run's own changes caused."""
    changes_state: bool = False
    """Whether the guard classed it as a change to the site."""
    risk: Risk | None = None
    """What sort of change, by the guard's ruling."""
    change: Change | None = None
    """Set if it changed the site, or may have."""
    seconds: float = 0.0
    item: Item | None = None
    """The result that the action opened, or whose control it used, as the list showed it."""
    line: str = ""
    """The line of the page that contains the control, if its name alone does not identify it."""
    entered: dict[str, str] = Field(default_factory=dict)
    """The values of the form's fields when the action submitted it, by label."""
    writes: list[HttpExchange] = Field(default_factory=list)
    """The requests other than reads that it sent to the site itself. Other origins' are left out."""
    stored: bool = False
    """Whether the page wrote to the browser's storage."""
    appeared: list[str] = Field(default_factory=list)
    """The first few lines of text that are new on the page. On another page, only its messages count."""
    vanished: list[str] = Field(default_factory=list)
    """The first few lines of text that disappeared."""
    recovered: bool = False
    """Whether the run was interrupted during the action, so that the verdict comes from its journal or the user."""


class Clearance(BaseModel):
    """A guard's ruling on one action."""

    ruling: Literal["allow", "ask", "deny"] = "allow"
    """Take the action, wait for the user's approval, or refuse it."""
    changes_state: bool = False
    """Whether the action changes something on the site, and so must never be repeated blindly."""
    amount: str | None = None
    """The amount of money involved. An approval holds only for this amount."""
    risk: Risk | None = None
    """What sort of change it is. `keep` can be undone: a cart, a list, a follow. An `unknown` one that is allowed
    is listed as a possible change if the page then sends or stores something."""
    reason: str = ""
    """Why, in words for the user."""


Recovery = Literal["wait", "clear_obstacle", "other_control", "other_route", "replan", "stop"]
"""The ways to recover from a loop, mildest first."""


class Loop(BaseModel):
    """The loop detector's result when a run is making no progress."""

    kind: Literal["repeat", "cycle", "no_progress"]
    """One action repeated, several repeated in turn, or actions that change nothing."""
    recovery: Recovery
    """What to try. `replan` and `stop` go to the terminator, and the rest to the policy."""
    reason: str
    """What was repeated, in words."""


class Note(BaseModel):
    """Something read on a page, kept for later steps and for the answer."""

    text: str
    url: str
    title: str = ""
    after_step: int | None = None
    """How many steps the run had taken when it was noted."""
    tool: str | None = None
    """The name of the host's tool that returned it, if it is not from the page."""


class Findings(BaseModel):
    """A policy's own state between its decisions: any fields that JSON can hold. No other role reads them."""

    model_config = ConfigDict(extra="allow")


class Decision(BaseModel):
    """A policy's decision on what to do next."""

    kind: Literal["act", "step_done", "step_failed", "finish", "need", "hand_over", "skill"]
    """What to do.

    act          take `action`
    step_done    end the current plan step as done
    step_failed  end it as failed
    finish       end all the remaining plan steps as done
    need         look up `need` in memory
    hand_over    pass the browser to the user
    skill        start one of `Job.skills`, and ask the policy again
    """
    action: Action | None = None
    """For `act`."""
    need: Need | None = None
    """For `need`."""
    skill_id: str | None = None
    """For `skill`."""
    values: dict[str, str] = Field(default_factory=dict)
    """The values for that skill's slots."""
    reason: str = ""
    """Why a step failed or the user is needed, in words for the user."""
    cause: FailureCause | None = None
    """The cause of that obstacle, if the user could remove it."""
    answer: str | None = None
    """The answer to the user's question, if the policy has found it."""
    note: str | None = None
    """A fact from this page to keep."""
    quotes: dict[str, str] = Field(default_factory=dict)
    """Quotations from this page for the checker to consider, by constraint id."""
    revised: list[Constraint] = Field(default_factory=list)
    """Replacements for soft constraints, matched by id. For example, if a word of the request turns out to be one of a
    filter's values, it replaces the habit for that filter. A hard constraint cannot be replaced.
    """
    skipped: dict[str, str] = Field(default_factory=dict)
    """For each constraint that the site's controls could not apply, by id, the reason."""
    findings: Findings | None = None
    """Replaces `Trail.findings`."""


class StepResult(BaseModel):
    """How one step of the plan ended."""

    plan_step: str
    """A `PlanStep.id`."""
    done: bool
    """False if the policy gave it up."""
    reason: str = ""
    """The policy's `Decision.reason`."""
    cause: FailureCause | None = None


class HostTool(BaseModel):
    """A tool of the host app, which a policy can call as an action."""

    name: str
    """The `value` of an action that calls it."""
    description: str
    parameters: dict[str, Any] = Field(default_factory=dict)
    """The JSON Schema of each argument, by name."""
    read_only: bool = False
    """Whether it may be called without an approval."""


class Job(BaseModel):
    """What a planner plans and an executor carries out."""

    request: Request
    intent: Intent
    constraints: list[Constraint]
    """What has to hold, or should. A policy can replace only the soft ones."""
    sites: list[SiteNotes] = Field(default_factory=list)
    """What is known of the sites on which it may be done, likeliest first."""
    plan: Plan = Field(default_factory=Plan)
    """Empty until the planner has given one."""
    setback: str | None = None
    """Why the last plan fell short."""
    amendments: list[str] = Field(default_factory=list)
    """What the user changed when reviewing the plan. It takes precedence over the request's own words."""
    tools: list[HostTool] = Field(default_factory=list)
    """The host app's own tools, for actions of the kind `tool`."""
    secrets: list[str] = Field(default_factory=list)
    """Placeholders, such as `{{password}}`. The browser replaces them with the real values as it types."""
    files: list[str] = Field(default_factory=list)
    """Names of the files that may be uploaded."""
    output_schema: dict[str, Any] | None = None
    """The JSON Schema in which the caller wants the answer."""
    trails: list[EpisodeTrail] = Field(default_factory=list, exclude=True)
    """How the user has done such tasks. They are read from memory when needed, and never checkpointed."""
    advice: list[str] = Field(default_factory=list)
    """The retriever's `Evidence.advice`."""
    skill: SkillCall | None = None
    """The skill that is being replayed, or was."""
    skills: list[Skill] = Field(default_factory=list, exclude=True)
    """The skills that a policy may call for a part of the task. Like the trails, they are never checkpointed."""


class Trail(BaseModel):
    """Everything that has happened in a run so far. `results`, `skipped` and `findings` are reset for each plan."""

    steps: list[Step] = Field(default_factory=list)
    """Every action so far, oldest first."""
    results: list[StepResult] = Field(default_factory=list)
    """The steps of the plan that have ended."""
    checks: list[Check] = Field(default_factory=list)
    """The checker's latest checks."""
    notes: list[Note] = Field(default_factory=list)
    """What the policy has noted, and what tools returned."""
    answer: str | None = None
    """The policy's latest `Decision.answer`."""
    skipped: dict[str, str] = Field(default_factory=dict)
    """For each constraint that the policy could not apply, by id, the reason."""
    findings: Findings = Field(default_factory=Findings)
    """The policy's latest `Decision.findings`."""
    loop: Loop | None = None
    """The loop detector's result after the last step."""


def current_plan_step(trail: Trail, plan: Plan) -> PlanStep | None:
    """Returns the first enabled step of the plan that has not ended."""
    ended = {result.plan_step for result in trail.results}
    return next((step for step in plan.steps if step.enabled and step.id not in ended), None)


class Situation(BaseModel):
    """The current state of a run, as a policy, a checker and a terminator are given it."""

    job: Job
    """What is to be done."""
    trail: Trail
    """What has happened so far."""
    page: Page
    """The page that is open now."""
    earlier: list[Page] = Field(default_factory=list)
    """The pages before the latest actions, oldest first. A run that resumes in another process has lost them."""
    moment: Literal["step", "before_action", "final"] = "step"
    """For the checker: after an ordinary step, before `action` acts on an item, or before the run ends."""
    action: Action | None = None
    """For the checker, at `before_action`: the action that is about to be taken."""
    quotes: dict[str, str] = Field(default_factory=dict)
    """For the checker: the policy's `Decision.quotes`. They are claims, not proof."""

    @property
    def step(self) -> PlanStep | None:
        """The first step of the plan that has not ended."""
        return current_plan_step(self.trail, self.job.plan)


class Judgement(BaseModel):
    """The terminator's result: whether the run is done."""

    outcome: Literal["done", "go_on", "give_up"]
    """`go_on` has the planner try again. `done` stands only if the checks agree."""
    checks: list[Check] = Field(default_factory=list)
    """Checks to overrule. Those that are `met` are ignored: a terminator can fail a check, but never pass one."""
    answer: str | None = None
    """The reply to the user."""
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
    cause: FailureCause | None = None
    """What was in the way, if the user could remove it."""
    skill_id: str | None = None
    """The skill that the cause is about."""
    stage: Stage | None = None
    """Where a run that is not done went wrong."""
