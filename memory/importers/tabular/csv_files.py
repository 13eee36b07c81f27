"""CSV and TSV, as programs write them and as spreadsheets save them again."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from asusual.memory.importers.formats import goodreads, letterboxd, native, netflix, orders, spotify, visits
from asusual.memory.importers.io.text import REASON_TOO_LONG, read_lines
from asusual.memory.importers.source import DetectedFile, ImportContext, InputFile, SkippedRow
from asusual.memory.importers.tabular.fields import Row, RowFormat, Rows
from asusual.memory.importers.tabular.rows import SAMPLE_ROWS, build_detected_file
from asusual.memory.importers.tabular.timestamps import is_timestamp

_DELIMITERS = ",;\t|"
# A title, a few notes and blank rows may stand above the header.
_MAX_ROWS_ABOVE_HEADER = 15
# An address spans a few lines, and a review some dozens. A quote left open for longer was never meant to close.
_MAX_LINES_IN_ROW = 100
_QUOTED = r'"(?:[^"]++|"")*+"'

CsvRecord = tuple[int, list[str]]
"""A line's number and its cells. A line over the limit has none."""
CsvLine = tuple[int, str | None]


class CsvHeader(NamedTuple):
    names: list[str]
    first_line: int
    """Where the data begins."""
    written: bool = True
    """False where the file has none, and the columns are only numbered."""


def detect_csv(file: InputFile, opening: str, reading: ImportContext) -> DetectedFile | None:
    for delimiter in sorted(filter(opening.count, _DELIMITERS), key=lambda it: -_delimiter_score(opening, it)):
        if part := _detect_with_delimiter(file, delimiter, reading):
            return part
    return None


def _detect_with_delimiter(file: InputFile, delimiter: str, reading: ImportContext) -> DetectedFile | None:
    top = list(islice(_read_records(file, delimiter), _MAX_ROWS_ABOVE_HEADER + SAMPLE_ROWS))
    for header in _candidate_headers(top):
        sample = [row[1] for row in _rows(iter(top), header) if not isinstance(row, SkippedRow)]
        if layout := _detect_row_format(sample, file):
            break
    else:
        return None
    return build_detected_file(file, layout, sample, lambda: _rows(_read_records(file, delimiter), header), reading)


def _detect_row_format(sample: list[Row], file: InputFile) -> RowFormat | None:
    return (
        native.detect_format(sample)
        or goodreads.detect_format(sample)
        or letterboxd.detect_format(sample, file.name)
        or netflix.detect_format(sample, file.name)
        or spotify.detect_format(sample)
        or orders.detect_format(sample, file.modified)
        or visits.detect_format(sample, by_content=True)
    )


def _delimiter_score(opening: str, delimiter: str) -> float:
    """The true delimiter stands about as often in every line; one that is only in the text does not."""
    counts = [line.count(delimiter) for line in opening.splitlines()[:SAMPLE_ROWS] if line.strip()]
    typical = sorted(counts)[len(counts) // 2]
    return (sum(count > 0 for count in counts) + counts.count(typical) * bool(typical)) + typical / 1000


def _is_data(cells: list[str]) -> bool:
    return any("://" in cell or (len(cell) > 5 and is_timestamp(cell)) for cell in cells)


def _candidate_headers(records: list[CsvRecord]) -> Iterator[CsvHeader]:
    """Each way to read the top of the table, likeliest first."""
    above = records[:_MAX_ROWS_ABOVE_HEADER]
    candidates = [(number, cells) for number, cells in above if sum(map(bool, cells)) > 1 and not _is_data(cells)]
    first_data = next((number for number, cells in above if sum(map(bool, cells)) > 1 and _is_data(cells)), 0)
    # The fullest row is likelier the header than a title is, and of equals the one nearer the data.
    for number, cells in sorted(candidates, key=lambda it: (-sum(map(bool, it[1])), it[0] > first_data, -it[0])):
        names = [name if name and name not in cells[:at] else f"#{at}" for at, name in enumerate(cells)]
        yield CsvHeader(names, number + 1)
    if first_data:
        widths = sorted(len(cells) for number, cells in records if number >= first_data)
        yield CsvHeader([f"#{at}" for at in range(widths[len(widths) // 2])], first_data, written=False)


def _rows(records: Iterator[CsvRecord], header: CsvHeader) -> Rows:
    for number, cells in records:
        if number < header.first_line or cells == header.names:  # joined files repeat it
            continue
        if not cells:
            yield SkippedRow(f"line {number}", REASON_TOO_LONG)
        elif header.written and any(cells[len(header.names) :]):
            # Its cells have shifted, and an address could be taken for a product.
            yield SkippedRow(f"line {number}", "it has more cells than the header: a delimiter in a cell lacks quotes")
        else:
            yield f"line {number}", dict(zip(header.names, cells, strict=False))


def _read_records(file: InputFile, delimiter: str) -> Iterator[CsvRecord]:
    """Rows that are not blank. Left to itself, `csv` lets one stray quote swallow the rest of the file."""
    source = read_lines(file)
    ahead: deque[CsvLine] = deque()
    while entry := (ahead.popleft() if ahead else next(source, None)):
        number, line = entry
        if line is None:
            yield number, []
            continue
        cells = line.split(delimiter) if '"' not in line else _parse_quoted_row([line], delimiter)
        if cells is None:
            ahead.extend(islice(source, _MAX_LINES_IN_ROW - len(ahead)))
            cells = _parse_multiline_row(line, ahead, delimiter) or list(map(_unquote_cell, line.split(delimiter)))
        if any(cells := [cell.strip() for cell in cells]):
            yield number, cells


def _parse_quoted_row(text: list[str], delimiter: str) -> list[str] | None:
    """The cells. None if a quote is left open, and no cells if these lines cannot be one row."""
    try:
        return next(csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        if "end of data" in str(error):
            return None
    if len(text) > 1:
        return []
    # Text follows a closing quote, as in a title that begins with a quotation, or a cell is past `csv`'s size limit.
    cell = rf"[{delimiter}] *({_QUOTED} *(?=[{delimiter}]|$)|[^{delimiter}]*)"
    return [_unquote_cell(found) for found in re.findall(cell, delimiter + text[0])]


def _unquote_cell(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, cell) else cell


def _parse_multiline_row(line: str, ahead: deque[CsvLine], delimiter: str) -> list[str] | None:
    text = [line + "\n"]
    for _, following in ahead:
        if following is None:
            break
        text.append(following + "\n")
        if '"' in following and (cells := _parse_quoted_row(text, delimiter)) is not None:
            for _ in text[1:] if cells else ():
                ahead.popleft()
            return cells
    return None
