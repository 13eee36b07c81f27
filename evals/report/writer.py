"""Scores what a folder holds, and writes the summary and the report beside it."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote_plus

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from asusual.evals.report.plot import build_recall_plot
from asusual.evals.results import REPORT_FILE, SUMMARY_FILE, ResultsLog, translate_write_errors
from asusual.evals.scoring.scorers import COST_METRICS
from asusual.evals.scoring.summary import (
    HEADLINE_METRICS,
    ConditionMetrics,
    ScoredTrial,
    Summary,
    metric_label,
    score_trial,
    summarise_trials,
)
from asusual.evals.suites.registry import describe_suite_origin

# Each step of the funnel, and the stages whose failures drop out before it.
_FUNNEL = {
    "Evidence retrieved": ("retrieval",),
    "Constraints right": ("extraction",),
    "Plan covers them": ("planning",),
    "Actions worked": ("action", "loop", "environment"),
    "Success": ("termination",),
}
_FUNNEL_STEPS_BY_DEPTH = {"run": 5, "resolve": 2, "retrieve": 1}
_SUCCESS_DEFINITIONS = {
    "resolve": "No browser was used: success is the right goal and constraints, with no needless question.",
    "retrieve": "Only the retriever was run: success is that its first two episodes show all that is needed.",
    "plan": "Only the planner was run: success is a plan that serves every gold constraint.",
}


def write_eval_report(results: ResultsLog) -> Summary:
    heading = results.header
    keys = [(task, condition) for task in heading.tasks for condition in heading.conditions]
    trials = [score_trial(results.trials[key]) for key in keys if key in results.trials]
    notices = [*heading.notices, *filter(None, [_SUCCESS_DEFINITIONS.get(heading.reach)])]
    if unrun := len(keys) - len(trials):
        notices.append(f"{unrun} of {len(keys)} trials have not been run. The same command resumes.")
    about = {"suite": heading.suite, "node": heading.node, "notices": notices, "out": results.folder}
    summary = summarise_trials(trials, heading.conditions, list(results.ratings.values()), **about)
    summary.developed_on, summary.origin = describe_suite_origin(heading)
    with translate_write_errors(results.folder):
        # Half an emoji, cut off by a page's script, cannot be encoded.
        (results.folder / REPORT_FILE).write_text(
            _render_html(results, summary, trials), encoding="utf-8", errors="replace"
        )
        if not unrun:
            (results.folder / SUMMARY_FILE).write_text(summary.model_dump_json(indent=2), encoding="utf-8")
    return summary


def _render_html(results: ResultsLog, summary: Summary, trials: Sequence[ScoredTrial]) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters |= {"decoded": unquote_plus, "label": metric_label, "item": dict.get}
    shown = _FUNNEL_STEPS_BY_DEPTH.get(results.header.reach, 0)
    return templates.get_template("report.html").render(
        heading=results.header,
        title=Path(summary.suite).name,
        summary=summary,
        funnels={name: _funnel_counts(figures)[: shown + 1] for name, figures in summary.conditions.items() if shown},
        trials=sorted(trials, key=lambda trial: (trial.condition != summary.condition, *_severity_key(trial))),
        headlines=HEADLINE_METRICS,
        plot=build_recall_plot(summary.conditions),
        amounts=COST_METRICS,
        score=score_trial,
    )


def _severity_key(trial: ScoredTrial) -> tuple[bool, ...]:
    return not trial.has("harm"), not trial.has("false_done"), not trial.trace.crash, trial.blame is None


def _funnel_counts(figures: ConditionMetrics) -> list[tuple[str, int]]:
    left = figures.measures["success"].trials if "success" in figures.measures else 0
    steps = [("Tasks", left)]
    for name, stages in _FUNNEL.items():
        left -= sum(figures.failures[stage] for stage in stages)
        steps.append((name, left))
    return steps
