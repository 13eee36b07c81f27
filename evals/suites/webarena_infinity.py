"""WebArena-Infinity's apps and tasks, from a checkout that the user has."""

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
TASKS_PER_DIFFICULTY = 2  # tasks of each difficulty in each app; all of them would cost thousands of model calls


class _TaskListEntry(BaseModel):
    """An entry of an app's task list."""

    id: str
    difficulty: str
    instruction: str
    verify: Path


def load_webarena_infinity(folder: Path, *, everything: bool) -> Suite:
    """`folder` is the checkout, its `apps` folder, or one app. Any first few tasks vary in app and difficulty."""
    ranked: list[tuple[tuple[int, int, int], EvalTask]] = []
    for place, app in enumerate(_find_apps(folder.resolve())):
        by_difficulty: dict[str, list[EvalTask]] = defaultdict(list)
        for task in _read_app_tasks(app):
            by_difficulty[task.kind].append(task)
        for level, tasks in enumerate(by_difficulty.values()):
            # The lists go by topic, so the sample is taken in a fixed order that does not.
            tasks.sort(key=lambda task: hashlib.sha256(task.id.encode()).digest())
            turn = (level - place) % len(by_difficulty)
            ranked += [((rank, turn, place), task) for rank, task in enumerate(tasks)]
    chosen = [
        task
        for (rank, *_), task in sorted(ranked, key=lambda pair: pair[0])
        if everything or rank < TASKS_PER_DIFFICULTY
    ]
    notice = f"The default sample is {len(chosen)} of the {len(ranked)} tasks. --all takes from them all."
    return Suite(chosen, lambda _: None, [notice] * (len(chosen) < len(ranked)))


def developed_on_apps(task_ids: list[str]) -> DevelopedOn:
    in_view = {id.partition("/")[0] in DEVELOPMENT_APPS for id in task_ids}
    return "partly" if len(in_view) > 1 else "yes" if True in in_view else "no"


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
    if missing := next((each for each in entries if not (app / each.verify).is_file()), None):
        raise InputError(f"{app / missing.verify}, the verifier of {missing.id}, is missing. Check out the whole app.")
    return [
        EvalTask(
            id=f"{app.name}/{each.id}",
            request=each.instruction,
            kind=each.difficulty,
            start_url=app_url(app.name),
            approve_all=True,
            skip_questions=True,
            benchmark=WebArenaApp(folder=app, verifier=app / each.verify),
            expect=TaskExpectation(),
        )
        for each in entries
    ]
