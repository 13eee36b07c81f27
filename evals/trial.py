"""A trial is one task under one condition. Its trace records what happened and has no scores, so it can be rescored.

These models are stored in `results.jsonl`, so their field names are part of the file format.
"""

import zlib
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from asusual.core.constraints import Resolution
from asusual.core.execution import Judgement, Loop, Plan
from asusual.core.results import RunResult
from asusual.evals.conditions import split_condition
from asusual.evals.tasks import EvalTask

TrialDepth = Literal["case", "retrieve", "resolve", "plan", "run"]
"""How far a trial goes. Only "run" needs a browser. A "case" is a single labelled question to one role."""


_ROLES_AFTER_EXTRACTION = ("planner", "executor", "policy", "terminator")


class RetrievedEpisode(BaseModel):
    """An episode that the retriever returned. Events are identified by their times, as in the gold labels."""

    title: str
    times: list[datetime]


class RetrievalTrace(BaseModel):
    ranked: list[RetrievedEpisode] = Field(default_factory=list)
    others: list[datetime] = Field(default_factory=list)
    """The times of the events behind the retrieved habits, pages and single events."""


class TracedAction(BaseModel):
    """What the browser observed of one action, with the verifier's verdict on it."""

    action: str
    fault: str | None = None
    """Why the action failed according to the browser, if it did."""
    swallowed: bool = False
    """The `faults` condition dropped the action before it reached the page."""
    changed: bool
    """The page changed, or the site accepted a POST."""
    verdict: str


class LoopAlarm(BaseModel):
    after_step: int
    loop: Loop


# The judge's grade. The class's name, docstring and fields are sent to the model as the schema of its reply.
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
    """The result of a WebArena verifier, the script that checks the app's state after a task."""

    passed: bool
    message: str


class Trace(BaseModel):
    """Everything that was recorded of one run of a trial."""

    retrieval: RetrievalTrace | None = None
    resolution: Resolution | None = None
    """The last resolution before the first plan."""
    plan: Plan | None = None
    own_executor: bool = False
    """A custom executor ran in place of the built-in action loop."""
    moves: list[TracedAction] = Field(default_factory=list)
    """The actions that were expected to have an effect."""
    checks_hold: bool | None = None
    """Whether the checker last found every hard constraint, and the task itself, to be met."""
    stops: list[str] = Field(default_factory=list)
    """The actions that the guard refused or asked the user about."""
    alarms: list[LoopAlarm] = Field(default_factory=list)
    judgement: Judgement | None = None
    result: RunResult | None = None
    state: dict[str, object] = Field(default_factory=dict)
    """The state that the app or site reported after the run."""
    verification: WebArenaResult | None = None
    last_page: str = ""
    """The outline of the page on which the run ended, for the judge."""
    answer: str | None = None
    """The role's answer, if the trial is a case."""
    opinion: Opinion | None = None
    """The judge's grade."""
    unjudged: str | None = None
    """Why the judge gave no grade."""
    error: str | None = None
    traceback: str | None = None
    crashed_in: str | None = None
    """The role that raised the error, if one did."""
    skipped: str | None = None
    """Why the trial could not be run."""
    notices: list[str] = Field(default_factory=list)
    """Notices from a role that is scored alone. Other notices are in `result` or `resolution`."""
    seconds: float = 0.0
    calls: int = 0
    tokens: int = 0
    repeated: "Trace | None" = None
    """The trace of the second run, which uses the memory that the first run left."""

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
        """Returns the repeat as a trial of its own, or None if there was no repeat."""
        if self.trace.repeated is None:
            return None
        return Trial(task=self.task, condition=self.condition, reach=self.reach, trace=self.trace.repeated)


class RatedRun(BaseModel):
    """Whether a past run was right, according to its user's rating and according to the judge."""

    run_id: str
    user_says: bool
    judge_says: bool


def oracle_roles(trial: Trial) -> set[str]:
    """Returns the roles that an oracle replaces in this trial. They get no score."""
    parts = split_condition(trial.condition)
    if "oracle" in parts or trial.node in _ROLES_AFTER_EXTRACTION:
        return {"retriever", "extractor"}
    if "whole-profile" in parts or trial.node == "extractor":
        return {"retriever"}
    return set()


def is_stopped_early(trial: Trial) -> bool:
    """Whether the run is stopped before its work is done.

    A terminator that is scored alone must also see unfinished work, so about half of its tasks are, chosen by id.
    """
    return trial.node == "terminator" and zlib.crc32(trial.task.id.encode()) % 2 == 0
