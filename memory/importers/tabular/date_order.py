"""Works out whether a file's dates, such as 03/04/2025, put the day or the month first."""

import re
from collections.abc import Iterable

from asusual.core.errors import HistoryFileError
from asusual.memory.importers.source import DateOrder

# "31/01/2024", "2024-1-31" or "2024年1月31". The groups are a number, the separator, and two more numbers.
NUMERIC_DATE = re.compile(r"(?<!\d)(\d{1,4})\s?([-/.年년])\s?(\d{1,2})\s?[-/.月월]\s?(\d{1,4})(?!\d)")


def evident_date_order(date: re.Match[str]) -> DateOrder | None:
    """Returns the order that a `NUMERIC_DATE` match proves by a day over 12: "dmy" for 31/01/2024."""
    first, second = int(date[1]), int(date[3])
    if 12 < first <= 31 and second <= 12:
        return "dmy"
    if 12 < second <= 31 and first <= 12:
        return "mdy"
    return None


def needs_date_order(value: object) -> bool:
    return bool(_match_year_last_date(value))


def infer_date_order(
    file_name: str, times: Iterable[tuple[str, object]], default: DateOrder | None
) -> DateOrder | None:
    """Returns the order that the file's dates prove, or else `default`. `times` pairs each location with its time.

    Returns None if no date needs an order. Raises if one does and the other dates disagree, or if they prove nothing
    and there is no default.
    """
    proven: set[DateOrder] = set()
    first_ambiguous = None
    for where, value in times:
        if not (date := _match_year_last_date(value)):
            continue
        first, separator, second, _ = date.groups()
        if order := evident_date_order(date):
            proven.add(order)
        elif separator != "." and int(first) != int(second):  # only day-first countries write dots
            first_ambiguous = first_ambiguous or f"{date[0]} ({where})"
    if len(proven) == 1:
        return proven.pop()
    if first_ambiguous and (proven or not default):
        cause = "the other dates disagree" if proven else "no other date tells"
        raise HistoryFileError(
            f"{file_name}: the date {first_ambiguous} may be day-first or month-first, and {cause}. "
            "Say which with --date-order dmy or --date-order mdy (date_order= in Python)."
        )
    return default if first_ambiguous else None


def _match_year_last_date(value: object) -> re.Match[str] | None:
    date = NUMERIC_DATE.search(value) if isinstance(value, str) else None
    return date if date and len(date[1]) <= 2 else None
