"""The commands that read a user's memory."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from asusual.cli.common import DEFAULT_USER, AsJson, User, err, open_agent, out, plain, print_json
from asusual.cli.documents import show_passages
from asusual.cli.editing import suggest

URLS_SHOWN = 3


def export(
    path: Annotated[Path | None, typer.Argument(help="The file to write. Without one, standard output.")] = None,
    screenshots: Annotated[bool, typer.Option("--screenshots", help="Include the screenshots that were kept.")] = False,
    user: User = DEFAULT_USER,
) -> None:
    """Write your history, documents, skills and edits as JSON Lines, which the import command reads back."""
    from asusual.core.history import Exported

    with open_agent() as agent:
        memory, counts = agent.memory(user), Exported()
        if path is None or str(path) == "-":
            lines = memory._store.exported(counts, screenshots=screenshots)
            sys.stdout.buffer.writelines(f"{line}\n".encode() for line in lines)
        else:
            counts = memory.export(path, screenshots=screenshots)
            err.print(plain(f"Wrote {path}."))
    if counts.skipped:
        err.print(f"Skipped {counts.skipped:,} damaged row{'s' * (counts.skipped > 1)} of the memory.", style="yellow")


def recall(
    request: Annotated[str, typer.Argument(help='Words, a time or both: "the lamp I saw last Friday".')],
    limit: Annotated[int, typer.Option("--limit", "-k", min=1, help="How many results to show.")] = 5,
    user: User = DEFAULT_USER,
    as_json: AsJson = False,
) -> None:
    """Find things in your history and documents by meaning, words and time, with the pages that matched."""
    from asusual.memory.recall.episodes import caveat

    with open_agent() as agent:
        memory = agent.memory(user)
        episodes = memory.recall(request, limit)
        zone = agent.settings.zone
    if notice := caveat(episodes):
        err.print(notice, style="yellow")
    if as_json:
        print_json(episodes)
        return
    if not episodes:
        err.print(plain(f"Nothing is remembered for {user}. To read a history: asusual import"))
    for before, episode in zip([None, *episodes], episodes, strict=False):
        if before and (before.fits, before.in_time) != (episode.fits, episode.in_time) and before.fits:
            out.print("\nFrom other times:" if episode.fits else "\nLess close:")
        out.print(f"{episode.start.astimezone(zone):%a %Y-%m-%d %H:%M}  ", style="cyan", end="")
        out.print(plain(episode.title), style="bold", end="")
        out.print(f"  {episode.id}", style="dim")
        show_passages(episode.passages)
        for event in episode.matches[:URLS_SHOWN]:
            if event.title and event.title != episode.title:
                out.print(plain(f"    {event.title}"))
            out.print(plain(f"    {event.url or event.site or event.action}"), style="dim")
        for place in [] if episode.matches else episode.urls[-URLS_SHOWN:] or episode.sites:
            out.print(plain(f"    {place}"), style="dim")
    if episodes:
        suggest(memory.user, "\nTo forget one", "forget --id ID")
