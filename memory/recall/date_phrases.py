"""Parses English phrases for past days, such as "last Tuesday", "3 weeks ago" or "at Easter", into date ranges.

A phrase is often ambiguous, so each parser returns a ranked list of ranges, which general date parsers do not.
"""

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
        """Returns the range with days added at each end. Negative numbers shrink it."""
        return DateRange(self.first - timedelta(before), self.last + timedelta(after))


DateInterpretations = list[DateRange]
"""What a phrase may mean, likeliest first."""


class DatePhrase(NamedTuple):
    """A date phrase and its position in a text."""

    interpretations: DateInterpretations
    start: int
    end: int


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
    """Returns a vocabulary table whose keys list spellings ("autumn|fall") with one entry for each spelling."""
    return {word: entry for names, entry in word_table(name).items() for word in names.split("|")}


def regex_alternatives(phrases: Iterable[str]) -> str:
    """Joins phrases into a regex alternation, longest first so that none is cut short by its own prefix."""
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
# The names of months, seasons and holidays have other meanings too ("may", "fall"), so they count only after one of
# these.
_DATE_PREPOSITIONS = (
    "in|on|at|of|from|during|over|since|before|after|around|about|between|and|until|last|this|past|early|mid|late"
)
_AFTER_PREPOSITION = "(?:{})(?:the )?".format("|".join(f"(?<=\\b{lead} )" for lead in _DATE_PREPOSITIONS.split("|")))


def parse_count_range(text: str) -> tuple[int, int]:
    """Returns the least and the most that a count may mean: (3, 3) for "three", (2, 6) for "a few"."""
    if text.isdigit() or text in _NUMBERS:
        number = _NUMBERS.get(text) or int(text)
        return number, number
    return (2, 3) if "couple" in text else (2, 6)


def single_day(day: date) -> DateRange:
    return DateRange(day, day)


def _days_ago(today: date, least: int, most: int) -> DateRange:
    return DateRange(today - timedelta(most), today - timedelta(least))


def _calendar_period(unit: str, today: date, back: int) -> DateRange:
    """Returns the week, weekend, month or year that is `back` periods before the one that began most recently."""
    if unit in ("week", "weekend"):
        start = today - timedelta((today.weekday() - (5 if unit == "weekend" else 0)) % 7 + 7 * back)
        return DateRange(start, start + timedelta(1 if unit == "weekend" else 6))
    months = 12 if unit == "year" else 1
    start = today.replace(day=1, month=1 if unit == "year" else today.month) - relativedelta(months=months * back)
    return DateRange(start, start + relativedelta(months=months, days=-1))


def _latest_occurrence(match: re.Match[str], today: date, in_year: Callable[[int], DateRange]) -> DateInterpretations:
    """Returns the most recent occurrence of a yearly date, or its occurrence in the year that the phrase names."""
    years: Iterable[int]
    if match["year"]:
        years = [{"last year": today.year - 1, "this year": today.year}.get(match["year"]) or int(match["year"])]
    else:
        years = range(today.year, today.year - 5, -1)  # far enough back to include a 29 February
    occurrences = []
    for year in years:
        with suppress(ValueError):
            occurrences.append(in_year(year))
    # "Last May" must be over, while "in May" may still be going on.
    is_last = match.string[: match.start()].endswith("last ")
    return [days for days in occurrences if (days.last < today if is_last else days.first <= today)][:1]


def _parse_day_number(text: str) -> int:
    """Parses a day of the month: "3", "3rd" or "twenty third"."""
    tens, _, last = text.rpartition(" ")
    ones = {**ORDINALS, "thirtieth": 30}.get(last) or int(last.rstrip("stndrh"))
    return {"twenty": 20, "thirty": 30}.get(tens, 0) + ones


def _parse_date(match: re.Match[str], today: date) -> DateInterpretations:
    month, day = _MONTHS.get(match["month"]) or int(match["month"]), _parse_day_number(match["day"])
    return _latest_occurrence(match, today, lambda year: single_day(date(year, month, day)))


def _parse_numeric_date(match: re.Match[str], today: date) -> DateInterpretations:
    """Parses a date such as 3/4, which may be in March or in April. The more recent comes first."""
    one, other = int(match["one"]), int(match["other"])

    def latest(month: int, day: int) -> DateInterpretations:
        return _latest_occurrence(match, today, lambda year: single_day(date(year, month, day)))

    return sorted({*latest(one, other), *latest(other, one)}, reverse=True)


def _parse_day_of_month(match: re.Match[str], today: date) -> DateInterpretations:
    number = _parse_day_number(match["day"])
    last_two_months = (today - timedelta(back) for back in range(62))
    return [single_day(day) for day in last_two_months if day.day == number][:1]


def _parse_month_or_season(match: re.Match[str], today: date) -> DateInterpretations:
    name = match["month"]
    month, length = (_MONTHS[name], 1) if name in _MONTHS else (int(_SEASONS[name][0]), 3)
    span = relativedelta(months=length, days=-1)
    return _latest_occurrence(match, today, lambda year: DateRange(date(year, month, 1), date(year, month, 1) + span))


def _parse_holiday(match: re.Match[str], today: date) -> DateInterpretations:
    # A holiday is a start date, optionally moved on to the next given weekday and then by a number of days.
    start, weekday, offset = (*_HOLIDAYS[match["name"]], "", "")[:3]

    def in_year(year: int) -> DateRange:
        day = easter(year) if start == "easter" else date(year, *map(int, start.split("-")))
        if weekday:
            day += timedelta((WEEKDAYS[weekday] - day.weekday()) % 7)
        return single_day(day + timedelta(int(offset or 0)))

    interpretations = _latest_occurrence(match, today, in_year)
    # "At Christmas" is a few days; "on Christmas Eve" is one.
    is_exact = match["name"].endswith(("day", "eve", "night", "nye"))
    return interpretations if is_exact else [*interpretations, *(days.widened(2, 2) for days in interpretations)]


