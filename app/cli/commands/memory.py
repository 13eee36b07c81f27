"""`remember`, `export` and `recall`: state a preference, export the memory, and search it."""

import sys
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from asusual.cli.common import SHORT_ID_CHARS, JsonOption, UserOption, err, open_agent, out, print_json
from asusual.cli.display.documents import show_passages
from asusual.cli.editing import suggest_command
from asusual.core.text.strings import format_count
from asusual.core.users import DEFAULT_USER
from asusual.presentation.terminal import sanitise

if TYPE_CHECKING:
    from asusual.core.history import Episode

MAX_URLS_SHOWN = 3


def remember(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help='Such as "my shoe size is 43".')],
    user: UserOption = DEFAULT_USER,
    as_json: JsonOption = False,
) -> None:
    """Keep a preference in your own words. It beats your history, until you say otherwise."""
    from asusual.memory.habits.wording import format_statements
    from asusual.presentation.memory import track_change

    with open_agent() as agent:
        memory = agent.memory(user)
        statements, change = track_change(memory, lambda: memory.remember(" ".join(words)))
    if as_json:
        print_json(statements)
        return
    for statement in statements:
        out.print(sanitise(f"Remembered {statement.id[:SHORT_ID_CHARS]}: {format_statements([statement])}"))
        for earlier in statement.said_before[:1]:
            out.print(sanitise(f"    in place of “{earlier}”"), style="dim")
    if change:
        suggest_command(memory.user, "To take it back", f"profile undo {change.id}")


def export(
    path: Annotated[Path | None, typer.Argument(help="The file to write. Without one, standard output.")] = None,
    screenshots: Annotated[bool, typer.Option("--screenshots", help="Include the screenshots that were kept.")] = False,
    user: UserOption = DEFAULT_USER,
) -> None:
    """Write your history, documents, skills and edits as JSON Lines, which the import command reads back."""
    from asusual.core.history import Exported

    with open_agent() as agent:
        memory, counts = agent.memory(user), Exported()
        if path is None or str(path) == "-":
            lines = memory._store.export_lines(counts, screenshots=screenshots)
            sys.stdout.buffer.writelines(f"{line}\n".encode() for line in lines)
        else:
            counts = memory.export(path, screenshots=screenshots)
            err.print(sanitise(f"Wrote {path}."))
    if counts.skipped:
        err.print(f"Skipped {format_count(counts.skipped, 'damaged row')} of the memory.", style="yellow")


def recall(
    request: Annotated[str, typer.Argument(help='Words, a time or both: "the lamp I saw last Friday".')],
    limit: Annotated[int, typer.Option("--limit", "-k", min=1, help="How many results to show.")] = 5,
    user: UserOption = DEFAULT_USER,
    as_json: JsonOption = False,
) -> None:
    """Find things in your history and documents by meaning, words and time, with the pages that matched."""
    from asusual.memory.recall.episodes import recall_caveat

    with open_agent() as agent:
        memory = agent.memory(user)
        episodes = memory.recall(request, limit)
        zone = agent.settings.zone
    if notice := recall_caveat(episodes):
        err.print(notice, style="yellow")
    if as_json:
        print_json(episodes)
        return
    if not episodes:
        err.print(sanitise(f"Nothing is remembered for {user}. To read a history: asusual import"))
    for previous, episode in zip([None, *episodes], episodes, strict=False):
        if previous and (previous.fits, previous.in_time) != (episode.fits, episode.in_time) and previous.fits:
            out.print("\nFrom other times:" if episode.fits else "\nLess close:")
        _show_episode(episode, zone)
    if episodes:
        suggest_command(memory.user, "\nTo forget one", "forget --id ID")


def _show_episode(episode: "Episode", zone: tzinfo) -> None:
    out.print(f"{episode.start.astimezone(zone):%a %Y-%m-%d %H:%M}  ", style="cyan", end="")
    out.print(sanitise(episode.title), style="bold", end="")
    out.print(f"  {episode.id}", style="dim")
    show_passages(episode.passages)
    for event in episode.matches[:MAX_URLS_SHOWN]:
        if event.title and event.title != episode.title:
            out.print(sanitise(f"    {event.title}"))
        out.print(sanitise(f"    {event.url or event.site or event.action}"), style="dim")
    if not episode.matches:
        for place in episode.urls[-MAX_URLS_SHOWN:] or episode.sites:
            out.print(sanitise(f"    {place}"), style="dim")
