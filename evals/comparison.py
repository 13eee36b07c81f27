"""Two evals on the same tasks, task by task."""

from pathlib import Path

from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.evals.conditions import OURS, parse_conditions
from asusual.evals.results import ResultsHeader, read_results
from asusual.evals.scoring.stats import bootstrap_interval, sign_test
from asusual.evals.scoring.summary import METRIC_DESCRIPTIONS, ScoredTrial, Summary, score_trial


class MetricDifference(BaseModel):
    """Means over the tasks that have the score on both sides."""

    a: float
    b: float
    difference: float
    """`b` less `a`."""
    low: float
    high: float
    pairs: int
    higher: int
    lower: int
    """The tasks on which `b` is above `a`, and below it."""
    p: float
    """Of a sign test on those two."""
    explanation: str


class Comparison(BaseModel):
    tasks: int
    differences: dict[str, MetricDifference]
    mended: list[str]
    """The tasks that fail in the first and succeed in the second."""
    broken: list[str]
    changed: list[str]
    """The settings, roles and condition in which the two differ."""


def compare(a: Summary | str | Path, b: Summary | str | Path) -> Comparison:
    """Each is an eval or its folder; `FOLDER:CONDITION` picks one of its conditions."""
    (one, first_condition, first), (other, second_condition, second) = _load_scored_trials(a), _load_scored_trials(b)
    if (one.reach, one.node) != (other.reach, other.node):
        raise InputError("The two evals differ in --node or --resolve-only, so their scores do not mean the same.")
    pairs = [
        (first[id], second[id]) for id in first if id in second and first[id].task.request == second[id].task.request
    ]
    if not pairs:
        raise InputError("The two evals have no task in common. Run both on the same suite.")
    changes = {
        x.task.id: y.marks["success"].hits - x.marks["success"].hits for x, y in _pairs_with_metric("success", pairs)
    }
    return Comparison(
        tasks=len(pairs),
        differences={
            name: _paired_difference(name, both)
            for name in METRIC_DESCRIPTIONS
            if (both := _pairs_with_metric(name, pairs))
        },
        mended=[id for id, change in changes.items() if change > 0],
        broken=[id for id, change in changes.items() if change < 0],
        changed=one.differences(other) + ["condition"] * (first_condition != second_condition),
    )


def _load_scored_trials(given: Summary | str | Path) -> tuple[ResultsHeader, str, dict[str, ScoredTrial]]:
    path, condition = Path(given.out if isinstance(given, Summary) else given).expanduser(), None
    if not path.exists() and ":" in path.name:
        name, _, said = path.name.rpartition(":")
        path, condition = path.with_name(name) if name else path.parent, parse_conditions(said)[0]
    results = read_results(path)
    held = list(dict.fromkeys([*results.header.conditions, *(name for _, name in results.trials)]))
    condition = condition or (OURS if OURS in results.header.conditions else held[0])
    if condition not in held:
        raise InputError(f"{path} has no condition {condition}, only: {', '.join(held)}.")
    trials = {id: score_trial(trial) for (id, name), trial in results.trials.items() if name == condition}
    return results.header, condition, {id: trial for id, trial in sorted(trials.items()) if not trial.trace.skipped}


def _pairs_with_metric(
    name: str, pairs: list[tuple[ScoredTrial, ScoredTrial]]
) -> list[tuple[ScoredTrial, ScoredTrial]]:
    return [(x, y) for x, y in pairs if name in x.marks and name in y.marks]


def _paired_difference(name: str, pairs: list[tuple[ScoredTrial, ScoredTrial]]) -> MetricDifference:
    first, second = (
        [trial.marks[name].hits / trial.marks[name].of for trial in side] for side in zip(*pairs, strict=True)
    )
    changes = [y - x for x, y in zip(first, second, strict=True)]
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
