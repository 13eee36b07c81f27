"""Getting history in."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from asusual.cli.common import DEFAULT_USER, NOT_DONE, AsJson, User, err, open_agent, out, plain, print_json

if TYPE_CHECKING:
    from asusual.core.events import ImportReport

_LOG_EVERY_ROWS = 100_000


def import_history(
    path: Annotated[Path, typer.Argument(help="A history file.", show_default=False, readable=False)],
    user: User = DEFAULT_USER,
    as_json: AsJson = False,
) -> None:
    """Learn from a browsing history. Importing the same events again adds nothing.

    The format is told from the content: Chrome's History, Persona2Web's memory bank or asusual's JSON Lines.
    """
    with open_agent() as agent, _progress(path.name) as progress:
        report = agent.memory(user).import_file(path, progress=progress)
    if as_json:
        print_json(report)
    else:
        _show(str(path), report)
    if report.examples and not report.added + report.duplicates:
        raise typer.Exit(NOT_DONE)


@contextmanager
def _progress(name: str) -> Iterator[Callable[[float, int], None]]:
    """A bar on a terminal, and a line now and then in a log."""
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    logged = 0
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task(plain(f"Reading {name}"), total=None)

        def update(share: float, rows: int) -> None:
            nonlocal logged
            line = plain(f"Reading {name}: {rows:,} rows, {share:.0%}" if share < 1 else f"Learning from {rows:,} rows")
            bar.update(task, description=line, total=1 if share < 1 else None, completed=min(share, 0.99))
            if not err.is_terminal and rows - logged >= _LOG_EVERY_ROWS:
                logged = rows
                err.print(line)

        yield update


def _show(name: str, report: "ImportReport") -> None:
    counts = [f"{report.added:,} event{'s' * (report.added != 1)} added"]
    counts += [f"{report.duplicates:,} already known"] * bool(report.duplicates)
    counts += [f"{report.skipped:,} skipped"] * bool(report.skipped)
    out.print(plain(f"{name} ({report.format}): {', '.join(counts)}."))
    for reason, count in sorted(report.reasons.items(), key=lambda item: -item[1]):
        out.print(plain(f"  {count:>7,}  {reason}"), style="dim")
    for example in report.examples:
        out.print(plain(f"  {example}"), style="yellow")
