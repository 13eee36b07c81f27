"""`doctor`: tests each part of the installation."""

from contextlib import closing

import typer

from asusual.cli.common import EXIT_NOT_DONE, JsonOption, UserOption, out, print_json, print_line
from asusual.core.users import DEFAULT_USER


def doctor(user: UserOption = DEFAULT_USER, as_json: JsonOption = False) -> None:
    """Check the settings, the memory, the embedder, the browser and the model."""
    from asusual.diagnostics import run_diagnostics
    from asusual.graphs.runtime import AgentRuntime

    diagnostics = []
    with closing(AgentRuntime()) as runtime:
        for diagnostic in run_diagnostics(runtime, user):
            diagnostics.append(diagnostic)
            if not as_json:
                mark = ("✓ ", "green") if diagnostic.ok else ("✗ ", "red")
                print_line(out, mark, (diagnostic.part.ljust(10), "bold"), diagnostic.detail)
    if as_json:
        print_json(diagnostics)
    raise typer.Exit(0 if all(diagnostic.ok for diagnostic in diagnostics) else EXIT_NOT_DONE)
