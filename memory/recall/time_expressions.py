"""Parses the past time that a request names, such as "late on Sunday evening", into ranges in the user's time zone.

`date_phrases` finds the days. This module applies the words around them: qualifiers, weekdays and times of day.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from asusual.core.text.strings import collapse_whitespace
from asusual.memory.recall.date_phrases import (
    COUNT_PATTERN,
    ORDINALS,
    WEEKDAY_PATTERN,
    WEEKDAYS,
    DateInterpretations,
    DatePhrase,
    DateRange,
    find_date_phrase,
    parse_count_range,
    regex_alternatives,
    single_day,
    table_by_spelling,
)

# Longer than any typed request. A pasted page should not be searched for dates.
MAX_PARSED_REQUEST_CHARS = 2000
# How many days the wider interpretations of a phrase like "before Easter" reach.
NEAR_DAYS, FAR_DAYS = 14, 90

_HOURS_BY_DAY_PART = {
    name: (int(start), int(end)) for name, (start, end) in table_by_spelling("calendar.hours").items()
}
# "evening", "late at night"
_DAY_PART = (
    r"(?P<edge>early |late )?(?:in the |at |around |over |during )?"
    rf"(?P<part>{regex_alternatives(_HOURS_BY_DAY_PART)})s?"
)
# "at 14:30", "around 3 pm"
_CLOCK_TIME = r"\b(?:at|around|about) (?P<hour>\d\d?)(?::\d\d(?! ?[ap]m)|(?::\d\d)? ?(?P<half>[ap])m)\b"
# The prefixes match the text just before a date phrase: "two days before", "early in", "the first weekend of".
_OFFSET_PREFIX = (
    rf"\b(?:(?:the|(?P<count>{COUNT_PATTERN})) )?(?P<unit>day|night|weekend|week|{WEEKDAY_PATTERN})s? "
    r"(?P<way>before|after) $"
)
_EARLY_MID_LATE_PREFIX = (
    r"\b(?:the )?(?P<third>early|earlier|beginning|start|mid|middle|late|end)(?: in| of)? (?:last |this )?$"
)
_NTH_PREFIX = (
    rf"\b(?:the )?(?P<nth>{regex_alternatives(ORDINALS)}|last) (?P<unit>day|weekend|week|half|{WEEKDAY_PATTERN}) "
    r"(?:of|in) $"
)
# Stands where the date phrase was cut out of a text, so that patterns can find the words beside it as `\0`.
_GAP = "\0"


class TimeRange(NamedTuple):
    start: datetime
    end: datetime


@dataclass
class TimeExpression:
    interpretations: list[list[TimeRange]]
    """Likeliest first. One interpretation may consist of several ranges, such as the Sundays of a month."""
    phrase: str
    remaining_text: str
    """The request without the phrase."""


def is_within(moment: datetime, spans: Iterable[TimeRange]) -> bool:
    return any(start <= moment < end for start, end in spans)


def normalise_request(text: str) -> str:
    """Lower-cases a request, and removes apostrophes, hyphens in words, and the dots in "St." and "Jan. 5"."""
    text = re.sub(r"['’]|(?<=\bst)\.", "", text[:MAX_PARSED_REQUEST_CHARS].lower())
    text = re.sub(r"(?<=\b[a-z]{3})\.(?= \d)", "", text)
    return collapse_whitespace(re.sub(r"(?<=[a-z])-(?=[a-z])", " ", text))


def parse_time_expression(text: str, now: datetime) -> TimeExpression | None:
    """Returns the past time that the text names, if any. Dates are read in the time zone of `now`."""
    text = normalise_request(text)
    return _parse_hours_ago(text, now) or _parse_days(text, now)


def _parse_hours_ago(text: str, now: datetime) -> TimeExpression | None:
    """Parses "two hours ago", "a few minutes back" or "just now"."""
    match = re.search(rf"\b(?P<count>{COUNT_PATTERN}) (?P<unit>minute|hour)s? (?:ago|back)\b|\bjust now\b", text)
    if not match:
        return None
    unit = timedelta(hours=1) if match["unit"] == "hour" else timedelta(minutes=1)
    least, most = parse_count_range(match["count"] or "5")
    utc, slack = now.astimezone(UTC), max(unit * most / 2, timedelta(minutes=15))
    interpretations = [
        [TimeRange(utc - unit * most - slack, utc - unit * least + slack)],
        [TimeRange(utc - 3 * unit * most, utc)],
    ]
    return TimeExpression(interpretations, match[0], text.replace(match[0], " "))


def _parse_days(text: str, now: datetime) -> TimeExpression | None:
    """Parses a date phrase together with any qualifier, weekday and time of day beside it."""
    if not (phrase := find_date_phrase(text, now.date())):
        return None
    dates, start, end = _parse_between(text, phrase.start, phrase.end, now.date()) or phrase
    dates, start = _apply_qualifier(dates, text[:start], now.date())
    words = text[start:end]
    rest = text[:start] + _GAP + text[end:]
    groups = [[days] for days in dates]
    # A weekday within two words of the phrase narrows it: "on Tuesday last week".
    weekday = re.search(
        rf"\b({WEEKDAY_PATTERN})s?\b(?=(?: \w+){{0,2}} ?\0)|\0(?: \w+){{0,2}} ({WEEKDAY_PATTERN})\b", rest
    )
    if weekday:
        name = weekday[1] or weekday[2]
        words, rest = f"{name}, {words}", rest.replace(name, "", 1)
        groups = [_weekdays_in(days, WEEKDAYS[name]) for days in dates]
    hours, time_words, rest = _parse_time_of_day(rest)
    interpretations = _to_interpretations(groups, hours, now.tzinfo or UTC)
    if not interpretations:
        return None
    return TimeExpression(interpretations, f"{words.strip()} {time_words}".strip(), rest.replace(_GAP, " "))


def _to_interpretations(
    groups: list[list[DateRange]], hours: tuple[int, int] | None, zone: tzinfo
) -> list[list[TimeRange]]:
    """Converts each group of days to time ranges. With `hours`, the whole of the likeliest days is the last resort."""
    whole_days = [[to_time_range(days, zone) for days in group] for group in groups if group]
    if not hours:
        return whole_days
    day_parts = [
        [to_time_range(single_day(day), zone, hours) for days in group for day in _dates_in(days)] for group in groups
    ]
    return [*(ranges for ranges in day_parts if ranges), *whole_days[:1]]


def to_time_range(days: DateRange, zone: tzinfo, hours: tuple[int, int] = (0, 24)) -> TimeRange:
    first, last = (datetime.combine(day, time(), zone) for day in days)
    return TimeRange(first + timedelta(hours=hours[0]), last + timedelta(hours=hours[1]))


def _dates_in(days: DateRange) -> list[date]:
    return [days.first + timedelta(offset) for offset in range((days.last - days.first).days + 1)]


def _weekdays_in(days: DateRange, weekday: int) -> list[DateRange]:
    """Returns the days in the range that fall on the weekday, or the whole range if none does."""
    return [single_day(day) for day in _dates_in(days) if day.weekday() == weekday] or [days]


def _parse_between(text: str, start: int, end: int, today: date) -> DatePhrase | None:
    """Parses "between ... and ...", if the date phrase from `start` to `end` is one of its two ends."""
    between = re.search(r"\bbetween (.+?) and ", text)
    if not between or not between.start() < start <= between.end() + len("the "):
        return None
    # The second end keeps its "and", and the first is given a "from": a month counts only after a preposition.
    and_at = between.end() - len("and ")
    if not (second := find_date_phrase(text[and_at:], today)):
        return None
    last_day = second.interpretations[0].last
    if not (first := find_date_phrase(f"from {between[1]}", last_day)):
        return None
    days = DateRange(first.interpretations[0].first, last_day)
    return DatePhrase([days], between.start(), max(end, and_at + second.end))


def shift_date_range(days: DateRange, unit: str, way: str, count: str | None = None) -> DateRange:
    """Returns the days meant by "the week after" or "two days before" a range. `way` is "before" or "after"."""
    sign, edge = (-1, days.first) if way == "before" else (1, days.last)
    least, most = parse_count_range(count or "1")
    if unit in WEEKDAYS or unit == "weekend":
        weekday = WEEKDAYS.get(unit, 6 if way == "before" else 5)
        least = (sign * (weekday - edge.weekday()) - 1) % 7 + 1 + 7 * (least - 1)
        most = least + (unit == "weekend")
    elif unit == "week":
        least, most = (7 * least - 3, 7 * most + 3) if count else (1, 7)
    return DateRange(*sorted((edge + timedelta(sign * least), edge + timedelta(sign * most))))


def _apply_qualifier(interpretations: DateInterpretations, prefix: str, today: date) -> tuple[DateInterpretations, int]:
    """Applies a qualifier at the end of `prefix`, the text before a date phrase, such as "since" or "the end of".

    Returns the new interpretations, and the position at which the qualified phrase starts.
    """
    days = interpretations[0]
    if match := re.search(_OFFSET_PREFIX, prefix):
        moved = shift_date_range(days, match["unit"], match["way"], match["count"])
        return [moved, moved.widened(2, 2)] if match["unit"] == "week" else [moved], match.start()
    if (match := re.search(_NTH_PREFIX, prefix)) and (part := _nth_part(days, match["nth"], match["unit"])):
        return [part], match.start()
    if (match := re.search(_EARLY_MID_LATE_PREFIX, prefix)) and days.first < days.last:
        return _early_mid_or_late(interpretations, match["third"]), match.start()
    if match := re.search(r"\b(before|after|since|around|about|near) (?:last )?$", prefix):
        if match[1] == "since":
            return [DateRange(days.first, today)], match.start()
        if match[1] in ("before", "after"):
            edge = shift_date_range(days, "day", match[1])
            reach = [(far, 0) if match[1] == "before" else (0, far) for far in (3, NEAR_DAYS, FAR_DAYS)]
            return [edge.widened(*far) for far in reach], match.start()
        return [days, days.widened(3, 3), days.widened(7, 7)], match.start()
    return interpretations, len(prefix.removesuffix("last "))


def _early_mid_or_late(interpretations: DateInterpretations, word: str) -> DateInterpretations:
    """Returns the first, middle or last third of the likeliest range, and then a wider version of it."""
    if word == "earlier":  # "earlier this week" can be any part of it
        return interpretations
    days = interpretations[0]
    length = len(_dates_in(days))
    third = length // 3
    remainder = length - max(third, 1)
    if "mid" in word:
        part = days.widened(-third, -third)
    elif word in ("late", "end"):
        part = days.widened(-remainder, 0)
    else:
        part = days.widened(0, -remainder)
    return [part, part.widened(third // 2, third // 2)]


def _nth_part(days: DateRange, nth: str, unit: str) -> DateRange | None:
    """Returns the part of a range meant by "the second week of" or "the last Friday in", if it has one."""
    dates = _dates_in(days)
    if unit in ("week", "half"):
        size = 7 if unit == "week" else (len(dates) + 1) // 2
        part = dates[-size:] if nth == "last" else dates[(ORDINALS[nth] - 1) * size :][:size]
        return DateRange(part[0], part[-1]) if part else None
    starts = dates if unit == "day" else [day for day in dates if day.weekday() == WEEKDAYS.get(unit, 5)]
    chosen = starts[-1:] if nth == "last" else starts[ORDINALS[nth] - 1 :]
    return single_day(chosen[0]).widened(0, int(unit == "weekend")) if chosen else None


def _parse_time_of_day(rest: str) -> tuple[tuple[int, int] | None, str, str]:
    """Finds a time of day in a text whose date phrase has been replaced by `_GAP`.

    Returns the range of hours, the words that named it, and the text without those words.
    """
    # "Late on <Sunday> evening" becomes "<Sunday> late evening".
    rest = re.sub(r"\b(early|late) (?:on )?\0 ?", _GAP + r"\1 ", rest)
    patterns = (
        rf"\0 ?{_DAY_PART}\b",
        rf"\b{_DAY_PART} (?:of |on )?\0",
        rf"\b(?=(?:early |late )?(?:in the|at) ){_DAY_PART}\b",
    )
    part = next((match for pattern in patterns if (match := re.search(pattern, rest))), None)
    hours, words = None, ""
    if part:
        start, end = _HOURS_BY_DAY_PART[part["part"]]
        half = (end - start) // 2 if part["part"] != "night" else 4
        hours = {"early ": (start, start + half + 1), "late ": (start + half - 1, end)}.get(part["edge"], (start, end))
        words, rest = part[0].replace(_GAP, "").strip(), rest.replace(part[0], " ")
    if (clock := re.search(_CLOCK_TIME, rest)) and int(clock["hour"]) < 24:
        hour = int(clock["hour"])
        if clock["half"]:
            hour = hour % 12 + (12 if clock["half"] == "p" else 0)
        hours, words, rest = (hour - 1, hour + 2), clock[0], rest.replace(clock[0], " ")
    return hours, words, rest
