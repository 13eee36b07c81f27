"""Tells which history a JSON or JSON Lines file holds, by the fields of its rows."""

import re
from contextlib import suppress
from functools import partial
from itertools import groupby, islice

from asusual.core.errors import HistoryFileError
from asusual.memory.importers import activity, agent_runs, devtools, memory_bank, native, orders, spotify, visits
from asusual.memory.importers.fields import Layout, Row, Rows
from asusual.memory.importers.json_rows import Broken, line_rows, list_items, list_rows
from asusual.memory.importers.rows import SAMPLE_ROWS, part_of
from asusual.memory.importers.source import EXPORT_VERSION, File, Part, Reading, Skipped

_RECORDINGS = (devtools, agent_runs)
# Takeout puts open tabs and typed URLs beside the history. A file with more foreign rows than this is something else.
_MAX_FOREIGN_ROWS = 20_000
_EXTRA = "asusual"
_EMPTY_LIST = re.compile(r'"(memory_bank|Browser History|history|steps)"\s*:\s*\[\s*\]|\A\[\s*\]\s*\Z')


def json_part(file: File, opening: str, reading: Reading) -> Part | None:
    """`opening` is the start of the file's text."""
    first_line = opening.partition("\n")[0].rstrip()
    is_document = opening.startswith(("[", "{", "//", "/*"))
    # A line that opens a list begins a document, whose later lines could pass for JSON Lines.
    if is_document and (not first_line.endswith("}") or "[" in first_line):
        part = _document(file, reading) or _lines(file, reading)
    else:
        part = _lines(file, reading)
    if not part and is_document and _EMPTY_LIST.search(opening):
        return Part(file, "empty", iter(()), guessed=True)
    return part


def _layout(sample: list[Row], file: File) -> Layout | None:
    return (
        native.layout(sample)
        or memory_bank.layout(sample)
        or activity.layout(sample)
        or spotify.layout(sample)
        or orders.layout(sample, file.modified)
        or visits.layout(sample)
    )


def _document(file: File, reading: Reading) -> Part | None:
    for name, sample in _samples(file).items():
        for recording in _RECORDINGS:
            if recording.fits(sample):
                return Part(file, recording.FORMAT, iter(list(recording.read(file, list_rows(file, name), reading))))
        if layout := _layout(sample, file):
            return part_of(file, layout, sample, partial(list_rows, file, name), reading)
    return None


def _samples(file: File) -> dict[str, list[Row]]:
    """The first rows of each list, up to the first list that is a history."""
    samples: dict[str, list[Row]] = {}
    with suppress(Broken):
        for name, items in groupby(islice(list_items(file), _MAX_FOREIGN_ROWS), key=lambda item: item[0]):
            sample = samples[name] = []
            for _, row in islice(items, SAMPLE_ROWS):
                if isinstance(row, dict):
                    sample.append(row)
            if any(recording.fits(sample) for recording in _RECORDINGS) or _layout(sample, file):
                break
    return samples


def _lines(file: File, reading: Reading) -> Part | None:
    sample = [row[1] for row in islice(line_rows(file), SAMPLE_ROWS) if not isinstance(row, Skipped)]
    exported = [row for row in sample if row.get(_EXTRA) == "export"]
    if any(row.get("version") not in range(1, EXPORT_VERSION + 1) for row in exported):
        raise HistoryFileError(f"{file.name}: a newer asusual exported it. Upgrade asusual to import it.")
    if not (layout := native.LAYOUT if exported else _layout(sample, file)):
        return None
    extras: dict[str, Row] = {}

    def events_only() -> Rows:
        for row in line_rows(file):
            if isinstance(row, Skipped) or _EXTRA not in row[1]:
                yield row
            elif row[0] not in extras:  # the file may be read twice
                extras[row[0]] = row[1]
                reading.extras.append(row[1])

    return part_of(file, layout, sample, events_only, reading)
