"""A suite by its name, or by the path of a file of tasks."""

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
from asusual.evals.suites.history_size.suite import load_history_size
from asusual.evals.suites.persona2web import load_persona2web
from asusual.evals.suites.webarena_infinity import DEVELOPMENT_APPS, developed_on_apps, load_webarena_infinity
from asusual.evals.tasks import BASE_URL_PLACEHOLDER, DevelopedOn, EvalTask, HistoryFile, Suite, app_url, read_tasks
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
    """Whether the agent was changed with this suite's failures in view, or a function of the tasks' ids."""
    origin: str
    """A sentence for the report on where its tasks come from."""
    data: str | None = None
    """What the folder given with --data has to hold. None if the suite takes no folder."""
    node: str | None = None
    """The one role that it scores, if it cannot be run whole."""


def _bundled_suite_loader(file: str) -> Callable[[Any, bool], Suite]:
    def history(task: EvalTask) -> HistoryFile | None:
        path = HISTORIES_DIR / f"{task.user}.jsonl"
        return _read_history_for_app(path, task.site) if path.exists() else None

    return lambda *_: Suite(read_tasks(HISTORIES_DIR.with_name(file)), history)


def _load_two_sites() -> Suite:
    """One user, who has a history on each of the apps."""
    users = {"forum-advice": "forum", "shop-a": "shop", "books-a": "books", "routes-a": "routes"}
    lines = b"".join(
        _read_history_for_app(HISTORIES_DIR / f"{user}.jsonl", site).content for user, site in users.items()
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
    named = SUITES.get(name)
    if named and named.data and data is None:
        raise InputError(f"{name} needs --data: the folder with {named.data}.")
    if data and not (named and named.data):
        takers = " and ".join(name for name, each in SUITES.items() if each.data)
        raise InputError(f"--data is only for {takers}. Leave it out for {name}.")
    if named:
        return named.load(data, everything)
    if not Path(name).expanduser().is_file():
        raise InputError(
            f"There is no suite or file {name!r}. Give {', '.join(SUITES)}, or a JSON Lines file of tasks."
        )
    return Suite(read_tasks(Path(name).expanduser()), _user_history_loader(settings))


def describe_suite_origin(heading: ResultsHeader) -> tuple[DevelopedOn, str]:
    """Whether the agent was developed on an eval's tasks, and a sentence on where they come from."""
    if heading.reach == "case":
        return "yes", "The cases are this project's own, and are model-labelled."
    if named := SUITES.get(heading.suite):
        return named.developed_on(heading.tasks) if callable(named.developed_on) else named.developed_on, named.origin
    return "no", "The tasks come from your own file."


def _read_history_for_app(path: Path, site: str | None) -> HistoryFile:
    file = HistoryFile.read(path)
    return (
        HistoryFile(file.name, file.content.replace(BASE_URL_PLACEHOLDER.encode(), app_url(site).encode()))
        if site
        else file
    )


def _user_history_loader(settings: Settings) -> Callable[[EvalTask], HistoryFile]:
    """A task with no history file gets a copy of its user's memory, edits and all."""

    @cache
    def history(path: Path | None, site: str | None, user: str) -> HistoryFile:
        if path:
            return _read_history_for_app(path, site)
        with _open_user_store(user, settings) as store:
            if store is None:
                return HistoryFile("", b"")
            lines = store.export_lines(screenshots=settings.keep_screenshots)
            return HistoryFile("export.jsonl", "\n".join(lines).encode())

    return lambda task: history(task.history, task.site, task.user)


def load_rated_runs(user: str, settings: Settings) -> list[tuple[RunResult, bool]]:
    """The user's latest runs that they have rated, each with whether all that they said of it was "right"."""
    with _open_user_store(user, settings) as store:
        if store is None:
            return []
        right: dict[str, bool] = {}
        for feedback in store.feedback():
            right[feedback.run_id] = right.get(feedback.run_id, True) and feedback.verdict == "right"
        runs = [saved.result for saved in RunLog(store).latest() if saved.result.run_id in right] if right else []
    return [(run, right[run.run_id]) for run in runs[:MAX_RATED_RUNS]]


@contextmanager
def _open_user_store(user: str, settings: Settings) -> Iterator[UserStore | None]:
    with closing(StoreRegistry(settings, Embedder(settings.embedder))) as stores:
        yield stores.user(user) if stores.key(user) in stores.all_keys() else None
