"""Prints the progress, cost and report of an import."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from asusual.cli.common import err, out
from asusual.core.text.strings import format_count
from asusual.presentation.terminal import sanitise

if TYPE_CHECKING:
    from asusual.core.events import ImportReport, ModelCost

# Rich stops a bar's clock when it is full, but another stage may follow, so the bar never quite fills.
_MAX_BAR_SHARE = 0.99


@contextmanager
def import_progress_bar(description: str) -> Iterator[Callable[[str, float], None]]:
    """Shows a progress bar if stderr is a terminal. Yields a function that sets its description and fraction done."""
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task(description, total=1)

        def update(description: str, share: float) -> None:
            bar.update(task, description=description, completed=_MAX_BAR_SHARE * share)

        yield update


def show_model_cost(cost: "ModelCost", *, spend: bool) -> bool:
    """Prints the estimated cost and returns `spend`, for use as an import's `estimate` callback."""
    unspent = "" if spend else " Nothing was sent. Import again without --estimate to spend it."
    err.print(f"The model: {cost.describe()}{unspent}")
    return spend


def merge_import_reports(reports: list["ImportReport"]) -> "ImportReport":
    from asusual.core.events import ImportReport

    return ImportReport(
        format=" + ".join(dict.fromkeys(report.format for report in reports)),
        added=sum(report.added for report in reports),
        import_id=reports[0].import_id if len(reports) == 1 else None,
        documents=sum(report.documents for report in reports),
        duplicates=sum(report.duplicates for report in reports),
        skipped=sum(report.skipped for report in reports),
        screenshots=sum(report.screenshots for report in reports),
        reasons=sum((Counter(report.reasons) for report in reports), Counter()),
        examples=[example for report in reports for example in report.examples],
        model_calls=sum(report.model_calls for report in reports),
        model_tokens=sum(report.model_tokens for report in reports),
        model_cost=next((report.model_cost for report in reversed(reports) if report.model_cost), None),
        notices=list(dict.fromkeys(notice for report in reports for notice in report.notices)),
    )


def show_import_report(name: str, report: "ImportReport") -> None:
    from asusual.presentation.memory import format_entry_count

    counts = [f"{format_entry_count(report.added)} added"]
    if report.documents:
        counts.append(f"{format_count(report.documents, 'document')} added")
    if report.duplicates:
        counts.append(f"{report.duplicates:,} already known")
    if report.skipped:
        counts.append(f"{report.skipped:,} skipped")
    if report.screenshots:
        counts.append(f"{format_count(report.screenshots, 'screenshot')} kept")
    out.print(sanitise(f"{name} ({report.format}): {', '.join(counts)}."))
    if report.model_calls:
        out.print(f"  Model calls: {report.model_calls:,}, with {report.model_tokens:,} tokens.")
    for reason, count in Counter(report.reasons).most_common():
        out.print(sanitise(f"  {count:>7,}  {reason}"), style="dim")
    if report.examples:
        out.print("  The first rows with a fault:")
    for example in report.examples:
        out.print(sanitise(f"    {example}"), style="yellow")
    for notice in report.notices:
        err.print(sanitise(notice), style="yellow")
