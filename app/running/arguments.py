"""The keywords that a run takes."""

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
    """What is never stored, and so has to be given again to a run that resumes in another process."""

    config: "RunnableConfig | None"
    secrets: Mapping[str, Mapping[str, str]]
    proxy: str | None
    screenshots: bool


class RunArguments(ResumeArguments, total=False):
    start_url: str | None
    now: datetime | None
    constraints: Sequence[Constraint | Mapping[str, Any]] | None
    output_schema: type[BaseModel] | dict[str, Any] | None
    thread_id: str | None
    review: bool
    files: Sequence[Path | str]
    profile: bool
    storage_state: dict[str, Any] | None
    locale: str | None
