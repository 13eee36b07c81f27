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
    """Merges a node's update into a channel, so that the node need write only the fields that it changed."""
    return {**current, **changed}


class RunChannels(TypedDict, total=False):
    """The fields of a `Run`, as JSON channels. Node functions are given the typed model instead."""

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
    """A run's position in the graph. Edges are routed by it, so a run can also continue after `update_state`."""

    next: str = ""
    """The node to run next."""
    reenter_at: str | None = None
    """The node at which to re-enter `execute`, after the subgraph was left to update its parent's state."""
    unclear: str | None = None
    """Why the last reply did not answer the question."""
    step: int = 0
    """How many nodes have run."""
    family: str | None = None
    """An id that a run shares with all its forks."""
    digests: dict[str, str] = Field(default_factory=dict)
    """The `job_digests` after the last node. If they no longer match, a host has edited the job."""


def job_digests(request: str, constraints: list[Constraint]) -> dict[str, str]:
    """Returns a digest of the request and one of the constraints. An empty part has no entry."""
    constraints_json = "".join(constraint.model_dump_json(exclude_defaults=True) for constraint in constraints)
    parts = {"request": request, "constraints": constraints_json}
    return {name: sha256(part.encode(errors="replace")).hexdigest()[:12] for name, part in parts.items() if part}


class ExecuteState(RunChannels, total=False):
    messages: Annotated[list[AnyMessage], add_messages]
    """Only the messages that the subgraph adds."""


class AgentGraphState(AgentGraphInput, AgentGraphOutput, RunChannels, total=False):
    # Untracked, so that no checkpoint holds a copy of the history.
    evidence: Annotated[Evidence | None, UntrackedValue]
    retrieved: Json | None
    """A summary of what `retrieve` found and why. A checkpoint holds only a reference to it."""


def without_evidence(state: Json) -> Json:
    """Returns the state without the channels that show the user's history, for a copy that a host will store."""
    return {name: value for name, value in state.items() if name not in ("evidence", "retrieved")}


@dataclass(frozen=True)
class RunOptions:
    """Options that only code in the same process may give. They travel in the context and are never checkpointed."""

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

    @property
    def is_hosted(self) -> bool:
        """Whether a host drives the graph, rather than `Agent`."""
        return self.run_id is None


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
        """The private options, combined with the public fields."""
        models = {f"{role}_model": name for role, name in self.role_models.items()}
        chosen = {name: value for name, value in {**self.roles, **models, "model": self.model}.items() if value}
        return replace(self._options, locale=self.locale, screenshots=self.screenshots, assistant=chosen)
