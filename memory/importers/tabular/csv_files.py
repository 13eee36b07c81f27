"""Reads CSV and TSV files: detects the delimiter and the header, and recovers from bad quoting."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from asusual.memory.importers.io.text import REASON_TOO_LONG, read_lines
from asusual.memory.importers.registry import detect_row_format
from asusual.memory.importers.source import DetectedFile, ImportContext, InputFile, Rows, SkippedRow
from asusual.memory.importers.tabular.rows import SAMPLE_ROWS, build_detected_file, parsed_rows
from asusual.memory.importers.tabular.timestamps import is_timestamp

_DELIMITERS = ",;\t|"
# A title, a few notes and blank rows may stand above the header.
_MAX_ROWS_ABOVE_HEADER = 15
# A postal address spans a few lines, and a review some dozens. A quote that stays open for longer is a stray one.
_MAX_LINES_IN_ROW = 100
# Shorter cells, such as 45000, could be ids or amounts although they parse as a spreadsheet's day.
_MIN_TIMESTAMP_CHARS = 6
_QUOTED = r'"(?:[^"]++|"")*+"'

CsvRecord = tuple[int, list[str]]
"""A line's number and its cells. A line over the size limit has no cells."""
CsvLine = tuple[int, str | None]


class CsvHeader(NamedTuple):
    names: list[str]
    first_line: int
    """The line on which the data begins."""
    written: bool = True
    """False if the file has no header, in which case the columns are named `#0`, `#1` and so on."""


def detect_csv(file: InputFile, head: str, context: ImportContext) -> DetectedFile | None:
    for delimiter in sorted(filter(head.count, _DELIMITERS), key=lambda candidate: -_delimiter_score(head, candidate)):
        if detected := _detect_with_delimiter(file, delimiter, context):
            return detected
    return None


def _detect_with_delimiter(file: InputFile, delimiter: str, context: ImportContext) -> DetectedFile | None:
    top = list(islice(_read_records(file, delimiter), _MAX_ROWS_ABOVE_HEADER + SAMPLE_ROWS))
    for header in _candidate_headers(top):
        sample = [row for _, row in parsed_rows(_rows(iter(top), header))]
        if row_format := detect_row_format(sample, file, "csv"):
            break
    else:
        return None
    return build_detected_file(file, row_format, sample, lambda: _rows(_read_records(file, delimiter), header), context)


def _delimiter_score(head: str, delimiter: str) -> float:
    """Scores a candidate delimiter. The real one occurs in every line, and about equally often in each."""
    counts = [line.count(delimiter) for line in head.splitlines()[:SAMPLE_ROWS] if line.strip()]
    median = sorted(counts)[len(counts) // 2]
    lines_with_any = sum(count > 0 for count in counts)
    lines_with_median = counts.count(median) if median else 0
    return lines_with_any + lines_with_median + median / 1000  # more columns break a tie


def _is_data(cells: list[str]) -> bool:
    """Returns whether a cell holds a URL or a timestamp, which no header does."""
    return any("://" in cell or (len(cell) >= _MIN_TIMESTAMP_CHARS and is_timestamp(cell)) for cell in cells)


def _count_filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _candidate_headers(records: list[CsvRecord]) -> Iterator[CsvHeader]:
    """Yields the rows that could be the header, likeliest first, and then a numbered header for a file with none."""
    top = [(number, cells) for number, cells in records[:_MAX_ROWS_ABOVE_HEADER] if _count_filled(cells) > 1]
    candidates = [(number, cells) for number, cells in top if not _is_data(cells)]
    first_data_line = next((number for number, cells in top if _is_data(cells)), 0)

    def rank(record: CsvRecord) -> tuple[int, bool, int]:
        # A header has more filled cells than a title. In a tie, prefer the row closest above the data.
        number, cells = record
        return -_count_filled(cells), number > first_data_line, -number

    for number, cells in sorted(candidates, key=rank):
        # Blank and repeated names are replaced by the column's number.
        names = [name if name and name not in cells[:index] else f"#{index}" for index, name in enumerate(cells)]
        yield CsvHeader(names, number + 1)
    if first_data_line:
        widths = sorted(len(cells) for number, cells in records if number >= first_data_line)
        median_width = widths[len(widths) // 2]
        yield CsvHeader([f"#{index}" for index in range(median_width)], first_data_line, written=False)


def _rows(records: Iterator[CsvRecord], header: CsvHeader) -> Rows:
    for number, cells in records:
        if number < header.first_line or cells == header.names:  # concatenated files repeat the header
            continue
        if not cells:
            yield SkippedRow(f"line {number}", REASON_TOO_LONG)
        elif header.written and any(cells[len(header.names) :]):
            # The cells have shifted, so a postal address could be stored as a product's name.
            yield SkippedRow(f"line {number}", "it has more cells than the header: a delimiter in a cell lacks quotes")
        else:
            yield f"line {number}", dict(zip(header.names, cells, strict=False))


def _read_records(file: InputFile, delimiter: str) -> Iterator[CsvRecord]:
    """Yields the non-blank rows. `csv` gets one row at a time, or a stray quote would swallow the rest of the file."""
    lines = read_lines(file)
    lookahead: deque[CsvLine] = deque()
    while entry := (lookahead.popleft() if lookahead else next(lines, None)):
        number, line = entry
        if line is None:
            yield number, []
            continue
        cells = line.split(delimiter) if '"' not in line else _parse_quoted_row([line], delimiter)
        if cells is None:
            lookahead.extend(islice(lines, _MAX_LINES_IN_ROW - len(lookahead)))
            cells = _parse_multiline_row(line, lookahead, delimiter) or list(map(_unquote_cell, line.split(delimiter)))
        if any(cells := [cell.strip() for cell in cells]):
            yield number, cells


def _parse_quoted_row(lines: list[str], delimiter: str) -> list[str] | None:
    """Returns the row's cells, None if a quote is still open, or [] if these lines cannot form one row."""
    try:
        return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        if "end of data" in str(error):
            return None
    if len(lines) > 1:
        return []
    # Text follows a closing quote, as in a title that begins with a quotation, or a cell is past `csv`'s size limit.
    cell_pattern = rf"[{delimiter}] *({_QUOTED} *(?=[{delimiter}]|$)|[^{delimiter}]*)"
    return [_unquote_cell(cell) for cell in re.findall(cell_pattern, delimiter + lines[0])]


def _unquote_cell(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, cell) else cell


def _parse_multiline_row(line: str, lookahead: deque[CsvLine], delimiter: str) -> list[str] | None:
    """Parses a row with a quoted cell that spans lines. On success, removes the lines used from `lookahead`."""
    lines = [line + "\n"]
    for _, following in lookahead:
        if following is None:
            break
        lines.append(following + "\n")
        if '"' in following and (cells := _parse_quoted_row(lines, delimiter)) is not None:
            if cells:
                for _ in lines[1:]:
                    lookahead.popleft()
            return cells
    return None
