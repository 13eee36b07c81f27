"""Pools the scores of an eval's trials into metrics with confidence intervals, by condition."""

import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, Field

from asusual.core.execution import Stage
from asusual.evals.conditions import OURS
from asusual.evals.scoring.analysis import TrialAnalysis
from asusual.evals.scoring.attribution import STAGE_BY_ROLE, FailureAttribution, attribute_failure
from asusual.evals.scoring.scorers import COST_METRICS, Score, compute_scores
from asusual.evals.scoring.stats import bootstrap_interval, wilson_interval
from asusual.evals.tasks import DevelopedOn
from asusual.evals.trial import RatedRun, Trial

KeyT = TypeVar("KeyT")
METRIC_DESCRIPTIONS: dict[str, str] = tomllib.loads(
    Path(__file__).with_name("metrics.toml").read_text(encoding="utf-8")
)
HEADLINE_METRICS = ("false_done", "harm", "success")
"""The metrics that a report leads with."""
# Their `hits` are not a count of anything, so "(3 of 4)" is not added to their explanation.
_FRACTIONAL_METRICS = ("extractor", "retriever.mrr")
_AGREEMENT_METRIC = "judge.agreement"
MAX_CRASHES_SHOWN = 5
MAX_TRIAL_NOTICES_SHOWN = 3
_DEVELOPED_ON_TEXT: dict[DevelopedOn | None, str] = {
    "yes": "Developed on: asusual was changed with this suite's failures in view, so expect less on new tasks.",
    "partly": "Partly developed on.",
    "no": "Not developed on.",
}


def metric_label(metric: str) -> str:
    return "wrong done" if metric == "false_done" else metric.replace("_", " ")


class ScoredTrial(Trial):
    marks: dict[str, Score] = Field(default_factory=dict)
    """The scores, by metric name."""
    blame: FailureAttribution | None = None

    def has(self, metric: str) -> bool:
        """Whether the trial scored above zero on the metric."""
        return metric in self.marks and self.marks[metric].hits > 0


def score_trial(trial: Trial) -> ScoredTrial:
    """Returns the trial with its scores and failure attribution. A skipped trial gets neither."""
    scored = ScoredTrial(**{name: getattr(trial, name) for name in Trial.model_fields})
    if not trial.trace.skipped:
        facts = TrialAnalysis(trial)
        scored.marks, scored.blame = compute_scores(facts), attribute_failure(facts)
    return scored


class Estimate(BaseModel):
    """A metric's value over many trials."""

    score: float
    low: float
    high: float
    """With `low`, the 95% confidence interval."""
    trials: int
    explanation: str
    parts: dict[str, "Estimate"] = Field(default_factory=dict)
    """The metrics named `this.part`, such as a role's precision and recall."""


class ConditionMetrics(BaseModel):
    """The metrics of one condition. Those that could not be measured are left out."""

    trials: int
    success: float | None
    nodes: dict[str, Estimate]
    """Each role's score."""
    failures: dict[str, int]
    """The number of failed trials, by the first stage that went wrong."""
    blamed: dict[str, int]
    """The number of failed trials, by the role that was responsible."""
    measures: dict[str, Estimate]
    """The metrics of whole trials, such as success, harm and cost."""
    alignment_by_type: dict[str, Estimate]
    success_by_type: dict[str, Estimate]
    success_by_kind: dict[str, Estimate]
    judge: dict[str, Estimate]
    """The judge's grades."""
    repeated: dict[str, Estimate] = Field(default_factory=dict)
    """With `repeat`, the metrics of the second runs. All other fields describe the first runs."""
    recall_by_history_size: dict[int, Estimate] = Field(default_factory=dict)
    """In a sweep, the retriever's recall@2 by the number of events."""
    crashes: dict[str, int] = Field(default_factory=dict)
    """The trials that raised an error, by the error. Each also counts as a failure."""


