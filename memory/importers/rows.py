"""From the rows of a text file to events."""

from collections.abc import Callable, Iterator
from datetime import UTC

from asusual.memory.importers.fields import Layout, Row, Rows, tidy
from asusual.memory.importers.source import File, Item, Part, PartlyRead, Reading, SeveralProfiles, Skipped, Unusable
from asusual.memory.importers.times import TimeReader, is_time, needs_order, settle_order

# Enough rows to see every field of a format, and to look past a title or a few bad rows.
SAMPLE_ROWS = 60
_PROFILES_NAMED = 10


def part_of(file: File, layout: Layout, sample: list[Row], rows: Callable[[], Rows], reading: Reading) -> Part:
    """Reads the file's dates once first if their order is open, so that a refusal comes before any event."""
    order = reading.date_order
    if not order and any(needs_order(layout.when(row)) for row in sample):
        times = ((row[0], layout.when(row[1])) for row in rows() if not isinstance(row, Skipped))
        order = settle_order(file.name, times, layout.usual_order)
    times_in = TimeReader(UTC if layout.in_utc else reading.zone, order)
    reading.has_profiles |= bool(layout.profile)
    own = _of_one_profile(file, rows, layout.profile, layout.when, reading.profile) if layout.profile else rows()
    return Part(file, layout.format, _items(own, layout, times_in), layout.guessed)


def _of_one_profile(
    file: File,
    rows: Callable[[], Rows],
    profile_of: Callable[[Row], str | None],
    when: Callable[[Row], object],
    wanted: str | None,
) -> Rows:
    """What the rest of a household chose is not the user's history."""
    names: dict[str, str] = {}
    for _, row in (row for row in rows() if not isinstance(row, Skipped)):
        if (name := profile_of(row)) and name.casefold() not in names and is_time(when(row)):
            names[name.casefold()] = name
    if not wanted and len(names) <= 1:
        return rows()
    chosen = tidy(wanted or "").casefold()
    if chosen not in names:
        raise SeveralProfiles(
            f"{file.name}: it holds the profiles {', '.join(sorted(names.values())[:_PROFILES_NAMED])}. "
            "Say which is yours with --profile NAME (profile= in Python)."
        )
    return (
        row
        if isinstance(row, Skipped) or (profile_of(row[1]) or "").casefold() == chosen
        else Skipped(row[0], "another profile's", routine=True)
        for row in rows()
    )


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
        except PartlyRead as partly:
            yield partly.event
            yield Skipped(where, partly.reason, partly=True)
