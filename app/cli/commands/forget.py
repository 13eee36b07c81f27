"""`forget` and `excluded`: delete history, and exclude sites from imports."""

import sys
from collections.abc import Sequence
from datetime import tzinfo
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from asusual.cli.common import JsonOption, UserOption, err, open_agent, out, print_json
from asusual.cli.editing import suggest_command
from asusual.core.errors import InputError
from asusual.core.text.strings import collapse_whitespace
from asusual.core.users import DEFAULT_USER
from asusual.presentation.terminal import sanitise

if TYPE_CHECKING:
    from asusual.core.history import ForgetPreview

MAX_ROWS_SHOWN = 8


def forget(
    site: Annotated[str | None, typer.Option(metavar="SITE", help="Such as shop.example.")] = None,
    matching: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Any part of an address, title or text, in any case.")
    ] = None,
    before: Annotated[str | None, typer.Option(metavar="DATE", help="A date or time, such as 2025-03-31.")] = None,
    after: Annotated[str | None, typer.Option(metavar="DATE", help="A date or time, itself included.")] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", metavar="ID", help="A result of recall, an import or a document.")
    ] = None,
    everything: Annotated[bool, typer.Option("--everything", help="All of this user's data.")] = False,
    subdomains: Annotated[bool, typer.Option(help="Whether shop.example takes mail.shop.example too.")] = True,
    whole_words: Annotated[bool, typer.Option("--whole-words", help='So that "art" leaves "articles".')] = False,
    keep: Annotated[list[str] | None, typer.Option(metavar="SITE", help="Leave this site alone.")] = None,
    with_searches: Annotated[bool, typer.Option("--with-searches", help="Also the searches that led there.")] = False,
    exclude: Annotated[bool, typer.Option("--exclude", help="Also keep the site out of later imports.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would go.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    user: UserOption = DEFAULT_USER,
    as_json: JsonOption = False,
) -> None:
    """Remove history for good, with the habits, skills and saved runs made from it. Conditions narrow each other."""
    from asusual.memory.forgetting.selection import parse_host, suggest_sites
    from asusual.presentation.memory import format_forgotten

    if not (everything or ids) and (site, matching, before, after) == (None,) * 4:
        raise InputError("Say what to forget: --site, --matching, --before, --after, --id or --everything.")
    with open_agent() as agent:
        memory, zone = agent.memory(user), agent.settings.zone
        remove = partial(memory.forget, site, before, matching, everything, after=after, ids=ids or None)
        remove = partial(remove, subdomains=subdomains, whole_words=whole_words, keep_sites=keep or ())
        confirm = partial(typer.confirm, err=True)
        is_interactive = not (yes or dry_run) and sys.stdin.isatty()
        if is_interactive:
            selected = remove(with_searches=with_searches, dry_run=True)
            _show_preview(err, selected.preview, zone)
            _show_narrowing_hints(selected.preview, site and parse_host(site), matching)
            if selected.preview.searches and not with_searches and confirm("Forget those searches too?"):
                with_searches = True
                selected = remove(with_searches=True, dry_run=True)
            if site and selected.events and not exclude:
                exclude = confirm(sanitise(f"Keep {site} out of later imports? Its name is then stored."))
            if everything or format_forgotten(selected):
                confirm(f"Forget {'everything' if everything else format_forgotten(selected)} for good?", abort=True)
        forgotten = remove(with_searches=with_searches, exclude=exclude, dry_run=dry_run)
        similar = suggest_sites(site, list(memory.sites())) if site and not forgotten.events else []
    if as_json:
        print_json(forgotten)
        return
    if format_forgotten(forgotten) or everything:
        out.print(f"{'Would forget' if dry_run else 'Forgot'} {format_forgotten(forgotten) or 'everything'}.")
    else:
        suggestion = f" Did you mean {', '.join(similar)}?" if similar else ""
        out.print(sanitise(f"Nothing that is remembered matches.{suggestion}"))
    if not is_interactive:
        _show_preview(out if dry_run else err, forgotten.preview, zone, with_pages=dry_run)
        if dry_run:
            _show_narrowing_hints(forgotten.preview, site and parse_host(site), matching)
        if forgotten.preview.searches and not with_searches:
            advice = "Add --with-searches to forget them too." if dry_run else "--matching forgets one by its words."
            err.print(f"Those searches stay. {advice}", style="yellow")
    if exclude and not dry_run:
        suggest_command(memory.user, "Later imports leave it out. To let it in again", f"excluded --remove {site}")


def excluded(
    add: Annotated[list[str] | None, typer.Option(metavar="SITE", help="Keep it out from now on.")] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="SITE", help="Let it in again.")] = None,
    user: UserOption = DEFAULT_USER,
    as_json: JsonOption = False,
) -> None:
    """List the sites that you keep out of imports. Add or remove one."""
    from asusual.presentation.memory import format_exclusion_scope

    with open_agent() as agent:
        memory = agent.memory(user)
        for site in add or ():
            memory.exclude_site(site)
        for site in remove or ():
            memory.include_site(site)
        sites = memory.excluded_sites()
    if as_json:
        print_json(sites)
        return
    for exclusion in sites:
        out.print(sanitise(f"{exclusion.site}, {format_exclusion_scope(exclusion)}"))
    if not sites:
        err.print("You keep no site out of imports.")
    if add:
        suggest_command(memory.user, "What is remembered of it stays. To remove that", f"forget --site {add[0]}")


def _show_preview(console: Console, preview: "ForgetPreview", zone: tzinfo, *, with_pages: bool = True) -> None:
    pages = [
        f"{page.time.astimezone(zone):%Y-%m-%d}  {page.title or page.text or page.url or page.site}"
        for page in preview.pages
    ]
    sections = {
        "Sites": _with_counts(preview.sites),
        "Words": _with_counts(preview.words),
        "The latest pages": pages if with_pages else [],
        "Documents": preview.documents,
        "Research profile": preview.inferences,
        "Habits": preview.habits,
        "Skills": preview.skills,
        "Saved runs": preview.runs,
        "Searches that led there": _with_counts(preview.searches),
    }
    for heading, rows in sections.items():
        if rows:
            console.print(heading, style="bold")
            console.print(sanitise("\n".join(f"  {collapse_whitespace(row)}" for row in _truncate_rows(rows))))


def _show_narrowing_hints(preview: "ForgetPreview", host: str | None, matching: str | None) -> None:
    """Points out the options that would narrow a selection that includes subdomains or longer words."""
    if subdomains := [site for site in preview.sites if host and site.endswith(f".{host}")]:
        err.print(
            sanitise(f"That includes {', '.join(_truncate_rows(subdomains))}. --no-subdomains leaves those."),
            style="yellow",
        )
    if any(len(word) > len(matching.strip()) for word in preview.words if matching):
        err.print("That includes longer words. --whole-words leaves those.", style="yellow")


def _with_counts(counts: dict[str, int]) -> list[str]:
    return [f"{name or 'no site'} ({count:,})" for name, count in counts.items()]


def _truncate_rows(rows: Sequence[str]) -> list[str]:
    if len(rows) <= MAX_ROWS_SHOWN:
        return list(rows)
    return [*rows[:MAX_ROWS_SHOWN], f"and {len(rows) - MAX_ROWS_SHOWN:,} more"]
