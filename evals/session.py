"""One eval from start to end: which trials it has, where they run, and where they are written."""

import asyncio
import shutil
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from asusual.core.errors import InputError, SettingsError
from asusual.core.logs import get_logger
from asusual.core.settings import Settings, load_settings
from asusual.core.sites import site_of
from asusual.evals.conditions import NEED_GOLD, NEED_MODEL, named, parts_of
from asusual.evals.judge import Judge
from asusual.evals.lab.cases import HAVE_CASES, case_suite
from asusual.evals.lab.cluster import Cluster
from asusual.evals.lab.lab import Lab
from asusual.evals.report.writing import publish
from asusual.evals.results import Heading, claim, default_folder, open_results, provenance
from asusual.evals.scoring.summary import Summary, score
from asusual.evals.suites import SUITES, load_suite, rated_runs
from asusual.evals.tasks import Task
from asusual.evals.trial import Reach, Trial
from asusual.graphs.roles import METHODS
from asusual.graphs.state import DEFAULT_USER

DEFAULT_WORKERS = 2
_REACH: dict[str | None, Reach] = {"retriever": "retrieve", "extractor": "resolve", "planner": "plan"}
_RECORDED = ("access", "embedder", "vision", "max_steps", "max_seconds", "max_tokens")

log = get_logger(__name__)


@dataclass
class Order:
    """What to evaluate. Only code in this process can make one: it names files and code."""

    suite: str
    node: str | None = None
    conditions: Sequence[str] = ()
    only: Sequence[str] = ()
    limit: int | None = None
    all: bool = False
    resolve_only: bool = False
    repeat: bool = False
    workers: int | None = None
    out: Path | None = None
    parent: Path = Path("eval-results")
    """Where a folder is made if `out` names none."""
    data: Path | None = None
    ray: str | None = None
    user: str = DEFAULT_USER
    given: Mapping[str, Any] = field(default_factory=dict)
    progress: Callable[[int, int], None] | None = None


