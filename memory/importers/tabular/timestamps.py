"""Times as programs and spreadsheets write them.

General date parsers guess the day order, fill in missing parts and read `GMT+1` backwards, all silently.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from typing import NamedTuple

from asusual.core.errors import HistoryFileError
from asusual.core.text.matching import split_words
from asusual.core.vocabulary import word_table
from asusual.memory.importers.source import DateOrder, UnusableRow

UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_WINDOWS_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)
_SPREADSHEET_DAYS = (25_569, 73_051)  # 1970 to 2100, counted from 1899-12-30
# For the years that a history can be from, the units and epochs in use do not overlap:
# (numbers below this, count from here, in so many microseconds).
_EPOCH_UNITS = (
    (1e10, UNIX_EPOCH, 1_000_000),
    (1e11, _WINDOWS_EPOCH, 1_000_000),
    (1e13, UNIX_EPOCH, 1000),
    (1e14, _WINDOWS_EPOCH, 1000),
    (1e16, UNIX_EPOCH, 1),
    (1e17, _WINDOWS_EPOCH, 1),
    (1e19, UNIX_EPOCH, 0.001),
)
_MIN_EPOCH_YEAR = 1990  # a number that gives an earlier one is an id or an amount
MAX_YEAR = 2200
_PIVOT_YEAR = 70
_MAX_TIMESTAMP_CHARS = 100  # JavaScript's spelling, with the zone's whole name, has some 70 characters
# Only abbreviations with one meaning in exports. Others are read where they are the user's own zone's.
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

_NUMBER = re.compile(r"U?(\d+)([.,]\d+)?")
_SERIAL_DAY = re.compile(r"(\d{5})([.,]0+)? ")
_CLOCK = re.compile(r"(?<![\d+:])(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?")
_LOOSE_CLOCK = re.compile(r"(?<![\d+-])(\d{1,2})[.h時时](\d\d)(?:[.m分](\d\d)(?:[.,](\d+))?)?")
_KOREAN_CLOCK = re.compile(r"(\d\d?)시 ?(\d\d?)분(?: ?(\d\d?)초)?")
_AM_PM = re.compile(r"(?i)(?<![a-z])(?:(a)|p)\.?\s?m(?![a-z])|(午前|上午|오전)|午後|下午|오후")
_NUMERIC_DATE = re.compile(r"(?<!\d)(\d{1,4})\s?([-/.年년])\s?(\d{1,2})\s?[-/.月월]\s?(\d{1,4})(?!\d)")
# Korean puts even a short year first: "24. 1. 31."
_SHORT_YEAR_FIRST = re.compile(r"\A(?=\d\d\. \d\d?\. \d\d?\.(?!\d))")
_WORD, _YEAR, _DAY = r"(?P<month>[^\W\d_]{3,})\.?", r"(?P<year>\d{4}|\d\d)(?!\d)", r"(?<!\d)(?P<day>\d{1,2})"
_MONTH_NAME_DATES = (
    re.compile(rf"{_DAY}(?:st|nd|rd|th|er|\.)?[\s/-]*(?:de |of )?{_WORD}[\s,/-]*(?:de )?{_YEAR}"),
    re.compile(rf"{_WORD}[\s/-]*{_DAY}(?:st|nd|rd|th)?[\s,/-]+{_YEAR}"),
    re.compile(rf"(?P<year>\d{{4}})[\s/-]+{_WORD}[\s/-]+{_DAY}"),
)
_OFFSET = re.compile(r"([+−–-])(\d\d?):?(\d\d)?(?!\d)")
_ZONE_NAME = re.compile(r"\b(?:Z|UTC?|[A-Z]{1,3}[TZK])\b")
_WEEKDAYS = {"SAT"}  # the one that looks like a zone in capitals

_REASON_BAD_TIME = "the time cannot be read"


def parse_epoch_time(count: float) -> datetime:
    """A time counted in seconds or their fractions, from 1970 or from 1601."""
    for below, epoch, microseconds in _EPOCH_UNITS:
        if 0 < count < below:
            moment = epoch + timedelta(microseconds=count * microseconds)
            if _MIN_EPOCH_YEAR <= moment.year <= MAX_YEAR:
                return moment
            break
    raise UnusableRow(_REASON_BAD_TIME)


def is_time_of_day(text: str) -> bool:
    """Whether this is a time of day with no date."""
    return (
        not is_timestamp(text)
        and is_timestamp(f"2000-01-01 {text}")
        and bool(_CLOCK.search(text) or _LOOSE_CLOCK.search(text))
    )


def has_time_of_day(text: str) -> bool:
    """Whether this is a date with a time of day, other than the midnight that a spreadsheet adds."""
    try:
        return TimestampParser(UTC, "dmy").parse(text).time() != time()
    except UnusableRow:
        return False


def is_timestamp(value: object) -> bool:
    try:
        TimestampParser(UTC, "dmy").parse(value)
    except UnusableRow:
        return False
    return True


class TimestampLeftovers(NamedTuple):
    words: list[str]
    hour: int | None
    """As written."""
    has_am_pm: bool
    has_zone: bool


@dataclass(frozen=True)
class TimestampParser:
    zone: tzinfo
    """For times that name none."""
    order: DateOrder | None = None

    def parse(self, value: object) -> datetime:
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
        digits, fraction = number.groups()
        count = float(f"{digits}.{fraction[1:]}") if fraction else int(digits)
        if _SPREADSHEET_DAYS[0] < count < _SPREADSHEET_DAYS[1]:
            return UNIX_EPOCH.replace(tzinfo=self.zone) + timedelta(
                seconds=round((count - _SPREADSHEET_DAYS[0]) * 86_400)
            )
        if len(digits) in (len("YYYYMMDD"), len("YYYYMMDDhhmmss")) and digits.startswith(("19", "20")):
            return datetime.fromisoformat(f"{digits[:8]}T{digits[8:] or '00'}")
        return parse_epoch_time(count)

    def _from_text(self, text: str) -> datetime:
        with suppress(ValueError):
            # It would take the dots of `12.30.45` for a fraction of an hour.
            if text[13:14] != ".":
                return datetime.fromisoformat(text)
        (year, month, day), clock, rest = self._parts(text)
        if len(year) == 2:
            year = ("20" if int(year) < _PIVOT_YEAR else "19") + year
        moment = datetime.combine(datetime(int(year), month, day, tzinfo=UTC), _time_of_day(clock, rest))
        return moment.replace(tzinfo=self._zone(re.sub(r"\(.*\)|\[.*\]", "", rest) if _OFFSET.search(rest) else rest))

    def leftovers(self, text: str) -> TimestampLeftovers:
        """What `read` passes over in a time that it can read."""
        _, clock, rest = self._parts(text)
        names_zone = bool(_OFFSET.search(rest) or _ZONE_NAME.search(rest))
        is_half_day = bool(_AM_PM.search(rest))
        left = _ZONE_NAME.sub(" ", _AM_PM.sub(" ", rest))
        return TimestampLeftovers(
            re.findall(r"[^\W\d_]+", left), int(clock[1]) if clock else None, is_half_day, names_zone
        )

    def _parts(self, text: str) -> tuple[tuple[str, int, int], re.Match[str] | None, str]:
        """The date, the clock, and the text that is left."""
        text = _KOREAN_CLOCK.sub(lambda found: "{}:{:0>2}:{:0>2}".format(*found.groups("0")), text)
        clock = _CLOCK.search(text)
        date, rest = self._date(_remove_match(text, clock))
        if not clock:
            rest = _remove_match(rest, clock := _LOOSE_CLOCK.search(rest))
        return date, clock, rest

    def _date(self, text: str) -> tuple[tuple[str, int, int], str]:
        """The year, month and day, and the text that is left."""
        text = _SHORT_YEAR_FIRST.sub("20", text)
        if found := _NUMERIC_DATE.search(text):
            first, _, second, last = found.groups()
            if len(first) == 4:
                return (first, int(second), int(last)), _remove_match(text, found)
            order = _evident_date_order(found) or self.order or ("dmy" if found[2] == "." else None)
            if not order and int(first) != int(second):
                raise UnusableRow("its date may be day-first or month-first: say which with --date-order")
            day, month = (first, second) if order == "dmy" else (second, first)
            return (last, int(month), int(day)), _remove_match(text, found)
        for pattern in _MONTH_NAME_DATES:
            for found in pattern.finditer(text):
                if number := _months().get("".join(split_words(found["month"]))):
                    return (found["year"], number, int(found["day"])), _remove_match(text, found)
        if found := _SERIAL_DAY.match(text):
            day_of = self._from_number(found)
            return (str(day_of.year), day_of.month, day_of.day), _remove_match(text, found)
        raise ValueError(text)

    def _zone(self, rest: str) -> tzinfo:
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
        # The name decides, not the season: Takeout gives every time in the offset of the day of the export.
        for season in (datetime(2024, month, 1, tzinfo=self.zone) for month in (1, 7)):
            if season.tzname() == name:
                return timezone(season.utcoffset() or timedelta())
        raise UnusableRow("its time zone's abbreviation is ambiguous: set ASUSUAL_TIMEZONE to that zone")


def _remove_match(text: str, match: re.Match[str] | None) -> str:
    return f"{text[: match.start()]} {text[match.end() :]}" if match else text


def _time_of_day(clock: re.Match[str] | None, rest: str) -> time:
    if not clock:
        return time()
    hour, minute, second, fraction = clock.groups("0")
    hours = int(hour)
    if hours <= 12 and (half := _AM_PM.search(rest)):
        hours = hours % 12 + (0 if any(half.groups()) else 12)
    return time(hours, int(minute), int(second), int(fraction[:6].ljust(6, "0")))


@cache
def _months() -> dict[str, int]:
    """Every month's name, and each beginning of one that no other month shares."""
    found: dict[str, set[int]] = {}
    for number, names in word_table("calendar.months").items():
        for name in ("".join(split_words(name)) for name in names):
            for length in range(3, len(name) + 1):
                found.setdefault(name[:length], set()).add(int(number))
    # Where languages clash, the three-letter English forms keep their meaning.
    english = {names[0][:3]: int(number) for number, names in word_table("calendar.months").items()}
    return {name: min(numbers) for name, numbers in found.items() if len(numbers) == 1} | english


