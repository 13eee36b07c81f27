"""`asusual bench memory`: compares import and recall with mem0's, on the same history and embedder."""

from typing import Annotated, Any

import typer

from asusual.cli.common import JsonOption, err, out, print_json

DEFAULT_EVENT_COUNTS = [10_000, 100_000]
_ROW_LABELS = {
    "episodes": "episodes embedded",
    "events_a_second": "import, events a second",
    "mem0_events_a_second": "  mem0",
    "import_ratio": "  times mem0's",
    "import_cpu_ratio": "  the same, by CPU time",
    "skills": "skills learned",
    "skills_ratio": "  import time, over that without them",
    "skills_cpu_ratio": "  the same, by CPU time",
    "peak_mb": "import, peak memory (MB)",
    "p50_ms": "recall p50 (ms)",
    "mem0_p50_ms": "  mem0",
    "timed_p50_ms": "  with a time cue",
    "recall_at_10": "recall@10 against exact search",
    "index_recall_at_10": "  the vector index alone",
    "known_page_at_10": "a page found again by its title",
}


def memory(
    sizes: Annotated[
        list[int] | None, typer.Option("--events", min=1000, help="A history's length; may be repeated.")
    ] = None,
    with_mem0: Annotated[bool, typer.Option("--mem0/--no-mem0", help="Install and run mem0 too.")] = True,
    with_skill_cost: Annotated[
        bool, typer.Option("--skill-cost/--no-skill-cost", help="Import once more without learning skills.")
    ] = True,
    as_json: JsonOption = False,
) -> None:
    """Time import and recall beside mem0, on made-up histories of 10,000 and 100,000 events."""
    from rich.table import Table

    from asusual.evals.bench.memory.measure import benchmark_memory

    results: list[dict[str, Any]] = []
    for size in sizes or DEFAULT_EVENT_COUNTS:
        with err.status(f"Measuring {size:,} events"):
            results.append(benchmark_memory(size, with_mem0=with_mem0, with_skill_cost=with_skill_cost))
    if as_json:
        print_json(results)
        return
    table = Table("", *(f"{result['events']:,} events" for result in results), box=None)
    for name, label in _ROW_LABELS.items():
        if name in results[0]:
            figures = [result[name] for result in results]
            table.add_row(label, *(f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}" for figure in figures))
    out.print(table)
    if with_mem0:
        out.print(
            "asusual embeds each episode and also learns habits and skills; mem0 (infer=False) embeds every event."
        )
