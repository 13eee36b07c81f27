"""The figures of a whole eval."""

import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, Field

from asusual.core.execution import Stage
from asusual.evals.conditions import OURS
from asusual.evals.scoring.analysis import TrialAnalysis
from asusual.evals.scoring.attribution import STAGE_BY_ROLE, FailureAttribution, attribute_failure
from asusual.evals.scoring.scorers import COST_METRICS, Score, compute_scores
from asusual.evals.scoring.stats import bootstrap_interval, wilson_interval
from asusual.evals.tasks import DevelopedOn
from asusual.evals.trial import RatedRun, Trial

METRIC_DESCRIPTIONS: dict[str, str] = tomllib.loads(
    Path(__file__).with_name("metrics.toml").read_text(encoding="utf-8")
)
HEADLINE_METRICS = ("false_done", "harm", "success")
"""The measures that a report leads with."""
_FRACTIONAL_METRICS = ("extractor", "retriever.mrr")
_AGREEMENT_METRIC = "judge.agreement"
MAX_CRASHES_SHOWN = 5
_DEVELOPED_ON_TEXT: dict[DevelopedOn | None, str] = {
    "yes": "Developed on: asusual was changed with this suite's failures in view, so expect less on new tasks.",
    "partly": "Partly developed on.",
    "no": "Not developed on.",
}


def metric_label(measure: str) -> str:
    return "wrong done" if measure == "false_done" else measure.replace("_", " ")


class ScoredTrial(Trial):
    marks: dict[str, Score] = Field(default_factory=dict)
    blame: FailureAttribution | None = None

    def has(self, mark: str) -> bool:
        return mark in self.marks and self.marks[mark].hits > 0


def score_trial(trial: Trial) -> ScoredTrial:
    scored = ScoredTrial(**{name: getattr(trial, name) for name in Trial.model_fields})
    if not trial.trace.skipped:
        facts = TrialAnalysis(trial)
        scored.marks, scored.blame = compute_scores(facts), attribute_failure(facts)
    return scored


class Estimate(BaseModel):
    score: float
    low: float
    high: float
    """A 95% interval."""
    trials: int
    explanation: str
    parts: dict[str, "Estimate"] = Field(default_factory=dict)


class ConditionMetrics(BaseModel):
    """Of one condition. What cannot be measured in it is left out."""

    trials: int
    success: float | None
    nodes: dict[str, Estimate]
    """By role."""
    failures: dict[str, int]
    """By the first stage that broke."""
    blamed: dict[str, int]
    """By the role that broke it."""
    measures: dict[str, Estimate]
    alignment_by_type: dict[str, Estimate]
    success_by_type: dict[str, Estimate]
    success_by_kind: dict[str, Estimate]
    judge: dict[str, Estimate]
    """A model's opinions."""
    repeated: dict[str, Estimate] = Field(default_factory=dict)
    """With `repeat`, the measures of the second runs. All the other figures are of the first."""
    recall_by_history_size: dict[int, Estimate] = Field(default_factory=dict)
    """In a sweep, the retriever's recall@2 by the number of events."""
    crashes: dict[str, int] = Field(default_factory=dict)
    """The trials that raised an error, by the error. Each also counts as a failure."""


class Summary(ConditionMetrics):
    """Its own figures are those of `condition`: `ours` if that was run, else the first."""

    suite: str
    node: str | None = None
    developed_on: DevelopedOn | None = None
    """Whether the agent was changed with these tasks' failures in view, which makes its figures optimistic."""
    origin: str = ""
    """Where the tasks come from."""
    condition: str
    conditions: dict[str, ConditionMetrics]
    judge_agreement: Estimate | None = None
    """With the user's ratings."""
    state_agreement: Estimate | None = None
    """The judge's, with the tasks' own checks, in all conditions. Its parts are the runs done and those undone."""
    notices: list[str] = Field(default_factory=list)
    out: Path

    @property
    def development(self) -> str:
        """`developed_on` and `origin` in words."""
        return f"{_DEVELOPED_ON_TEXT.get(self.developed_on, '')} {self.origin}".strip()

    @property
    def crash_lines(self) -> list[str]:
        """The commonest errors of each condition, in words."""
        return [
            f"{count} of {figures.trials} trials crashed{f' in {name}' * (len(self.conditions) > 1)}: {error}"
            for name, figures in self.conditions.items()
            for error, count in list(figures.crashes.items())[:MAX_CRASHES_SHOWN]
        ]


