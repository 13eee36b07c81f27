"""The errors that asusual raises. Each message says what failed, why, and what to do about it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class AsusualError(Exception):
    """The base of every error that asusual raises on purpose."""


class InputError(AsusualError):
    """A request, reply or argument cannot be used."""


class SettingsError(InputError):
    """A setting has a value that cannot be used."""


class HistoryFileError(InputError):
    """A history file is missing, unreadable or of no known format."""


class DocumentError(InputError):
    """A document is missing, unreadable, over a limit or of no known format."""


class StorageError(AsusualError):
    """What is stored cannot be read or written."""


class BrowserError(AsusualError):
    """The browser cannot be found, started or reached."""


class ModelError(AsusualError):
    """A model is misconfigured (key, name or URL), so trying again cannot help."""


def format_validation_error(error: "ValidationError") -> str:
    """Returns the first problem that pydantic found, after the path to its field: "steps.0.kind: Field required"."""
    first = error.errors()[0]
    path = ".".join(map(str, first["loc"]))
    return f"{path}: {first['msg']}" if path else first["msg"]
