"""The history formats that are recognised in CSV, JSON and JSON Lines files.

To add one:

1. Write a module in `formats/` with a function `detect_format(sample, file)`. It returns a `RowFormat` if it recognises
   the sample's columns, and None otherwise. `formats/goodreads.py` is a short example.
2. List the function in `ROW_FORMATS` below.
3. Name the format in the help of `asusual import`, and in docs/importing.md.

Encodings, delimiters, zips, timestamps and the reporting of bad rows are handled for you. A format whose steps depend
on each other goes in `recordings/` and `RECORDING_FORMATS` instead. Only a new type of file, as SQLite and HTML are,
needs a branch in `detect._detect_file`.
"""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from asusual.memory.importers.formats import (
    goodreads,
    letterboxd,
    native,
    netflix,
    orders,
    persona2web,
    returns,
    spotify,
    takeout_activity,
    visits,
)
from asusual.memory.importers.recordings import browser_use_runs, devtools
from asusual.memory.importers.source import EventOrSkipped, ImportContext, InputFile, Row, RowFormat, Rows

FileType = Literal["csv", "json"]
FormatDetector = Callable[[list[Row], InputFile], RowFormat | None]


class RecordingFormat(NamedTuple):
    name: str
    matches: Callable[[list[Row]], bool]
    read_events: Callable[[InputFile, Rows, ImportContext], Iterator[EventOrSkipped]]


# Each detector, with the file types in which it is tried. The first match wins, so specific formats come first.
ROW_FORMATS: list[tuple[FormatDetector, set[FileType]]] = [
    (native.detect_format, {"csv", "json"}),
    (goodreads.detect_format, {"csv"}),
    (letterboxd.detect_format, {"csv"}),
    (netflix.detect_format, {"csv"}),
    (persona2web.detect_format, {"json"}),
    (takeout_activity.detect_format, {"json"}),
    (spotify.detect_format, {"csv", "json"}),
    # A table of returns can also pass for one of orders.
    (returns.detect_format, {"csv", "json"}),
    (orders.detect_format, {"csv", "json"}),
    # These accept any rows with a time and a URL, so they stay last.
    (visits.detect_format, {"json"}),
    (visits.detect_format_by_content, {"csv"}),
]

# Tried in JSON documents, before the row formats.
RECORDING_FORMATS = [
    RecordingFormat("devtools-recorder", devtools.matches, devtools.read_events),
    RecordingFormat("browser-use", browser_use_runs.matches, browser_use_runs.read_events),
]


def detect_row_format(sample: list[Row], file: InputFile, file_type: FileType) -> RowFormat | None:
    for detect, file_types in ROW_FORMATS:
        if file_type in file_types and (row_format := detect(sample, file)):
            return row_format
    return None


def detect_recording_format(sample: list[Row]) -> RecordingFormat | None:
    return next((recording for recording in RECORDING_FORMATS if recording.matches(sample)), None)
