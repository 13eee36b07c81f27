"""From the rows of a text file to events."""

from collections.abc import Callable, Iterator
from datetime import UTC

from asusual.memory.importers.source import (
    AmbiguousProfileError,
    DetectedFile,
    EventOrSkipped,
    ImportContext,
    InputFile,
    PartlyReadRow,
    SkippedRow,
    UnusableRow,
)
from asusual.memory.importers.tabular.fields import Row, RowFormat, Rows, normalise_name
from asusual.memory.importers.tabular.timestamps import (
    TimestampParser,
    infer_date_order,
    is_timestamp,
    needs_date_order,
)

# Enough rows to see every field of a format, and to look past a title or a few bad rows.
SAMPLE_ROWS = 60
_MAX_PROFILES_SHOWN = 10


def build_detected_file(
    file: InputFile, layout: RowFormat, sample: list[Row], rows: Callable[[], Rows], reading: ImportContext
) -> DetectedFile:
    """Reads the file's dates once first if their order is open, so that a refusal comes before any event."""
    order = reading.date_order
    if not order and any(needs_date_order(layout.get_time(row)) for row in sample):
        times = ((row[0], layout.get_time(row[1])) for row in rows() if not isinstance(row, SkippedRow))
        order = infer_date_order(file.name, times, layout.default_date_order)
    times_in = TimestampParser(UTC if layout.in_utc else reading.zone, order)
    reading.has_profiles |= bool(layout.get_profile)
    own = (
        _filter_by_profile(file, rows, layout.get_profile, layout.get_time, reading.profile)
        if layout.get_profile
        else rows()
    )
    return DetectedFile(file, layout.format, _rows_to_events(own, layout, times_in), layout.guessed)


def _filter_by_profile(
    file: InputFile,
    rows: Callable[[], Rows],
    profile_of: Callable[[Row], str | None],
    when: Callable[[Row], object],
    wanted: str | None,
) -> Rows:
    """What the rest of a household chose is not the user's history."""
    names: dict[str, str] = {}
    for _, row in (row for row in rows() if not isinstance(row, SkippedRow)):
        if (name := profile_of(row)) and name.casefold() not in names and is_timestamp(when(row)):
            names[name.casefold()] = name
    if not wanted and len(names) <= 1:
        return rows()
    chosen = normalise_name(wanted or "").casefold()
    if chosen not in names:
        raise AmbiguousProfileError(
            f"{file.name}: it holds the profiles {', '.join(sorted(names.values())[:_MAX_PROFILES_SHOWN])}. "
            "Say which is yours with --profile NAME (profile= in Python)."
        )
    return (
        row
        if isinstance(row, SkippedRow) or (profile_of(row[1]) or "").casefold() == chosen
        else SkippedRow(row[0], "another profile's", routine=True)
        for row in rows()
    )


def _rows_to_events(rows: Rows, layout: RowFormat, times: TimestampParser) -> Iterator[EventOrSkipped]:
    for entry in rows:
        if isinstance(entry, SkippedRow):
            yield entry
            continue
        where, row = entry
        try:
            yield layout.to_event(row, times.parse(layout.get_time(row)))
        except UnusableRow as unusable:
            yield unusable.to_skipped(where)
        except PartlyReadRow as partly:
            yield partly.event
            yield SkippedRow(where, partly.reason, partly=True)
