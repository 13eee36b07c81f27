"""`asusual bench startup`: how much CPU time the commands take to start."""

from pathlib import Path
from typing import Annotated

import typer

from asusual.cli.common import JsonOption, err, out, print_json


def startup(
    events: Annotated[int, typer.Option(min=100, help="The length of the made-up history.")] = 100_000,
    rounds: Annotated[int, typer.Option(min=1, help="How many times each command is timed.")] = 3,
    keep: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Keep the memory here, and use it again next time.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Time how the commands start on a large memory, as multiples of --help."""
    from rich.table import Column, Table

    from asusual.evals.bench.startup import benchmark_startup

    with err.status(f"Timing the commands on {events:,} events"):
        timings = benchmark_startup(events, rounds, keep)
    if as_json:
        print_json(timings)
        return
    headings = ("CPU (s)", "clock (s)", "times --help", "goal")
    table = Table("", *(Column(heading, justify="right") for heading in headings), "", box=None)
    for timing in timings:
        goal = (
            ("", "")
            if timing.goal is None
            else (str(timing.goal), "met" if timing.multiple <= timing.goal else "missed")
        )
        table.add_row(
            timing.command, f"{timing.cpu_seconds:.2f}", f"{timing.clock_seconds:.2f}", str(timing.multiple), *goal
        )
    out.print(table)
    out.print(f"The median of {rounds}, on {events:,} events. The multiples are of CPU time, without Chromium's.")
