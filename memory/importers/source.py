"""What every reader takes and gives."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple, Protocol, Self

from asusual.core.errors import HistoryFileError
from asusual.core.events import Event

EXPORT_VERSION = 1
DateOrder = Literal["dmy", "mdy"]


class SkippedRow(NamedTuple):
    """A row that gave no event."""

    where: str
    reason: str
    """A fixed phrase: it never quotes the row, which may hold a secret."""
    routine: bool = False
    """Nothing is wrong with the row. It is just not something the person did, such as a redirect."""
    partly: bool = False
    """Only one field was skipped, and the row did give an event."""


EventOrSkipped = Event | SkippedRow


class UnusableRow(Exception):
    """Raised by a reader for one row, with the reason. It becomes a `SkippedRow`."""

    def __init__(self, reason: str, *, routine: bool = False) -> None:
        self.reason, self.routine = reason, routine

    def to_skipped(self, where: str) -> SkippedRow:
        return SkippedRow(where, self.reason, self.routine)


class PartlyReadRow(Exception):
    """Raised by a reader for a row whose event is good but for one field."""

    def __init__(self, event: Event, reason: str) -> None:
        self.event, self.reason = event, reason


class UnknownFormatError(HistoryFileError):
    """The file is no history. In a folder or a zip, such files are passed over."""


class AmbiguousProfileError(HistoryFileError):
    """The file is a household's, and it is not known whose rows to take."""


class FileOpener(Protocol):
    def __call__(self, ending: str = "") -> IO[bytes]:
        """Opens the file, or the one beside it whose name has this ending added."""


@dataclass
class InputFile:
    """A file on disk or in a zip."""

    name: str
    size: int
    modified: datetime
    open: FileOpener
    path: Path | None = None
    progress: float = 0.0
    """The share read so far."""


@dataclass
class ImportContext:
    """What the files of one import share."""

    zone: tzinfo
    date_order: DateOrder | None = None
    profile: str | None = None
    screenshots: bool = False
    """Whether to read the screenshots that a history carries."""
    files: dict[str, InputFile] = field(default_factory=dict)
    """Those of the folder or the zip, by name. Screenshots are looked for among them."""
    has_profiles: bool = False
    """Set once a file is found whose rows say whose they are."""
    extras: list[dict[str, Any]] = field(default_factory=list)
    cleanup: ExitStack = field(default_factory=ExitStack)


class DetectedFile(NamedTuple):
    """A file whose format is known, ready to be read."""

    file: InputFile
    format: str
    items: Iterator[EventOrSkipped]
    guessed: bool = False
    """It has times and URLs, but is not known to be a history."""


class HistorySource:
    """An opened history. Iterate over it once, inside `with`."""

    def __init__(self, parts: list[DetectedFile], reading: ImportContext, left_out: Sequence[SkippedRow] = ()) -> None:
        self._parts, self._cleanup, self._left_out = parts, reading.cleanup, left_out
        self.format = " + ".join(sorted({part.format for part in parts}))
        self.extras = reading.extras
        """The lines of an asusual export that are not events. Complete once the source has been read."""

    @property
    def progress(self) -> float:
        """The share read so far, from 0 to 1."""
        total = sum(part.file.size for part in self._parts)
        return min(1.0, sum(part.file.size * part.file.progress for part in self._parts) / total)

    def __iter__(self) -> Iterator[EventOrSkipped]:
        yield from self._left_out
        for part in self._parts:
            for item in part.items:
                if len(self._parts) > 1 and isinstance(item, SkippedRow):
                    yield item._replace(where=f"{part.file.name}, {item.where}")
                else:
                    yield item
            part.file.progress = 1.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
