"""The agent graph's state. It is plain JSON, so any checkpointer can hold it and no class path is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Self

from langchain_core.messages import AnyMessage
from langgraph.channels import UntrackedValue
from langgraph.graph import add_messages
from pydantic import BaseModel, PrivateAttr
from typing_extensions import TypedDict

from asusual.core.constraints import Evidence, Turn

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


def merge_fields(current: Json, changed: Json) -> Json:
    """A reducer, so that a node writes only the fields that it changed."""
    return {**current, **changed}


class RunState(TypedDict, total=False):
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


MERGED = ("job", "books", "trail", "research")


class State(Input, Output, RunState, total=False):
    # Untracked, so that no checkpoint holds a copy of the history.
    evidence: Annotated[Evidence | None, UntrackedValue]


@dataclass(frozen=True)
class RunOptions:
    """What only the host's own code may give a run. It travels in the context, so it is never checkpointed."""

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


class RunContext(BaseModel):
    """Settings for one invocation of the graph. Give them again to resume it."""

    locale: str | None = None
    screenshots: bool = False
    # Private, because a server's client can send a context, and must not get to name files or profiles that way.
    _options: RunOptions = PrivateAttr(default_factory=RunOptions)

    @classmethod
    def of(cls, options: RunOptions) -> Self:
        context = cls(locale=options.locale, screenshots=options.screenshots)
        context._options = options
        return context

    @property
    def options(self) -> RunOptions:
        return replace(self._options, locale=self.locale, screenshots=self.screenshots)
