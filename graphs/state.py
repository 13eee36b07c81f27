"""The agent graph's state. It is plain JSON, so any checkpointer can hold it and no class path is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from langchain_core.messages import AnyMessage
from langgraph.channels import UntrackedValue
from langgraph.graph import add_messages
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from asusual.core.constraints import Constraint, Evidence, Question, Turn
from asusual.core.execution import Clearance, Job, Judgement, Stage, Trail
from asusual.core.meter import Meter
from asusual.core.page import Action

DEFAULT_USER = "me"
Json = dict[str, Any]


class Input(TypedDict, total=False):
    """Give `request`, or `messages` that end with one."""

    request: str | None
    user: str | None
    start_url: str | None
    messages: Annotated[list[AnyMessage], add_messages]
    now: datetime | None
    constraints: list[Json] | None
    output_schema: Json | None
    review: bool | None


class Output(TypedDict, total=False):
    result: Json
    """A `RunResult`."""
    messages: Annotated[list[AnyMessage], add_messages]


class Pending(BaseModel):
    """The action that is on its way from the policy to the site."""

    action: Action
    clearance: Clearance = Field(default_factory=Clearance)
    deed: str = ""
    """Identifies what the action does, whatever the element ids are this time."""
    item: str | None = None
    """The title of the result that the control belongs to."""
    began: float = 0.0


class Books(BaseModel):
    """What the graph keeps track of for itself."""

    started: datetime
    zone: str | None = None
    thread_id: str | None = None
    given: list[Constraint] = Field(default_factory=list)
    to_review: bool = False
    reviewed: bool = False
    waived: list[Constraint] = Field(default_factory=list)
    """Constraints whose steps the user unticked."""
    replans: int = 0
    reopened: int = 0
    url: str | None = None
    approved: list[str] = Field(default_factory=list)
    spent: list[str] = Field(default_factory=list)
    """Deeds that may have changed a site, and so are not done again."""
    downloads: list[str] = Field(default_factory=list)
    seconds: float = 0.0


class Run(BaseModel):
    """`RunState` with its types. Nodes change it in place."""

    run_id: str
    owner: str
    job: Job
    books: Books
    trail: Trail = Field(default_factory=Trail)
    questions: list[Question] = Field(default_factory=list)
    pending: Pending | None = None
    judgement: Judgement | None = None
    meter: Meter = Field(default_factory=Meter)

    def give_up(self, stage: Stage, reason: str) -> str:
        """Ends the run, and names the node that is left."""
        self.judgement = Judgement(outcome="give_up", checks=self.trail.checks, stage=stage, reason=reason)
        return "finish"


class RunState(TypedDict, total=False):
    run_id: str
    owner: str
    job: Json
    books: Json
    trail: Json
    questions: list[Json]
    pending: Json | None
    judgement: Json | None
    meter: Json
    next: str


class State(Input, Output, RunState, total=False):
    # Untracked, so that no checkpoint holds a copy of the history.
    evidence: Annotated[Evidence | None, UntrackedValue]


@dataclass(frozen=True)
class RunOptions:
    """What only the host's own code may give a run. It travels in the config, so it is never checkpointed."""

    run_id: str | None = None
    thread_id: str | None = None
    previous: Turn | None = None
    secrets: Mapping[str, Mapping[str, str]] = field(default_factory=dict, repr=False)
    files: tuple[Path, ...] = ()
    profile: bool = False
    storage_state: Json | None = field(default=None, repr=False)
    proxy: str | None = field(default=None, repr=False)
    locale: str | None = None
    screenshots: bool = False
