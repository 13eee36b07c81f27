"""Opens a history file, telling its format by its content and never by its name."""

import os
import stat
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from asusual.core.errors import HistoryFileError, InputError
from asusual.memory.importers.databases import SIGNATURE, database_part
from asusual.memory.importers.json_files import json_part
from asusual.memory.importers.limits import MAX_FILE_BYTES
from asusual.memory.importers.source import DateOrder, File, Part, Reading, Source, UnknownFormat
from asusual.memory.importers.text import head_of, opening_text, readable


def open_history(path: str | os.PathLike[str], *, zone: tzinfo, date_order: DateOrder | None = None) -> Source:
    """`zone` is for times that name none. `date_order` is for dates such as 03/04/2025."""
    if date_order not in (None, "dmy", "mdy"):
        raise InputError(f"The date order {date_order!r} is not known. Use dmy (day first) or mdy (month first).")
    reading = Reading(zone, date_order)
    try:
        return Source([_part(_on_disk(Path(path).expanduser()), reading)], reading)
    except BaseException:
        reading.cleanup.close()
        raise


def _on_disk(path: Path) -> File:
    file = File(str(path), 0, datetime.now(UTC), lambda: path.open("rb"), path)
    with readable(file):
        if not path.exists():
            raise HistoryFileError(f"{path}: there is no such file. Check the path.")
        status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise HistoryFileError(f"{path}: it is not a regular file. Save the history to a file and give its path.")
    file.size, file.modified = status.st_size, datetime.fromtimestamp(int(status.st_mtime), UTC)
    return file


def _part(file: File, reading: Reading) -> Part:
    if file.size > MAX_FILE_BYTES:
        raise HistoryFileError(f"{file.name}: it is over the limit of {MAX_FILE_BYTES >> 30} GB. Split it into parts.")
    head = head_of(file)
    if head.startswith(SIGNATURE):
        return database_part(file, reading)
    if not (opening := opening_text(head)):
        raise UnknownFormat(f"{file.name}: the file is empty. Export the history again.")
    if part := json_part(file, opening, reading):
        return part
    raise UnknownFormat(f"{file.name}: it is no history format that asusual knows. `asusual import --help` lists them.")
