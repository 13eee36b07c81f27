"""Detects the format of a JSON or JSON Lines file from the fields of its rows."""

import re
from contextlib import suppress
from functools import partial
from itertools import groupby, islice

from asusual.core.errors import HistoryFileError
from asusual.memory.export_file import EXPORT_KIND_KEY
from asusual.memory.importers.formats import native
from asusual.memory.importers.io.json_stream import (
    BrokenJsonError,
    iter_json_list_items,
    read_json_list_rows,
    read_jsonl_rows,
)
from asusual.memory.importers.registry import detect_recording_format, detect_row_format
from asusual.memory.importers.source import (
    EXPORT_VERSION,
    DetectedFile,
    ImportContext,
    InputFile,
    Row,
    Rows,
    SkippedRow,
)
from asusual.memory.importers.tabular.rows import SAMPLE_ROWS, build_detected_file, parsed_rows

# Takeout lists open tabs and typed URLs beside the history. Detection gives up after this many unrelated rows.
_MAX_FOREIGN_ROWS = 20_000
# A history with no entries, such as `{"Browser History": []}` or `[]`.
_EMPTY_LIST = re.compile(r'"(memory_bank|Browser History|history|steps)"\s*:\s*\[\s*\]|\A\[\s*\]\s*\Z')


def detect_json(file: InputFile, head: str, context: ImportContext) -> DetectedFile | None:
    first_line = head.partition("\n")[0].rstrip()
    is_document = head.startswith(("[", "{", "//", "/*"))
    # Try one document first if the first line is unfinished or opens a list: its later lines could pass for JSON Lines.
    if is_document and (not first_line.endswith("}") or "[" in first_line):
        detected = _detect_document(file, context) or _detect_json_lines(file, context)
    else:
        detected = _detect_json_lines(file, context)
    if not detected and is_document and _EMPTY_LIST.search(head):
        return DetectedFile(file, "empty", iter(()), guessed=True)
    return detected


def _detect_document(file: InputFile, context: ImportContext) -> DetectedFile | None:
    for list_name, sample in _sample_lists(file).items():
        read_rows = partial(read_json_list_rows, file, list_name)
        if recording := detect_recording_format(sample):
            items = list(recording.read_events(file, read_rows(), context))
            return DetectedFile(file, recording.name, iter(items))
        if row_format := detect_row_format(sample, file, "json"):
            return build_detected_file(file, row_format, sample, read_rows, context)
    return None


def _sample_lists(file: InputFile) -> dict[str, list[Row]]:
    """Returns the first rows of each list by the list's name, stopping at the first list that is a history."""
    samples: dict[str, list[Row]] = {}
    with suppress(BrokenJsonError):
        for name, items in groupby(islice(iter_json_list_items(file), _MAX_FOREIGN_ROWS), key=lambda item: item[0]):
            sample = samples[name] = []
            for _, row in islice(items, SAMPLE_ROWS):
                if isinstance(row, dict):
                    sample.append(row)
            if detect_recording_format(sample) or detect_row_format(sample, file, "json"):
                break
    return samples


def _detect_json_lines(file: InputFile, context: ImportContext) -> DetectedFile | None:
    sample = [row for _, row in parsed_rows(islice(read_jsonl_rows(file), SAMPLE_ROWS))]
    export_headers = [row for row in sample if row.get(EXPORT_KIND_KEY) == "export"]
    if any(row.get("version") not in range(1, EXPORT_VERSION + 1) for row in export_headers):
        raise HistoryFileError(f"{file.name}: a newer asusual exported it. Upgrade asusual to import it.")
    row_format = native.ROW_FORMAT if export_headers else detect_row_format(sample, file, "json")
    if not row_format:
        return None
    collected_lines: set[str] = set()  # the file may be read more than once

    def read_event_rows() -> Rows:
        """Yields the rows that are events, and collects an export's other lines in `context.extras`."""
        for entry in read_jsonl_rows(file):
            if isinstance(entry, SkippedRow):
                yield entry
                continue
            where, row = entry
            if EXPORT_KIND_KEY not in row:
                yield entry
            elif where not in collected_lines:
                collected_lines.add(where)
                context.extras.append(row)

    return build_detected_file(file, row_format, sample, read_event_rows, context)
