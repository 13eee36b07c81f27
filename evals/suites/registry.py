"""Loads a suite by its name or from a file of tasks, and reads what an eval needs of the user's own memory."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from asusual.core.errors import InputError
from asusual.core.results import RunResult
from asusual.core.settings import Settings
from asusual.evals.results import ResultsHeader
from asusual.evals.sites.app_server import HISTORIES_DIR
from asusual.evals.suites.arena.suite import load_arena
from asusual.evals.suites.history_files import read_history_for_app
from asusual.evals.suites.history_size.suite import load_history_size
from asusual.evals.suites.persona2web import load_persona2web
from asusual.evals.suites.webarena_infinity import DEVELOPMENT_APPS, developed_on_apps, load_webarena_infinity
from asusual.evals.tasks import DevelopedOn, EvalTask, HistoryFile, Suite, read_tasks
from asusual.memory.runs.run_log import RunLog
from asusual.memory.store import UserStore
from asusual.memory.store_registry import StoreRegistry
from asusual.tools.embedder import Embedder

MAX_RATED_RUNS = 50  # each costs a call to the judge


@dataclass(frozen=True)
class SuiteSpec:
    """A suite that `asusual eval NAME` runs."""

    load: Callable[[Any, bool], Suite]
    """Takes the folder given with --data, and whether --all was given."""
    developed_on: DevelopedOn | Callable[[list[str]], DevelopedOn]
    """Whether the suite was used in developing the agent, or a function that decides this from the tasks' ids."""
    origin: str
    """A sentence for the report on where its tasks come from."""
    data: str | None = None
    """What the folder given with --data has to hold. None if the suite takes no folder."""
    node: str | None = None
    """The only role that the suite can score, if it does not support whole runs."""


def _bundled_suite_loader(file: str) -> Callable[[Any, bool], Suite]:
    def history(task: EvalTask) -> HistoryFile | None:
        path = HISTORIES_DIR / f"{task.user}.jsonl"
        return read_history_for_app(path, task.site) if path.exists() else None

    return lambda *_: Suite(read_tasks(HISTORIES_DIR.with_name(file)), history)


def _load_two_sites() -> Suite:
    """Loads the suite whose tasks span two apps. They share one history, joined from one on each app."""
    app_by_user = {"forum-advice": "forum", "shop-a": "shop", "books-a": "books", "routes-a": "routes"}
    lines = b"".join(
        read_history_for_app(HISTORIES_DIR / f"{user}.jsonl", app).content for user, app in app_by_user.items()
    )
    return Suite(
        read_tasks(HISTORIES_DIR.with_name("two_site_tasks.jsonl")), lambda _: HistoryFile("history.jsonl", lines)
    )


_OWN_TASKS_ORIGIN = "Its tasks are this project's own, and are model-labelled."
SUITES = {
    "arena": SuiteSpec(lambda _, everything: load_arena(everything=everything), "yes", _OWN_TASKS_ORIGIN),
    "sites": SuiteSpec(_bundled_suite_loader("tasks.jsonl"), "yes", _OWN_TASKS_ORIGIN),
    "more-sites": SuiteSpec(_bundled_suite_loader("more_tasks.jsonl"), "yes", _OWN_TASKS_ORIGIN),
    "everyday": SuiteSpec(_bundled_suite_loader("everyday_tasks.jsonl"), "yes", _OWN_TASKS_ORIGIN),
    "two-sites": SuiteSpec(lambda *_: _load_two_sites(), "yes", _OWN_TASKS_ORIGIN),
    "history-size": SuiteSpec(lambda *_: load_history_size(), "yes", _OWN_TASKS_ORIGIN, node="retriever"),
    "webarena-infinity": SuiteSpec(
        lambda data, everything: load_webarena_infinity(data, everything=everything),
        developed_on_apps,
        f"Its tasks and verifiers are the benchmark's. The apps in view in development: {', '.join(DEVELOPMENT_APPS)}.",
        data="the benchmark's apps",
    ),
    "persona2web": SuiteSpec(
        lambda data, _: load_persona2web(data),
        "partly",
        "The requests of 25 of the benchmark's users were in view, and none of its memory banks.",
        data="its tasks and memory banks",
    ),
}


def load_suite(name: str, settings: Settings, *, everything: bool, data: Path | None) -> Suite:
    """Loads the named suite, or the file at the path `name`. `everything` is --all, and `data` is --data."""
    spec = SUITES.get(name)
    if spec and spec.data and data is None:
        raise InputError(f"{name} needs --data: the folder with {spec.data}.")
    if data and not (spec and spec.data):
        suites_with_data = " and ".join(name for name, other in SUITES.items() if other.data)
        raise InputError(f"--data is only for {suites_with_data}. Leave it out for {name}.")
    if spec:
        return spec.load(data, everything)
    if not Path(name).expanduser().is_file():
        raise InputError(
            f"There is no suite or file {name!r}. Give {', '.join(SUITES)}, or a JSON Lines file of tasks."
        )
    return Suite(read_tasks(Path(name).expanduser()), _user_history_loader(settings))


def describe_suite_origin(header: ResultsHeader) -> tuple[DevelopedOn, str]:
    """Returns whether the agent was developed on an eval's tasks, and a sentence on where they come from."""
    if header.reach == "case":
        return "yes", "The cases are this project's own, and are model-labelled."
    spec = SUITES.get(header.suite)
    if spec is None:
        return "no", "The tasks come from your own file."
    developed_on = spec.developed_on(header.tasks) if callable(spec.developed_on) else spec.developed_on
    return developed_on, spec.origin


def _user_history_loader(settings: Settings) -> Callable[[EvalTask], HistoryFile]:
    """Returns the history loader for a file of tasks.

    A task that names no history file gets a copy of its user's real memory, including their edits.
    """

    @cache
    def history(path: Path | None, app: str | None, user: str) -> HistoryFile:
        if path:
            return read_history_for_app(path, app)
        with _open_user_store(user, settings) as store:
            if store is None:
                return HistoryFile("", b"")
            lines = store.export_lines(screenshots=settings.keep_screenshots)
            return HistoryFile("export.jsonl", "\n".join(lines).encode())

    return lambda task: history(task.history, task.site, task.user)


def load_rated_runs(user: str, settings: Settings) -> list[tuple[RunResult, bool]]:
    """Returns the user's latest rated runs, each with whether all of its feedback was "right"."""
    with _open_user_store(user, settings) as store:
        if store is None:
            return []
        is_right: dict[str, bool] = {}
        for feedback in store.feedback():
            is_right[feedback.run_id] = is_right.get(feedback.run_id, True) and feedback.verdict == "right"
        runs = [saved.result for saved in RunLog(store).latest() if saved.result.run_id in is_right] if is_right else []
    return [(run, is_right[run.run_id]) for run in runs[:MAX_RATED_RUNS]]


@contextmanager
def _open_user_store(user: str, settings: Settings) -> Iterator[UserStore | None]:
    """Opens the user's store. Yields None, rather than creating one, if they have no memory yet."""
    with closing(StoreRegistry(settings, Embedder(settings.embedder))) as stores:
        yield stores.user(user) if stores.key(user) in stores.all_keys() else None
