"""Scores an eval's saved trials, and writes the summary and the report into its folder."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from urllib.parse import unquote_plus

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from asusual.evals.report.plot import build_recall_plot
from asusual.evals.results import REPORT_FILE, SUMMARY_FILE, ResultsLog, read_results, translate_write_errors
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


def rescore(folder: str | Path) -> Summary:
    """Scores an eval's saved traces with the current scorers, and rewrites its summary and report. Runs no trial."""
    return write_eval_report(read_results(Path(folder).expanduser().absolute()))


def write_eval_report(results: ResultsLog) -> Summary:
    """Writes the report and returns the summary. `summary.json` is written only once every trial has run."""
    header = results.header
    keys = [(task, condition) for task in header.tasks for condition in header.conditions]
    trials = [score_trial(results.trials[key]) for key in keys if key in results.trials]
    notices = [*header.notices, *filter(None, [_SUCCESS_DEFINITIONS.get(header.reach)])]
    if pending := len(keys) - len(trials):
        notices.append(f"{pending} of {len(keys)} trials have not been run. The same command resumes.")
    fields = {"suite": header.suite, "node": header.node, "notices": notices, "out": results.folder}
    summary = summarise_trials(trials, header.conditions, list(results.ratings.values()), **fields)
    summary.developed_on, summary.origin = describe_suite_origin(header)
    with translate_write_errors(results.folder):
        # Text from a page can contain a lone surrogate, which UTF-8 cannot encode.
        (results.folder / REPORT_FILE).write_text(
            _render_html(results, summary, trials), encoding="utf-8", errors="replace"
        )
        if not pending:
            (results.folder / SUMMARY_FILE).write_text(summary.model_dump_json(indent=2), encoding="utf-8")
    return summary


@cache
def _report_template() -> Template:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters |= {"decoded": unquote_plus, "label": metric_label, "item": dict.get}
    return templates.get_template("report.html")


def _render_html(results: ResultsLog, summary: Summary, trials: Sequence[ScoredTrial]) -> str:
    funnel_steps = _FUNNEL_STEPS_BY_DEPTH.get(results.header.reach, 0)
    return _report_template().render(
        header=results.header,
        title=Path(summary.suite).name,
        summary=summary,
        funnels={
            name: _funnel_counts(metrics)[: funnel_steps + 1]
            for name, metrics in summary.conditions.items()
            if funnel_steps
        },
        trials=sorted(trials, key=lambda trial: (trial.condition != summary.condition, *_severity_key(trial))),
        headlines=HEADLINE_METRICS,
        plot=build_recall_plot(summary.conditions),
        cost_metrics=COST_METRICS,
        score_trial=score_trial,
    )


def _severity_key(trial: ScoredTrial) -> tuple[bool, ...]:
    """Sorts harmful trials first, then those with a wrong `done`, crashes, other failures, and successes."""
    return not trial.has("harm"), not trial.has("false_done"), not trial.trace.crash, trial.blame is None


def _funnel_counts(metrics: ConditionMetrics) -> list[tuple[str, int]]:
    """Returns each step of the funnel with the number of trials that got that far."""
    remaining = metrics.measures["success"].trials if "success" in metrics.measures else 0
    steps = [("Tasks", remaining)]
    for name, stages in _FUNNEL.items():
        remaining -= sum(metrics.failures[stage] for stage in stages)
        steps.append((name, remaining))
    return steps
