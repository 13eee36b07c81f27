"""The `asusual` command line. This module registers the commands and holds the entry point, `main`."""

import atexit
import gc
import io
import signal
import sys
from typing import Annotated, Any

import typer

from asusual.cli import bench
from asusual.cli.commands import (
    admin,
    demo,
    doctor,
    documents,
    forget,
    imports,
    login,
    mcp,
    memory,
    profile,
    record,
    run,
    runs,
    skills,
    ui,
)
from asusual.cli.common import EXIT_BAD_INPUT, EXIT_NOT_DONE, err, out
from asusual.cli.evals.commands import eval_app
from asusual.cli.help_layout import RootGroup
from asusual.core.errors import AsusualError
from asusual.presentation.terminal import sanitise

# Imports make many objects and little garbage. At Python's default, collecting takes a tenth of `resolve`'s time.
GC_THRESHOLD = 100_000

cli = typer.Typer(cls=RootGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        out.print(version("asusual"))
        raise typer.Exit


@cli.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """A web agent that does things your usual way, and shows its evidence.

    Exit codes: 0 done, 1 not done, 2 bad input, 3 waiting for input.
    """


_COMMANDS_BY_PANEL: dict[str, dict[str, Any]] = {
    "Start here": {"demo": demo.demo, "ui": ui.ui, "doctor": doctor.doctor},
    "Memory": {
        "import": imports.import_history,
        "imports": imports.list_imports,
        "record": record.record,
        "export": memory.export,
        "remember": memory.remember,
        "recall": memory.recall,
        "forget": forget.forget,
        "excluded": forget.excluded,
    },
    "Runs": {
        "resolve": run.resolve,
        "run": run.run,
        "resume": run.resume,
        "login": login.login,
        "runs": runs.runs,
        "feedback": runs.feedback,
    },
    "For other programs": {"mcp": mcp.mcp},
    "Many users": {"move": admin.move, "prune": admin.prune},
}
for _panel, _commands in _COMMANDS_BY_PANEL.items():
    for _name, _command in _commands.items():
        cli.command(_name, rich_help_panel=_panel)(_command)
cli.add_typer(profile.profile_app, name="profile", rich_help_panel="Memory")
cli.add_typer(documents.documents_app, name="documents", rich_help_panel="Memory")
cli.add_typer(skills.skills_app, name="skills", rich_help_panel="Memory")
cli.add_typer(eval_app, name="eval", rich_help_panel="Measuring")
cli.add_typer(bench.bench_app, name="bench", rich_help_panel="Measuring")


def main() -> None:
    """Runs the command line. An `AsusualError` is printed as a message, without a traceback."""
    gc.set_threshold(GC_THRESHOLD)
    # Skips the garbage collection at exit, which would walk every imported module only to free memory.
    atexit.register(gc.freeze)
    # Treat SIGTERM like Ctrl-C, so that browsers are closed and a run can be resumed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a terminal's encoding may lack characters such as "✓"
            stream.reconfigure(errors="replace")
    try:
        cli()
    except AsusualError as error:
        # A failed run adds a note with the error's message, what the run changed and what to try next. Prefer that
        # note. LangGraph's notes only name a node, so they do not contain the message.
        message = next((note for note in getattr(error, "__notes__", [])[::-1] if str(error) in note), error)
        err.print(sanitise(message), style="red")
        sys.exit(EXIT_BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(EXIT_NOT_DONE)