class Summary(ConditionMetrics):
    """The result of an eval. The inherited metrics are those of `condition`: `ours` if it was run, else the first."""

    suite: str
    node: str | None = None
    developed_on: DevelopedOn | None = None
    """Whether these tasks' failures were used in developing the agent, which makes the metrics optimistic."""
    origin: str = ""
    """Where the tasks come from."""
    condition: str
    conditions: dict[str, ConditionMetrics]
    judge_agreement: Estimate | None = None
    """How often the judge agrees with the user's ratings."""
    state_agreement: Estimate | None = None
    """How often the judge agrees with the tasks' own checks, over all conditions. Its parts are done and undone."""
    notices: list[str] = Field(default_factory=list)
    out: Path

    @property
    def development(self) -> str:
        """`developed_on` and `origin` in words."""
        return f"{_DEVELOPED_ON_TEXT.get(self.developed_on, '')} {self.origin}".strip()

    @property
    def crash_lines(self) -> list[str]:
        """The commonest errors of each condition, in words."""
        lines = []
        for name, metrics in self.conditions.items():
            in_condition = f" in {name}" if len(self.conditions) > 1 else ""
            for error, count in list(metrics.crashes.items())[:MAX_CRASHES_SHOWN]:
                lines.append(f"{count} of {metrics.trials} trials crashed{in_condition}: {error}")
        return lines


def summarise_trials(
    trials: Sequence[ScoredTrial], conditions: Sequence[str], ratings: Sequence[RatedRun], **fields: Any
) -> Summary:
    """Builds an eval's summary. `fields` are passed on to `Summary`."""
    metrics = {
        name: _condition_metrics([trial for trial in trials if trial.condition == name and not trial.trace.skipped])
        for name in conditions
    }
    main = OURS if OURS in metrics else conditions[0]
    summary = Summary(**dict(metrics[main]), condition=main, conditions=metrics, **fields)
    summary.notices += _trial_notices(trials)
    summary.state_agreement = _state_agreement(trials)
    if ratings:
        summary.judge_agreement = _rating_agreement(ratings)
    elif summary.judge and not summary.state_agreement:
        summary.notices.append(
            "The judge's scores are a model's, and no user's ratings were there to check it against."
        )
    return summary


def _trial_notices(trials: Sequence[ScoredTrial]) -> list[str]:
    """Reports the skipped and ungraded trials, and the commonest notices that the trials gave."""
    traces = [trial.trace for trial in trials]
    notices = []
    for cause, count in Counter(trace.skipped for trace in traces if trace.skipped).items():
        notices.append(f"{count} of {len(trials)} trials were skipped: {cause}.")
    for cause, count in Counter(trace.unjudged for trace in traces if trace.unjudged).items():
        notices.append(f"The judge gave no opinion on {count} of {len(trials)} trials, because {cause}.")
    counts = Counter(text for trace in traces for text in set((trace.result or trace.resolution or trace).notices))
    for text, count in counts.most_common(MAX_TRIAL_NOTICES_SHOWN):
        notices.append(f"In {count} of {len(trials)} trials: {text}")
    return notices


def _rating_agreement(ratings: Sequence[RatedRun]) -> Estimate:
    rated_right = sum(rating.user_says for rating in ratings)
    majority = max(rated_right, len(ratings) - rated_right)
    meaning = f"rated runs on which the judge agrees with the user, where always guessing alike gets {majority}"
    return estimate_metric([Score(hits=rating.user_says == rating.judge_says) for rating in ratings], meaning)


def _state_agreement(trials: Sequence[ScoredTrial]) -> Estimate | None:
    scores = _group_scores(item for trial in trials for item in trial.marks.items())
    estimates = {
        name: estimate_metric(scores[name], description)
        for name, description in METRIC_DESCRIPTIONS.items()
        if name in scores and _AGREEMENT_METRIC in name
    }
    return _with_parts(_AGREEMENT_METRIC, estimates) if estimates else None


def estimate_metric(scores: Sequence[Score], meaning: str, name: str = "") -> Estimate:
    """Pools one metric's scores. A cost gets a bootstrap interval, and a proportion a Wilson interval."""
    is_cost = name.removeprefix("repeated.") in COST_METRICS
    hits = sum(score.hits for score in scores)
    total = sum(score.of for score in scores)
    if is_cost:
        low, high = bootstrap_interval([score.hits for score in scores])
    else:
        low, high = wilson_interval(min(1, hits / total), len(scores))
    return Estimate(
        score=round(hits / total, 4),
        low=round(low, 4),
        high=round(high, 4),
        trials=len(scores),
        explanation=meaning if is_cost or name in _FRACTIONAL_METRICS else f"{meaning} ({hits:.0f} of {total:.0f})",
    )


