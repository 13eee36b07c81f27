"""The `asusual` command."""

import os
import subprocess
import sys
from pathlib import Path

from typer.testing import CliRunner

from asusual.cli import cli

ASUSUAL = Path(sys.executable).with_name("asusual")


def asusual(*arguments, **variables):
    return subprocess.run(
        [ASUSUAL, *map(str, arguments)],
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def invoke(*arguments, exit_code=0, **variables):
    """In this process, which saves the seconds that imports take."""
    ran = CliRunner().invoke(cli, list(map(str, arguments)), env=variables, catch_exceptions=False)
    assert ran.exit_code == exit_code, ran.output
    return ran
