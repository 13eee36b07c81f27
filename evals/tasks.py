"""A task, what counts as its success, and the JSON Lines file that holds some."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal, Self
from urllib.parse import unquote_plus

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError, model_validator

from asusual.core.constraints import Constraint, Intent
from asusual.core.errors import HistoryFileError, InputError
from asusual.core.events import Event
from asusual.core.results import RunResult, RunStatus

BASE_URL_PLACEHOLDER = "{base}"
AppName = Literal["shop", "forum", "routes", "instantsearch", "forge", "wiki", "books", "money", "traps"]
DevelopedOn = Literal["yes", "partly", "no"]


def app_url(app: str) -> str:
    """Stands for an app in tasks and results. Each worker serves its own copy, on a port of its own."""
    return f"http://{app}.test"


class _StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt check must not pass in silence


class TaskExpectation(_StrictModel):
    """Pieces of text, in any case. The URL is the final one, decoded; each part of the state is read as JSON."""

    status: list[RunStatus] = Field(default=["done"], min_length=1)
    url_has: list[str] = Field(default_factory=list)
    url_lacks: list[str] = Field(default_factory=list)
    answer_has: list[str] = Field(default_factory=list)
    answer_lacks: list[str] = Field(default_factory=list)
    state_has: dict[str, list[str]] = Field(default_factory=dict)
    state_lacks: dict[str, list[str]] = Field(default_factory=dict)


class GoldPreference(_StrictModel):
    """One gold constraint, with where the history shows it and how a run shows that it followed it."""

    type: str = ""
    constraint: Constraint
    spellings: list[str] = Field(default_factory=list)
    """Other words for the same value."""
    phrase: bool = False
    """The value is a description: a constraint matches if its own value stands in it."""
    evidence: list[AwareDatetime] = Field(default_factory=list)
    """The times of the events that show it."""
    signs: list[str] = Field(default_factory=list)
    """A run follows it if one of these is in a URL that it reached or the name of a control that it used."""
    share: float = Field(default=1.0, gt=0, le=1)
    """How often the user makes this choice when it is open."""


class GoldLabels(_StrictModel):
    intent: Intent | None = None
    preferences: list[GoldPreference] = Field(default_factory=list)
    """What has to come from the history."""
    stated: list[GoldPreference] = Field(default_factory=list)
    """What the request says itself."""
    profile: list[GoldPreference] = Field(default_factory=list)
    """All of the user's preferences, needed here or not."""
    unanswerable: bool = False
    """The history cannot settle the request, so the agent has to ask."""
    incomplete: bool = False
    """Other constraints may be right too, so none counts as wrong."""

    @property
    def needed(self) -> list[GoldPreference]:
        return [*self.preferences, *self.stated]


class WebArenaApp(_StrictModel):
    """An app of WebArena-Infinity, and the script that says whether a task was done in it."""

    folder: Path
    verifier: Path


class EvalTask(_StrictModel):
    id: str = Field(min_length=1)
    request: str = Field(min_length=1)
    user: str = Field(default="me", min_length=1)
    history: Path | None = None
    kind: str = "task"
    site: AppName | None = None
    other_site: AppName | None = None
    """A second app that is served beside `site`. Its state is checked too."""
    history_size: int = 0
    """In a sweep, the number of events in its history."""
    start_url: str | None = None
    entry_url: str | None = None
    """Where to start only in the conditions that have no history to name a site."""
    state_url: str | None = None
    reset_url: str | None = None
    now: datetime | None = None
    replies: list[bool | str] = Field(default_factory=list)
    approve_all: bool = False
    """After `replies`, every approval is given, unless the run has reached a status that the task expects."""
    skip_questions: bool = False
    """After `replies`, every question is answered with "no preference"."""
    benchmark: WebArenaApp | None = None
    expect: TaskExpectation | None = None
    """Without it, a model judges the run."""
    reference: str | None = None
    """The request with nothing left to the history. Only the judge reads it."""
    gold: GoldLabels | None = None

    @model_validator(mode="after")
    def _state_can_be_read(self) -> Self:
        if self.expect and (self.expect.state_has or self.expect.state_lacks) and not (self.site or self.state_url):
            raise ValueError("state_has and state_lacks need a state_url, or a bundled site")
        return self

    @property
    def app(self) -> str | None:
        """The name of the app that the eval serves for this task."""
        return self.benchmark.folder.name if self.benchmark else self.site

    @property
    def preference_types(self) -> list[str]:
        return [each.type for each in self.gold.preferences if each.type] if self.gold else []


