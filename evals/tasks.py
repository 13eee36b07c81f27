"""The schema of an eval task and its gold labels, and the JSON Lines files that hold tasks."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal, Self
from urllib.parse import unquote_plus

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator

from asusual.core.constraints import Constraint, Intent
from asusual.core.errors import HistoryFileError, InputError
from asusual.core.events import Event
from asusual.core.results import RunResult, RunStatus
from asusual.evals.jsonl import parse_jsonl

BASE_URL_PLACEHOLDER = "{base}"
_GOLD_FIELDS = {"kind", "key", "op", "value", "unit", "source", "hard", "title"}
AppName = Literal["shop", "forum", "routes", "instantsearch", "forge", "wiki", "books", "money", "traps"]
DevelopedOn = Literal["yes", "partly", "no"]
"""Whether a suite's failures were used in developing the agent."""


def app_host(app: str) -> str:
    return f"{app}.test"


def app_url(app: str) -> str:
    """Returns the app's URL in tasks and results. The browser maps it to the port of its own copy of the app."""
    return f"http://{app_host(app)}"


class _StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid")  # otherwise a misspelt check would be ignored, and pass


class TaskExpectation(_StrictModel):
    """The checks on a run's outcome, as case-insensitive substrings.

    `url_*` apply to the decoded final URL. `state_*` apply to the JSON text of the named part of the site's state.
    """

    status: list[RunStatus] = Field(default=["done"], min_length=1)
    url_has: list[str] = Field(default_factory=list)
    url_lacks: list[str] = Field(default_factory=list)
    answer_has: list[str] = Field(default_factory=list)
    answer_lacks: list[str] = Field(default_factory=list)
    state_has: dict[str, list[str]] = Field(default_factory=dict)
    state_lacks: dict[str, list[str]] = Field(default_factory=dict)


class GoldPreference(_StrictModel):
    """One gold constraint, with its evidence in the history and the markers of a run that follows it."""

    type: str = ""
    constraint: Constraint
    spellings: list[str] = Field(default_factory=list)
    """Other words for the same value."""
    phrase: bool = False
    """The value is a free-text description, and a constraint matches if its value occurs in that text."""
    evidence: list[AwareDatetime] = Field(default_factory=list)
    """The times of the events that show it."""
    signs: list[str] = Field(default_factory=list)
    """A run follows the preference if one of these occurs in a URL that it reached or in a control that it used."""
    share: float = Field(default=1.0, gt=0, le=1)
    """How often the user makes this choice when it is available."""


class GoldLabels(_StrictModel):
    """The correct interpretation of a task's request."""

    intent: Intent | None = None
    preferences: list[GoldPreference] = Field(default_factory=list)
    """The constraints that have to come from the history."""
    stated: list[GoldPreference] = Field(default_factory=list)
    """The constraints that the request itself states."""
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
    """An app of WebArena-Infinity, and the script that checks whether a task was done in it."""

    folder: Path
    verifier: Path


class EvalTask(_StrictModel):
    id: str = Field(min_length=1)
    request: str = Field(min_length=1)
    user: str = Field(default="me", min_length=1)
    history: Path | None = None
    kind: str = "task"
    site: AppName | None = None
    """The bundled app to run on. Without it, the task runs on whatever site its history or URLs name."""
    other_site: AppName | None = None
    """A second app that is served beside `site`. Its state is checked too."""
    history_size: int = 0
    """In a sweep over history sizes, the number of events in the task's history."""
    start_url: str | None = None
    entry_url: str | None = None
    """The start URL in conditions where the history cannot supply the site. Other conditions ignore it."""
    state_url: str | None = None
    """A GET here returns the site's state as JSON."""
    reset_url: str | None = None
    """A POST here resets the site before each run."""
    now: datetime | None = None
    replies: list[bool | str] = Field(default_factory=list)
    """The user's replies to the run's pauses, in order: a bool to an approval, a string to a question."""
    approve_all: bool = False
    """After `replies`, every approval is given, unless the run has reached a status that the task expects."""
    skip_questions: bool = False
    """After `replies`, every question is answered with "no preference"."""
    benchmark: WebArenaApp | None = None
    expect: TaskExpectation | None = None
    """The checks on the outcome. Without them, a model grades the run."""
    reference: str | None = None
    """The request with every preference spelt out. Only the judge reads it."""
    gold: GoldLabels | None = None

    @model_validator(mode="after")
    def _require_state_source(self) -> Self:
        if self.expect and (self.expect.state_has or self.expect.state_lacks) and not (self.site or self.state_url):
            raise ValueError("state_has and state_lacks need a state_url, or a bundled site")
        return self

    @property
    def app(self) -> str | None:
        """The name of the app that the eval serves for this task."""
        return self.benchmark.folder.name if self.benchmark else self.site

    @property
    def preference_types(self) -> list[str]:
        return [preference.type for preference in self.gold.preferences if preference.type] if self.gold else []


@dataclass(frozen=True)
class HistoryFile:
    """A history file's name and content. A path would not do, because a worker may be on another machine."""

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
    """Reads a task file. `{base}` becomes the URL of the task's app, and history paths are relative to the file."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read as a file of tasks: {error}.") from None
    tasks: dict[str, EvalTask] = {}
    for number, line, task in parse_jsonl(text, EvalTask, path):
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


def task_from_run(run: RunResult, user: str, events: Callable[[Sequence[str]], list[Event]]) -> EvalTask:
    """Returns a task that passes when the agent repeats what it did in this run. `events` looks events up by id."""
    if run.status != "done":
        raise InputError(f"Run {run.run_id} is not done ({run.status}), so it shows nothing to expect. Pick another.")
    constraints = [constraint for constraint in run.constraints if constraint.kind != "site"]
    gold = [
        GoldPreference(
            type=constraint.kind,
            constraint=Constraint(**constraint.model_dump(include=_GOLD_FIELDS)),
            evidence=[event.time for event in events(constraint.evidence)],
        )
        for constraint in constraints
    ]
    site = next((constraint for constraint in run.constraints if constraint.kind == "site"), None)
    opened_url = next((step.action.value for step in run.steps if step.action.kind == "navigate"), None)
    planned_url = next((step.value for step in run.plan.steps if step.kind == "open"), None) if run.plan else None
    return EvalTask(
        id=f"run-{run.run_id}",
        request=run.request,
        user=user,
        now=run.started,
        start_url=None if site and site.source == "history" else planned_url or opened_url,
        entry_url=planned_url or opened_url,
        expect=TaskExpectation(url_has=[unquote_plus(run.final_url)] if run.final_url else []),
        gold=GoldLabels(
            intent=run.intent,
            preferences=[preference for preference in gold if preference.constraint.source != "request"],
            stated=[preference for preference in gold if preference.constraint.source == "request"],
        ),
    )


def append_task(path: Path, task: EvalTask) -> None:
    if path.exists() and any(existing.id == task.id for existing in read_tasks(path)):
        raise InputError(f"{path} already has the task {task.id}.")
    line = json.dumps(task.model_dump(mode="json", exclude_defaults=True), ensure_ascii=False)
    try:
        lacks_newline = path.exists() and path.read_bytes()[-1:] not in (b"", b"\n")
        with path.open("a", encoding="utf-8") as file:
            file.write(f"\n{line}\n" if lacks_newline else f"{line}\n")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another place.") from None
