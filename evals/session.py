"""One eval from start to end: it opens the results folder, schedules the trials and records their traces."""

import asyncio
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from typing import Any

from asusual.core.errors import SettingsError
from asusual.core.roles import ROLE_METHODS
from asusual.core.settings import Settings, load_settings
from asusual.core.utils.logs import get_logger
from asusual.core.web.sites import site_of
from asusual.evals.cases.suite import ROLES_WITH_CASES, load_case_suite
from asusual.evals.conditions import REQUIRED_MODEL_ROLES, parse_conditions, split_condition
from asusual.evals.config import EvalConfig, select_trials, trial_depth, with_suite_role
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
from asusual.evals.trial import Trial, TrialDepth

DEFAULT_WORKERS = 2
_STORAGE_SETTINGS = ("home", "database_url", "chroma_url")
_RECORDED_SETTINGS = ("access", "embedder", "vision", "max_steps", "max_seconds", "max_tokens")

log = get_logger(__name__)


class EvalSession:
    """The resources and progress of one eval. The constructor, `finish` and `close` are blocking."""

    trials: list[Trial]
    pending: list[int]
    """The indexes of the trials that still have to run."""

    def __init__(self, config: EvalConfig) -> None:
        self._config = config
        self._exit_stack = ExitStack()
        self._site_locks: dict[str | None, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._logged_crashes: set[str] = set()
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        config = self._config = with_suite_role(self._config)
        node = config.node
        depth = trial_depth(config)
        conditions = parse_conditions(config.conditions)
        storage = {name: value for name, value in config.overrides.items() if name in _STORAGE_SETTINGS}
        self._user_settings = load_settings(**storage)
        self._runner = runner = TrialRunner(config.overrides)
        self._exit_stack.callback(runner.close)
        if node in ROLES_WITH_CASES:
            self._suite = load_case_suite(node)
        else:
            self._suite = load_suite(config.suite, self._user_settings, everything=config.all, data=config.data)
        self.trials, notices = select_trials(config, self._suite.tasks, conditions, depth)
        self._check_models(conditions, depth)
        header = ResultsHeader(
            suite=config.suite if config.suite in SUITES else str(Path(config.suite).expanduser().resolve()),
            node=node,
            reach=depth,
            repeat=config.repeat,
            settings=_settings_to_record(runner.runtime.settings, config.overrides),
            conditions=conditions,
            notices=[*self._suite.notices, *notices],
            **collect_provenance(),
        )
        self._pool: TrialRunner | RayCluster = runner
        workers = config.workers or DEFAULT_WORKERS
        if config.ray is not None:
            self._pool = RayCluster(config.ray, config.workers, runner.runtime.settings, config.overrides)
            self._exit_stack.callback(self._pool.close)
            workers = self._pool.workers
        self._worker_slots = asyncio.Semaphore(workers)
        self._open_folder(header)

    def _open_folder(self, header: ResultsHeader) -> None:
        """Locks the results folder, and works out which trials an earlier start has left to run."""
        folder = (self._config.out or default_results_folder(self._config.results_dir, header)).expanduser().absolute()
        self._exit_stack.callback(lock_results_folder(folder).release)
        self._results = results = open_results(folder, header)
        self._record_temp_home(folder)
        finished = {key: old.task for key, old in results.trials.items() if not (old.trace.skipped or old.trace.crash)}
        self.pending = [number for number, trial in enumerate(self.trials) if finished.get(trial.key) != trial.task]
        if reused := len(self.trials) - len(self.pending):
            at_commit = f", at commit {results.header.commit}" if results.header.commit != header.commit else ""
            header.notices.append(f"{reused} of {len(self.trials)} trials were already in the folder{at_commit}.")
        header.tasks = list(dict.fromkeys(trial.task.id for trial in self.trials))
        results.add(header)
        self._finished_count = reused
        self._report_progress()

    def _record_temp_home(self, folder: Path) -> None:
        """Notes where the temporary copy of the histories is, and removes one that a killed eval left behind."""
        marker = folder / ".scratch"
        if marker.exists():
            stale_home = Path(marker.read_text(encoding="utf-8"))
            if stale_home.name.startswith(TrialRunner.TEMP_HOME_PREFIX):
                shutil.rmtree(stale_home, ignore_errors=True)
        marker.write_text(str(self._runner.home), encoding="utf-8")
        self._exit_stack.callback(marker.unlink, missing_ok=True)

    def _check_models(self, conditions: Sequence[str], depth: TrialDepth) -> None:
        """Raises `SettingsError` if a baseline or the judge needs a model that is not set, and picks the judge's."""
        models = self._runner.runtime.models
        parts = {part for condition in conditions for part in split_condition(condition)}
        for part in parts & REQUIRED_MODEL_ROLES.keys():
            if not all(map(models.for_role, REQUIRED_MODEL_ROLES[part])):
                raise SettingsError(f"The baseline {part} needs a model. Set ASUSUAL_MODEL.")
        unchecked = next((trial.task for trial in self.trials if trial.task.expect is None), None)
        self._judge_chat = models.for_role("judge") if unchecked and self._config.node is None else None
        if unchecked and depth == "run" and self._judge_chat is None:
            raise SettingsError(
                f"The task {unchecked.id} has no `expect`, so only a model can judge its run. "
                "Set ASUSUAL_JUDGE_MODEL or ASUSUAL_MODEL and leave out --node, or use --resolve-only."
            )

    async def run(self, number: int) -> None:
        """Runs the trial with this index once a worker is free, and appends it to the results."""
        trial = self.trials[number]
        async with AsyncExitStack() as stack:
            # The eval cannot make copies of the user's own site, so the tasks on it run one at a time.
            if trial.reach == "run" and (url := trial.task.state_url or trial.task.reset_url):
                await stack.enter_async_context(self._site_locks[site_of(url)])
            await stack.enter_async_context(self._worker_slots)
            history = await asyncio.to_thread(self._suite.history, trial.task)
            trace = await self._pool.run(trial, history)
            await asyncio.to_thread(lambda: self._results.add(score_trial(trial.model_copy(update={"trace": trace}))))
        # Each new error is logged at once, since the user may want to stop a long eval.
        if trace.crash and trace.crash not in self._logged_crashes:
            self._logged_crashes.add(trace.crash)
            log.warning("a trial crashed", task=trial.task.id, condition=trial.condition, error=trace.crash)
        self._finished_count += 1
        self._report_progress()

    async def grade_rated_runs(self) -> None:
        """Has the judge grade the runs that the user has rated, to measure how often the two agree."""
        if self._judge_chat is None:
            return
        for run, user_says in await asyncio.to_thread(load_rated_runs, self._config.user, self._user_settings):
            previous = self._results.ratings.get(run.run_id)
            if previous is None or previous.user_says != user_says:
                rated = await self._runner.runtime.loop.acall(
                    TraceJudge(self._judge_chat).grade_rated_run(run, user_says)
                )
                if rated:
                    await asyncio.to_thread(self._results.add, rated)

    def finish(self) -> Summary:
        return write_eval_report(self._results)

    def close(self) -> None:
        self._exit_stack.close()

    def _report_progress(self) -> None:
        if self._config.progress:
            self._config.progress(self._finished_count, len(self.trials))


def _settings_to_record(settings: Settings, overrides: Mapping[str, Any]) -> dict[str, Any]:
    names = [*_RECORDED_SETTINGS, *(name for name in Settings.model_fields if name.endswith("model")), *ROLE_METHODS]
    values = {name: overrides.get(name) or getattr(settings, name) for name in names}
    return {name: _describe_setting(value) for name, value in values.items() if value is not None}


def _describe_setting(value: object) -> object:
    """Returns a plain value as it is, and a role or model object as `module:Class`, with its model's name if any."""
    if isinstance(value, str | int | float):
        return value
    kind = value if isinstance(value, type) else type(value)
    model = getattr(value, "model_name", None)
    return f"{kind.__module__}:{kind.__qualname__}" + (f" {model}" if isinstance(model, str) else "")
