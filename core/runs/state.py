"""One run's state, with its types. The graph stores it as plain JSON."""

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
    url: str
    total: str | None
    rows: list[str]


class PendingAction(BaseModel):
    """The action that is on its way from the policy to the site."""

    action: Action
    clearance: Clearance = Field(default_factory=Clearance)
    # Stored format 1 calls it `deed`.
    key: str = Field(default="", validation_alias=AliasChoices("key", "deed"))
    """Its idempotency key: what the action does, whatever the element ids are this time."""
    item: str | None = None
    """The title of the result that the control belongs to."""
    began: float = 0.0
    verdict: Verdict | None = None
    """Set when the outcome does not come from the page: a refusal, a tool's result, or the user's word."""
    recovered: bool = False
    change: Change | None = None
    """What it would change, if it could change anything."""
    is_begun: bool = False
    """That change may have reached the site."""
    bill: list[str] = Field(default_factory=list)
    """The page's priced rows, to which an approval is bound."""
    source: Bill | None = None
    """While an approval waits: what the site showed in a second tab when the question was put."""


class ControlContext(BaseModel):
    """How a control stood among the others on its page."""

    in_list: bool = False
    """Its row is one of several alike."""
    is_data: bool = False
    """It is named by the thing that it opens."""
    words: list[str] = Field(default_factory=list)
    """The request's phrases that its row or name holds."""
    is_singled_out: bool = False
    """No other row holds them all."""
    place: int = 0
    look: str = ""
    is_secret: bool = False
    is_entry: bool = False
    """It is one of the entries of a menu."""
    message: str | None = None
    """The first that came up afterwards."""


class Bookkeeping(BaseModel):
    """What the graph keeps track of for itself."""

    started: datetime
    zone: str | None = None
    thread_id: str | None = None
    given: list[Constraint] = Field(default_factory=list)
    only_given: bool = False
    """A host edited the job's constraints, so the extractor adds none to them."""
    to_review: bool = False
    reviewed: bool = False
    plan_edit: PlanEdit | None = None
    step_resolutions: dict[str, Resolution] = Field(default_factory=dict)
    """What the extractor made of each step in the user's own words, so that what they confirm is what runs."""
    waived: list[Constraint] = Field(default_factory=list)
    """Constraints whose steps the user unticked."""
    trails: dict[str, list[str]] = Field(default_factory=dict)
    """The event ids of the policy's trails, by episode. The events themselves stay in memory."""
    statements: list[Habit] = Field(default_factory=list)
    """The preferences that the request stated, once they are saved."""
    skills: list[str] = Field(default_factory=list)
    """The ids of the policy's skills."""
    replayed: dict[str, bool] = Field(default_factory=dict)
    """By the id of each skill that was begun: whether it has fitted the site."""
    controls: dict[int, ControlContext] = Field(default_factory=dict)
    """By step number, what a skill needs to know of the step's control."""
    last_page: str = ""
    """The fingerprint of the page on which the run was judged."""
    looking_up: bool = False
    """The page needs something from memory, so `execute` hands back to `retrieve`."""
    search_rounds: int = 0
    replans: int = 0
    reopened: int = 0
    has_window: bool = False
    """The browser was opened with a window for a hand-over, and keeps it."""
    walls: list[int] = Field(default_factory=list)
    """For each hand-over at a bot wall, how many steps the run had taken."""
    waits_for: FailureCause | None = None
    """Why the browser was last handed over."""
    url: str | None = None
    checked_item: str | None = None
    """Identifies the item that the checker last cleared, so that a menu and its entry cost one check."""
    approved: list[str] = Field(default_factory=list)
    spent: list[str] = Field(default_factory=list)
    """The keys of actions that may have changed a site, and so are not done again."""
    was_unwatched: bool = False
    """An executor took the browser's own address, so not all that it did is known."""
    downloads: list[str] = Field(default_factory=list)
    seconds: float = 0.0


class Run(BaseModel):
    """Nodes change it in place."""

    run_id: str
    owner: str
    job: Job
    books: Bookkeeping
    trail: Trail = Field(default_factory=Trail)
    research: ResearchState = Field(default_factory=ResearchState)
    questions: list[Question] = Field(default_factory=list)
    pending: PendingAction | None = None
    judgement: Judgement | None = None
    meter: UsageMeter = Field(default_factory=UsageMeter)
    evidence: Evidence | None = Field(default=None, exclude=True)
    """Passed from `retrieve` to `extract`, and never checkpointed."""

    @property
    def plan(self) -> Plan:
        """The one that the user sees and reviews."""
        return self.research.plan if self.research.plan.steps else self.job.plan

    @property
    def has_ended(self) -> bool:
        return self.judgement is not None and self.judgement.outcome != "go_on"

    def give_up(
        self, stage: Stage, reason: str, cause: FailureCause | None = None, skill_id: str | None = None
    ) -> None:
        self.judgement = Judgement(outcome="give_up", stage=stage, reason=reason, cause=cause, skill_id=skill_id)
