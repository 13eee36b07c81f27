"""Parses timestamps as programs and spreadsheets write them.

A general parser such as dateutil will not do: it silently guesses the date order, fills in missing parts, and reads
`GMT+1` with the opposite sign.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from typing import NamedTuple

from asusual.core.text.matching import split_words
from asusual.core.vocabulary import word_table
from asusual.memory.importers.source import DateOrder, UnusableRow
from asusual.memory.importers.tabular.date_order import NUMERIC_DATE, evident_date_order

UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_WINDOWS_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)
# Spreadsheets store a date as a serial number of days since 1899-12-30.
_SERIAL_DAY_1970 = 25_569
_SERIAL_DAY_2100 = 73_051
# For plausible years the units and epochs in use do not overlap, so a number's size identifies both.
# Each entry is (upper bound, epoch, microseconds per unit).
_EPOCH_UNITS = (
    (1e10, UNIX_EPOCH, 1_000_000),
    (1e11, _WINDOWS_EPOCH, 1_000_000),
    (1e13, UNIX_EPOCH, 1000),
    (1e14, _WINDOWS_EPOCH, 1000),
    (1e16, UNIX_EPOCH, 1),
    (1e17, _WINDOWS_EPOCH, 1),
    (1e19, UNIX_EPOCH, 0.001),
)
_MIN_EPOCH_YEAR = 1990  # a number that gives an earlier year is an id or an amount
MAX_YEAR = 2200
_PIVOT_YEAR = 70  # two-digit years from here on are in the 1900s
_MAX_TIMESTAMP_CHARS = 100  # JavaScript's spelling, with the zone's whole name, has some 70 characters
# Only abbreviations that have one meaning in exports. Any other is accepted only if the user's own zone uses it.
_UTC_OFFSET_HOURS = {"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3}
_UTC_OFFSET_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "JST": 9, "KST": 9}
_UTC_OFFSET_HOURS |= {
    "WET": 0,
    "WEST": 1,
    "MSK": 3,
    "TRT": 3,
    "BRT": -3,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
}

# The History Trends extension prefixes its epoch times with "U".
_NUMBER = re.compile(r"U?(\d+)([.,]\d+)?")
# A spreadsheet's day number followed by a time, as in "45322 14:30".
_SERIAL_DAY = re.compile(r"(\d{5})([.,]0+)? ")
_CLOCK = re.compile(r"(?<![\d+:])(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?")
# "14.30", "14h30" or "14時30分15". Tried only after the date is removed, since it could match part of one.
_LOOSE_CLOCK = re.compile(r"(?<![\d+-])(\d{1,2})[.h時时](\d\d)(?:[.m分](\d\d)(?:[.,](\d+))?)?")
_KOREAN_CLOCK = re.compile(r"(\d\d?)시 ?(\d\d?)분(?: ?(\d\d?)초)?")
# A group matches for a.m., and none for p.m.
_AM_PM = re.compile(r"(?i)(?<![a-z])(?:(a)|p)\.?\s?m(?![a-z])|(午前|上午|오전)|午後|下午|오후")

# Korean puts even a short year first: "24. 1. 31."
_SHORT_YEAR_FIRST = re.compile(r"\A(?=\d\d\. \d\d?\. \d\d?\.(?!\d))")
_MONTH, _YEAR, _DAY = r"(?P<month>[^\W\d_]{3,})\.?", r"(?P<year>\d{4}|\d\d)(?!\d)", r"(?<!\d)(?P<day>\d{1,2})"
# "31st of January 2024", "Jan 31, 2024" and "2024-Jan-31".
_MONTH_NAME_DATES = (
    re.compile(rf"{_DAY}(?:st|nd|rd|th|er|\.)?[\s/-]*(?:de |of )?{_MONTH}[\s,/-]*(?:de )?{_YEAR}"),
    re.compile(rf"{_MONTH}[\s/-]*{_DAY}(?:st|nd|rd|th)?[\s,/-]+{_YEAR}"),
    re.compile(rf"(?P<year>\d{{4}})[\s/-]+{_MONTH}[\s/-]+{_DAY}"),
)
_OFFSET = re.compile(r"([+−–-])(\d\d?):?(\d\d)?(?!\d)")
_ZONE_NAME = re.compile(r"\b(?:Z|UTC?|[A-Z]{1,3}[TZK])\b")
_WEEKDAYS = {"SAT"}  # the only weekday that `_ZONE_NAME` matches

_REASON_BAD_TIME = "the time cannot be read"


def parse_epoch_time(count: float) -> datetime:
    """Parses a count of seconds, or of milli-, micro- or nanoseconds, since 1970 or (as Chromium counts) since 1601."""
    for upper_bound, epoch, microseconds in _EPOCH_UNITS:
        if 0 < count < upper_bound:
            moment = epoch + timedelta(microseconds=count * microseconds)
            if _MIN_EPOCH_YEAR <= moment.year <= MAX_YEAR:
                return moment
            break
    raise UnusableRow(_REASON_BAD_TIME)


def is_time_of_day(text: str) -> bool:
    """Returns whether this is a time of day with no date."""
    return (
        not is_timestamp(text)
        and is_timestamp(f"2000-01-01 {text}")
        and bool(_CLOCK.search(text) or _LOOSE_CLOCK.search(text))
    )


def has_time_of_day(text: str) -> bool:
    """Returns whether this is a date with a time of day, other than the midnight that a spreadsheet adds."""
    try:
        return PROBE_PARSER.parse(text).time() != time()
    except UnusableRow:
        return False


def is_timestamp(value: object) -> bool:
    try:
        PROBE_PARSER.parse(value)
    except UnusableRow:
        return False
    return True


class TimestampLeftovers(NamedTuple):
    """What a timestamp holds besides its date. Used to judge whether one in an unknown language was understood."""

    words: list[str]
    """The words that the parser ignored."""
    hour: int | None
    """The hour as written, before a.m. or p.m. is applied."""
    has_am_pm: bool
    has_zone: bool


class _DateParts(NamedTuple):
    year: str
    """As written, with two or four digits."""
    month: int
    day: int


@dataclass(frozen=True)
class TimestampParser:
    zone: tzinfo
    """The zone of times that do not name one."""
    order: DateOrder | None = None

    def parse(self, value: object) -> datetime:
        """Returns the time in UTC, or raises `UnusableRow`."""
        if value is None or not (text := str(value).strip()):
            raise UnusableRow("it has no time")
        if len(text) > _MAX_TIMESTAMP_CHARS:
            raise UnusableRow(_REASON_BAD_TIME)
        try:
            moment = self._from_number(number) if (number := _NUMBER.fullmatch(text)) else self._from_text(text)
            moment = (moment if moment.tzinfo else moment.replace(tzinfo=self.zone)).astimezone(UTC)
        except (ValueError, OverflowError):
            raise UnusableRow(_REASON_BAD_TIME) from None
        if not UNIX_EPOCH.year <= moment.year <= MAX_YEAR:
            raise UnusableRow(_REASON_BAD_TIME)
        return moment

    def _from_number(self, number: re.Match[str]) -> datetime:
        """Parses a spreadsheet's day (45322.5), a compact date (20240131) or an epoch time."""
        digits, fraction = number.groups()
        count = float(f"{digits}.{fraction[1:]}") if fraction else int(digits)
        if _SERIAL_DAY_1970 < count < _SERIAL_DAY_2100:
            return UNIX_EPOCH.replace(tzinfo=self.zone) + timedelta(seconds=round((count - _SERIAL_DAY_1970) * 86_400))
        if len(digits) in (len("YYYYMMDD"), len("YYYYMMDDhhmmss")) and digits.startswith(("19", "20")):
            return datetime.fromisoformat(f"{digits[:8]}T{digits[8:] or '00'}")
        return parse_epoch_time(count)

    def _from_text(self, text: str) -> datetime:
        with suppress(ValueError):
            # `fromisoformat` would misread the dots in `2024-01-31 12.30.45` as a decimal fraction.
            if text[13:14] != ".":
                return datetime.fromisoformat(text)
        (year, month, day), clock, rest = self._split(text)
        if len(year) == 2:
            year = ("20" if int(year) < _PIVOT_YEAR else "19") + year
        moment = datetime.combine(datetime(int(year), month, day, tzinfo=UTC), _time_of_day(clock, rest))
        if _OFFSET.search(rest):
            # The offset is enough, so drop the zone's name in "GMT+0100 (Central European Time)".
            rest = re.sub(r"\(.*\)|\[.*\]", "", rest)
        return moment.replace(tzinfo=self._parse_zone(rest))

    def leftovers(self, text: str) -> TimestampLeftovers:
        """Returns what the text holds besides its date. Raises if it has no readable date."""
        _, clock, rest = self._split(text)
        ignored = _ZONE_NAME.sub(" ", _AM_PM.sub(" ", rest))
        return TimestampLeftovers(
            words=re.findall(r"[^\W\d_]+", ignored),
            hour=int(clock[1]) if clock else None,
            has_am_pm=bool(_AM_PM.search(rest)),
            has_zone=bool(_OFFSET.search(rest) or _ZONE_NAME.search(rest)),
        )

    def _split(self, text: str) -> tuple[_DateParts, re.Match[str] | None, str]:
        """Returns the date, the match for the time of day, and the remaining text."""
        text = _KOREAN_CLOCK.sub(lambda match: "{}:{:0>2}:{:0>2}".format(*match.groups("0")), text)
        clock = _CLOCK.search(text)
        date, rest = self._extract_date(_remove_match(text, clock))
        if not clock:
            clock = _LOOSE_CLOCK.search(rest)
            rest = _remove_match(rest, clock)
        return date, clock, rest

    def _extract_date(self, text: str) -> tuple[_DateParts, str]:
        """Returns the date and the remaining text."""
        text = _SHORT_YEAR_FIRST.sub("20", text)
        if match := NUMERIC_DATE.search(text):
            first, separator, second, last = match.groups()
            if len(first) == 4:
                return _DateParts(first, int(second), int(last)), _remove_match(text, match)
            order = evident_date_order(match) or self.order or ("dmy" if separator == "." else None)
            if not order and int(first) != int(second):
                raise UnusableRow("its date may be day-first or month-first: say which with --date-order")
            day, month = (first, second) if order == "dmy" else (second, first)
            return _DateParts(last, int(month), int(day)), _remove_match(text, match)
        for pattern in _MONTH_NAME_DATES:
            for match in pattern.finditer(text):
                if number := _months().get("".join(split_words(match["month"]))):
                    return _DateParts(match["year"], number, int(match["day"])), _remove_match(text, match)
        if match := _SERIAL_DAY.match(text):
            moment = self._from_number(match)
            return _DateParts(str(moment.year), moment.month, moment.day), _remove_match(text, match)
        raise ValueError(text)

    def _parse_zone(self, rest: str) -> tzinfo:
        offset = _OFFSET.search(rest)
        if re.search(r"\d", _remove_match(rest, offset)):
            raise ValueError(rest)
        if offset:
            ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
            return timezone(ahead if offset[1] == "+" else -ahead)
        name = next((name for name in _ZONE_NAME.findall(rest) if name not in _WEEKDAYS), None)
        if name in _UTC_OFFSET_HOURS:
            return timezone(timedelta(hours=_UTC_OFFSET_HOURS[name]))
        if name is None:
            return self.zone
        # Go by the abbreviation, not the date: Takeout writes all times in the offset of the day of the export.
        for season in (datetime(2024, month, 1, tzinfo=self.zone) for month in (1, 7)):
            if season.tzname() == name:
                return timezone(season.utcoffset() or timedelta())
        raise UnusableRow("its time zone's abbreviation is ambiguous: set ASUSUAL_TIMEZONE to that zone")


