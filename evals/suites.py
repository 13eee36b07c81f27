"""A suite by its name, or by the path of a file of tasks."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from asusual.core.errors import InputError
from asusual.core.results import RunResult
from asusual.core.settings import Settings
from asusual.evals.arena.suite import arena
from asusual.evals.persona2web import persona2web
from asusual.evals.sites.server import HISTORIES
from asusual.evals.tasks import BASE, HistoryFile, Suite, Task, address_of, read_tasks
from asusual.memory.runlog import RunLog
from asusual.memory.store import UserStore
from asusual.memory.stores import Stores
from asusual.tools.embedder import Embedder

SUITES = ("arena", "sites", "persona2web")
MOST_RATINGS = 50  # each costs a call to the judge


def load_suite(name: str, settings: Settings, *, everything: bool, data: Path | None) -> Suite:
    if (name == "persona2web") != (data is not None):
        raise InputError("persona2web, and no other suite, needs --data: the folder with its tasks and memory banks.")
    if data:
        return persona2web(data)
    if name == "arena":
        return arena(everything=everything)
    if name == "sites":
        tasks = read_tasks(HISTORIES.with_name("tasks.jsonl"))
        return Suite(tasks, lambda task: _placed(HISTORIES / f"{task.user}.jsonl", task.site))
    if not Path(name).expanduser().is_file():
        raise InputError(
            f"There is no suite or file {name!r}. Give {', '.join(SUITES)}, or a JSON Lines file of tasks."
        )
    return Suite(read_tasks(Path(name).expanduser()), _own_histories(settings))


def _placed(path: Path, site: str | None) -> HistoryFile:
    file = HistoryFile.read(path)
    return HistoryFile(file.name, file.content.replace(BASE.encode(), address_of(site).encode())) if site else file


def _own_histories(settings: Settings) -> Callable[[Task], HistoryFile]:
    """A task with no history file gets a copy of its user's memory, edits and all."""

    @cache
    def history(path: Path | None, site: str | None, user: str) -> HistoryFile:
        if path:
            return _placed(path, site)
        with _memory_of(user, settings) as store:
            if store is None:
                return HistoryFile("", b"")
            return HistoryFile("export.jsonl", "\n".join(store.exported()).encode())

    return lambda task: history(task.history, task.site, task.user)


def rated_runs(user: str, settings: Settings) -> list[tuple[RunResult, bool]]:
    """The user's latest runs that they have rated, each with whether all that they said of it was "right"."""
    with _memory_of(user, settings) as store:
        if store is None:
            return []
        right: dict[str, bool] = {}
        for feedback in store.feedback():
            right[feedback.run_id] = right.get(feedback.run_id, True) and feedback.verdict == "right"
        runs = [saved.result for saved in RunLog(store).latest() if saved.result.run_id in right] if right else []
    return [(run, right[run.run_id]) for run in runs[:MOST_RATINGS]]


@contextmanager
def _memory_of(user: str, settings: Settings) -> Iterator[UserStore | None]:
    with closing(Stores(settings, Embedder(settings.embedder))) as stores:
        yield stores.user(user) if stores.key(user) in stores.all_keys() else None
