"""Opens a private copy of a browser's database, since the browser may be writing to the original."""

import os
import shutil
import sqlite3
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from asusual.core.errors import HistoryFileError
from asusual.memory.importers.io.text import wrap_read_errors
from asusual.memory.importers.source import SQLITE_SIDECAR_SUFFIXES, InputFile

_PREFIX = "asusual-import-"
# SQLite's message may quote the damaged bytes, which Python then fails to decode.
SQLITE_READ_ERRORS = (sqlite3.Error, UnicodeDecodeError)
_MAX_ATTEMPTS = 5
_PAUSE_SECONDS = 0.3


def open_sqlite_snapshot(file: InputFile, cleanup: ExitStack) -> sqlite3.Connection:
    _remove_abandoned()
    folder = Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{os.getpid()}-"))
    cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
    with wrap_read_errors(file):
        copy = _consistent_copy(file, folder)
    database = sqlite3.connect(f"{copy.as_uri()}?immutable=1", uri=True, check_same_thread=False)
    cleanup.callback(database.close)
    database.text_factory = lambda raw: raw.decode(errors="replace")
    # The copy holds tokens that are not yet redacted. Except on Windows an open file can be deleted,
    # and then not even kill -9 leaves it behind.
    shutil.rmtree(folder, ignore_errors=True)
    return database


def _consistent_copy(file: InputFile, folder: Path) -> Path:
    """Copies the database and its sidecar files, and tries again if a concurrent write spoiled the copy."""
    for attempt in range(_MAX_ATTEMPTS):
        before = _file_stats(file)
        copy = folder / f"copy{attempt}"
        _copy(file, "", copy)
        for suffix in SQLITE_SIDECAR_SUFFIXES:
            with suppress(FileNotFoundError):
                _copy(file, suffix, copy)
        unchanged = _file_stats(file) == before
        with suppress(*SQLITE_READ_ERRORS), closing(sqlite3.connect(copy)) as database:
            database.execute("PRAGMA journal_mode = DELETE")  # merges the sidecar files into the copy
            if not unchanged and database.execute("PRAGMA quick_check(1)").fetchone() == ("ok",):
                return copy
        # If the original did not change, any damage is its own and another copy would be no better.
        if unchanged:
            return copy
        time.sleep(_PAUSE_SECONDS)
    raise HistoryFileError(
        f"{file.name}: the browser kept writing to it while we read. Close the browser and try again."
    )


def _copy(file: InputFile, suffix: str, copy: Path) -> None:
    with file.open(suffix) as original, Path(f"{copy}{suffix}").open("wb") as target:
        shutil.copyfileobj(original, target)


def _file_stats(file: InputFile) -> list[tuple[int, int]]:
    """Returns the size and modification time of the database and each sidecar file. Empty for a member of a zip."""
    if not file.path:
        return []
    stats = []
    for suffix in ("", *SQLITE_SIDECAR_SUFFIXES):
        with suppress(FileNotFoundError):
            status = Path(f"{file.path}{suffix}").stat()
            stats.append((status.st_size, status.st_mtime_ns))
    return stats


def _remove_abandoned() -> None:
    """Deletes the copies left behind by imports that were killed."""
    import psutil

    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        pid = folder.name.removeprefix(_PREFIX).partition("-")[0]
        if pid.isdecimal() and not psutil.pid_exists(int(pid)):
            shutil.rmtree(folder, ignore_errors=True)