PROBE_PARSER = TimestampParser(UTC, "dmy")
"""For testing a timestamp's form, where its zone and date order do not matter."""


def _remove_match(text: str, match: re.Match[str] | None) -> str:
    return f"{text[: match.start()]} {text[match.end() :]}" if match else text


def _time_of_day(clock: re.Match[str] | None, rest: str) -> time:
    if not clock:
        return time()
    hour, minute, second, fraction = clock.groups("0")
    hours = int(hour)
    if hours <= 12 and (am_pm := _AM_PM.search(rest)):
        hours = hours % 12 + (0 if any(am_pm.groups()) else 12)
    return time(hours, int(minute), int(second), int(fraction[:6].ljust(6, "0")))


@cache
def _months() -> dict[str, int]:
    """Maps each month's name, and each unambiguous prefix of three letters or more, to the month's number."""
    months_by_prefix: dict[str, set[int]] = {}
    for number, names in word_table("calendar.months").items():
        for name in ("".join(split_words(name)) for name in names):
            for length in range(3, len(name) + 1):
                months_by_prefix.setdefault(name[:length], set()).add(int(number))
    # Where languages clash, the three-letter English forms keep their meaning.
    english = {names[0][:3]: int(number) for number, names in word_table("calendar.months").items()}
    return {name: min(numbers) for name, numbers in months_by_prefix.items() if len(numbers) == 1} | english
