"""The typed state of one run. The graph stores it as plain JSON, so the fields' names must not change."""

from datetime import datetime

from pydantic import AliasChoices, BaseModel, Field

from asusual.core.constraints import Constraint, Evidence, Question, Resolution
from asusual.core.execution import Change, Clearance, Job, Judgement, Plan, Stage, Trail, Verdict
from asusual.core.failures import FailureCause
from asusual.core.habits import Habit
from asusual.core.page import Action
from asusual.core.results import PlanEdit
from asusual.core.runs.research_state import ResearchState
from asusual.core.runs.usage import UsageMeter


class Bill(BaseModel):
    """The total and the priced rows of a checkout page."""

    url: str
    total: str | None
    rows: list[str]


class PendingAction(BaseModel):
    """An action that has been chosen, and is not yet recorded as a step."""

    action: Action
    clearance: Clearance = Field(default_factory=Clearance)
    # Stored format 1 calls it `deed`.
    key: str = Field(default="", validation_alias=AliasChoices("key", "deed"))
    """Its idempotency key, which identifies what the action does regardless of element ids."""
    item: str | None = None
    """The title of the result that the control belongs to."""
    began: float = 0.0
    """When it was assessed, in seconds since the epoch."""
    verdict: Verdict | None = None
    """Set when the outcome does not come from the page: a refusal, a tool's result or the user's confirmation."""
    recovered: bool = False
    """Whether the verdict comes from the journal or the user, after an interruption."""
    change: Change | None = None
    """What it would change, if it could change anything."""
    is_begun: bool = False
    """Whether that change may have reached the site."""
    bill: list[str] = Field(default_factory=list)
    """The page's priced rows, to which an approval is bound."""
    source: Bill | None = None
    """The bill as a second tab showed it when approval was asked for. It is compared after the wait."""


class ControlContext(BaseModel):
    """What told a step's control apart from the others on its page. A skill is built from this."""

    in_list: bool = False
    """Whether its row is one of several similar ones."""
    is_data: bool = False
    """Whether its name is that of the thing it opens, rather than a fixed label."""
    words: list[str] = Field(default_factory=list)
    """The phrases of the request that occur in its row or name."""
    is_singled_out: bool = False
    """Whether no other row contains all of `words`."""
    place: int = 0
    """Its position among the fields with the same name, from 0."""
    look: str = ""
    """Its appearance, as `appearance_of` gives it."""
    is_secret: bool = False
    is_entry: bool = False
    """Whether it is an entry of a menu."""
    message: str | None = None
    """The first message that appeared after the action."""


class Bookkeeping(BaseModel):
    """The graph's internal state, which no role is shown."""

    started: datetime
    zone: str | None = None
    """The name of the user's time zone, which JSON would drop from `Request.now`."""
    thread_id: str | None = None
    given: list[Constraint] = Field(default_factory=list)
    """The caller's own constraints."""
    only_given: bool = False
    """Whether a host edited the job's constraints, in which case the extractor adds none."""
    to_review: bool = False
    """Whether the plan still has to be reviewed."""
    reviewed: bool = False
    plan_edit: PlanEdit | None = None
    step_resolutions: dict[str, Resolution] = Field(default_factory=dict)
    """The extractor's reading of each step that the user wrote, cached so that what they confirm is run."""
    waived: list[Constraint] = Field(default_factory=list)
    """The constraints whose steps the user disabled."""
    trails: dict[str, list[str]] = Field(default_factory=dict)
    """The event ids of the policy's trails, by episode. The events themselves are not checkpointed."""
    statements: list[Habit] = Field(default_factory=list)
    """The preferences that the request stated, once they are saved."""
    skills: list[str] = Field(default_factory=list)
    """The ids of the skills that the policy may call."""
    replayed: dict[str, bool] = Field(default_factory=dict)
    """For each skill that was begun, by id, whether it has fitted the site so far."""
    controls: dict[int, ControlContext] = Field(default_factory=dict)
    """The context of each step's control, by step number."""
    last_page: str = ""
    """The fingerprint of the page on which the run was judged."""
    looking_up: bool = False
    """Whether `execute` should return to `retrieve`, because a page needs a value or a skill broke."""
    search_rounds: int = 0
    replans: int = 0
    reopened: int = 0
    """How many times the browser has crashed and been reopened."""
    has_window: bool = False
    """Whether the browser was given a window for a hand-over. It keeps it for the rest of the run."""
    walls: list[int] = Field(default_factory=list)
    """For each hand-over at a bot wall, how many steps the run had taken."""
    waits_for: FailureCause | None = None
    """Why the browser was last handed over."""
    url: str | None = None
    """The URL of the current page."""
    checked_item: str | None = None
    """Identifies the item that the checker last cleared, so that a menu and its entry cost one check."""
    approved: list[str] = Field(default_factory=list)
    """The user's approvals, in the form that `graphs/execute/approvals.py` describes."""
    spent: list[str] = Field(default_factory=list)
    """The idempotency keys of the actions that may have changed a site, and so must not be repeated."""
    was_unwatched: bool = False
    """Whether an executor took the browser's CDP URL, and so may have acted outside the pipeline."""
    downloads: list[str] = Field(default_factory=list)
    seconds: float = 0.0
    """The time spent in nodes, which leaves out the waits for the user."""


class Run(BaseModel):
    """The whole state of one run. Nodes change it in place."""

    run_id: str
    owner: str
    """The user whose run it is."""
    job: Job
    books: Bookkeeping
    """Short for bookkeeping: what the graph tracks, and no role is shown."""
    trail: Trail = Field(default_factory=Trail)
    research: ResearchState = Field(default_factory=ResearchState)
    questions: list[Question] = Field(default_factory=list)
    """The questions for the user. If there are any, the run pauses."""
    pending: PendingAction | None = None
    judgement: Judgement | None = None
    """The terminator's result, or the reason why a node gave up. Unless it says to go on, the run has ended."""
    meter: UsageMeter = Field(default_factory=UsageMeter)
    evidence: Evidence | None = Field(default=None, exclude=True)
    """Passed from `retrieve` to `extract`, and never checkpointed."""

    @property
    def plan(self) -> Plan:
        """The plan that the user sees and reviews."""
        return self.research.plan if self.research.plan.steps else self.job.plan

    @property
    def has_ended(self) -> bool:
        return self.judgement is not None and self.judgement.outcome != "go_on"

    def give_up(
        self, stage: Stage, reason: str, cause: FailureCause | None = None, skill_id: str | None = None
    ) -> None:
        """Ends the run as not done. No node but `finish` does any work after that."""
        self.judgement = Judgement(outcome="give_up", stage=stage, reason=reason, cause=cause, skill_id=skill_id)
