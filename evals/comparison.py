"""Compares two evals task by task, with a confidence interval and a sign test for each metric."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.evals.conditions import OURS, parse_conditions
from asusual.evals.results import ResultsHeader, read_results
from asusual.evals.scoring.stats import bootstrap_interval, sign_test
from asusual.evals.scoring.summary import METRIC_DESCRIPTIONS, ScoredTrial, Summary, score_trial


class MetricDifference(BaseModel):
    """How one metric differs, over the tasks that have it in both evals."""

    a: float
    """The mean in the first eval."""
    b: float
    """The mean in the second eval."""
    difference: float
    """`b` minus `a`."""
    low: float
    high: float
    """With `low`, the 95% interval of the difference."""
    pairs: int
    higher: int
    """The number of tasks that score higher in the second eval."""
    lower: int
    p: float
    """The p-value of a sign test on `higher` and `lower`."""
    explanation: str


class Comparison(BaseModel):
    tasks: int
    differences: dict[str, MetricDifference]
    mended: list[str]
    """The tasks that fail in the first and succeed in the second."""
    broken: list[str]
    """The tasks that succeed in the first and fail in the second."""
    changed: list[str]
    """The settings, roles and condition in which the two differ."""


@dataclass
class _ScoredEval:
    """One condition of an eval, with its trials by task id."""

    header: ResultsHeader
    condition: str
    trials: dict[str, ScoredTrial]


def compare(a: Summary | str | Path, b: Summary | str | Path) -> Comparison:
    """Compares two evals on the tasks that they have in common.

    Each argument is an eval's summary or its folder. `FOLDER:CONDITION` picks one of the folder's conditions.
    """
    first, second = _load_eval(a), _load_eval(b)
    if (first.header.reach, first.header.node) != (second.header.reach, second.header.node):
        raise InputError("The two evals differ in --node or --resolve-only, so their scores do not mean the same.")
    pairs = [
        (trial, second.trials[task_id])
        for task_id, trial in first.trials.items()
        if task_id in second.trials and trial.task.request == second.trials[task_id].task.request
    ]
    if not pairs:
        raise InputError("The two evals have no task in common. Run both on the same suite.")
    success_changes = {
        before.task.id: after.marks["success"].hits - before.marks["success"].hits
        for before, after in _pairs_with_metric("success", pairs)
    }
    differences = {}
    for name in METRIC_DESCRIPTIONS:
        if scored_pairs := _pairs_with_metric(name, pairs):
            differences[name] = _paired_difference(name, scored_pairs)
    changed = first.header.differences(second.header)
    if first.condition != second.condition:
        changed.append("condition")
    return Comparison(
        tasks=len(pairs),
        differences=differences,
        mended=[task_id for task_id, change in success_changes.items() if change > 0],
        broken=[task_id for task_id, change in success_changes.items() if change < 0],
        changed=changed,
    )


def _load_eval(source: Summary | str | Path) -> _ScoredEval:
    path = Path(source.out if isinstance(source, Summary) else source).expanduser()
    condition = None
    if not path.exists() and ":" in path.name:
        folder_name, _, suffix = path.name.rpartition(":")
        path = path.with_name(folder_name) if folder_name else path.parent
        condition = parse_conditions(suffix)[0]
    results = read_results(path)
    available = list(dict.fromkeys([*results.header.conditions, *(name for _, name in results.trials)]))
    condition = condition or (OURS if OURS in results.header.conditions else available[0])
    if condition not in available:
        raise InputError(f"{path} has no condition {condition}, only: {', '.join(available)}.")
    trials = {
        task_id: score_trial(trial)
        for (task_id, name), trial in sorted(results.trials.items())
        if name == condition and not trial.trace.skipped
    }
    return _ScoredEval(results.header, condition, trials)


def _pairs_with_metric(
    name: str, pairs: list[tuple[ScoredTrial, ScoredTrial]]
) -> list[tuple[ScoredTrial, ScoredTrial]]:
    return [(before, after) for before, after in pairs if name in before.marks and name in after.marks]


def _paired_difference(name: str, pairs: list[tuple[ScoredTrial, ScoredTrial]]) -> MetricDifference:
    first = [before.marks[name].hits / before.marks[name].of for before, _ in pairs]
    second = [after.marks[name].hits / after.marks[name].of for _, after in pairs]
    changes = [after - before for before, after in zip(first, second, strict=True)]
    higher, lower = sum(change > 0 for change in changes), sum(change < 0 for change in changes)
    low, high = bootstrap_interval(changes)
    return MetricDifference(
        a=round(sum(first) / len(pairs), 4),
        b=round(sum(second) / len(pairs), 4),
        difference=round(sum(changes) / len(pairs), 4),
        low=round(low, 4),
        high=round(high, 4),
        pairs=len(pairs),
        higher=higher,
        lower=lower,
        p=sign_test(higher, lower),
        explanation=METRIC_DESCRIPTIONS[name],
    )