def _evident_date_order(date: re.Match[str]) -> DateOrder | None:
    first, second = int(date[1]), int(date[3])
    return "dmy" if 31 >= first > 12 >= second else "mdy" if 31 >= second > 12 >= first else None


def _match_year_last_date(value: object) -> re.Match[str] | None:
    found = _NUMERIC_DATE.search(value) if isinstance(value, str) else None
    return found if found and len(found[1]) <= 2 else None


def needs_date_order(value: object) -> bool:
    return bool(_match_year_last_date(value))


def infer_date_order(name: str, values: Iterable[tuple[str, object]], usual: DateOrder | None) -> DateOrder | None:
    """The day order that a file's dates show. `usual` is the format's own, for when they show none."""
    shown: set[DateOrder] = set()
    open_question = None
    for where, value in values:
        if not (date := _match_year_last_date(value)):
            continue
        if order := _evident_date_order(date):
            shown.add(order)
        elif date[2] != "." and int(date[1]) != int(date[3]):  # only day-first countries write dots
            open_question = open_question or f"{date[0]} ({where})"
    if len(shown) == 1:
        return shown.pop()
    if open_question and (shown or not usual):
        cause = "the other dates disagree" if shown else "no other date tells"
        raise HistoryFileError(
            f"{name}: the date {open_question} may be day-first or month-first, and {cause}. "
            "Say which with --date-order dmy or --date-order mdy (date_order= in Python)."
        )
    return usual if open_question else None
