"""Phrases that name days in the past."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.easter import easter
from dateutil.relativedelta import relativedelta

from asusual.core.vocabulary import senses, terms


class Days(NamedTuple):
    first: date
    last: date

    def widened(self, before: int, after: int) -> "Days":
        return Days(self.first - timedelta(before), self.last + timedelta(after))


Readings = list[Days]
"""What a phrase may mean, likeliest first."""


def _numbered(name: str, start: int = 1) -> dict[str, int]:
    return {word: number for number, names in enumerate(terms(name), start) for word in names.split("|")}


def spelled(name: str) -> dict[str, tuple[str, ...]]:
    return {word: entry for names, entry in senses(name).items() for word in names.split("|")}


def one_of(phrases: Iterable[str]) -> str:
    return "|".join(sorted(phrases, key=len, reverse=True))


WEEKDAYS = _numbered("calendar.weekdays", 0)
ORDINALS = _numbered("calendar.ordinals")
_MONTHS = _numbered("calendar.months")
_NUMBERS = _numbered("calendar.numbers")
_SEASONS = spelled("calendar.seasons")
_HOLIDAYS = spelled("calendar.holidays")
_UNIT_DAYS = {"day": 1, "night": 1, "week": 7, "fortnight": 14, "month": 30, "year": 365}

COUNT = rf"(?:a )?couple(?: of)?|(?:a )?few|several|some|\d{{1,3}}|{one_of(_NUMBERS)}"
WEEKDAY = one_of(WEEKDAYS)
_MONTH = rf"(?P<month>{one_of(_MONTHS)})"
_DAY = rf"(?P<day>\d{{1,2}}(?:st|nd|rd|th)?|thirtieth|(?:twenty |thirty )?(?:{one_of(ORDINALS)}))"
_YEAR = r"(?:,? (?:of )?(?P<year>(?:19|20)\d\d|last year|this year))?"
# Months, seasons and feasts are also words for other things, so they count only after one of these.
_LEADS = "in|on|at|of|from|during|over|since|before|after|around|about|between|and|until|last|this|past|early|mid|late"
_LED = "(?:{})(?:the )?".format("|".join(f"(?<=\\b{lead} )" for lead in _LEADS.split("|")))


def count_in(text: str) -> tuple[int, int]:
    """The least and the most that a number word may mean."""
    if text.isdigit() or text in _NUMBERS:
        number = _NUMBERS.get(text) or int(text)
        return number, number
    return (2, 3) if "couple" in text else (2, 6)


def one_day(day: date) -> Days:
    return Days(day, day)


def _ago(today: date, least: int, most: int) -> Days:
    return Days(today - timedelta(most), today - timedelta(least))


def _whole(unit: str, today: date, back: int) -> Days:
    """The week, weekend, month or year that is `back` before the one that began last."""
    if unit in ("week", "weekend"):
        start = today - timedelta((today.weekday() - (5 if unit == "weekend" else 0)) % 7 + 7 * back)
        return Days(start, start + timedelta(1 if unit == "weekend" else 6))
    months = 12 if unit == "year" else 1
    start = today.replace(day=1, month=1 if unit == "year" else today.month) - relativedelta(months=months * back)
    return Days(start, start + relativedelta(months=months, days=-1))


def _yearly(found: re.Match[str], today: date, in_year: Callable[[int], Days]) -> Readings:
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


def _day_number(text: str) -> int:
    tens, _, last = text.rpartition(" ")
    ones = {**ORDINALS, "thirtieth": 30}.get(last) or int(last.rstrip("stndrh"))
    return {"twenty": 20, "thirty": 30}.get(tens, 0) + ones


def _date(found: re.Match[str], today: date) -> Readings:
    month, day = _MONTHS.get(found["month"]) or int(found["month"]), _day_number(found["day"])
    return _yearly(found, today, lambda year: one_day(date(year, month, day)))


def _figures(found: re.Match[str], today: date) -> Readings:
    """3/4 is in March or in April; the nearer comes first."""
    one, other = int(found["one"]), int(found["other"])

    def read(month: int, day: int) -> Readings:
        return _yearly(found, today, lambda year: one_day(date(year, month, day)))

    return sorted({*read(one, other), *read(other, one)}, reverse=True)


def _day_of_month(found: re.Match[str], today: date) -> Readings:
    day = _day_number(found["day"])
    return [one_day(it) for back in range(62) if (it := today - timedelta(back)).day == day][:1]


def _months(found: re.Match[str], today: date) -> Readings:
    name = found["month"]
    month, length = (_MONTHS[name], 1) if name in _MONTHS else (int(_SEASONS[name][0]), 3)
    span = relativedelta(months=length, days=-1)
    return _yearly(found, today, lambda year: Days(date(year, month, 1), date(year, month, 1) + span))


def _holiday(found: re.Match[str], today: date) -> Readings:
    start, weekday, added = (*_HOLIDAYS[found["name"]], "", "")[:3]

    def in_year(year: int) -> Days:
        day = easter(year) if start == "easter" else date(year, *map(int, start.split("-")))
        return one_day(day + timedelta(((WEEKDAYS[weekday] - day.weekday()) % 7 if weekday else 0) + int(added or 0)))

    readings = _yearly(found, today, in_year)
    # "At Christmas" is a few days; "on Christmas Eve" is one.
    is_exact = found["name"].endswith(("day", "eve", "night", "nye"))
    return readings if is_exact else [*readings, *(days.widened(2, 2) for days in readings)]


def _holidays(_: re.Match[str], today: date) -> Readings:
    year = today.year - (today < date(today.year, 12, 20))
    return [Days(date(year, 12, 20), date(year + 1, 1, 4))]


def _counted_back(found: re.Match[str], today: date) -> Readings:
    (least, most), unit = count_in(found["count"]), found["unit"]
    if unit == "weekend":
        # During a weekend, "one weekend ago" is the one before it.
        skip = int(today.weekday() < 5)
        return [Days(_whole(unit, today, most - skip).first, _whole(unit, today, least - skip).last)]
    if unit in WEEKDAYS:
        latest = (today.weekday() - WEEKDAYS[unit] - 1) % 7 + 1
        return [_ago(today, back, back) for back in range(latest + 7 * (least - 1), latest + 7 * most, 7)]
    length = _UNIT_DAYS[unit]
    days = _ago(today, least * length, most * length)
    if length == 1:
        return [days] if most < 3 else [days, days.widened(1, 1)]
    slack = min(length // 2, 90)
    return [days.widened(slack, slack), days.widened(2 * slack + 1, 2 * slack)]


def _within(found: re.Match[str], today: date) -> Readings:
    return [_ago(today, 0, count_in(found["count"] or "1")[1] * _UNIT_DAYS[found["unit"]])]


def _period(found: re.Match[str], today: date) -> Readings:
    unit, which = found["unit"], found.groupdict().get("which") or "before last"
    back = {"last": 1, "previous": 1, "before last": 2}.get(which, 0)
    if unit == "weekend":
        return [_whole(unit, today, back - (back > 0 and today.weekday() < 5))]
    days = _whole(unit, today, back)
    # Some begin their week on Sunday, and some mean the last seven days.
    return [days, days.widened(1, 3 if back == 1 else 0)] if unit == "week" else [days]


def _weekday(found: re.Match[str], today: date) -> Readings:
    back = (today.weekday() - WEEKDAYS[found["name"]] - 1) % 7 + 1 + (7 if found["earlier"] else 0)
    latest, before = _ago(today, back, back), _ago(today, back + 7, back + 7)
    if found["last"]:
        # Said on a Friday, "last Monday" is this week's to some and the week before's to others.
        return [latest, before] if back <= today.weekday() else [latest]
    return [latest, one_day(today)] if back == 7 else [latest]


def _fixed(*spans: tuple[int, int]) -> Callable[[re.Match[str], date], Readings]:
    return lambda _, today: [_ago(today, *span) for span in spans]


def _year(found: re.Match[str], today: date) -> Readings:
    return _yearly(found, today, lambda year: Days(date(year, 1, 1), date(year, 12, 31)))


_UNITS = one_of(_UNIT_DAYS)
_PERIODS = "weekend|week|month|year"
_DATED_HOLIDAYS = r"(?=(?:\w+ ){1,2}(?:eve|day)\b)"
# The more exact phrase comes first, since it may hold a vaguer one.
_PHRASES: list[tuple[str, Callable[[re.Match[str], date], Readings]]] = [
    (r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)", _date),
    (rf"(?:the )?{_DAY} (?:of )?{_MONTH}{_YEAR}", _date),
    (rf"{_MONTH} (?:the )?{_DAY}{_YEAR}", _date),
    (r"(?<=on )(?P<one>\d\d?)[/.](?P<other>\d\d?)(?:[/.](?P<year>\d{4}))?", _figures),
    (r"(?:the )?(?:day|night|evening) before (?:yesterday|last)", _fixed((2, 2))),
    (r"yesterdays?|last (?=(?:night|evening)s?\b)", _fixed((1, 1))),
    (rf"(?P<count>{COUNT}) (?P<unit>weekend|{_UNITS}|{WEEKDAY})s? (?:ago|back)", _counted_back),
    (rf"(?:the )?(?P<unit>{_PERIODS}) before last", _period),
    (rf"(?:in|over|during|within|from) the (?:last|past) (?:(?P<count>{COUNT}) )?(?P<unit>{_UNITS})s?", _within),
    (rf"(?:{_LED}|{_DATED_HOLIDAYS})(?P<name>{one_of(_HOLIDAYS)}){_YEAR}", _holiday),
    (rf"{_LED}(?:holidays|holiday season|festive season)", _holidays),
    (rf"{_LED}(?P<month>{one_of([*_MONTHS, *_SEASONS])}){_YEAR}", _months),
    (rf"(?P<which>last|previous|this past|this|(?:over|at|on|during) the) (?P<unit>{_PERIODS})s?(?! of)", _period),
    (
        rf"(?<!black )(?<!good )(?<!cyber )(?P<last>last |this past )?(?P<name>{WEEKDAY})s?(?P<earlier> before last)?",
        _weekday,
    ),
    (r"(?<=on )the (?P<day>\d{1,2}(?:st|nd|rd|th))(?! [a-z]*(?:page|floor))", _day_of_month),
    (r"(?:in|during|of) (?P<year>20\d\d)", _year),
    (r"todays?|this (?=(?:morning|afternoon|evening)s?\b|lunch)|(?=tonight)", _fixed((0, 0))),
    (r"the other (?:day|(?=night|evening|morning|afternoon))", _fixed((1, 7), (1, 21))),
    (r"the other week", _fixed((5, 28))),
    (r"(?<!most )recently|lately|not long ago", _fixed((0, 14), (0, 60))),
]
_COMPILED = [(re.compile(rf"\b(?:{phrase})\b"), read) for phrase, read in _PHRASES]
_AHEAD = re.compile(r"\b(?:for|next|coming|by|till)(?: the| this)? $")


def find_days(text: str, today: date) -> tuple[Readings, int, int] | None:
    """The first phrase for a past time in plain lower-case text, with where it starts and ends."""
    for pattern, read in _COMPILED:
        for found in pattern.finditer(text):
            lead = text[: found.start()]
            # "A table for Friday" is ahead; "what I searched for yesterday" is not.
            is_ahead = _AHEAD.search(lead) and not re.search(r"(?:ed|ing|did (?:i|we) (?:search|look)) for $", lead)
            if not is_ahead and (readings := read(found, today)):
                return readings, found.start(), found.end()
    return None
