"""`doctor`: tries each part for real."""

from contextlib import closing

import typer

from asusual.cli.common import EXIT_NOT_DONE, JsonOption, UserOption, out, print_json
from asusual.core.users import DEFAULT_USER


def doctor(user: UserOption = DEFAULT_USER, as_json: JsonOption = False) -> None:
    """Check the settings, the memory, the embedder, the browser and the model."""
    from asusual.cli.display.run import print_line
    from asusual.diagnostics import run_diagnostics
    from asusual.graphs.runtime import AgentRuntime

    findings = []
    with closing(AgentRuntime()) as runtime:
        for finding in run_diagnostics(runtime, user):
            findings.append(finding)
            if not as_json:
                mark = ("✓ ", "green") if finding.ok else ("✗ ", "red")
                print_line(out, mark, (finding.part.ljust(10), "bold"), finding.detail)
    if as_json:
        print_json(findings)
    raise typer.Exit(0 if all(finding.ok for finding in findings) else EXIT_NOT_DONE)
