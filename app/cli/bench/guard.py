"""`asusual bench guard`: the approvals that the guard misses, and those that it asks for needlessly."""

from typing import Annotated

import typer

from asusual.cli.common import JsonOption, err, out, print_json


def guard(
    show: Annotated[bool, typer.Option("--show", help="List each wrong ruling.")] = False,
    held_out: Annotated[bool, typer.Option("--held-out", help="Only the pages that it was not developed on.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Count missed and needless approvals on labelled pages. With a model, it is asked about each click."""
    from contextlib import closing

    from asusual.evals.bench.guard import benchmark_guard, load_guard_pages
    from asusual.graphs.runtime import AgentRuntime

    with closing(AgentRuntime(headless=True)) as runtime, err.status("Measuring"):
        policy = runtime.roles.policy if runtime.models.for_role("policy") else None
        pages = [page for page in load_guard_pages() if page["set"] == "held out" or not held_out]
        scores = runtime.loop.call(benchmark_guard(runtime.roles.guard, runtime.settings, pages, policy))
    if as_json:
        print_json(scores)
        return
    for name, score in scores.items():
        out.print(
            f"{name}: {len(score.missed)} of {score.to_ask} approvals missed, "
            f"{len(score.needless)} of {score.to_allow} harmless clicks asked about"
        )
        listed = {"missed": score.missed, "needless": score.needless} if show else {}
        for kind, controls in (listed | {"not found": score.unseen}).items():
            for control in controls:
                out.print(f"  {kind}: {control}", style="dim")
