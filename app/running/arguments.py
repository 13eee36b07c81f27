"""The keyword arguments of `Agent.run`, `Agent.resume` and their variants."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from pydantic import BaseModel

from asusual.core.constraints import Constraint
from asusual.core.results import Progress

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig

ProgressListener = Callable[[Progress], None]


class ResumeArguments(TypedDict, total=False):
    """Arguments that are never stored, and so must be passed again to resume a run in another process."""

    config: "RunnableConfig | None"
    """The host's LangChain config, for its callbacks and tags. Its `configurable` is not used."""
    secrets: Mapping[str, Mapping[str, str]]
    proxy: str | None
    screenshots: bool


class RunArguments(ResumeArguments, total=False):
    """The arguments for starting a run. All are optional."""

    start_url: str | None
    """Where to begin. By default, the site that the history suggests."""
    now: datetime | None
    """The time that expressions such as "yesterday" are relative to."""
    constraints: Sequence[Constraint | Mapping[str, Any]] | None
    output_schema: type[BaseModel] | dict[str, Any] | None
    """A pydantic model or JSON Schema for structured output."""
    thread_id: str | None
    """Makes this run a follow-up to the last one in that thread. The id of an earlier run is accepted too."""
    review: bool
    """Whether to pause so that the user can edit the plan before it runs."""
    files: Sequence[Path | str]
    """The files that the run may upload."""
    profile: bool
    """Whether to use the user's browser profile, with its logins."""
    storage_state: dict[str, Any] | None
    locale: str | None