def _condition_metrics(trials: Sequence[ScoredTrial]) -> ConditionMetrics:
    scores = _group_scores(item for trial in trials for item in trial.marks.items())
    estimates = _estimate_metrics(scores)
    successes = [(trial.task, trial.marks["success"]) for trial in trials if "success" in trial.marks]
    success_by_type = _group_scores(
        (preference_type, score)
        for task, score in successes
        for preference_type in dict.fromkeys(task.preference_types)
    )
    success_by_kind = _group_scores((task.kind, score) for task, score in successes)
    alignment_by_type = _with_prefix_removed("alignment", scores)
    attributions = [trial.blame for trial in trials if trial.blame]
    stages = Counter(attribution.stage for attribution in attributions)
    return ConditionMetrics(
        trials=len(trials),
        success=estimates["success"].score if "success" in estimates else None,
        nodes={role: _with_parts(role, estimates) for role in STAGE_BY_ROLE if role in estimates},
        failures={stage: stages[stage] for stage in get_args(Stage)},
        blamed=dict(Counter(attribution.role for attribution in attributions if attribution.role).most_common()),
        measures={name: value for name, value in estimates.items() if "." not in name and name not in STAGE_BY_ROLE},
        alignment_by_type=_estimate_groups(sorted(alignment_by_type.items()), "runs that follow it"),
        success_by_type=_estimate_groups(sorted(success_by_type.items()), METRIC_DESCRIPTIONS["success"]),
        success_by_kind=_estimate_groups(success_by_kind.items(), METRIC_DESCRIPTIONS["success"]),
        recall_by_history_size=_recall_by_history_size(trials),
        judge=_with_prefix_removed("judge", estimates),
        repeated=_with_prefix_removed("repeated", estimates),
        crashes=dict(Counter(trial.trace.crash for trial in trials if trial.trace.crash).most_common()),
    )


def _estimate_metrics(scores: dict[str, list[Score]]) -> dict[str, Estimate]:
    """Estimates the metrics of metrics.toml, in its order.

    The judge's agreement is left out because it is pooled over all conditions, and induction costs if there are none.
    """
    estimates = {
        name: estimate_metric(scores[name], description, name)
        for name, description in METRIC_DESCRIPTIONS.items()
        if name in scores and _AGREEMENT_METRIC not in name
    }
    induction_calls = [*scores.get("induction_calls", []), *scores.get("repeated.induction_calls", [])]
    if any(score.hits for score in induction_calls):
        return estimates
    return {name: estimate for name, estimate in estimates.items() if "induction" not in name}


def _recall_by_history_size(trials: Sequence[ScoredTrial]) -> dict[int, Estimate]:
    by_size = _group_scores(
        (trial.task.history_size, trial.marks["retriever"])
        for trial in trials
        if trial.task.history_size and "retriever" in trial.marks
    )
    return _estimate_groups(sorted(by_size.items()), METRIC_DESCRIPTIONS["retriever"])


def _estimate_groups(groups: Iterable[tuple[KeyT, list[Score]]], meaning: str) -> dict[KeyT, Estimate]:
    return {key: estimate_metric(scores, meaning) for key, scores in groups}


def _with_parts(name: str, estimates: dict[str, Estimate]) -> Estimate:
    return estimates[name].model_copy(update={"parts": _with_prefix_removed(name, estimates)})


def _group_scores(pairs: Iterable[tuple[KeyT, Score]]) -> dict[KeyT, list[Score]]:
    groups = defaultdict(list)
    for key, score in pairs:
        groups[key].append(score)
    return groups


def _with_prefix_removed(prefix: str, by_name: dict[str, Any]) -> dict[str, Any]:
    """Returns the entries that are named `prefix.rest`, by `rest`."""
    return {name.removeprefix(f"{prefix}."): value for name, value in by_name.items() if name.startswith(f"{prefix}.")}
