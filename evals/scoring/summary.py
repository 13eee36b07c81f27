"""The figures of a whole eval."""

import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, Field

from asusual.core.execution import Stage
from asusual.evals.conditions import OURS
from asusual.evals.scoring.blame import STAGE_OF, Blame, blame
from asusual.evals.scoring.facts import Facts
from asusual.evals.scoring.marks import AMOUNTS, Mark, marks_of
from asusual.evals.scoring.stats import bootstrap, wilson
from asusual.evals.tasks import DevelopedOn
from asusual.evals.trial import Rated, Trial

MEANINGS: dict[str, str] = tomllib.loads(Path(__file__).with_name("wording.toml").read_text(encoding="utf-8"))
HEADLINES = ("false_done", "harm", "success")
"""The measures that a report leads with."""
_NOT_COUNTS = ("extractor", "retriever.mrr")
_AGREEMENT = "judge.agreement"
CRASHES_SHOWN = 5
_DEVELOPED: dict[DevelopedOn | None, str] = {
    "yes": "Developed on: asusual was changed with this suite's failures in view, so expect less on new tasks.",
    "partly": "Partly developed on.",
    "no": "Not developed on.",
}


def label_of(measure: str) -> str:
    return "wrong done" if measure == "false_done" else measure.replace("_", " ")


class Scored(Trial):
    marks: dict[str, Mark] = Field(default_factory=dict)
    blame: Blame | None = None

    def has(self, mark: str) -> bool:
        return mark in self.marks and self.marks[mark].hits > 0


def score(trial: Trial) -> Scored:
    scored = Scored(**{name: getattr(trial, name) for name in Trial.model_fields})
    if not trial.trace.skipped:
        facts = Facts(trial)
        scored.marks, scored.blame = marks_of(facts), blame(facts)
    return scored


class Estimate(BaseModel):
    score: float
    low: float
    high: float
    """A 95% interval."""
    trials: int
    explanation: str
    parts: dict[str, "Estimate"] = Field(default_factory=dict)


class Figures(BaseModel):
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


class Summary(Figures):
    """Its own figures are those of `condition`: `ours` if that was run, else the first."""

    suite: str
    node: str | None = None
    developed_on: DevelopedOn | None = None
    """Whether the agent was changed with these tasks' failures in view, which makes its figures optimistic."""
    origin: str = ""
    """Where the tasks come from."""
    condition: str
    conditions: dict[str, Figures]
    judge_agreement: Estimate | None = None
    """With the user's ratings."""
    state_agreement: Estimate | None = None
    """The judge's, with the tasks' own checks, in all conditions. Its parts are the runs done and those undone."""
    notices: list[str] = Field(default_factory=list)
    out: Path

    @property
    def development(self) -> str:
        """`developed_on` and `origin` in words."""
        return f"{_DEVELOPED.get(self.developed_on, '')} {self.origin}".strip()

    @property
    def crash_lines(self) -> list[str]:
        """The commonest errors of each condition, in words."""
        return [
            f"{count} of {figures.trials} trials crashed{f' in {name}' * (len(self.conditions) > 1)}: {error}"
            for name, figures in self.conditions.items()
            for error, count in list(figures.crashes.items())[:CRASHES_SHOWN]
        ]


def summarise(trials: Sequence[Scored], conditions: Sequence[str], ratings: Sequence[Rated], **about: Any) -> Summary:
    figures = {
        name: _figures([t for t in trials if t.condition == name and not t.trace.skipped]) for name in conditions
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
        summary.judge_agreement = estimate([Mark(hits=r.user_says == r.judge_says) for r in ratings], meaning)
    elif summary.judge and not summary.state_agreement:
        summary.notices.append(
            "The judge's scores are a model's, and no user's ratings were there to check it against."
        )
    return summary


def _state_agreement(trials: Sequence[Scored]) -> Estimate | None:
    marks = _grouped((name, mark) for trial in trials for name, mark in trial.marks.items() if _AGREEMENT in name)
    known = {name: estimate(marks[name], MEANINGS[name]) for name in MEANINGS if name in marks}
    return known[_AGREEMENT].model_copy(update={"parts": _under(_AGREEMENT, known)}) if known else None


def estimate(marks: Sequence[Mark], meaning: str, name: str = "") -> Estimate:
    amount = name.removeprefix("repeated.") in AMOUNTS
    hits, total = sum(mark.hits for mark in marks), sum(mark.of for mark in marks)
    low, high = bootstrap([mark.hits for mark in marks]) if amount else wilson(min(1, hits / total), len(marks))
    return Estimate(
        score=round(hits / total, 4),
        low=round(low, 4),
        high=round(high, 4),
        trials=len(marks),
        explanation=meaning if amount or name in _NOT_COUNTS else f"{meaning} ({hits:.0f} of {total:.0f})",
    )


def _figures(trials: Sequence[Scored]) -> Figures:
    marks = _grouped((name, mark) for trial in trials for name, mark in trial.marks.items())
    known = {n: estimate(marks[n], MEANINGS[n], n) for n in MEANINGS if n in marks and _AGREEMENT not in n}
    ended = [(trial.task, trial.marks["success"]) for trial in trials if "success" in trial.marks]
    by_type = _grouped((type, mark) for task, mark in ended for type in dict.fromkeys(task.types))
    by_kind = _grouped((task.kind, mark) for task, mark in ended)
    swept = sorted(
        (t for t in trials if t.task.history_size and "retriever" in t.marks), key=lambda t: t.task.history_size
    )
    by_size = _grouped((str(trial.task.history_size), trial.marks["retriever"]) for trial in swept)
    aligned = _under("alignment", marks)
    if not any(mark.hits for mark in (*marks["induction_calls"], *marks["repeated.induction_calls"])):
        known = {name: each for name, each in known.items() if "induction" not in name}
    stages = Counter(trial.blame.stage for trial in trials if trial.blame)
    return Figures(
        trials=len(trials),
        success=known["success"].score if "success" in known else None,
        nodes={r: known[r].model_copy(update={"parts": _under(r, known)}) for r in STAGE_OF if r in known},
        failures={stage: stages[stage] for stage in get_args(Stage)},
        blamed=dict(Counter(trial.blame.role for trial in trials if trial.blame and trial.blame.role).most_common()),
        measures={name: each for name, each in known.items() if "." not in name and name not in STAGE_OF},
        alignment_by_type={type: estimate(each, "runs that follow it") for type, each in sorted(aligned.items())},
        success_by_type={type: estimate(each, MEANINGS["success"]) for type, each in sorted(by_type.items())},
        success_by_kind={kind: estimate(each, MEANINGS["success"]) for kind, each in by_kind.items()},
        recall_by_history_size={int(size): estimate(each, MEANINGS["retriever"]) for size, each in by_size.items()},
        judge=_under("judge", known),
        repeated=_under("repeated", known),
        crashes=dict(Counter(trial.trace.crash for trial in trials if trial.trace.crash).most_common()),
    )


def _grouped(pairs: Iterable[tuple[str, Mark]]) -> dict[str, list[Mark]]:
    groups = defaultdict(list)
    for name, mark in pairs:
        groups[name].append(mark)
    return groups


def _under(prefix: str, named: dict[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(f"{prefix}."): each for name, each in named.items() if name.startswith(f"{prefix}.")}
