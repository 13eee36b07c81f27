"""From the rows of a text file to events."""

from collections.abc import Callable, Iterator
from datetime import UTC

from asusual.memory.importers.fields import Layout, Row, Rows
from asusual.memory.importers.source import File, Item, Part, Reading, Skipped, Unusable
from asusual.memory.importers.times import TimeReader, needs_order, settle_order

# Enough rows to see every field of a format, and to look past a title or a few bad rows.
SAMPLE_ROWS = 60


def part_of(file: File, layout: Layout, sample: list[Row], rows: Callable[[], Rows], reading: Reading) -> Part:
    """Reads the file's dates once first if their order is open, so that a refusal comes before any event."""
    order = reading.date_order
    if not order and any(needs_order(layout.when(row)) for row in sample):
        times = ((row[0], layout.when(row[1])) for row in rows() if not isinstance(row, Skipped))
        order = settle_order(file.name, times, layout.usual_order)
    times_in = TimeReader(UTC if layout.in_utc else reading.zone, order)
    return Part(file, layout.format, _items(rows(), layout, times_in), layout.guessed)


def _items(rows: Rows, layout: Layout, times: TimeReader) -> Iterator[Item]:
    for entry in rows:
        if isinstance(entry, Skipped):
            yield entry
            continue
        where, row = entry
        try:
            yield layout.event(row, times.read(layout.when(row)))
        except Unusable as unusable:
            yield unusable.at(where)
