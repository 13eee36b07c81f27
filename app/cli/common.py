"""What the commands share. Nothing heavy is imported here, so that `--help` is quick."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from asusual.core.users import DEFAULT_USER

if TYPE_CHECKING:
    from asusual.agent import Agent

EXIT_NOT_DONE, EXIT_BAD_INPUT, EXIT_WAITING = 1, 2, 3
SHORT_ID_CHARS = 6  # characters; any command takes the start of an id

UserOption = Annotated[str, typer.Option("--user", "-u", metavar="NAME", help="Whose memory to use.")]
# Like --json, it may stand before or after a subcommand's name.
GroupUserOption = Annotated[str | None, typer.Option("--user", "-u", metavar="NAME", help="Whose memory to use.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

# Titles and page text are data: no markup, no emoji codes, no colours of their own.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def print_json(value: Any) -> None:
    from pydantic_core import to_jsonable_python

    sys.stdout.write(json.dumps(to_jsonable_python(value), indent=2) + "\n")


def resolve_group_options(context: typer.Context, user: str | None, as_json: bool) -> tuple[str, bool]:
    """A subcommand's --user and --json, or else its group's."""
    outer: dict[str, Any] = context.parent.params if context.parent else {}
    named = next((name for name in (user, outer.get("user")) if name is not None), DEFAULT_USER)
    return named, as_json or outer.get("as_json", False)


@contextmanager
def open_agent(**settings: Any) -> Iterator["Agent"]:
    from asusual.core.settings import load_settings
    from asusual.core.utils.logs import configure_logging

    # A bad setting is reported before the seconds that the other imports take.
    loaded = load_settings()
    configure_logging(loaded.log_level, as_json=loaded.log_json)

    from asusual.agent import Agent

    with Agent(**settings) as agent:
        yield agent
