"""The commands of whoever runs asusual for many users."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from asusual.cli.common import DEFAULT_USER, AsJson, out, plain, print_json
from asusual.core.errors import InputError

if TYPE_CHECKING:
    from asusual.core.settings import Settings
    from asusual.memory.stores import Stores


def move(
    user: Annotated[str | None, typer.Option("--user", "-u", help="Whose memory to move.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every user of the home folder.")] = False,
    as_json: AsJson = False,
) -> None:
    """Move a user from the home folder to ASUSUAL_DATABASE_URL: history, edits, feedback and runs, paused ones too."""
    settings = _settings()
    if not settings.database_url:
        raise InputError("There is nowhere to move to. Set ASUSUAL_DATABASE_URL.")
    if everyone and user is not None:
        raise InputError("Give either --user or --all, not both.")
    from asusual.running import move_to_database

    name, moves = DEFAULT_USER if user is None else user, []
    local = settings.model_copy(update={"database_url": None, "chroma_url": None})
    with _stores(settings) as server, _stores(local) as files:
        for key in files.all_keys():
            if (everyone or key == files.key(name)) and not (source := files.by_key(key)).ledger.is_empty():
                moves.append(moved := move_to_database.move(source, server.by_key(key)))
                if not as_json:
                    counts = (
                        f"events {moved.events:,}, edits {moved.edits}, ratings {moved.feedback}, runs {moved.runs}"
                    )
                    out.print(plain(f"Moved {key if everyone else name}: {counts}."))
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
    as_json: AsJson = False,
) -> None:
    """Delete old saved runs, checkpoints and screenshots. History, edits, feedback and the runs that it rates stay."""
    settings = _settings()
    if not (days := settings.retention_days if days is None else days) or not days > 0:
        raise InputError("Say how long runs are kept: --days, above 0, or ASUSUAL_RETENTION_DAYS.")
    from asusual.memory.retention import expire_runs

    with _stores(settings) as stores:
        keys = [key for key in stores.all_keys() if user is None or key == stores.key(user)]
        runs = sum(expire_runs(stores.by_key(key).ledger, days) for key in keys)
    if as_json:
        print_json({"runs": runs, "users": len(keys)})
    else:
        out.print(f"Deleted {runs:,} run{'s' * (runs != 1)}; looked at {len(keys):,} user{'s' * (len(keys) != 1)}.")


def _settings() -> "Settings":
    from asusual.core.logs import show_logs
    from asusual.core.settings import load_settings

    settings = load_settings()
    show_logs(settings.log_level, as_json=settings.log_json)
    return settings


@contextmanager
def _stores(settings: "Settings") -> Iterator["Stores"]:
    from asusual.memory.stores import Stores
    from asusual.tools.embedder import Embedder

    with closing(Stores(settings, Embedder(settings.embedder))) as stores:
        yield stores
