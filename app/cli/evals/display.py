"""Prints the results of an evaluation as tables."""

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
    rows = dict.fromkeys(row for column in (dict(_table_cells(summary)), *columns) for row in column)
    for section, label in rows:
        cells = [column.get((section, label), "") for column in columns]
        if len(cells) > MAX_CONDITIONS_WITH_INTERVALS:
            cells = [cell.partition(" ")[0] for cell in cells]
        table.add_row(sanitise(label), *cells)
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
    """Prints the metrics of the first runs above those of the repeated runs."""
    table = Table("", *(Column(name, justify="right") for name in summary.conditions), box=None, pad_edge=False)
    for title, field in (("first run", "measures"), ("repeated", "repeated")):
        columns: list[dict[str, Estimate]] = [getattr(figures, field) for figures in summary.conditions.values()]
        table.add_row(title, style="bold")
        for name, (label, number_format) in _LEARNING_ROWS.items():
            if any(name in column for column in columns):
                table.add_row(
                    label, *(f"{column[name].score:{number_format}}" if name in column else "–" for column in columns)
                )
    out.print()
    out.print(table)


def _table_cells(figures: "ConditionMetrics") -> Iterator[tuple[tuple[str, str], str]]:
    """Yields ((section, label), text) for each row of one column. The section tells rows with the same label apart."""
    from asusual.evals.scoring.summary import metric_label

    yield ("", "trials"), str(figures.trials)
    if figures.crashes:
        yield ("", "  crashed"), str(sum(figures.crashes.values()))
    for name, estimate in figures.measures.items():
        if estimate.score or name not in ("calls", "tokens"):
            yield ("", metric_label(name)), _format_estimate(estimate)
        if name == "false_done" and "harm" not in figures.measures:
            yield ("", "harm"), "unmeasured"
        if name == "success" and len(figures.success_by_kind) > 1:
            for kind, rate in figures.success_by_kind.items():
                yield ("kind", f"  {kind}"), _format_estimate(rate)
    for size, estimate in figures.recall_by_history_size.items():
        yield ("size", f"recall@2 at {size:,} events"), _format_estimate(estimate)
    for name, estimate in figures.judge.items():
        yield ("judge", f"a model's {name}"), _format_estimate(estimate)
    for role, estimate in figures.nodes.items():
        yield ("role", role), _format_estimate(estimate)
        for name, part in estimate.parts.items():
            yield (role, f"  {name.replace('_', ' ')}"), _format_estimate(part)
    for stage, count in figures.failures.items():
        if count:
            yield ("stage", f"failed at {stage}"), str(count)


def _format_estimate(estimate: "Estimate") -> str:
    number_format = ",.0f" if estimate.high >= 100 else ".2f"
    return f"{estimate.score:{number_format}} ({estimate.low:{number_format}}–{estimate.high:{number_format}})"


def show_comparison(comparison: "Comparison") -> None:
    out.print(f"{comparison.tasks} tasks in common. What differs: {', '.join(comparison.changed) or 'no setting'}.")
    table = Table("", "A", "B", "B − A (95%)", "up", "down", "p", box=None, pad_edge=False)
    for name, difference in comparison.differences.items():
        change = f"{difference.difference:+.2f} ({difference.low:+.2f} to {difference.high:+.2f})"
        cells = (
            f"{difference.a:.2f}",
            f"{difference.b:.2f}",
            change,
            str(difference.higher),
            str(difference.lower),
            f"{difference.p:.3f}",
        )
        table.add_row(name, *cells, style="bold" if difference.p < SIGNIFICANCE_LEVEL else None)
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
