"""Identifies columns by the values in a sample of rows, for exports whose column names are not enough."""

import re
from collections.abc import Callable

from asusual.memory.importers.source import Row
from asusual.memory.importers.tabular.fields import cell_text
from asusual.memory.importers.tabular.timestamps import has_time_of_day, is_time_of_day, is_timestamp

_SMALL_NUMBER = re.compile(r"\d{1,9}([.,]\d+)?")
# A spreadsheet may add this to a date.
_MIDNIGHT = re.compile(r"[ T]0?0:00(:00)?$")


def first_matching_column(names: list[str], sample: list[Row], matches: Callable[[str], bool]) -> str | None:
    """Returns the first column in which at least half of the filled cells match. A short file may have a bad row."""
    for name in names:
        cells = [text for row in sample if (text := cell_text(row.get(name)))]
        if cells and 2 * sum(map(matches, cells)) >= len(cells):
            return name
    return None


def find_time_columns(likely: list[str], others: list[str], sample: list[Row]) -> list[str]:
    """Returns the timestamp column, or a date column and a time-of-day column, or [] if there is no date.

    `likely` are the columns whose names suggest a time. They are tried before `others`.
    """
    date_column = first_matching_column(likely, sample, is_timestamp)
    date_column = date_column or first_matching_column(others, sample, _is_clearly_timestamp)
    if not date_column:
        return []
    if first_matching_column([date_column], sample, has_time_of_day):
        return [date_column]
    if time_column := first_matching_column([*likely, *others], sample, is_time_of_day):
        return [date_column, time_column]
    return [first_matching_column(likely, sample, has_time_of_day) or date_column]


def time_getter(columns: list[str]) -> Callable[[Row], object]:
    """Returns a function that reads a row's timestamp from the columns that `find_time_columns` chose."""
    if len(columns) == 1:
        return lambda row: row.get(columns[0])

    def join_date_and_time(row: Row) -> object:
        if not (date := cell_text(row.get(columns[0]))):
            return None
        return f"{_MIDNIGHT.sub('', date)} {cell_text(row.get(columns[1])) or ''}"

    return join_date_and_time


def columns_are_utc(columns: list[str]) -> bool:
    """Returns whether a column's name says that it is in UTC, as "Order Date (UTC)" does."""
    return any(re.search(r"(?i)(utc|gmt)\W*$", column) for column in columns)


def _is_clearly_timestamp(text: str) -> bool:
    # In a column with an unrelated name, a small number is more likely an id than a spreadsheet's day.
    return not _SMALL_NUMBER.fullmatch(text) and is_timestamp(text)
