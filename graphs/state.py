"""The agent graph's state. It is plain JSON, so any checkpointer can hold it and no class path is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Self

from langchain_core.messages import AnyMessage
from langgraph.channels import UntrackedValue
from langgraph.graph import add_messages
from pydantic import BaseModel, Field, PrivateAttr
from typing_extensions import TypedDict

from asusual.core.constraints import Constraint, Evidence, PreviousRun

Json = dict[str, Any]


class AgentGraphInput(TypedDict, total=False):
    """Give `request`, or `messages` that end with one."""

    request: Annotated[str | None, Field(description="What to do, in the user's own words. Or give `messages`.")]
    user: Annotated[str | None, Field(description='Whose history to use. The default is "me".')]
    start_url: Annotated[
        str | None, Field(description="Where to begin, in place of the site that the history suggests.")
    ]
    # LangGraph takes the last annotation for the reducer.
    messages: Annotated[list[AnyMessage], Field(description="A chat whose last message is the request."), add_messages]
    now: Annotated[datetime | None, Field(description="The present, with the user's offset: 2026-03-01T09:00+01:00.")]
    constraints: Annotated[
        list[Json] | None,
        Field(
            description="Your own constraints. Each replaces an inferred one with the same key.",
            examples=[[{"kind": "filter", "key": "price", "op": "lte", "value": 30}]],
        ),
    ]
    output_schema: Annotated[Json | None, Field(description="A JSON Schema for `result.output`. It needs a model.")]
    review: Annotated[bool | None, Field(description="Pause with the plan before running it.")]
    result: Annotated[
        Json, Field(description="The result that this request follows up on. A thread keeps it by itself.")
    ]


class AgentGraphOutput(TypedDict, total=False):
    result: Json
    """A `RunResult`."""
    messages: Annotated[list[AnyMessage], add_messages]


def merge_fields(current: Json, changed: Json) -> Json:
    """A reducer, so that a node writes only the fields that it changed."""
    return {**current, **changed}


class RunChannels(TypedDict, total=False):
    """The channels of a `Run`. Nodes are given the typed model."""

    run_id: str
    owner: str
    job: Annotated[Json, merge_fields]
    books: Annotated[Json, merge_fields]
    trail: Annotated[Json, merge_fields]
    research: Annotated[Json, merge_fields]
    questions: list[Json]
    pending: Json | None
    judgement: Json | None
    meter: Json
    cursor: Json
    """A `RunCursor`."""


MERGED_CHANNELS = ("job", "books", "trail", "research")


class RunCursor(BaseModel):
    """Where a run stands in the graph. Edges are routed by it, so a run also goes on after `update_state`."""

    next: str = ""
    reenter_at: str | None = None
    """The node of `execute` to go on with, after the subgraph was left to bring its parent's state up to date."""
    unclear: str | None = None
    """Why the last reply did not answer the question."""
    step: int = 0
    """How many nodes have run."""
    family: str | None = None
    """Shared by a run and all its forks."""
    digests: dict[str, str] = Field(default_factory=dict)
    """Of the job's request and constraints as the last node left them, to notice an edit."""


def job_digests(request: str, constraints: list[Constraint]) -> dict[str, str]:
    parts = {"request": request, "constraints": "".join(c.model_dump_json(exclude_defaults=True) for c in constraints)}
    return {name: sha256(part.encode(errors="replace")).hexdigest()[:12] for name, part in parts.items() if part}


class ExecuteState(RunChannels, total=False):
    messages: Annotated[list[AnyMessage], add_messages]
    """Only those that the subgraph adds."""


class AgentGraphState(AgentGraphInput, AgentGraphOutput, RunChannels, total=False):
    # Untracked, so that no checkpoint holds a copy of the history.
    evidence: Annotated[Evidence | None, UntrackedValue]
    retrieved: Json | None
    """After `retrieve`, what it found and why. A checkpoint holds only a reference to that."""


def without_evidence(state: Json) -> Json:
    """For a copy of the state that a host will store."""
    return {name: value for name, value in state.items() if name not in ("evidence", "retrieved")}


@dataclass(frozen=True)
class RunOptions:
    """What only the host's own code may give a run. It travels in the context, so it is never checkpointed."""

    run_id: str | None = None
    """Set when `Agent` drives the graph. Otherwise a host does, and may edit or fork the state."""
    thread_id: str | None = None
    previous: PreviousRun | None = None
    secrets: Mapping[str, Mapping[str, str]] = field(default_factory=dict, repr=False)
    files: tuple[Path, ...] = ()
    profile: bool = False
    storage_state: Json | None = field(default=None, repr=False)
    proxy: str | None = field(default=None, repr=False)
    locale: str | None = None
    screenshots: bool = False
    assistant: Mapping[str, str] = field(default_factory=dict)
    """Models and roles for this invocation, by the names of their settings. They may come from a remote caller."""


class RunContext(BaseModel):
    """Settings for one invocation of the graph. Give them again to resume it."""

    locale: str | None = Field(default=None, description="The browser's language, such as de-DE.")
    screenshots: bool = Field(default=False, description="Put a JPEG in each step of the custom stream.")
    model: str | None = Field(default=None, description='A model on the configured endpoint, or "none" for no model.')
    role_models: dict[str, str] = Field(
        default_factory=dict, description='Models for single roles, such as {"policy": "a-larger-model"}.'
    )
    roles: dict[str, str] = Field(
        default_factory=dict,
        description='Swapped roles, such as {"executor": "browser-use"}. A class must be in ASUSUAL_ASSISTANT_ROLES.',
    )
    # Private, because a server's client can send a context, and must not get to name files or profiles that way.
    _options: RunOptions = PrivateAttr(default_factory=RunOptions)

    @classmethod
    def of(cls, options: RunOptions) -> Self:
        context = cls(locale=options.locale, screenshots=options.screenshots)
        context._options = options
        return context

    @property
    def options(self) -> RunOptions:
        models = {f"{role}_model": name for role, name in self.role_models.items()}
        chosen = {name: value for name, value in {**self.roles, **models, "model": self.model}.items() if value}
        return replace(self._options, locale=self.locale, screenshots=self.screenshots, assistant=chosen)
