"""Measures how often the judge agrees with a task's own checks, on the saved runs of an eval."""

import asyncio
import hashlib
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from asusual.core.errors import InputError, SettingsError
from asusual.core.settings import load_settings
from asusual.core.utils.event_loop import BackgroundLoop
from asusual.evals.grading.judge import TraceJudge
from asusual.evals.report.writer import write_eval_report
from asusual.evals.results import ResultsLog, lock_results_folder, read_results
from asusual.evals.scoring.analysis import TrialAnalysis
from asusual.evals.scoring.summary import Summary, score_trial
from asusual.evals.trial import Trial
from asusual.tools.chat.role_models import RoleModels


def judge_runs(folder: str | Path, *, limit: int | None = None, **settings: Any) -> Summary:
    """Adds the judge's grades to an eval's folder, and returns its summary with `state_agreement`.

    With `limit`, half of the runs are ones whose work was done and half are not, as far as the folder has both. No
    task's outcome changes, and a run that has a grade is not graded again. It takes any setting that `Agent` does.
    """
    if limit is not None and limit < 1:
        raise InputError(f"--limit must be at least 1, not {limit}.")
    model_objects = {
        name: value for name, value in settings.items() if name.endswith("model") and not isinstance(value, str)
    }
    plain_settings = {name: value for name, value in settings.items() if name not in model_objects}
    models = RoleModels(load_settings(**plain_settings), model_objects)
    if (chat := models.for_role("judge")) is None:
        raise SettingsError("The judge needs a model. Set ASUSUAL_JUDGE_MODEL or ASUSUAL_MODEL.")
    path = read_results(Path(folder).expanduser().absolute()).folder
    with ExitStack() as stack:
        stack.callback(lock_results_folder(path).release)
        loop = stack.enter_context(closing(BackgroundLoop()))
        stack.callback(lambda: loop.call(models.aclose()))
        results = read_results(path)
        trials = [trial for trial in _balanced_sample(results, limit) if trial.trace.opinion is None]
        loop.call(_grade_trials(TraceJudge(chat), trials, results))
        return write_eval_report(results)


def _balanced_sample(results: ResultsLog, limit: int | None) -> list[Trial]:
    """Returns up to `limit` runs whose outcome is known, with done and undone work in equal shares if possible."""
    header = results.header
    current = [
        trial
        for trial in results.trials.values()
        if trial.task.id in header.tasks and trial.condition in header.conditions
    ]
    runs = _stable_shuffle(
        [trial for trial in current if trial.task.expect and trial.trace.result and not trial.trace.error]
    )
    if not runs:
        raise InputError(
            f"{results.folder} has no run with checks of its own to compare the judge with. "
            "Run a suite such as sites, without --resolve-only."
        )
    # Runs with no actions come last. They are easy to grade, and would inflate the agreement.
    runs.sort(key=lambda trial: not (trial.trace.result and trial.trace.result.steps))
    done = [trial for trial in runs if TrialAnalysis(trial).is_done is True]
    undone = [trial for trial in runs if TrialAnalysis(trial).is_done is False]
    alternating = [trial for trial in chain.from_iterable(zip_longest(done, undone)) if trial]
    return _stable_shuffle(alternating[:limit], salt="ask")


def _stable_shuffle(trials: list[Trial], salt: str = "") -> list[Trial]:
    """Returns the trials in a reproducible order that is independent of their outcomes."""
    return sorted(trials, key=lambda trial: hashlib.sha256(f"{salt}{trial.key}".encode()).digest())


async def _grade_trials(judge: TraceJudge, trials: Sequence[Trial], results: ResultsLog) -> None:
    for trial in trials:
        await judge.grade_trace(trial.task, trial.trace)
        await asyncio.to_thread(results.add, score_trial(trial))