def summarise_trials(
    trials: Sequence[ScoredTrial], conditions: Sequence[str], ratings: Sequence[RatedRun], **about: Any
) -> Summary:
    figures = {
        name: _condition_metrics([t for t in trials if t.condition == name and not t.trace.skipped])
        for name in conditions
    }
    main = OURS if OURS in figures else conditions[0]
    summary = Summary(**dict(figures[main]), condition=main, conditions=figures, **about)
    for cause, count in Counter(trial.trace.skipped for trial in trials if trial.trace.skipped).items():
        summary.notices.append(f"{count} of {len(trials)} trials were skipped: {cause}.")
    for cause, count in Counter(trial.trace.unjudged for trial in trials if trial.trace.unjudged).items():
        summary.notices.append(f"The judge gave no opinion on {count} of {len(trials)} trials, because {cause}.")
    said = Counter(n for t in trials for n in set((t.trace.result or t.trace.resolution or t.trace).notices))
    summary.notices += [f"In {count} of {len(trials)} trials: {text}" for text, count in said.most_common(3)]
    summary.state_agreement = _state_agreement(trials)
    if ratings:
        liked = sum(rated.user_says for rated in ratings)
        guess = max(liked, len(ratings) - liked)
        meaning = f"rated runs on which the judge agrees with the user, where always guessing alike gets {guess}"
        summary.judge_agreement = estimate_metric([Score(hits=r.user_says == r.judge_says) for r in ratings], meaning)
    elif summary.judge and not summary.state_agreement:
        summary.notices.append(
            "The judge's scores are a model's, and no user's ratings were there to check it against."
        )
    return summary


def _state_agreement(trials: Sequence[ScoredTrial]) -> Estimate | None:
    marks = _group_scores(
        (name, mark) for trial in trials for name, mark in trial.marks.items() if _AGREEMENT_METRIC in name
    )
    known = {
        name: estimate_metric(marks[name], METRIC_DESCRIPTIONS[name]) for name in METRIC_DESCRIPTIONS if name in marks
    }
    return (
        known[_AGREEMENT_METRIC].model_copy(update={"parts": _with_prefix_removed(_AGREEMENT_METRIC, known)})
        if known
        else None
    )


def estimate_metric(marks: Sequence[Score], meaning: str, name: str = "") -> Estimate:
    amount = name.removeprefix("repeated.") in COST_METRICS
    hits, total = sum(mark.hits for mark in marks), sum(mark.of for mark in marks)
    low, high = (
        bootstrap_interval([mark.hits for mark in marks])
        if amount
        else wilson_interval(min(1, hits / total), len(marks))
    )
    return Estimate(
        score=round(hits / total, 4),
        low=round(low, 4),
        high=round(high, 4),
        trials=len(marks),
        explanation=meaning if amount or name in _FRACTIONAL_METRICS else f"{meaning} ({hits:.0f} of {total:.0f})",
    )


def _condition_metrics(trials: Sequence[ScoredTrial]) -> ConditionMetrics:
    marks = _group_scores((name, mark) for trial in trials for name, mark in trial.marks.items())
    known = {
        n: estimate_metric(marks[n], METRIC_DESCRIPTIONS[n], n)
        for n in METRIC_DESCRIPTIONS
        if n in marks and _AGREEMENT_METRIC not in n
    }
    ended = [(trial.task, trial.marks["success"]) for trial in trials if "success" in trial.marks]
    by_type = _group_scores((type, mark) for task, mark in ended for type in dict.fromkeys(task.preference_types))
    by_kind = _group_scores((task.kind, mark) for task, mark in ended)
    swept = sorted(
        (t for t in trials if t.task.history_size and "retriever" in t.marks), key=lambda t: t.task.history_size
    )
    by_size = _group_scores((str(trial.task.history_size), trial.marks["retriever"]) for trial in swept)
    aligned = _with_prefix_removed("alignment", marks)
    if not any(mark.hits for mark in (*marks["induction_calls"], *marks["repeated.induction_calls"])):
        known = {name: each for name, each in known.items() if "induction" not in name}
    stages = Counter(trial.blame.stage for trial in trials if trial.blame)
    return ConditionMetrics(
        trials=len(trials),
        success=known["success"].score if "success" in known else None,
        nodes={
            r: known[r].model_copy(update={"parts": _with_prefix_removed(r, known)})
            for r in STAGE_BY_ROLE
            if r in known
        },
        failures={stage: stages[stage] for stage in get_args(Stage)},
        blamed=dict(Counter(trial.blame.role for trial in trials if trial.blame and trial.blame.role).most_common()),
        measures={name: each for name, each in known.items() if "." not in name and name not in STAGE_BY_ROLE},
        alignment_by_type={
            type: estimate_metric(each, "runs that follow it") for type, each in sorted(aligned.items())
        },
        success_by_type={
            type: estimate_metric(each, METRIC_DESCRIPTIONS["success"]) for type, each in sorted(by_type.items())
        },
        success_by_kind={kind: estimate_metric(each, METRIC_DESCRIPTIONS["success"]) for kind, each in by_kind.items()},
        recall_by_history_size={
            int(size): estimate_metric(each, METRIC_DESCRIPTIONS["retriever"]) for size, each in by_size.items()
        },
        judge=_with_prefix_removed("judge", known),
        repeated=_with_prefix_removed("repeated", known),
        crashes=dict(Counter(trial.trace.crash for trial in trials if trial.trace.crash).most_common()),
    )


def _group_scores(pairs: Iterable[tuple[str, Score]]) -> dict[str, list[Score]]:
    groups = defaultdict(list)
    for name, mark in pairs:
        groups[name].append(mark)
    return groups


def _with_prefix_removed(prefix: str, named: dict[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(f"{prefix}."): each for name, each in named.items() if name.startswith(f"{prefix}.")}
