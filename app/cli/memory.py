"""The commands that read a user's memory."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from asusual.cli.common import DEFAULT_USER, AsJson, User, err, open_agent, out, plain, print_json

URLS_SHOWN = 3


def export(
    path: Annotated[Path | None, typer.Argument(help="The file to write. Without one, standard output.")] = None,
    user: User = DEFAULT_USER,
) -> None:
    """Write your events and edits as JSON Lines, which `asusual import` reads back."""
    with open_agent() as agent:
        if path is None or str(path) == "-":
            sys.stdout.buffer.writelines(f"{line}\n".encode() for line in agent.memory(user)._store.exported())
        else:
            agent.memory(user).export(path)
            err.print(plain(f"Wrote {path}."))


def recall(
    request: Annotated[str, typer.Argument(help='Words, a time or both: "the lamp I saw last Friday".')],
    limit: Annotated[int, typer.Option("--limit", "-k", min=1, help="How many episodes to show.")] = 5,
    user: User = DEFAULT_USER,
    as_json: AsJson = False,
) -> None:
    """Find episodes in your history by meaning, words and time."""
    with open_agent() as agent:
        episodes = agent.memory(user).recall(request, limit)
        zone = agent.settings.zone
    if as_json:
        print_json(episodes)
        return
    if not episodes:
        err.print(plain(f"Nothing is remembered for {user}. `asusual import` reads a history."))
    for episode in episodes:
        out.print(f"{episode.start.astimezone(zone):%a %Y-%m-%d %H:%M}  ", style="cyan", end="")
        out.print(plain(episode.title), style="bold")
        for place in episode.urls[-URLS_SHOWN:] or episode.sites:
            out.print(plain(f"    {place}"), style="dim")
