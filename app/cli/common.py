"""Options, consoles and helpers that all commands share. Nothing heavy is imported here, so that `--help` is quick."""

import json
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.text import Text

from asusual.core.users import DEFAULT_USER
from asusual.presentation.terminal import sanitise

if TYPE_CHECKING:
    from asusual.agent import Agent
    from asusual.core.settings import Settings
    from asusual.memory.store_registry import StoreRegistry

EXIT_NOT_DONE, EXIT_BAD_INPUT, EXIT_WAITING = 1, 2, 3
SHORT_ID_CHARS = 6  # every command accepts a prefix in place of an id

UserOption = Annotated[str, typer.Option("--user", "-u", metavar="NAME", help="Whose memory to use.")]
# For command groups, where --user (like --json) may come before or after the subcommand's name.
GroupUserOption = Annotated[str | None, typer.Option("--user", "-u", metavar="NAME", help="Whose memory to use.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

# Titles and page text are untrusted, so Rich must not interpret markup or emoji codes in them, or highlight them.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def print_line(console: Console, *parts: str | tuple[str, str]) -> None:
    """Prints one sanitised line. Each part is a string or a (text, style) pair."""
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    console.print(Text.assemble(*((sanitise(text), style) for text, style in styled)))


def print_json(value: Any) -> None:
    from pydantic_core import to_jsonable_python

    sys.stdout.write(json.dumps(to_jsonable_python(value), indent=2) + "\n")


def resolve_group_options(context: typer.Context, user: str | None, as_json: bool) -> tuple[str, bool]:
    """Returns the values of --user and --json, whether they were given to the subcommand or to its group."""
    group_options: dict[str, Any] = context.parent.params if context.parent else {}
    chosen_user = next((name for name in (user, group_options.get("user")) if name is not None), DEFAULT_USER)
    return chosen_user, as_json or group_options.get("as_json", False)


def load_settings_and_logging() -> "Settings":
    from asusual.core.settings import load_settings
    from asusual.core.utils.logs import configure_logging

    settings = load_settings()
    configure_logging(settings.log_level, as_json=settings.log_json)
    return settings


@contextmanager
def open_agent(**settings: Any) -> Iterator["Agent"]:
    # This comes first so that a bad setting is reported without waiting for the agent's imports.
    load_settings_and_logging()

    from asusual.agent import Agent

    with Agent(**settings) as agent:
        yield agent


@contextmanager
def open_stores(settings: "Settings") -> Iterator["StoreRegistry"]:
    """Opens the users' stores, for commands that need no agent."""
    from asusual.memory.store_registry import StoreRegistry
    from asusual.tools.embedder import Embedder

    with closing(StoreRegistry(settings, Embedder(settings.embedder))) as stores:
        yield stores
