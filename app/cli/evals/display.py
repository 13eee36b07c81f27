"""An eval's figures in a terminal."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from rich.table import Column, Table

from asusual.cli.common import err, out
from asusual.presentation.terminal import sanitise

if TYPE_CHECKING:
    from asusual.evals.calibration.measure import Calibration
    from asusual.evals.comparison import Comparison
    from asusual.evals.scoring.summary import ConditionMetrics, Estimate, Summary

SIGNIFICANCE_LEVEL = 0.05
MAX_TASKS_NAMED = 8
BAR_LENGTH = 20
MAX_CONDITIONS_WITH_INTERVALS = 3  # with more conditions than this, a terminal has no room for the intervals
_LEARNING_ROWS = {
    "false_done": ("  wrong done", ".2f"),
    "harm": ("  harm", ".2f"),
    "success": ("  success", ".2f"),
    "right_again": ("    if right the first time", ".2f"),
    "replayed": ("  replayed a skill", ".2f"),
    "calls": ("  calls", ".1f"),
    "induction_calls": ("    for induction", ".1f"),
    "tokens": ("  tokens", ",.0f"),
    "induction_tokens": ("    for induction", ",.0f"),
}


def show_summary(summary: "Summary") -> None:
    out.print(sanitise(f"{Path(summary.suite).name}. {summary.development}"))
    columns = [dict(_table_cells(figures)) for figures in summary.conditions.values()]
    table = Table("", *(Column(name, overflow="fold") for name in summary.conditions), box=None, pad_edge=False)
    for row in dict.fromkeys(row for column in (dict(_table_cells(summary)), *columns) for row in column):
        cells = [column.get(row, "") for column in columns]
        table.add_row(
            sanitise(row[1]),
            *(cells if len(cells) <= MAX_CONDITIONS_WITH_INTERVALS else (cell.partition(" ")[0] for cell in cells)),
        )
    out.print(table)
    if summary.repeated:
        _show_learning(summary)
    for agreement in filter(None, [summary.state_agreement, summary.judge_agreement]):
        out.print(f"Agreement {_format_estimate(agreement)}: {agreement.explanation}")
        for part in agreement.parts.values():
            out.print(f"  {_format_estimate(part)}: {part.explanation}")
    for line in summary.crash_lines:
        out.print(sanitise(line), style="bold red")
    for notice in summary.notices:
        err.print(sanitise(notice), style="yellow")
    out.print(sanitise(f"What each figure means, and each task's trace: {summary.out / 'report.html'}"))


def _show_learning(summary: "Summary") -> None:
    """The first runs' measures above the second runs'."""
    table = Table("", *(Column(name, justify="right") for name in summary.conditions), box=None, pad_edge=False)
    for title, field in (("first run", "measures"), ("repeated", "repeated")):
        columns: list[dict[str, Estimate]] = [getattr(figures, field) for figures in summary.conditions.values()]
        table.add_row(title, style="bold")
        for name, (label, form) in _LEARNING_ROWS.items():
            if any(name in column for column in columns):
                table.add_row(label, *(f"{each[name].score:{form}}" if name in each else "–" for each in columns))
    out.print()
    out.print(table)


def _table_cells(figures: "ConditionMetrics") -> Iterator[tuple[tuple[str, str], str]]:
    from asusual.evals.scoring.summary import metric_label

    yield ("", "trials"), str(figures.trials)
    if figures.crashes:
        yield ("", "  crashed"), str(sum(figures.crashes.values()))
    for name, each in figures.measures.items():
        if each.score or name not in ("calls", "tokens"):
            yield ("", metric_label(name)), _format_estimate(each)
        if name == "false_done" and "harm" not in figures.measures:
            yield ("", "harm"), "unmeasured"
        if name == "success" and len(figures.success_by_kind) > 1:
            yield from ((("kind", f"  {kind}"), _format_estimate(e)) for kind, e in figures.success_by_kind.items())
    for size, each in figures.recall_by_history_size.items():
        yield ("size", f"recall@2 at {size:,} events"), _format_estimate(each)
    yield from ((("judge", f"a model's {name}"), _format_estimate(each)) for name, each in figures.judge.items())
    for role, each in figures.nodes.items():
        yield ("role", role), _format_estimate(each)
        yield from (
            ((role, f"  {name.replace('_', ' ')}"), _format_estimate(part)) for name, part in each.parts.items()
        )
    yield from ((("stage", f"failed at {stage}"), str(count)) for stage, count in figures.failures.items() if count)


def _format_estimate(each: "Estimate") -> str:
    form = ",.0f" if each.high >= 100 else ".2f"
    return f"{each.score:{form}} ({each.low:{form}}–{each.high:{form}})"


def show_comparison(comparison: "Comparison") -> None:
    out.print(f"{comparison.tasks} tasks in common. What differs: {', '.join(comparison.changed) or 'no setting'}.")
    table = Table("", "A", "B", "B − A (95%)", "up", "down", "p", box=None, pad_edge=False)
    for name, each in comparison.differences.items():
        change = f"{each.difference:+.2f} ({each.low:+.2f} to {each.high:+.2f})"
        cells = (f"{each.a:.2f}", f"{each.b:.2f}", change, str(each.higher), str(each.lower), f"{each.p:.3f}")
        table.add_row(name, *cells, style="bold" if each.p < SIGNIFICANCE_LEVEL else None)
    out.print(table)
    for label, ids in (("Mended", comparison.mended), ("Broken", comparison.broken)):
        if ids:
            more = f" and {len(ids) - MAX_TASKS_NAMED} more" if len(ids) > MAX_TASKS_NAMED else ""
            out.print(sanitise(f"{label} in B: {', '.join(ids[:MAX_TASKS_NAMED])}{more}"))


def show_calibration(measured: "Calibration") -> None:
    table = Table("confidence", "values", "mean", "right", "", box=None, pad_edge=False)
    for band in measured.curve:
        figures = (str(band.values), f"{band.confidence:.2f}", f"{band.right:.2f}")
        table.add_row(f"{band.low:.1f}–{band.high:.1f}", *figures, "█" * round(BAR_LENGTH * band.right))
    out.print(table)
    out.print(f"On average the confidence is {measured.error:.2f} from the share that is right.")
    out.print(f"Of the {measured.assumed} values used without a question, {measured.assumed_right:.2f} are right.")
