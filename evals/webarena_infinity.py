"""WebArena-Infinity's apps and tasks, from a checkout that the user has."""

import hashlib
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from asusual.core.errors import InputError
from asusual.evals.tasks import BenchmarkApp, DevelopedOn, Expect, Suite, Task, address_of

APPS_IN_VIEW = (
    "elation-prescriptions",
    "gitlab-plan-and-track",
    "gmail",
    "linear-account-settings",
    "paypal-my-wallet",
    "xero-invoicing",
)
"""The apps whose failures were looked at while asusual was developed."""
TASK_LIST = "real-tasks.json"
SAMPLE = 2  # tasks of each difficulty in each app; all of them would cost thousands of model calls


class _Listed(BaseModel):
    """An entry of an app's task list."""

    id: str
    difficulty: str
    instruction: str
    verify: Path


def webarena_infinity(folder: Path, *, everything: bool) -> Suite:
    """`folder` is the checkout, its `apps` folder, or one app. Any first few tasks vary in app and difficulty."""
    ranked: list[tuple[tuple[int, int, int], Task]] = []
    for place, app in enumerate(_apps(folder.resolve())):
        by_difficulty: dict[str, list[Task]] = defaultdict(list)
        for task in _tasks(app):
            by_difficulty[task.kind].append(task)
        for level, tasks in enumerate(by_difficulty.values()):
            # The lists go by topic, so the sample is taken in a fixed order that does not.
            tasks.sort(key=lambda task: hashlib.sha256(task.id.encode()).digest())
            turn = (level - place) % len(by_difficulty)
            ranked += [((rank, turn, place), task) for rank, task in enumerate(tasks)]
    chosen = [task for (rank, *_), task in sorted(ranked, key=lambda pair: pair[0]) if everything or rank < SAMPLE]
    notice = f"The default sample is {len(chosen)} of the {len(ranked)} tasks. --all takes from them all."
    return Suite(chosen, lambda _: None, [notice] * (len(chosen) < len(ranked)))


def developed_on_apps(task_ids: list[str]) -> DevelopedOn:
    in_view = {id.partition("/")[0] in APPS_IN_VIEW for id in task_ids}
    return "partly" if len(in_view) > 1 else "yes" if True in in_view else "no"


def _apps(folder: Path) -> list[Path]:
    for pattern in (TASK_LIST, f"apps/*/{TASK_LIST}", f"*/{TASK_LIST}"):
        if apps := sorted(path.parent for path in folder.glob(pattern) if path.with_name("index.html").exists()):
            return apps
    raise InputError(f"{folder} has no app with an index.html and a {TASK_LIST}. Give the benchmark's checkout.")


def _tasks(app: Path) -> list[Task]:
    path = app / TASK_LIST
    try:
        entries = TypeAdapter(list[_Listed]).validate_json(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        cause = " ".join([*map(str, first["loc"][1:]), first["msg"]])
        raise InputError(f"{path} is not a list of WebArena-Infinity tasks: {cause}.") from None
    if missing := next((each for each in entries if not (app / each.verify).is_file()), None):
        raise InputError(f"{app / missing.verify}, the verifier of {missing.id}, is missing. Check out the whole app.")
    return [
        Task(
            id=f"{app.name}/{each.id}",
            request=each.instruction,
            kind=each.difficulty,
            start_url=address_of(app.name),
            approve_all=True,
            skip_questions=True,
            benchmark=BenchmarkApp(folder=app, verifier=app / each.verify),
            expect=Expect(),
        )
        for each in entries
    ]
