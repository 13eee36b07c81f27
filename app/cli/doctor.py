"""`doctor`: tries each part for real."""

from contextlib import closing

import typer

from asusual.cli.common import DEFAULT_USER, NOT_DONE, AsJson, User, out, print_json


def doctor(user: User = DEFAULT_USER, as_json: AsJson = False) -> None:
    """Check the settings, the memory, the embedder, the browser and the model."""
    from asusual.cli.display import line
    from asusual.diagnosis import diagnose
    from asusual.graphs.runtime import Runtime

    findings = []
    with closing(Runtime()) as runtime:
        for finding in diagnose(runtime, user):
            findings.append(finding)
            if not as_json:
                mark = ("✓ ", "green") if finding.ok else ("✗ ", "red")
                line(out, mark, (finding.part.ljust(10), "bold"), finding.detail)
    if as_json:
        print_json(findings)
    raise typer.Exit(0 if all(finding.ok for finding in findings) else NOT_DONE)
