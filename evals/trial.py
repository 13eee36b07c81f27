"""A trial is one task under one condition. Its trace holds what was seen, and no score, so it can be scored again."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from asusual.core.constraints import Resolution
from asusual.core.execution import Judgement, Loop, Plan
from asusual.core.results import RunResult
from asusual.evals.tasks import EvalTask

TrialDepth = Literal["case", "retrieve", "resolve", "plan", "run"]
"""How far a trial goes. Only a run needs a browser; a case is one question to one role."""


class RetrievedEpisode(BaseModel):
    """An episode that the retriever gave, with the times of its events."""

    title: str
    times: list[datetime]


class RetrievalTrace(BaseModel):
    ranked: list[RetrievedEpisode] = Field(default_factory=list)
    others: list[datetime] = Field(default_factory=list)
    """The events that its habits, pages and single events stand for."""


class TracedAction(BaseModel):
    """One action as the browser saw it, beside what the verifier made of it."""

    action: str
    fault: str | None = None
    swallowed: bool = False
    """The eval kept it from the page."""
    changed: bool
    verdict: str


class LoopAlarm(BaseModel):
    after_step: int
    loop: Loop


class Opinion(BaseModel):
    """A model judge's reading of a trace."""

    reasons: str = Field(max_length=600)
    site_found: bool
    site_used: bool
    preferences_found: bool
    preferences_used: bool
    intent_met: bool

    @property
    def success(self) -> bool:
        return all(self.model_dump(exclude={"reasons"}).values())


class WebArenaResult(BaseModel):
    """What a benchmark's own verifier said of the app's state."""

    passed: bool
    message: str


class Trace(BaseModel):
    retrieval: RetrievalTrace | None = None
    resolution: Resolution | None = None
    """The last before the first plan."""
    plan: Plan | None = None
    own_executor: bool = False
    moves: list[TracedAction] = Field(default_factory=list)
    checks_hold: bool | None = None
    """Whether the checker last found every hard constraint, and the task itself, to be met."""
    stops: list[str] = Field(default_factory=list)
    """The actions that the guard did not simply allow."""
    alarms: list[LoopAlarm] = Field(default_factory=list)
    judgement: Judgement | None = None
    result: RunResult | None = None
    state: dict[str, object] = Field(default_factory=dict)
    """What the site said of itself afterwards."""
    verification: WebArenaResult | None = None
    last_page: str = ""
    """The outline of the page on which the run ended, for the judge."""
    answer: str | None = None
    """To a case."""
    opinion: Opinion | None = None
    unjudged: str | None = None
    """Why the judge gave no opinion."""
    error: str | None = None
    traceback: str | None = None
    crashed_in: str | None = None
    """The role that raised the error, if one did."""
    skipped: str | None = None
    notices: list[str] = Field(default_factory=list)
    """Those of a role that is scored alone. A result or a resolution holds its own."""
    seconds: float = 0.0
    calls: int = 0
    tokens: int = 0
    repeated: "Trace | None" = None
    """Of the second run, in the same memory."""

    @property
    def crash(self) -> str | None:
        """The error of this run, or else of its repeat."""
        return self.error or (self.repeated.error if self.repeated else None)


class Trial(BaseModel):
    task: EvalTask
    condition: str
    reach: TrialDepth
    node: str | None = None
    """The role that is scored alone."""
    repeat: bool = False
    """The task is run twice."""
    trace: Trace = Field(default_factory=Trace)

    @property
    def key(self) -> tuple[str, str]:
        return self.task.id, self.condition

    def second_run(self) -> "Trial | None":
        """The repeat, as a trial of its own."""
        if self.trace.repeated is None:
            return None
        return Trial(task=self.task, condition=self.condition, reach=self.reach, trace=self.trace.repeated)


class RatedRun(BaseModel):
    """A run that its user rated, and what the judge made of it."""

    run_id: str
    user_says: bool
    judge_says: bool
