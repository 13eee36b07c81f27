"""Phrases that name days in the past."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.easter import easter
from dateutil.relativedelta import relativedelta

from asusual.core.vocabulary import word_list, word_table


class DateRange(NamedTuple):
    first: date
    last: date

    def widened(self, before: int, after: int) -> "DateRange":
        return DateRange(self.first - timedelta(before), self.last + timedelta(after))


DateInterpretations = list[DateRange]
"""What a phrase may mean, likeliest first."""


def _number_by_word(words: Iterable[str], start: int = 1) -> dict[str, int]:
    return {word: number for number, word in enumerate(words, start)}


def _with_abbreviations(numbers: dict[str, int]) -> dict[str, int]:
    """Adds the listed abbreviations of these names, such as "thurs", going by their first three letters."""
    return numbers | {
        abbreviation: number
        for abbreviation in word_list("calendar.abbreviations")
        for name, number in numbers.items()
        if abbreviation[:3] == name[:3]
    }


def table_by_spelling(name: str) -> dict[str, tuple[str, ...]]:
    return {word: entry for names, entry in word_table(name).items() for word in names.split("|")}


def regex_alternatives(phrases: Iterable[str]) -> str:
    return "|".join(sorted(phrases, key=len, reverse=True))


WEEKDAYS = _with_abbreviations(_number_by_word(word_list("calendar.weekdays"), 0))
ORDINALS = _number_by_word(word_list("calendar.ordinals"))
_ENGLISH_MONTHS = _number_by_word(names[0] for names in word_table("calendar.months").values())
_MONTHS = _with_abbreviations(_ENGLISH_MONTHS) | {name[:3]: number for name, number in _ENGLISH_MONTHS.items()}
_NUMBERS = {"a": 1, "an": 1} | _number_by_word(word_table("amounts.numbers")[str(number)][0] for number in range(1, 13))
_SEASONS = table_by_spelling("calendar.seasons")
_HOLIDAYS = table_by_spelling("calendar.holidays")
_UNIT_DAYS = {"day": 1, "night": 1, "week": 7, "fortnight": 14, "month": 30, "year": 365}

COUNT_PATTERN = rf"(?:a )?couple(?: of)?|(?:a )?few|several|some|\d{{1,3}}|{regex_alternatives(_NUMBERS)}"
WEEKDAY_PATTERN = regex_alternatives(WEEKDAYS)
_MONTH = rf"(?P<month>{regex_alternatives(_MONTHS)})"
_DAY = rf"(?P<day>\d{{1,2}}(?:st|nd|rd|th)?|thirtieth|(?:twenty |thirty )?(?:{regex_alternatives(ORDINALS)}))"
_YEAR = r"(?:,? (?:of )?(?P<year>(?:19|20)\d\d|last year|this year))?"
# Months, seasons and feasts are also words for other things, so they count only after one of these.
_DATE_PREPOSITIONS = (
    "in|on|at|of|from|during|over|since|before|after|around|about|between|and|until|last|this|past|early|mid|late"
)
_AFTER_PREPOSITION = "(?:{})(?:the )?".format("|".join(f"(?<=\\b{lead} )" for lead in _DATE_PREPOSITIONS.split("|")))


def parse_count_range(text: str) -> tuple[int, int]:
    """The least and the most that a number word may mean."""
    if text.isdigit() or text in _NUMBERS:
        number = _NUMBERS.get(text) or int(text)
        return number, number
    return (2, 3) if "couple" in text else (2, 6)


def single_day(day: date) -> DateRange:
    return DateRange(day, day)


def _days_ago(today: date, least: int, most: int) -> DateRange:
    return DateRange(today - timedelta(most), today - timedelta(least))


def _calendar_period(unit: str, today: date, back: int) -> DateRange:
    """The week, weekend, month or year that is `back` before the one that began last."""
    if unit in ("week", "weekend"):
        start = today - timedelta((today.weekday() - (5 if unit == "weekend" else 0)) % 7 + 7 * back)
        return DateRange(start, start + timedelta(1 if unit == "weekend" else 6))
    months = 12 if unit == "year" else 1
    start = today.replace(day=1, month=1 if unit == "year" else today.month) - relativedelta(months=months * back)
    return DateRange(start, start + relativedelta(months=months, days=-1))


def _latest_occurrence(found: re.Match[str], today: date, in_year: Callable[[int], DateRange]) -> DateInterpretations:
    """The latest time that it came round, unless a year is named."""
    named = found["year"] and (
        {"last year": today.year - 1, "this year": today.year}.get(found["year"]) or found["year"]
    )
    readings = []
    for year in [int(named)] if named else range(today.year, today.year - 5, -1):
        with suppress(ValueError):
            readings.append(in_year(year))
    is_last = found.string[: found.start()].endswith("last ")
    return [days for days in readings if (days.last < today if is_last else days.first <= today)][:1]


def _parse_day_number(text: str) -> int:
    tens, _, last = text.rpartition(" ")
    ones = {**ORDINALS, "thirtieth": 30}.get(last) or int(last.rstrip("stndrh"))
    return {"twenty": 20, "thirty": 30}.get(tens, 0) + ones


def _parse_date(found: re.Match[str], today: date) -> DateInterpretations:
    month, day = _MONTHS.get(found["month"]) or int(found["month"]), _parse_day_number(found["day"])
    return _latest_occurrence(found, today, lambda year: single_day(date(year, month, day)))


def _parse_numeric_date(found: re.Match[str], today: date) -> DateInterpretations:
    """3/4 is in March or in April; the nearer comes first."""
    one, other = int(found["one"]), int(found["other"])

    def read(month: int, day: int) -> DateInterpretations:
        return _latest_occurrence(found, today, lambda year: single_day(date(year, month, day)))

    return sorted({*read(one, other), *read(other, one)}, reverse=True)


def _parse_day_of_month(found: re.Match[str], today: date) -> DateInterpretations:
    day = _parse_day_number(found["day"])
    return [single_day(it) for back in range(62) if (it := today - timedelta(back)).day == day][:1]


def _parse_month_or_season(found: re.Match[str], today: date) -> DateInterpretations:
    name = found["month"]
    month, length = (_MONTHS[name], 1) if name in _MONTHS else (int(_SEASONS[name][0]), 3)
    span = relativedelta(months=length, days=-1)
    return _latest_occurrence(found, today, lambda year: DateRange(date(year, month, 1), date(year, month, 1) + span))


def _parse_holiday(found: re.Match[str], today: date) -> DateInterpretations:
    start, weekday, added = (*_HOLIDAYS[found["name"]], "", "")[:3]

    def in_year(year: int) -> DateRange:
        day = easter(year) if start == "easter" else date(year, *map(int, start.split("-")))
        return single_day(
            day + timedelta(((WEEKDAYS[weekday] - day.weekday()) % 7 if weekday else 0) + int(added or 0))
        )

    readings = _latest_occurrence(found, today, in_year)
    # "At Christmas" is a few days; "on Christmas Eve" is one.
    is_exact = found["name"].endswith(("day", "eve", "night", "nye"))
    return readings if is_exact else [*readings, *(days.widened(2, 2) for days in readings)]


def _parse_holiday_season(_: re.Match[str], today: date) -> DateInterpretations:
    year = today.year - (today < date(today.year, 12, 20))
    return [DateRange(date(year, 12, 20), date(year + 1, 1, 4))]


def _parse_units_ago(found: re.Match[str], today: date) -> DateInterpretations:
    (least, most), unit = parse_count_range(found["count"]), found["unit"]
    if unit == "weekend":
        # During a weekend, "one weekend ago" is the one before it.
        skip = int(today.weekday() < 5)
        return [
            DateRange(
                _calendar_period(unit, today, most - skip).first, _calendar_period(unit, today, least - skip).last
            )
        ]
    if unit in WEEKDAYS:
        latest = (today.weekday() - WEEKDAYS[unit] - 1) % 7 + 1
        return [_days_ago(today, back, back) for back in range(latest + 7 * (least - 1), latest + 7 * most, 7)]
    length = _UNIT_DAYS[unit]
    days = _days_ago(today, least * length, most * length)
    if length == 1:
        return [days] if most < 3 else [days, days.widened(1, 1)]
    slack = min(length // 2, 90)
    return [days.widened(slack, slack), days.widened(2 * slack + 1, 2 * slack)]


def _parse_within_last(found: re.Match[str], today: date) -> DateInterpretations:
    return [_days_ago(today, 0, parse_count_range(found["count"] or "1")[1] * _UNIT_DAYS[found["unit"]])]


def _parse_period(found: re.Match[str], today: date) -> DateInterpretations:
    unit, which = found["unit"], found.groupdict().get("which") or "before last"
    back = {"last": 1, "previous": 1, "before last": 2}.get(which, 0)
    if unit == "weekend":
        return [_calendar_period(unit, today, back - (back > 0 and today.weekday() < 5))]
    days = _calendar_period(unit, today, back)
    # Some begin their week on Sunday, and some mean the last seven days.
    return [days, days.widened(1, 3 if back == 1 else 0)] if unit == "week" else [days]


def _parse_weekday(found: re.Match[str], today: date) -> DateInterpretations:
    back = (today.weekday() - WEEKDAYS[found["name"]] - 1) % 7 + 1 + (7 if found["earlier"] else 0)
    latest, before = _days_ago(today, back, back), _days_ago(today, back + 7, back + 7)
    if found["last"]:
        # Said on a Friday, "last Monday" is this week's to some and the week before's to others.
        return [latest, before] if back <= today.weekday() else [latest]
    return [latest, single_day(today)] if back == 7 else [latest]


def _fixed_offsets(*spans: tuple[int, int]) -> Callable[[re.Match[str], date], DateInterpretations]:
    return lambda _, today: [_days_ago(today, *span) for span in spans]


def _parse_year(found: re.Match[str], today: date) -> DateInterpretations:
    return _latest_occurrence(found, today, lambda year: DateRange(date(year, 1, 1), date(year, 12, 31)))


_UNITS = regex_alternatives(_UNIT_DAYS)
_PERIODS = "weekend|week|month|year"
_DATED_HOLIDAYS = r"(?=(?:\w+ ){1,2}(?:eve|day)\b)"
# The more exact phrase comes first, since it may hold a vaguer one.
_PHRASES: list[tuple[str, Callable[[re.Match[str], date], DateInterpretations]]] = [
    (r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)", _parse_date),
    (rf"(?:the )?{_DAY} (?:of )?{_MONTH}{_YEAR}", _parse_date),
    (rf"{_MONTH} (?:the )?{_DAY}{_YEAR}", _parse_date),
    (r"(?<=on )(?P<one>\d\d?)[/.](?P<other>\d\d?)(?:[/.](?P<year>\d{4}))?", _parse_numeric_date),
    (r"(?:the )?(?:day|night|evening) before (?:yesterday|last)", _fixed_offsets((2, 2))),
    (r"yesterdays?|last (?=(?:night|evening)s?\b)", _fixed_offsets((1, 1))),
    (rf"(?P<count>{COUNT_PATTERN}) (?P<unit>weekend|{_UNITS}|{WEEKDAY_PATTERN})s? (?:ago|back)", _parse_units_ago),
    (rf"(?:the )?(?P<unit>{_PERIODS}) before last", _parse_period),
    (
        rf"(?:in|over|during|within|from) the (?:last|past) (?:(?P<count>{COUNT_PATTERN}) )?(?P<unit>{_UNITS})s?",
        _parse_within_last,
    ),
    (rf"(?:{_AFTER_PREPOSITION}|{_DATED_HOLIDAYS})(?P<name>{regex_alternatives(_HOLIDAYS)}){_YEAR}", _parse_holiday),
    (rf"{_AFTER_PREPOSITION}(?:holidays|holiday season|festive season)", _parse_holiday_season),
    (rf"{_AFTER_PREPOSITION}(?P<month>{regex_alternatives([*_MONTHS, *_SEASONS])}){_YEAR}", _parse_month_or_season),
    (
        rf"(?P<which>last|previous|this past|this|(?:over|at|on|during) the) (?P<unit>{_PERIODS})s?(?! of)",
        _parse_period,
    ),
    (
        rf"(?<!black )(?<!good )(?<!cyber )(?P<last>last |this past )?(?P<name>{WEEKDAY_PATTERN})s?(?P<earlier> before last)?",
        _parse_weekday,
    ),
    (r"(?<=on )the (?P<day>\d{1,2}(?:st|nd|rd|th))(?! [a-z]*(?:page|floor))", _parse_day_of_month),
    (r"(?:in|during|of) (?P<year>20\d\d)", _parse_year),
    (r"todays?|this (?=(?:morning|afternoon|evening)s?\b|lunch)|(?=tonight)", _fixed_offsets((0, 0))),
    (r"the other (?:day|(?=night|evening|morning|afternoon))", _fixed_offsets((1, 7), (1, 21))),
    (r"the other week", _fixed_offsets((5, 28))),
    (r"(?<!most )recently|lately|not long ago", _fixed_offsets((0, 14), (0, 60))),
]
_COMPILED_PHRASES = [(re.compile(rf"\b(?:{phrase})\b"), read) for phrase, read in _PHRASES]
_FUTURE_PREFIX = re.compile(r"\b(?:for|next|coming|by|till)(?: the| this)? $")


def find_date_phrase(text: str, today: date) -> tuple[DateInterpretations, int, int] | None:
    """The first phrase for a past time in plain lower-case text, with where it starts and ends."""
    for pattern, read in _COMPILED_PHRASES:
        for found in pattern.finditer(text):
            lead = text[: found.start()]
            # "A table for Friday" is ahead; "what I searched for yesterday" is not.
            is_ahead = _FUTURE_PREFIX.search(lead) and not re.search(
                r"(?:ed|ing|did (?:i|we) (?:search|look)) for $", lead
            )
            if not is_ahead and (readings := read(found, today)):
                return readings, found.start(), found.end()
    return None
