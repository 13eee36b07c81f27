"""The types that importers share: input files, rows, row formats, skipped rows and the opened history."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple, Protocol, Self

from asusual.core.errors import HistoryFileError
from asusual.core.events import Event

EXPORT_VERSION = 1
# Files beside a database. The write-ahead log has the newest visits, and the journal undoes an unfinished write.
SQLITE_SIDECAR_SUFFIXES = ("-wal", "-journal")
DateOrder = Literal["dmy", "mdy"]


class SkippedRow(NamedTuple):
    """A row that gave no event."""

    where: str
    """The row's location, such as `line 3`."""
    reason: str
    """A fixed phrase. It never quotes the row, which may hold a secret."""
    routine: bool = False
    """True if the row is valid but is not something that the user did, such as a redirect."""
    partly: bool = False
    """True if only one field was skipped, and the row still gave an event."""


EventOrSkipped = Event | SkippedRow
Row = dict[str, Any]
"""A CSV row or a JSON object, keyed by column name."""
Rows = Iterator[tuple[str, Row] | SkippedRow]
"""Each row with its location, such as `line 3`, or a `SkippedRow` if it could not be parsed."""


@dataclass(frozen=True)
class RowFormat:
    """Describes how the rows of one export format become events."""

    format: str
    """The name shown in the import report."""
    get_time: Callable[[Row], object]
    """Returns the row's timestamp as written. It is parsed and then passed to `to_event`."""
    to_event: Callable[[Row, datetime], Event]
    """Raises `UnusableRow` if the row gives no event, and `PartlyReadRow` if one field is unreadable."""
    default_date_order: DateOrder | None = None
    """How to read 03/04/2025 if no other date in the file settles it."""
    guessed: bool = False
    """See `DetectedFile.guessed`."""
    in_utc: bool = False
    """True if times without a zone are in UTC rather than in the user's zone."""
    get_profile: Callable[[Row], str | None] | None = None
    """Returns the name of the row's owner, in a file that several people share."""


class UnusableRow(Exception):
    """Raised for a row that gives no event. The caller reports it as a `SkippedRow`."""

    def __init__(self, reason: str, *, routine: bool = False) -> None:
        self.reason, self.routine = reason, routine

    def to_skipped(self, where: str) -> SkippedRow:
        return SkippedRow(where, self.reason, self.routine)


class PartlyReadRow(Exception):
    """Raised for a row that gives an event although one of its fields is unreadable."""

    def __init__(self, event: Event, reason: str) -> None:
        self.event, self.reason = event, reason


class UnknownFormatError(HistoryFileError):
    """The file is not a history. In a folder or a zip, such files are ignored."""


class AmbiguousProfileError(HistoryFileError):
    """The file holds several people's rows, and the user has not chosen one of its profiles."""


class FileOpener(Protocol):
    def __call__(self, suffix: str = "") -> IO[bytes]:
        """Opens the file or, given a suffix such as `-wal`, the sidecar file whose name has that suffix added."""


@dataclass
class InputFile:
    """A file on disk or in a zip."""

    name: str
    size: int
    modified: datetime
    open: FileOpener
    path: Path | None = None
    """None for a member of a zip, or for text that was passed directly."""
    progress: float = 0.0
    """The fraction read so far."""


@dataclass
class ImportContext:
    """The options and the state that all files of one import share."""

    zone: tzinfo
    date_order: DateOrder | None = None
    profile: str | None = None
    screenshots: bool = False
    """Whether to read the screenshots that a history carries."""
    files: dict[str, InputFile] = field(default_factory=dict)
    """All files of the folder or zip by name, for looking up screenshots."""
    has_profiles: bool = False
    """Set when a file turns out to name the owner of each row."""
    extras: list[dict[str, Any]] = field(default_factory=list)
    """The lines of an asusual export that are not events. Filled while the file is read."""
    cleanup: ExitStack = field(default_factory=ExitStack)
    """Closes open archives and databases when the import ends."""


class DetectedFile(NamedTuple):
    """A file whose format is known, ready to be read."""

    file: InputFile
    format: str
    items: Iterator[EventOrSkipped]
    guessed: bool = False
    """True if the file has times and URLs but is not known to be a history. In a folder or a zip, such a file is
    imported only if no file has a known format.
    """


class HistorySource:
    """An opened history. Iterate over it once, inside `with`."""

    def __init__(
        self, detected_files: list[DetectedFile], context: ImportContext, left_out: Sequence[SkippedRow] = ()
    ) -> None:
        self._detected_files, self._cleanup, self._left_out = detected_files, context.cleanup, left_out
        self.format = " + ".join(sorted({detected.format for detected in detected_files}))
        self.extras = context.extras
        """The lines of an asusual export that are not events. Complete once the source has been read."""

    @property
    def progress(self) -> float:
        """The fraction read so far, from 0 to 1."""
        total = sum(detected.file.size for detected in self._detected_files)
        return min(1.0, sum(detected.file.size * detected.file.progress for detected in self._detected_files) / total)

    def __iter__(self) -> Iterator[EventOrSkipped]:
        yield from self._left_out
        for detected in self._detected_files:
            for item in detected.items:
                if len(self._detected_files) > 1 and isinstance(item, SkippedRow):
                    yield item._replace(where=f"{detected.file.name}, {item.where}")
                else:
                    yield item
            detected.file.progress = 1.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