def _parse_holiday_season(_: re.Match[str], today: date) -> DateInterpretations:
    year = today.year - 1 if today < date(today.year, 12, 20) else today.year
    return [DateRange(date(year, 12, 20), date(year + 1, 1, 4))]


def _parse_units_ago(match: re.Match[str], today: date) -> DateInterpretations:
    """Parses "two days ago", "a few weeks back" or "three Mondays ago". The longer the unit, the wider the range."""
    (least, most), unit = parse_count_range(match["count"]), match["unit"]
    if unit == "weekend":
        # During a weekend, "one weekend ago" is the one before it.
        skip = int(today.weekday() < 5)
        earliest, latest_weekend = (
            _calendar_period(unit, today, most - skip),
            _calendar_period(unit, today, least - skip),
        )
        return [DateRange(earliest.first, latest_weekend.last)]
    if unit in WEEKDAYS:
        latest = (today.weekday() - WEEKDAYS[unit] - 1) % 7 + 1
        return [_days_ago(today, back, back) for back in range(latest + 7 * (least - 1), latest + 7 * most, 7)]
    length = _UNIT_DAYS[unit]
    days = _days_ago(today, least * length, most * length)
    if length == 1:
        return [days] if most < 3 else [days, days.widened(1, 1)]
    slack = min(length // 2, 90)
    return [days.widened(slack, slack), days.widened(2 * slack + 1, 2 * slack)]


def _parse_within_last(match: re.Match[str], today: date) -> DateInterpretations:
    return [_days_ago(today, 0, parse_count_range(match["count"] or "1")[1] * _UNIT_DAYS[match["unit"]])]


def _parse_period(match: re.Match[str], today: date) -> DateInterpretations:
    unit, which = match["unit"], match.groupdict().get("which") or "before last"
    back = {"last": 1, "previous": 1, "before last": 2}.get(which, 0)
    if unit == "weekend":
        if back > 0 and today.weekday() < 5:  # on a weekday, the weekend that began most recently is "last weekend"
            back -= 1
        return [_calendar_period(unit, today, back)]
    days = _calendar_period(unit, today, back)
    # Some people start their week on Sunday, and some mean the last seven days.
    return [days, days.widened(1, 3 if back == 1 else 0)] if unit == "week" else [days]


def _parse_weekday(match: re.Match[str], today: date) -> DateInterpretations:
    back = (today.weekday() - WEEKDAYS[match["name"]] - 1) % 7 + 1 + (7 if match["earlier"] else 0)
    latest, before = _days_ago(today, back, back), _days_ago(today, back + 7, back + 7)
    if match["last"]:
        # On a Friday, "last Monday" means this week's Monday to some people and the previous week's to others.
        return [latest, before] if back <= today.weekday() else [latest]
    return [latest, single_day(today)] if back == 7 else [latest]


def _fixed_offsets(*spans: tuple[int, int]) -> Callable[[re.Match[str], date], DateInterpretations]:
    """Returns a parser for a phrase with fixed meanings, each given as the least and the most days ago."""
    return lambda _, today: [_days_ago(today, *span) for span in spans]


def _parse_year(match: re.Match[str], today: date) -> DateInterpretations:
    return _latest_occurrence(match, today, lambda year: DateRange(date(year, 1, 1), date(year, 12, 31)))


_UNITS = regex_alternatives(_UNIT_DAYS)
_PERIODS = "weekend|week|month|year"
# "Christmas Eve" and "New Year's Day" are dates even without a preposition.
_DATED_HOLIDAYS = r"(?=(?:\w+ ){1,2}(?:eve|day)\b)"
# More specific phrases come first, since they may contain vaguer ones.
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
        rf"(?<!black )(?<!good )(?<!cyber )(?P<last>last |this past )?(?P<name>{WEEKDAY_PATTERN})s?"
        r"(?P<earlier> before last)?",
        _parse_weekday,
    ),
    (r"(?<=on )the (?P<day>\d{1,2}(?:st|nd|rd|th))(?! [a-z]*(?:page|floor))", _parse_day_of_month),
    (r"(?:in|during|of) (?P<year>20\d\d)", _parse_year),
    (r"todays?|this (?=(?:morning|afternoon|evening)s?\b|lunch)|(?=tonight)", _fixed_offsets((0, 0))),
    (r"the other (?:day|(?=night|evening|morning|afternoon))", _fixed_offsets((1, 7), (1, 21))),
    (r"the other week", _fixed_offsets((5, 28))),
    (r"(?<!most )recently|lately|not long ago", _fixed_offsets((0, 14), (0, 60))),
]
_COMPILED_PHRASES = [(re.compile(rf"\b(?:{phrase})\b"), parse) for phrase, parse in _PHRASES]
# "A table for Friday" is in the future, but "what I searched for yesterday" is not.
_FUTURE_PREFIX = re.compile(r"\b(?:for|next|coming|by|till)(?: the| this)? $")
_SEARCHED_FOR_PREFIX = re.compile(r"(?:ed|ing|did (?:i|we) (?:search|look)) for $")


def find_date_phrase(text: str, today: date) -> DatePhrase | None:
    """Returns the most specific phrase for past days in a text, which must have been through `normalise_request`."""
    for pattern, parse in _COMPILED_PHRASES:
        for match in pattern.finditer(text):
            prefix = text[: match.start()]
            is_future = _FUTURE_PREFIX.search(prefix) and not _SEARCHED_FOR_PREFIX.search(prefix)
            if not is_future and (interpretations := parse(match, today)):
                return DatePhrase(interpretations, match.start(), match.end())
    return None