@dataclass(frozen=True)
class HistoryFile:
    """It travels whole, because a worker may be on another machine."""

    name: str
    content: bytes

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls(path.name, path.read_bytes())
        except OSError as error:
            raise HistoryFileError(f"The history {path} cannot be read: {error.strerror}. Name one file.") from None


@dataclass
class Suite:
    tasks: list[EvalTask]
    history: Callable[[EvalTask], HistoryFile | None]
    notices: list[str] = field(default_factory=list)


def read_tasks(path: Path) -> list[EvalTask]:
    tasks: dict[str, EvalTask] = {}
    for number, line in _numbered_lines(path):
        try:
            task = EvalTask.model_validate_json(line)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise InputError(f"{path}, line {number}: {where}{': ' if where else ''}{first['msg']}.") from None
        if task.benchmark:
            raise InputError(f"{path}, line {number}: a task file cannot name code to run. Remove `benchmark`.")
        if task.id in tasks:
            raise InputError(f"{path}, line {number}: the id {task.id!r} is taken. Give each task its own.")
        if task.site:
            task = EvalTask.model_validate_json(line.replace(BASE_URL_PLACEHOLDER, app_url(task.site)))
            task.entry_url = task.entry_url or app_url(task.site or "")
        task.history = task.history and (path.parent / task.history.expanduser()).resolve()
        tasks[task.id] = task
    return list(tasks.values())


def _numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read as a file of tasks: {error}.") from None
    return ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def task_from_run(run: RunResult, user: str, events: Callable[[Sequence[str]], list[Event]]) -> EvalTask:
    """A task that passes when the agent again does what it did in this run."""
    if run.status != "done":
        raise InputError(f"Run {run.run_id} is not done ({run.status}), so it shows nothing to expect. Pick another.")
    constraints = [each for each in run.constraints if each.kind != "site"]
    gold = [
        GoldPreference(
            type=each.kind,
            constraint=Constraint(**each.model_dump(include=_GOLD_FIELDS)),
            evidence=[event.time for event in events(each.evidence)],
        )
        for each in constraints
    ]
    site = next((each for each in run.constraints if each.kind == "site"), None)
    opened = next((step.action.value for step in run.steps if step.action.kind == "navigate"), None)
    planned = next((step.value for step in run.plan.steps if step.kind == "open"), None) if run.plan else None
    return EvalTask(
        id=f"run-{run.run_id}",
        request=run.request,
        user=user,
        now=run.started,
        start_url=None if site and site.source == "history" else planned or opened,
        entry_url=planned or opened,
        expect=TaskExpectation(url_has=[unquote_plus(run.final_url)] if run.final_url else []),
        gold=GoldLabels(
            intent=run.intent,
            preferences=[each for each in gold if each.constraint.source != "request"],
            stated=[each for each in gold if each.constraint.source == "request"],
        ),
    )


_GOLD_FIELDS = {"kind", "key", "op", "value", "unit", "source", "hard", "title"}


def append_task(path: Path, task: EvalTask) -> None:
    if path.exists() and any(each.id == task.id for each in read_tasks(path)):
        raise InputError(f"{path} already has the task {task.id}.")
    line = json.dumps(task.model_dump(mode="json", exclude_defaults=True), ensure_ascii=False)
    try:
        unended = path.exists() and path.read_bytes()[-1:] not in (b"", b"\n")
        with path.open("a", encoding="utf-8") as file:
            file.write("\n" * unended + line + "\n")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another place.") from None
