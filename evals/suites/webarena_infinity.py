"""Loads the WebArena-Infinity benchmark's apps and tasks from the user's checkout."""

import hashlib
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from asusual.core.errors import InputError
from asusual.evals.tasks import DevelopedOn, EvalTask, Suite, TaskExpectation, WebArenaApp, app_url

DEVELOPMENT_APPS = (
    "elation-prescriptions",
    "gitlab-plan-and-track",
    "gmail",
    "linear-account-settings",
    "paypal-my-wallet",
    "xero-invoicing",
)
"""The apps whose failures were looked at while asusual was developed."""
TASK_LIST_FILE = "real-tasks.json"
TASKS_PER_DIFFICULTY = 2  # for each app; running them all would cost thousands of model calls


class _TaskListEntry(BaseModel):
    """An entry of an app's task list."""

    id: str
    difficulty: str
    instruction: str
    verify: Path


def load_webarena_infinity(folder: Path, *, everything: bool) -> Suite:
    """Loads the tasks under `folder`, which is the checkout, its `apps` folder, or a single app.

    They are interleaved, so that a run with `--limit` still covers several apps and difficulties.
    """
    ranked: dict[tuple[int, int, int], EvalTask] = {}
    for app_index, app in enumerate(_find_apps(folder.resolve())):
        by_difficulty: dict[str, list[EvalTask]] = defaultdict(list)
        for task in _read_app_tasks(app):
            by_difficulty[task.kind].append(task)
        for level, tasks in enumerate(by_difficulty.values()):
            # The benchmark groups its tasks by topic. Sorting by hash mixes them, the same way every time.
            tasks.sort(key=lambda task: hashlib.sha256(task.id.encode()).digest())
            turn = (level - app_index) % len(by_difficulty)  # each app starts at another difficulty
            for rank, task in enumerate(tasks):
                ranked[rank, turn, app_index] = task
    chosen = [task for (rank, _, _), task in sorted(ranked.items()) if everything or rank < TASKS_PER_DIFFICULTY]
    notices = []
    if len(chosen) < len(ranked):
        notices.append(f"The default sample is {len(chosen)} of the {len(ranked)} tasks. --all takes from them all.")
    return Suite(chosen, lambda _: None, notices)


def developed_on_apps(task_ids: list[str]) -> DevelopedOn:
    """Returns whether all, some or none of these tasks are on apps that were used in development."""
    was_used = [task_id.partition("/")[0] in DEVELOPMENT_APPS for task_id in task_ids]
    if not any(was_used):
        return "no"
    return "yes" if all(was_used) else "partly"


def _find_apps(folder: Path) -> list[Path]:
    for pattern in (TASK_LIST_FILE, f"apps/*/{TASK_LIST_FILE}", f"*/{TASK_LIST_FILE}"):
        if apps := sorted(path.parent for path in folder.glob(pattern) if path.with_name("index.html").exists()):
            return apps
    raise InputError(f"{folder} has no app with an index.html and a {TASK_LIST_FILE}. Give the benchmark's checkout.")


def _read_app_tasks(app: Path) -> list[EvalTask]:
    path = app / TASK_LIST_FILE
    try:
        entries = TypeAdapter(list[_TaskListEntry]).validate_json(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        cause = " ".join([*map(str, first["loc"][1:]), first["msg"]])
        raise InputError(f"{path} is not a list of WebArena-Infinity tasks: {cause}.") from None
    if missing := next((entry for entry in entries if not (app / entry.verify).is_file()), None):
        raise InputError(f"{app / missing.verify}, the verifier of {missing.id}, is missing. Check out the whole app.")
    return [
        EvalTask(
            id=f"{app.name}/{entry.id}",
            request=entry.instruction,
            kind=entry.difficulty,
            start_url=app_url(app.name),
            approve_all=True,
            skip_questions=True,
            benchmark=WebArenaApp(folder=app, verifier=app / entry.verify),
            expect=TaskExpectation(),
        )
        for entry in entries
    ]
