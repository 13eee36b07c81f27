"""A private copy of a browser's database, which the browser may be writing to."""

import os
import shutil
import sqlite3
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil

from asusual.core.errors import HistoryFileError
from asusual.memory.importers.io.text import wrap_read_errors
from asusual.memory.importers.source import InputFile

_PREFIX = "asusual-import-"
# The newest visits are in the write-ahead log, and a journal undoes a write that was under way.
SQLITE_SIDECAR_SUFFIXES = ("-wal", "-journal")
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
    # The copy holds tokens that scrubbing has yet to drop. Outside Windows an open file can do without
    # its name, and then not even kill -9 leaves it behind.
    shutil.rmtree(folder, ignore_errors=True)
    return database


def _consistent_copy(file: InputFile, folder: Path) -> Path:
    for attempt in range(_MAX_ATTEMPTS):
        before = _file_stats(file)
        copy = folder / f"copy{attempt}"
        _copy(file, "", copy)
        for ending in SQLITE_SIDECAR_SUFFIXES:
            with suppress(FileNotFoundError):
                _copy(file, ending, copy)
        unchanged = _file_stats(file) == before
        with suppress(*SQLITE_READ_ERRORS), closing(sqlite3.connect(copy)) as database:
            database.execute("PRAGMA journal_mode = DELETE")  # folds the companions into the copy
            if not unchanged and database.execute("PRAGMA quick_check(1)").fetchone() == ("ok",):
                return copy
        # A faithful copy of a damaged file is as good as it gets: what can be read of it will be.
        if unchanged:
            return copy
        time.sleep(_PAUSE_SECONDS)
    raise HistoryFileError(
        f"{file.name}: the browser kept writing to it while we read. Close the browser and try again."
    )


def _copy(file: InputFile, ending: str, copy: Path) -> None:
    with file.open(ending) as original, Path(f"{copy}{ending}").open("wb") as target:
        shutil.copyfileobj(original, target)


def _file_stats(file: InputFile) -> list[tuple[int, int]]:
    state = []
    for ending in ("", *SQLITE_SIDECAR_SUFFIXES) if file.path else ():
        with suppress(FileNotFoundError):
            status = Path(f"{file.path}{ending}").stat()
            state.append((status.st_size, status.st_mtime_ns))
    return state


def _remove_abandoned() -> None:
    """Copies of imports that were killed."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        owner = folder.name.removeprefix(_PREFIX).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(folder, ignore_errors=True)
