"""Locates a user's folder, and turns file system errors into messages that say what to do."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from asusual.core.errors import StorageError

_ADVICE_BY_ERROR = {
    "full|no space|quota|too large|i/o error": "Free some space on that disk and try again; what was saved is kept.",
    "read-?only|permission|not permitted|unable to open|not a directory|file exists": (
        "Make the folder writable, or set ASUSUAL_HOME to one that is."
    ),
    "malformed|not a database": "The file is damaged: restore it from a backup, or move it away and import again.",
    "locked": "Another program is holding it: close that and try again.",
}


def user_folder(home: Path, name: str) -> Path:
    """Returns the folder for a user's data.

    The hash keeps apart names that differ only in case or punctuation, on any file system.
    """
    readable = re.sub(r"[^a-z0-9]+", "-", name.lower())[:24].strip("-") or "user"
    return home / "users" / f"{readable}-{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:24]}"


def make_private_folder(folder: Path) -> None:
    """Creates the folder and any missing parents, accessible only to their owner."""
    if not folder.is_dir():
        if folder.parent != folder:
            make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def storage_error(path: Path, error: Exception) -> StorageError:
    """Wraps an OS or SQLite error in a `StorageError`, with advice if the cause is a known one."""
    cause = (error.strerror if isinstance(error, OSError) else None) or str(error)
    advice = next((text for pattern, text in _ADVICE_BY_ERROR.items() if re.search(pattern, cause, re.IGNORECASE)), "")
    return StorageError(f"{path} cannot be used: {cause.rstrip('.')}. {advice}".rstrip())


@contextmanager
def as_storage_error(folder: Path) -> Iterator[None]:
    """Re-raises an `OSError` as a `StorageError` that names the failing file, or else `folder`."""
    try:
        yield
    except OSError as error:
        raise storage_error(Path(error.filename or folder), error) from error
