"""`asusual bench browser`: compares the speed and prompt size of a run with those of browser-use's own Agent."""

from typing import Annotated

import typer

from asusual.cli.common import JsonOption, err, out, print_json

_ROW_LABELS = {
    "step_ms": "a step (ms)",
    "stock_step_ms": "  browser-use's Agent",
    "step_ratio": "  times faster",
    "floor_ms": "  bare CDP, seeing and checking nothing",
    "run_ms": "a whole run, with checkpoints and checks (ms)",
    "stock_run_ms": "  browser-use's Agent",
    "run_ratio": "  times faster",
    "replay_ms": "that run again, replayed as a skill (ms)",
    "replay_ratio": "  times faster than browser-use's Agent",
    "prompt": "the policy's prompt and schema (characters)",
    "stock_prompt": "  browser-use's, without its screenshot",
    "prompt_share": "  share of that",
    "messages_share": "  the same without the schemas",
}


def browser(
    rounds: Annotated[int, typer.Option(min=1, help="Times that each agent types, clicks and sends the form.")] = 4,
    as_json: JsonOption = False,
) -> None:
    """Time a step, a run and its replay beside browser-use's own Agent, on a small page and on one of 2,000 links."""
    import asyncio

    from rich.table import Table

    from asusual.core.settings import load_settings
    from asusual.evals.bench.browser.measure import benchmark_browser

    with err.status("Measuring"):
        result = asyncio.run(benchmark_browser(load_settings(headless=True), rounds))
    if as_json:
        print_json(result)
        return
    table = Table("", *result["pages"], box=None)
    for name, label in _ROW_LABELS.items():
        figures = [page[name] for page in result["pages"].values()]
        table.add_row(label, *(f"{figure:,.0f}" if figure >= 10 else f"{figure:.2f}" for figure in figures))
    out.print(table)
    runs = result["parallel"]
    out.print(
        f"On slow pages, from launch to close: one run {runs['one_s']:.1f} s, "
        f"four at once {runs['four_s']:.1f} s ({runs['ratio']:.2f} times)."
    )