class Session:
    """Making one, `finish` and `close` block."""

    def __init__(self, order: Order) -> None:
        self._order, self._held = order, ExitStack()
        self._sites: dict[str | None, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._crashes: set[str] = set()
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        order = self._order = _with_own_role(self._order)
        node = order.node
        reach, conditions = _reach(order), named(order.conditions)
        plain = {name: value for name, value in order.given.items() if name in ("home", "database_url", "chroma_url")}
        self._real = load_settings(**plain)
        self._lab = lab = Lab(order.given)
        self._held.callback(lab.close)
        if node in HAVE_CASES:
            self._suite = case_suite(node)
        else:
            self._suite = load_suite(order.suite, self._real, everything=order.all, data=order.data)
        self.trials, notices = _trials(order, self._suite.tasks, conditions, reach)
        self._check_models(conditions, reach)
        heading = Heading(
            suite=order.suite if order.suite in SUITES else str(Path(order.suite).expanduser().resolve()),
            node=node,
            reach=reach,
            repeat=order.repeat,
            settings=_recorded(lab.runtime.settings, order.given),
            conditions=conditions,
            notices=[*self._suite.notices, *notices],
            **provenance(),
        )
        self._pool: Lab | Cluster = lab
        workers = order.workers or DEFAULT_WORKERS
        if order.ray is not None:
            self._pool = Cluster(order.ray, order.workers, lab.runtime.settings, order.given)
            self._held.callback(self._pool.close)
            workers = self._pool.workers
        self._slots = asyncio.Semaphore(workers)
        self._open_folder(heading)

    def _open_folder(self, heading: Heading) -> None:
        folder = (self._order.out or default_folder(self._order.parent, heading)).expanduser().absolute()
        self._held.callback(claim(folder).release)
        self._results = results = open_results(folder, heading)
        # A kill leaves the scratch copy of the histories behind, so the next start clears it.
        note = folder / ".scratch"
        if note.exists() and (left := Path(note.read_text(encoding="utf-8"))).name.startswith(Lab.PREFIX):
            shutil.rmtree(left, ignore_errors=True)
        note.write_text(str(self._lab.home), encoding="utf-8")
        self._held.callback(note.unlink, missing_ok=True)
        done = {key: old.task for key, old in results.trials.items() if not (old.trace.skipped or old.trace.crash)}
        self.pending = [number for number, trial in enumerate(self.trials) if done.get(trial.key) != trial.task]
        if kept := len(self.trials) - len(self.pending):
            changed = f", at commit {results.heading.commit}" if results.heading.commit != heading.commit else ""
            heading.notices.append(f"{kept} of {len(self.trials)} trials were already in the folder{changed}.")
        heading.tasks = list(dict.fromkeys(trial.task.id for trial in self.trials))
        results.add(heading)
        self._done = kept
        self._tell()

    def _check_models(self, conditions: Sequence[str], reach: Reach) -> None:
        models = self._lab.runtime.models
        for part in {part for condition in conditions for part in parts_of(condition)} & NEED_MODEL.keys():
            if not all(map(models.for_role, NEED_MODEL[part])):
                raise SettingsError(f"The baseline {part} needs a model. Set ASUSUAL_MODEL.")
        unchecked = next((trial.task for trial in self.trials if trial.task.expect is None), None)
        self._judge = models.for_role("judge") if unchecked and self._order.node is None else None
        if unchecked and reach == "run" and self._judge is None:
            raise SettingsError(
                f"The task {unchecked.id} has no `expect`, so only a model can judge its run. "
                "Set ASUSUAL_JUDGE_MODEL or ASUSUAL_MODEL and leave out --node, or use --resolve-only."
            )

    async def run(self, number: int) -> None:
        trial = self.trials[number]
        async with AsyncExitStack() as held:
            # A site of the user's own has one state, so its tasks take turns.
            if trial.reach == "run" and (url := trial.task.state_url or trial.task.reset_url):
                await held.enter_async_context(self._sites[site_of(url)])
            await held.enter_async_context(self._slots)
            history = await asyncio.to_thread(self._suite.history, trial.task)
            trace = await self._pool.run(trial, history)
            await asyncio.to_thread(lambda: self._results.add(score(trial.model_copy(update={"trace": trace}))))
        if trace.crash and trace.crash not in self._crashes:  # said at once, since a long eval may be worth stopping
            self._crashes.add(trace.crash)
            log.warning("a trial crashed", task=trial.task.id, condition=trial.condition, error=trace.crash)
        self._done += 1
        self._tell()

    async def check_judge(self) -> None:
        """Has it judge the runs that the user has rated."""
        if self._judge is None:
            return
        for run, right in await asyncio.to_thread(rated_runs, self._order.user, self._real):
            if (known := self._results.ratings.get(run.run_id)) is None or known.user_says != right:
                rated = await self._lab.runtime.loop.acall(Judge(self._judge).second_guess(run, right))
                if rated:
                    await asyncio.to_thread(self._results.add, rated)

    def finish(self) -> Summary:
        return publish(self._results)

    def close(self) -> None:
        self._held.close()

    def _tell(self) -> None:
        if self._order.progress:
            self._order.progress(self._done, len(self.trials))


def _with_own_role(order: Order) -> Order:
    """A suite whose sites do not exist is run on the one role that it scores."""
    node = suite.node if (suite := SUITES.get(order.suite)) else None
    if node and order.node not in (None, node):
        raise InputError(f"{order.suite} scores only the {node}. Leave out --node.")
    return replace(order, node=node or order.node)


def _reach(order: Order) -> Reach:
    if order.node not in (None, *METHODS):
        raise InputError(f"There is no role {order.node!r}. Choose from: {', '.join(METHODS)}.")
    for name in ("limit", "workers"):
        if (count := getattr(order, name)) is not None and count < 1:
            raise InputError(f"--{name} must be at least 1, not {count}.")
    reach: Reach = "case" if order.node in HAVE_CASES else _REACH.get(order.node, "run")
    if order.resolve_only and reach == "run" and order.node:
        raise InputError(f"The {order.node} cannot be scored without a browser. Leave out --resolve-only.")
    if order.repeat and (order.resolve_only or order.node):
        raise InputError("--repeat measures what whole runs learn. Leave out --resolve-only and --node.")
    return "resolve" if order.resolve_only and reach == "run" else reach


def _trials(order: Order, tasks: list[Task], conditions: list[str], reach: Reach) -> tuple[list[Trial], list[str]]:
    words = [word.strip().casefold() for text in order.only for word in text.split(",") if word.strip()]
    tasks = [task for task in tasks if not words or any(_is_named(task, word) for word in words)]
    if not tasks:
        raise InputError(
            f"No task has {' or '.join(words)} in its id, kind or site." if words else "There are no tasks."
        )
    lacks = _lack(order, conditions, reach)
    fit = [task for task in tasks if not lacks(task)]
    if not fit:
        raise InputError(f"None of the {len(tasks)} tasks can be scored this way: they have no {lacks(tasks[0])}.")
    unfit = next(filter(None, map(lacks, tasks)), None)
    notices = [f"{len(tasks) - len(fit)} of {len(tasks)} tasks are left out: they have no {unfit}."] if unfit else []
    chosen = fit[: order.limit]
    if order.repeat and (unreset := sum(not (task.app or task.reset_url) for task in chosen)):
        notices.append(
            f"{unreset} of {len(chosen)} tasks have no reset_url, so a repeat meets what the first run left."
        )
    how: dict[str, Any] = {"reach": reach, "node": order.node, "repeat": order.repeat}
    return [Trial(task=task, condition=each, **how) for task in chosen for each in conditions], notices


def _is_named(task: Task, word: str) -> bool:
    return word in task.id.casefold() or word in (task.kind.casefold(), task.app)


def _lack(order: Order, conditions: list[str], reach: Reach) -> Callable[[Task], str | None]:
    """Every condition gets the same tasks, so that their figures can stand side by side."""
    needs_gold = reach != "run" or order.node or any(parts_of(condition) & NEED_GOLD for condition in conditions)

    def lacks(task: Task) -> str | None:
        if reach == "case" or not needs_gold:
            return None
        if task.gold is None:
            return "gold"
        if reach == "retrieve" and not any(each.evidence for each in task.gold.preferences):
            return "gold episodes"
        return "gold constraints" if order.node and reach in ("plan", "run") and task.gold.unanswerable else None

    return lacks


def _recorded(settings: Settings, given: Mapping[str, Any]) -> dict[str, Any]:
    names = [*_RECORDED, *(name for name in Settings.model_fields if name.endswith("model")), *METHODS]
    values = {name: given.get(name) or getattr(settings, name) for name in names}
    return {name: _named(value) for name, value in values.items() if value is not None}


def _named(value: object) -> object:
    if isinstance(value, str | int | float):
        return value
    kind = value if isinstance(value, type) else type(value)
    model = getattr(value, "model_name", None)
    return f"{kind.__module__}:{kind.__qualname__}" + (f" {model}" if isinstance(model, str) else "")
