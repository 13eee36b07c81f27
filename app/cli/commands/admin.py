"""The commands of whoever runs asusual for many users."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from asusual.cli.common import JsonOption, out, print_json
from asusual.core.errors import InputError
from asusual.core.text.strings import format_count
from asusual.core.users import DEFAULT_USER
from asusual.presentation.terminal import sanitise

if TYPE_CHECKING:
    from asusual.core.settings import Settings
    from asusual.memory.store_registry import StoreRegistry


def move(
    user: Annotated[str | None, typer.Option("--user", "-u", help="Whose memory to move.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every user of the home folder.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Move a user from the home folder to ASUSUAL_DATABASE_URL: history, edits, feedback and runs, paused ones too."""
    settings = _load_settings_and_logging()
    if not settings.database_url:
        raise InputError("There is nowhere to move to. Set ASUSUAL_DATABASE_URL.")
    if everyone and user is not None:
        raise InputError("Give either --user or --all, not both.")
    from asusual.running import move_to_database

    name, moves = DEFAULT_USER if user is None else user, []
    local = settings.model_copy(update={"database_url": None, "chroma_url": None})
    with _open_stores(settings) as server, _open_stores(local) as files:
        for key in files.all_keys():
            if (everyone or key == files.key(name)) and not (source := files.by_key(key)).database.is_empty():
                moves.append(moved := move_to_database.move_user(source, server.by_key(key)))
                if not as_json:
                    counts = (
                        f"events {moved.events:,}, edits {moved.edits}, ratings {moved.feedback}, runs {moved.runs}"
                    )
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
    settings = _load_settings_and_logging()
    if not (days := settings.retention_days if days is None else days) or not days > 0:
        raise InputError("Say how long runs are kept: --days, above 0, or ASUSUAL_RETENTION_DAYS.")
    from asusual.memory.runs.retention import expire_runs

    with _open_stores(settings) as stores:
        keys = [key for key in stores.all_keys() if user is None or key == stores.key(user)]
        runs = sum(expire_runs(stores.by_key(key).database, days) for key in keys)
    if as_json:
        print_json({"runs": runs, "users": len(keys)})
    else:
        out.print(f"Deleted {format_count(runs, 'run')}; looked at {format_count(len(keys), 'user')}.")


def _load_settings_and_logging() -> "Settings":
    from asusual.core.settings import load_settings
    from asusual.core.utils.logs import configure_logging

    settings = load_settings()
    configure_logging(settings.log_level, as_json=settings.log_json)
    return settings


@contextmanager
def _open_stores(settings: "Settings") -> Iterator["StoreRegistry"]:
    from asusual.memory.store_registry import StoreRegistry
    from asusual.tools.embedder import Embedder

    with closing(StoreRegistry(settings, Embedder(settings.embedder))) as stores:
        yield stores
