"""The commands that read a user's memory, or remove from it."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from asusual.cli.common import DEFAULT_USER, AsJson, User, err, open_agent, out, plain, print_json
from asusual.core.errors import InputError

if TYPE_CHECKING:
    from asusual.core.history import Forgotten

URLS_SHOWN = 3


def export(
    path: Annotated[Path | None, typer.Argument(help="The file to write. Without one, standard output.")] = None,
    screenshots: Annotated[bool, typer.Option("--screenshots", help="Include the screenshots that were kept.")] = False,
    user: User = DEFAULT_USER,
) -> None:
    """Write your events, skills and edits as JSON Lines, which `asusual import` reads back."""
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
    limit: Annotated[int, typer.Option("--limit", "-k", min=1, help="How many episodes to show.")] = 5,
    user: User = DEFAULT_USER,
    as_json: AsJson = False,
) -> None:
    """Find episodes in your history by meaning, words and time, each with the pages that matched."""
    from asusual.memory.recall.episodes import caveat

    with open_agent() as agent:
        episodes = agent.memory(user).recall(request, limit)
        zone = agent.settings.zone
    if notice := caveat(episodes):
        err.print(notice, style="yellow")
    if as_json:
        print_json(episodes)
        return
    if not episodes:
        err.print(plain(f"Nothing is remembered for {user}. `asusual import` reads a history."))
    for before, episode in zip([None, *episodes], episodes, strict=False):
        if before and (before.fits, before.in_time) != (episode.fits, episode.in_time) and before.fits:
            out.print("\nFrom other times:" if episode.fits else "\nLess close:")
        out.print(f"{episode.start.astimezone(zone):%a %Y-%m-%d %H:%M}  ", style="cyan", end="")
        out.print(plain(episode.title), style="bold")
        for event in episode.matches[:URLS_SHOWN]:
            if event.title and event.title != episode.title:
                out.print(plain(f"    {event.title}"))
            out.print(plain(f"    {event.url or event.site or event.action}"), style="dim")
        for place in [] if episode.matches else episode.urls[-URLS_SHOWN:] or episode.sites:
            out.print(plain(f"    {place}"), style="dim")


def forget(
    site: Annotated[str | None, typer.Option(help="A host, with its subdomains.")] = None,
    matching: Annotated[str | None, typer.Option(help="Any part of a URL, title or text, in any case.")] = None,
    before: Annotated[str | None, typer.Option(help="A date or time, such as 2025-03-31.")] = None,
    after: Annotated[str | None, typer.Option(help="A date or time, itself included.")] = None,
    everything: Annotated[bool, typer.Option("--everything", help="All of this user's data.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count what would go.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    user: User = DEFAULT_USER,
    as_json: AsJson = False,
) -> None:
    """Remove history for good, with the habits, skills and saved runs made from it. Conditions narrow each other."""
    if not everything and (site, matching, before, after) == (None,) * 4:
        raise InputError("Say what to forget: --site, --matching, --before, --after or --everything.")
    with open_agent() as agent:
        remove = partial(agent.memory(user).forget, site, before, matching, everything, after=after)
        if not (yes or dry_run) and sys.stdin.isatty():
            typer.confirm(f"Forget {_counted(remove(dry_run=True))} for good?", abort=True, err=True)
        forgotten = remove(dry_run=dry_run)
    if as_json:
        print_json(forgotten)
    else:
        out.print(f"{'Would forget' if dry_run else 'Forgot'} {_counted(forgotten)}.")


def _counted(forgotten: "Forgotten") -> str:
    if not forgotten.counted:
        return "everything (the ledger is damaged or the disk is full, so nothing was counted)"
    counts = {
        "event": forgotten.events,
        "saved run": forgotten.runs,
        "skill": forgotten.skills,
        "edit": forgotten.edits,
        "screenshot": forgotten.screenshots,
    }
    shown = [f"{count:,} {name}{'s' * (count != 1)}" for name, count in counts.items() if count or name == "event"]
    return ", ".join(shown)
