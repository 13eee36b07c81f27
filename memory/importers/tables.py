"""CSV and TSV, as programs write them and as spreadsheets save them again."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from asusual.memory.importers import goodreads, letterboxd, native, netflix, orders, spotify, visits
from asusual.memory.importers.fields import Layout, Row, Rows
from asusual.memory.importers.rows import SAMPLE_ROWS, part_of
from asusual.memory.importers.source import File, Part, Reading, Skipped
from asusual.memory.importers.text import TOO_LONG, lines
from asusual.memory.importers.times import is_time

_DELIMITERS = ",;\t|"
# A title, a few notes and blank rows may stand above the header.
_MAX_ROWS_ABOVE = 15
# An address spans a few lines, and a review some dozens. A quote left open for longer was never meant to close.
_MAX_LINES_IN_ROW = 100
_QUOTED = r'"(?:[^"]++|"")*+"'

Record = tuple[int, list[str]]
"""A line's number and its cells. A line over the limit has none."""
Line = tuple[int, str | None]


class Header(NamedTuple):
    names: list[str]
    first_line: int
    """Where the data begins."""
    written: bool = True
    """False where the file has none, and the columns are only numbered."""


def table_part(file: File, opening: str, reading: Reading) -> Part | None:
    for delimiter in sorted(filter(opening.count, _DELIMITERS), key=lambda it: -_steadiness(opening, it)):
        if part := _part(file, delimiter, reading):
            return part
    return None


def _part(file: File, delimiter: str, reading: Reading) -> Part | None:
    top = list(islice(_records(file, delimiter), _MAX_ROWS_ABOVE + SAMPLE_ROWS))
    for header in _headers(top):
        sample = [row[1] for row in _rows(iter(top), header) if not isinstance(row, Skipped)]
        if layout := _layout(sample, file):
            break
    else:
        return None
    return part_of(file, layout, sample, lambda: _rows(_records(file, delimiter), header), reading)


def _layout(sample: list[Row], file: File) -> Layout | None:
    return (
        native.layout(sample)
        or goodreads.layout(sample)
        or letterboxd.layout(sample, file.name)
        or netflix.layout(sample, file.name)
        or spotify.layout(sample)
        or orders.layout(sample, file.modified)
        or visits.layout(sample, by_content=True)
    )


def _steadiness(opening: str, delimiter: str) -> float:
    """The true delimiter stands about as often in every line; one that is only in the text does not."""
    counts = [line.count(delimiter) for line in opening.splitlines()[:SAMPLE_ROWS] if line.strip()]
    typical = sorted(counts)[len(counts) // 2]
    return (sum(count > 0 for count in counts) + counts.count(typical) * bool(typical)) + typical / 1000


def _is_data(cells: list[str]) -> bool:
    return any("://" in cell or (len(cell) > 5 and is_time(cell)) for cell in cells)


def _headers(records: list[Record]) -> Iterator[Header]:
    """Each way to read the top of the table, likeliest first."""
    above = records[:_MAX_ROWS_ABOVE]
    candidates = [(number, cells) for number, cells in above if sum(map(bool, cells)) > 1 and not _is_data(cells)]
    first_data = next((number for number, cells in above if sum(map(bool, cells)) > 1 and _is_data(cells)), 0)
    # The fullest row is likelier the header than a title is, and of equals the one nearer the data.
    for number, cells in sorted(candidates, key=lambda it: (-sum(map(bool, it[1])), it[0] > first_data, -it[0])):
        names = [name if name and name not in cells[:at] else f"#{at}" for at, name in enumerate(cells)]
        yield Header(names, number + 1)
    if first_data:
        widths = sorted(len(cells) for number, cells in records if number >= first_data)
        yield Header([f"#{at}" for at in range(widths[len(widths) // 2])], first_data, written=False)


def _rows(records: Iterator[Record], header: Header) -> Rows:
    for number, cells in records:
        if number < header.first_line or cells == header.names:  # joined files repeat it
            continue
        if not cells:
            yield Skipped(f"line {number}", TOO_LONG)
        elif header.written and any(cells[len(header.names) :]):
            # Its cells have shifted, and an address could be taken for a product.
            yield Skipped(f"line {number}", "it has more cells than the header: a delimiter in a cell lacks quotes")
        else:
            yield f"line {number}", dict(zip(header.names, cells, strict=False))


def _records(file: File, delimiter: str) -> Iterator[Record]:
    """Rows that are not blank. Left to itself, `csv` lets one stray quote swallow the rest of the file."""
    source = lines(file)
    ahead: deque[Line] = deque()
    while entry := (ahead.popleft() if ahead else next(source, None)):
        number, line = entry
        if line is None:
            yield number, []
            continue
        cells = line.split(delimiter) if '"' not in line else _quoted([line], delimiter)
        if cells is None:
            ahead.extend(islice(source, _MAX_LINES_IN_ROW - len(ahead)))
            cells = _over_lines(line, ahead, delimiter) or list(map(_unquoted, line.split(delimiter)))
        if any(cells := [cell.strip() for cell in cells]):
            yield number, cells


def _quoted(text: list[str], delimiter: str) -> list[str] | None:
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
    return [_unquoted(found) for found in re.findall(cell, delimiter + text[0])]


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, cell) else cell


def _over_lines(line: str, ahead: deque[Line], delimiter: str) -> list[str] | None:
    text = [line + "\n"]
    for _, following in ahead:
        if following is None:
            break
        text.append(following + "\n")
        if '"' in following and (cells := _quoted(text, delimiter)) is not None:
            for _ in text[1:] if cells else ():
                ahead.popleft()
            return cells
    return None
