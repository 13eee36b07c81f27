"""`asusual bench load`: many users on several workers, and many browser runs in one process."""

from typing import Annotated, Any

import typer

from asusual.cli.common import EXIT_NOT_DONE, JsonOption, err, out, print_json
from asusual.presentation.terminal import sanitise

MAX_FAULTS_SHOWN = 10
_ROW_LABELS = {
    "users": {
        "events": "events stored",
        "seconds": "seconds in all",
        "import_p50_s": "a user's import, p50 (s)",
        "import_p95_s": "  p95",
        "resolves": "resolves",
        "with_evidence": "  that cite events",
        "foreign": "  that show another user's",
        "resolve_p50_ms": "  p50 (ms)",
        "resolve_p95_ms": "  p95",
        "peak_mb": "a worker's peak memory (MB)",
        "growth_mb": "  growth over the second half of its users",
        "postgres_mb": "PostgreSQL at the end (MB)",
        "chroma_mb": "Chroma at the end (MB)",
    },
    "browser": {
        "done": "browser runs done",
        "run_p50_s": "  p50 (s)",
        "run_p95_s": "  p95",
        "peak_mb": "peak memory (MB)",
        "growth_mb": "  growth over the second half of the runs",
        "files_growth": "open files, growth",
        "threads_growth": "threads, growth",
        "children_growth": "child processes, growth",
    },
}


def load(
    users: Annotated[int, typer.Option(min=0, max=10_000, help="0 leaves this part out.")] = 200,
    events: Annotated[int, typer.Option(min=200, max=100_000, help="The length of each user's history.")] = 2000,
    workers: Annotated[int, typer.Option(min=1, max=6, help="Processes that share the users.")] = 2,
    runs: Annotated[int, typer.Option(min=0, max=10_000, help="Browser runs; 0 leaves this part out.")] = 100,
    servers: Annotated[
        bool, typer.Option("--servers/--embedded", help="Start a private PostgreSQL and Chroma, or share a folder.")
    ] = True,
    as_json: JsonOption = False,
) -> None:
    """Import and resolve for many users at once, then make many browser runs. Exits with 1 on any fault."""
    from rich.table import Table

    from asusual.evals.bench.load.runs import benchmark_sequential_runs
    from asusual.evals.bench.load.users import benchmark_many_users

    results: dict[str, dict[str, Any]] = {}
    if users:
        with err.status(f"Serving {users:,} users on {workers} workers"):
            results["users"] = benchmark_many_users(users, events, workers, on_servers=servers)
    if runs:
        with err.status(f"Making {runs:,} browser runs"):
            results["browser"] = benchmark_sequential_runs(runs)
    faults = [fault for figures in results.values() for fault in figures["faults"]]
    if as_json:
        print_json(results)
    else:
        table = Table(show_header=False, box=None)
        for part, figures in results.items():
            for name, label in _ROW_LABELS[part].items():
                if name in figures:
                    table.add_row(label, f"{figures[name]:,}")
        table.add_row("faults", str(len(faults)))
        out.print(table)
        for fault in list(dict.fromkeys(faults))[:MAX_FAULTS_SHOWN]:
            err.print(sanitise(fault), style="red")
    raise typer.Exit(EXIT_NOT_DONE if faults else 0)
