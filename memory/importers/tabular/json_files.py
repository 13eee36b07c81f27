"""Tells which history a JSON or JSON Lines file holds, by the fields of its rows."""

import re
from contextlib import suppress
from functools import partial
from itertools import groupby, islice

from asusual.core.errors import HistoryFileError
from asusual.memory.importers.formats import native, orders, persona2web, spotify, takeout_activity, visits
from asusual.memory.importers.io.json_stream import (
    BrokenJsonError,
    iter_json_list_items,
    read_json_list_rows,
    read_jsonl_rows,
)
from asusual.memory.importers.recordings import browser_use_runs, devtools
from asusual.memory.importers.source import EXPORT_VERSION, DetectedFile, ImportContext, InputFile, SkippedRow
from asusual.memory.importers.tabular.fields import Row, RowFormat, Rows
from asusual.memory.importers.tabular.rows import SAMPLE_ROWS, build_detected_file

_RECORDING_FORMATS = (devtools, browser_use_runs)
# Takeout puts open tabs and typed URLs beside the history. A file with more foreign rows than this is something else.
_MAX_FOREIGN_ROWS = 20_000
_EXPORT_MARKER_KEY = "asusual"
_EMPTY_LIST = re.compile(r'"(memory_bank|Browser History|history|steps)"\s*:\s*\[\s*\]|\A\[\s*\]\s*\Z')


def detect_json(file: InputFile, opening: str, reading: ImportContext) -> DetectedFile | None:
    """`opening` is the start of the file's text."""
    first_line = opening.partition("\n")[0].rstrip()
    is_document = opening.startswith(("[", "{", "//", "/*"))
    # A line that opens a list begins a document, whose later lines could pass for JSON Lines.
    if is_document and (not first_line.endswith("}") or "[" in first_line):
        part = _detect_document(file, reading) or _detect_json_lines(file, reading)
    else:
        part = _detect_json_lines(file, reading)
    if not part and is_document and _EMPTY_LIST.search(opening):
        return DetectedFile(file, "empty", iter(()), guessed=True)
    return part


def _detect_row_format(sample: list[Row], file: InputFile) -> RowFormat | None:
    return (
        native.detect_format(sample)
        or persona2web.detect_format(sample)
        or takeout_activity.detect_format(sample)
        or spotify.detect_format(sample)
        or orders.detect_format(sample, file.modified)
        or visits.detect_format(sample)
    )


def _detect_document(file: InputFile, reading: ImportContext) -> DetectedFile | None:
    for name, sample in _sample_lists(file).items():
        for recording in _RECORDING_FORMATS:
            if recording.fits(sample):
                return DetectedFile(
                    file, recording.FORMAT, iter(list(recording.read(file, read_json_list_rows(file, name), reading)))
                )
        if layout := _detect_row_format(sample, file):
            return build_detected_file(file, layout, sample, partial(read_json_list_rows, file, name), reading)
    return None


def _sample_lists(file: InputFile) -> dict[str, list[Row]]:
    """The first rows of each list, up to the first list that is a history."""
    samples: dict[str, list[Row]] = {}
    with suppress(BrokenJsonError):
        for name, items in groupby(islice(iter_json_list_items(file), _MAX_FOREIGN_ROWS), key=lambda item: item[0]):
            sample = samples[name] = []
            for _, row in islice(items, SAMPLE_ROWS):
                if isinstance(row, dict):
                    sample.append(row)
            if any(recording.fits(sample) for recording in _RECORDING_FORMATS) or _detect_row_format(sample, file):
                break
    return samples


def _detect_json_lines(file: InputFile, reading: ImportContext) -> DetectedFile | None:
    sample = [row[1] for row in islice(read_jsonl_rows(file), SAMPLE_ROWS) if not isinstance(row, SkippedRow)]
    exported = [row for row in sample if row.get(_EXPORT_MARKER_KEY) == "export"]
    if any(row.get("version") not in range(1, EXPORT_VERSION + 1) for row in exported):
        raise HistoryFileError(f"{file.name}: a newer asusual exported it. Upgrade asusual to import it.")
    if not (layout := native.ROW_FORMAT if exported else _detect_row_format(sample, file)):
        return None
    extras: dict[str, Row] = {}

    def events_only() -> Rows:
        for row in read_jsonl_rows(file):
            if isinstance(row, SkippedRow) or _EXPORT_MARKER_KEY not in row[1]:
                yield row
            elif row[0] not in extras:  # the file may be read twice
                extras[row[0]] = row[1]
                reading.extras.append(row[1])

    return build_detected_file(file, layout, sample, events_only, reading)
