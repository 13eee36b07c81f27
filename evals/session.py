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
from asusual.core.settings import Settings, load_settings
from asusual.core.utils.logs import get_logger
from asusual.core.web.sites import site_of
from asusual.evals.cases.suite import ROLES_WITH_CASES, load_case_suite
from asusual.evals.conditions import CONDITIONS_NEEDING_GOLD, REQUIRED_MODEL_ROLES, parse_conditions, split_condition
from asusual.evals.grading.judge import TraceJudge
from asusual.evals.harness.ray_cluster import RayCluster
from asusual.evals.harness.trial_runner import TrialRunner
from asusual.evals.report.writer import write_eval_report
from asusual.evals.results import (
    ResultsHeader,
    collect_provenance,
    default_results_folder,
    lock_results_folder,
    open_results,
)
from asusual.evals.scoring.summary import Summary, score_trial
from asusual.evals.suites.registry import SUITES, load_rated_runs, load_suite
from asusual.evals.tasks import EvalTask
from asusual.evals.trial import Trial, TrialDepth
from asusual.graphs.roles import ROLE_METHODS
from asusual.graphs.state import DEFAULT_USER

DEFAULT_WORKERS = 2
_DEPTH_BY_ROLE: dict[str | None, TrialDepth] = {"retriever": "retrieve", "extractor": "resolve", "planner": "plan"}
_RECORDED_SETTINGS = ("access", "embedder", "vision", "max_steps", "max_seconds", "max_tokens")

log = get_logger(__name__)


@dataclass
class EvalConfig:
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


