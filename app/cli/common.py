"""What the commands share. Nothing heavy is imported here, so that `--help` is quick."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

if TYPE_CHECKING:
    from asusual.agent import Agent

NOT_DONE, BAD_INPUT, WAITING = 1, 2, 3
DEFAULT_USER = "me"

User = Annotated[str, typer.Option("--user", "-u", help="Whose memory to use.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

# Titles and page text are data: no markup, no emoji codes, no colours of their own.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    """Without the control characters by which a page's text could drive the terminal."""
    return _CONTROLS.sub("", str(text))


def print_json(value: Any) -> None:
    from pydantic_core import to_jsonable_python

    sys.stdout.write(json.dumps(to_jsonable_python(value), indent=2) + "\n")


@contextmanager
def open_agent(**settings: Any) -> Iterator["Agent"]:
    from asusual.core.logs import show_logs
    from asusual.core.settings import load_settings

    # A bad setting is reported before the seconds that the other imports take.
    loaded = load_settings()
    show_logs(loaded.log_level, as_json=loaded.log_json)

    from asusual.agent import Agent

    with Agent(**settings) as agent:
        yield agent
