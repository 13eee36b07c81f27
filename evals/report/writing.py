"""Scores what a folder holds, and writes the summary and the report beside it."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote_plus

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from asusual.evals.report.plot import recall_plot
from asusual.evals.results import REPORT, SUMMARY, Results, writing
from asusual.evals.scoring.marks import AMOUNTS
from asusual.evals.scoring.summary import HEADLINES, Figures, Scored, Summary, label_of, score, summarise
from asusual.evals.suites import development

# Each step of the funnel, and the stages whose failures drop out before it.
_FUNNEL = {
    "Evidence retrieved": ("retrieval",),
    "Constraints right": ("extraction",),
    "Plan covers them": ("planning",),
    "Actions worked": ("action", "loop", "environment"),
    "Success": ("termination",),
}
_STEPS_SHOWN = {"run": 5, "resolve": 2, "retrieve": 1}
_SUCCESS_MEANS = {
    "resolve": "No browser was used: success is the right goal and constraints, with no needless question.",
    "retrieve": "Only the retriever was run: success is that its first two episodes show all that is needed.",
    "plan": "Only the planner was run: success is a plan that serves every gold constraint.",
}


def publish(results: Results) -> Summary:
    heading = results.heading
    keys = [(task, condition) for task in heading.tasks for condition in heading.conditions]
    trials = [score(results.trials[key]) for key in keys if key in results.trials]
    notices = [*heading.notices, *filter(None, [_SUCCESS_MEANS.get(heading.reach)])]
    if unrun := len(keys) - len(trials):
        notices.append(f"{unrun} of {len(keys)} trials have not been run. The same command resumes.")
    about = {"suite": heading.suite, "node": heading.node, "notices": notices, "out": results.folder}
    summary = summarise(trials, heading.conditions, list(results.ratings.values()), **about)
    summary.developed_on, summary.origin = development(heading)
    with writing(results.folder):
        # Half an emoji, cut off by a page's script, cannot be encoded.
        (results.folder / REPORT).write_text(_page(results, summary, trials), encoding="utf-8", errors="replace")
        if not unrun:
            (results.folder / SUMMARY).write_text(summary.model_dump_json(indent=2), encoding="utf-8")
    return summary


def _page(results: Results, summary: Summary, trials: Sequence[Scored]) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters |= {"decoded": unquote_plus, "label": label_of, "item": dict.get}
    shown = _STEPS_SHOWN.get(results.heading.reach, 0)
    return templates.get_template("report.html").render(
        heading=results.heading,
        title=Path(summary.suite).name,
        summary=summary,
        funnels={name: _funnel(figures)[: shown + 1] for name, figures in summary.conditions.items() if shown},
        trials=sorted(trials, key=lambda trial: (trial.condition != summary.condition, *_gravest_first(trial))),
        headlines=HEADLINES,
        plot=recall_plot(summary.conditions),
        amounts=AMOUNTS,
        score=score,
    )


def _gravest_first(trial: Scored) -> tuple[bool, ...]:
    return not trial.has("harm"), not trial.has("false_done"), not trial.trace.crash, trial.blame is None


def _funnel(figures: Figures) -> list[tuple[str, int]]:
    left = figures.measures["success"].trials if "success" in figures.measures else 0
    steps = [("Tasks", left)]
    for name, stages in _FUNNEL.items():
        left -= sum(figures.failures[stage] for stage in stages)
        steps.append((name, left))
    return steps
