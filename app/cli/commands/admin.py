"""`move` and `prune`: commands for administrators who run asusual for many users."""

from typing import Annotated

import typer

from asusual.cli.common import JsonOption, load_settings_and_logging, open_stores, out, print_json
from asusual.core.errors import InputError
from asusual.core.text.strings import format_count
from asusual.core.users import DEFAULT_USER
from asusual.presentation.terminal import sanitise


def move(
    user: Annotated[str | None, typer.Option("--user", "-u", help="Whose memory to move.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every user of the home folder.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Move a user from the home folder to ASUSUAL_DATABASE_URL: history, edits, feedback and runs, paused ones too."""
    settings = load_settings_and_logging()
    if not settings.database_url:
        raise InputError("There is nowhere to move to. Set ASUSUAL_DATABASE_URL.")
    if everyone and user is not None:
        raise InputError("Give either --user or --all, not both.")
    from asusual.running import move_to_database

    name = DEFAULT_USER if user is None else user
    moves = []
    local = settings.model_copy(update={"database_url": None, "chroma_url": None})
    with open_stores(settings) as server, open_stores(local) as files:
        for key in files.all_keys():
            if not everyone and key != files.key(name):
                continue
            source = files.by_key(key)
            if source.database.is_empty():
                continue
            moved = move_to_database.move_user(source, server.by_key(key))
            moves.append(moved)
            if not as_json:
                counts = f"events {moved.events:,}, edits {moved.edits}, ratings {moved.feedback}, runs {moved.runs}"
                out.print(sanitise(f"Moved {key if everyone else name}: {counts}."))
    if not moves:
        raise InputError(f"{settings.home} holds nothing{'' if everyone else f' of {name!r}'} to move.")
    if as_json:
        print_json(moves)


def prune(
    days: Annotated[
        float | None,
        typer.Option(min=0, max=100_000, help="Keep what was used in this many days. Default: ASUSUAL_RETENTION_DAYS."),
    ] = None,
    user: Annotated[str | None, typer.Option("--user", "-u", help="Only this user's, not everyone's.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Delete old saved runs, checkpoints and screenshots. History, edits, feedback and the runs that it rates stay."""
    settings = load_settings_and_logging()
    if days is None:
        days = settings.retention_days
    if days is None or not days > 0:  # also rejects NaN
        raise InputError("Say how long runs are kept: --days, above 0, or ASUSUAL_RETENTION_DAYS.")
    from asusual.memory.runs.retention import expire_runs

    with open_stores(settings) as stores:
        keys = [key for key in stores.all_keys() if user is None or key == stores.key(user)]
        runs = sum(expire_runs(stores.by_key(key).database, days) for key in keys)
    if as_json:
        print_json({"runs": runs, "users": len(keys)})
    else:
        out.print(f"Deleted {format_count(runs, 'run')}; looked at {format_count(len(keys), 'user')}.")
