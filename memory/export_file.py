"""Writes an export of a user's memory to disk."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from asusual.core.errors import InputError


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
