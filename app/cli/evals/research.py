"""`asusual eval research`: scores research reports."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from asusual.cli.common import JsonOption, err, out, print_json
from asusual.presentation.terminal import sanitise

if TYPE_CHECKING:
    from asusual.evals.research.scoring import ResearchSummary, ResearchTrial


def research(
    data: Annotated[Path, typer.Option(help="A folder with users/NAME/, requests.jsonl and corpus.jsonl.")],
    condition: Annotated[
        list[str] | None, typer.Option("--condition", "-c", help="ours or no-profile. By default, both.")
    ] = None,
    only: Annotated[list[str] | None, typer.Option(help="Only the request with this id, or this user's.")] = None,
    workers: Annotated[int, typer.Option(min=1, help="Requests at once.")] = 2,
    folder: Annotated[Path | None, typer.Option("--out", help="Where the results and the reports go.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Score research reports: the profile's quotes, citations, and actions followed. It needs a model."""
    from asusual.evals.research.suite import evaluate_research

    def report_progress(trial: "ResearchTrial") -> None:
        err.print(sanitise(f"{trial.id} ({trial.condition}): {trial.result.status}"))

    evaluation = evaluate_research(
        data, conditions=condition or (), only=only or (), workers=workers, out=folder, progress=report_progress
    )
    summary = asyncio.run(evaluation)
    if as_json:
        print_json(summary)
    else:
        _show_research_summary(summary)


def _show_research_summary(summary: "ResearchSummary") -> None:
    from rich.table import Table

    from asusual.evals.research.scoring import RESEARCH_METRICS

    for user, quotes in sorted(summary.profile_quotes.items()):
        out.print(sanitise(f"Profile of {user}: {summary.profile_entries[user]} entries, real quotes {quotes}"))
    table = Table("", *summary.conditions, box=None, pad_edge=False)
    for name, label in RESEARCH_METRICS.items():
        table.add_row(label, *(str(figures[name]) for figures in summary.conditions.values()))
    table.add_row("model calls a request", *(f"{calls:.1f}" for calls in summary.model_calls.values()))
    out.print(table)
    for notice in summary.notices:
        err.print(sanitise(notice), style="yellow")
    out.print(sanitise(f"Each report, with the judge's grades: {summary.out}"))