class EvalSession:
    """Making one, `finish` and `close` block."""

    def __init__(self, order: EvalConfig) -> None:
        self._order, self._held = order, ExitStack()
        self._sites: dict[str | None, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._crashes: set[str] = set()
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        order = self._order = _with_suite_role(self._order)
        node = order.node
        reach, conditions = _trial_depth(order), parse_conditions(order.conditions)
        plain = {name: value for name, value in order.given.items() if name in ("home", "database_url", "chroma_url")}
        self._real = load_settings(**plain)
        self._lab = lab = TrialRunner(order.given)
        self._held.callback(lab.close)
        if node in ROLES_WITH_CASES:
            self._suite = load_case_suite(node)
        else:
            self._suite = load_suite(order.suite, self._real, everything=order.all, data=order.data)
        self.trials, notices = _select_trials(order, self._suite.tasks, conditions, reach)
        self._check_models(conditions, reach)
        heading = ResultsHeader(
            suite=order.suite if order.suite in SUITES else str(Path(order.suite).expanduser().resolve()),
            node=node,
            reach=reach,
            repeat=order.repeat,
            settings=_settings_to_record(lab.runtime.settings, order.given),
            conditions=conditions,
            notices=[*self._suite.notices, *notices],
            **collect_provenance(),
        )
        self._pool: TrialRunner | RayCluster = lab
        workers = order.workers or DEFAULT_WORKERS
        if order.ray is not None:
            self._pool = RayCluster(order.ray, order.workers, lab.runtime.settings, order.given)
            self._held.callback(self._pool.close)
            workers = self._pool.workers
        self._slots = asyncio.Semaphore(workers)
        self._open_folder(heading)

    def _open_folder(self, heading: ResultsHeader) -> None:
        folder = (self._order.out or default_results_folder(self._order.parent, heading)).expanduser().absolute()
        self._held.callback(lock_results_folder(folder).release)
        self._results = results = open_results(folder, heading)
        # A kill leaves the scratch copy of the histories behind, so the next start clears it.
        note = folder / ".scratch"
        if note.exists() and (left := Path(note.read_text(encoding="utf-8"))).name.startswith(
            TrialRunner.TEMP_HOME_PREFIX
        ):
            shutil.rmtree(left, ignore_errors=True)
        note.write_text(str(self._lab.home), encoding="utf-8")
        self._held.callback(note.unlink, missing_ok=True)
        done = {key: old.task for key, old in results.trials.items() if not (old.trace.skipped or old.trace.crash)}
        self.pending = [number for number, trial in enumerate(self.trials) if done.get(trial.key) != trial.task]
        if kept := len(self.trials) - len(self.pending):
            changed = f", at commit {results.header.commit}" if results.header.commit != heading.commit else ""
            heading.notices.append(f"{kept} of {len(self.trials)} trials were already in the folder{changed}.")
        heading.tasks = list(dict.fromkeys(trial.task.id for trial in self.trials))
        results.add(heading)
        self._done = kept
        self._tell()

    def _check_models(self, conditions: Sequence[str], reach: TrialDepth) -> None:
        models = self._lab.runtime.models
        for part in {
            part for condition in conditions for part in split_condition(condition)
        } & REQUIRED_MODEL_ROLES.keys():
            if not all(map(models.for_role, REQUIRED_MODEL_ROLES[part])):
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
            await asyncio.to_thread(lambda: self._results.add(score_trial(trial.model_copy(update={"trace": trace}))))
        if trace.crash and trace.crash not in self._crashes:  # said at once, since a long eval may be worth stopping
            self._crashes.add(trace.crash)
            log.warning("a trial crashed", task=trial.task.id, condition=trial.condition, error=trace.crash)
        self._done += 1
        self._tell()

    async def grade_rated_runs(self) -> None:
        """Has it judge the runs that the user has rated."""
        if self._judge is None:
            return
        for run, right in await asyncio.to_thread(load_rated_runs, self._order.user, self._real):
            if (known := self._results.ratings.get(run.run_id)) is None or known.user_says != right:
                rated = await self._lab.runtime.loop.acall(TraceJudge(self._judge).grade_rated_run(run, right))
                if rated:
                    await asyncio.to_thread(self._results.add, rated)

    def finish(self) -> Summary:
        return write_eval_report(self._results)

    def close(self) -> None:
        self._held.close()

    def _tell(self) -> None:
        if self._order.progress:
            self._order.progress(self._done, len(self.trials))


def _with_suite_role(order: EvalConfig) -> EvalConfig:
    """A suite whose sites do not exist is run on the one role that it scores."""
    node = suite.node if (suite := SUITES.get(order.suite)) else None
    if node and order.node not in (None, node):
        raise InputError(f"{order.suite} scores only the {node}. Leave out --node.")
    return replace(order, node=node or order.node)


def _trial_depth(order: EvalConfig) -> TrialDepth:
    if order.node not in (None, *ROLE_METHODS):
        raise InputError(f"There is no role {order.node!r}. Choose from: {', '.join(ROLE_METHODS)}.")
    for name in ("limit", "workers"):
        if (count := getattr(order, name)) is not None and count < 1:
            raise InputError(f"--{name} must be at least 1, not {count}.")
    reach: TrialDepth = "case" if order.node in ROLES_WITH_CASES else _DEPTH_BY_ROLE.get(order.node, "run")
    if order.resolve_only and reach == "run" and order.node:
        raise InputError(f"The {order.node} cannot be scored without a browser. Leave out --resolve-only.")
    if order.repeat and (order.resolve_only or order.node):
        raise InputError("--repeat measures what whole runs learn. Leave out --resolve-only and --node.")
    return "resolve" if order.resolve_only and reach == "run" else reach


def _select_trials(
    order: EvalConfig, tasks: list[EvalTask], conditions: list[str], reach: TrialDepth
) -> tuple[list[Trial], list[str]]:
    words = [word.strip().casefold() for text in order.only for word in text.split(",") if word.strip()]
    tasks = [task for task in tasks if not words or any(_matches_filter(task, word) for word in words)]
    if not tasks:
        raise InputError(
            f"No task has {' or '.join(words)} in its id, kind or site." if words else "There are no tasks."
        )
    lacks = _make_gold_check(order, conditions, reach)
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


def _matches_filter(task: EvalTask, word: str) -> bool:
    return word in task.id.casefold() or word in (task.kind.casefold(), task.app)


def _make_gold_check(order: EvalConfig, conditions: list[str], reach: TrialDepth) -> Callable[[EvalTask], str | None]:
    """Every condition gets the same tasks, so that their figures can stand side by side."""
    needs_gold = (
        reach != "run"
        or order.node
        or any(split_condition(condition) & CONDITIONS_NEEDING_GOLD for condition in conditions)
    )

    def lacks(task: EvalTask) -> str | None:
        if reach == "case" or not needs_gold:
            return None
        if task.gold is None:
            return "gold"
        if reach == "retrieve" and not any(each.evidence for each in task.gold.preferences):
            return "gold episodes"
        return "gold constraints" if order.node and reach in ("plan", "run") and task.gold.unanswerable else None

    return lacks


def _settings_to_record(settings: Settings, given: Mapping[str, Any]) -> dict[str, Any]:
    names = [*_RECORDED_SETTINGS, *(name for name in Settings.model_fields if name.endswith("model")), *ROLE_METHODS]
    values = {name: given.get(name) or getattr(settings, name) for name in names}
    return {name: _describe_setting(value) for name, value in values.items() if value is not None}


def _describe_setting(value: object) -> object:
    if isinstance(value, str | int | float):
        return value
    kind = value if isinstance(value, type) else type(value)
    model = getattr(value, "model_name", None)
    return f"{kind.__module__}:{kind.__qualname__}" + (f" {model}" if isinstance(model, str) else "")
