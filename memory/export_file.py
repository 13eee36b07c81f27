"""The export of a user's memory, a JSON Lines file of events followed by the lines that each store contributes."""

import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from asusual.core.errors import InputError

EXPORT_KIND_KEY = "asusual"
"""The key that gives a line's kind. Events do not have it."""
ExportLine = dict[str, Any]


def export_line(kind: str, fields: dict[str, Any]) -> ExportLine:
    return {EXPORT_KIND_KEY: kind, **fields}


def lines_of_kind(lines: Iterable[ExportLine], *kinds: str) -> list[ExportLine]:
    return [line for line in lines if line.get(EXPORT_KIND_KEY) in kinds]


def restore_lines(lines: Iterable[ExportLine], restore: Callable[[ExportLine], None]) -> int:
    """Calls `restore` on each line, and returns how many were unreadable. The file may have been edited by hand."""
    unreadable = 0
    for line in lines:
        try:
            restore(line)
        except (KeyError, TypeError, ValueError, OverflowError, InputError):
            unreadable += 1
    return unreadable


def write_export(target: Path, lines: Iterable[str]) -> None:
    """Writes the lines to a file that only its owner can read. An existing file is replaced only once all are written.

    A target that is not a regular file, such as a pipe, is written to directly.
    """
    terminated = (f"{line}\n" for line in lines)
    try:
        if target.exists() and not target.is_file():
            with target.open("w", encoding="utf-8") as stream:
                stream.writelines(terminated)
            return
        with tempfile.TemporaryDirectory(dir=target.resolve().parent) as folder:
            draft = Path(folder) / "export"
            draft.touch(mode=0o600)
            with draft.open("w", encoding="utf-8", newline="\n") as stream:
                stream.writelines(terminated)
            draft.replace(target.resolve())
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}. Choose another place.") from error
