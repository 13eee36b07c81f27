"""Applies a `RowFormat` to a file's rows, producing events."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC

from asusual.memory.importers.source import (
    AmbiguousProfileError,
    DetectedFile,
    EventOrSkipped,
    ImportContext,
    InputFile,
    PartlyReadRow,
    Row,
    RowFormat,
    Rows,
    SkippedRow,
    UnusableRow,
)
from asusual.memory.importers.tabular.date_order import infer_date_order, needs_date_order
from asusual.memory.importers.tabular.fields import normalise_name
from asusual.memory.importers.tabular.timestamps import TimestampParser, is_timestamp

# Enough rows to see every field of a format, and to look past a title or a few bad rows.
SAMPLE_ROWS = 60
_MAX_PROFILES_SHOWN = 10


def parsed_rows(entries: Iterable[tuple[str, Row] | SkippedRow]) -> Iterator[tuple[str, Row]]:
    """Yields each row with its location, leaving out the skipped ones."""
    return (entry for entry in entries if not isinstance(entry, SkippedRow))


def build_detected_file(
    file: InputFile, row_format: RowFormat, sample: list[Row], read_rows: Callable[[], Rows], context: ImportContext
) -> DetectedFile:
    """Prepares a file's events for lazy reading. Each call to `read_rows` must start again at the first row.

    The date order and the profile are settled here, in extra passes over the file where needed, so that an ambiguous
    file is refused before any of its events is stored.
    """
    date_order = context.date_order
    if not date_order and any(needs_date_order(row_format.get_time(row)) for row in sample):
        times = ((where, row_format.get_time(row)) for where, row in parsed_rows(read_rows()))
        date_order = infer_date_order(file.name, times, row_format.default_date_order)
    parser = TimestampParser(UTC if row_format.in_utc else context.zone, date_order)
    if row_format.get_profile:
        context.has_profiles = True
        rows = _filter_by_profile(file, read_rows, row_format.get_profile, row_format.get_time, context.profile)
    else:
        rows = read_rows()
    return DetectedFile(file, row_format.format, _rows_to_events(rows, row_format, parser), row_format.guessed)


def _filter_by_profile(
    file: InputFile,
    read_rows: Callable[[], Rows],
    get_profile: Callable[[Row], str | None],
    get_time: Callable[[Row], object],
    profile: str | None,
) -> Rows:
    """Returns the rows with other people's marked as skipped. Raises if it is unclear which profile is the user's."""
    names: dict[str, str] = {}
    for _, row in parsed_rows(read_rows()):
        if (name := get_profile(row)) and name.casefold() not in names and is_timestamp(get_time(row)):
            names[name.casefold()] = name
    if not profile and len(names) <= 1:
        return read_rows()
    chosen = normalise_name(profile or "").casefold()
    if chosen not in names:
        raise AmbiguousProfileError(
            f"{file.name}: it holds the profiles {', '.join(sorted(names.values())[:_MAX_PROFILES_SHOWN])}. "
            "Say which is yours with --profile NAME (profile= in Python)."
        )

    def skip_if_foreign(entry: tuple[str, Row] | SkippedRow) -> tuple[str, Row] | SkippedRow:
        if isinstance(entry, SkippedRow):
            return entry
        where, row = entry
        if (get_profile(row) or "").casefold() == chosen:
            return entry
        return SkippedRow(where, "another profile's", routine=True)

    return map(skip_if_foreign, read_rows())


def _rows_to_events(rows: Rows, row_format: RowFormat, parser: TimestampParser) -> Iterator[EventOrSkipped]:
    for entry in rows:
        if isinstance(entry, SkippedRow):
            yield entry
            continue
        where, row = entry
        try:
            yield row_format.to_event(row, parser.parse(row_format.get_time(row)))
        except UnusableRow as unusable:
            yield unusable.to_skipped(where)
        except PartlyReadRow as partly:
            yield partly.event
            yield SkippedRow(where, partly.reason, partly=True)
