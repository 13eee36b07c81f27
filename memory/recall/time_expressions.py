"""Whether a request points back to something seen, and to what time, in the user's own time zone."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from asusual.core.text.matching import singularise
from asusual.core.text.strings import collapse_whitespace
from asusual.core.vocabulary import contains_listed_phrase, word_list, word_table
from asusual.memory.recall.date_phrases import (
    COUNT_PATTERN,
    ORDINALS,
    WEEKDAY_PATTERN,
    WEEKDAYS,
    DateInterpretations,
    DateRange,
    find_date_phrase,
    parse_count_range,
    regex_alternatives,
    single_day,
    table_by_spelling,
)

# Longer than anything a person types; a pasted page must not be searched for dates.
MAX_PARSED_REQUEST_CHARS = 2000
# How far "before Easter" reaches at first, and at most.
NEAR_DAYS, FAR_DAYS = 14, 90

_HOURS_BY_DAY_PART = {
    name: (int(start), int(end)) for name, (start, end) in table_by_spelling("calendar.hours").items()
}
_DAY_PART = rf"(?P<edge>early |late )?(?:in the |at |around |over |during )?(?P<part>{regex_alternatives(_HOURS_BY_DAY_PART)})s?"
_CLOCK_TIME = r"\b(?:at|around|about) (?P<hour>\d\d?)(?::\d\d(?! ?[ap]m)|(?::\d\d)? ?(?P<half>[ap])m)\b"
_OFFSET_PREFIX = rf"\b(?:(?:the|(?P<count>{COUNT_PATTERN})) )?(?P<unit>day|night|weekend|week|{WEEKDAY_PATTERN})s? (?P<way>before|after) $"
_EARLY_MID_LATE_PREFIX = (
    r"\b(?:the )?(?P<third>early|earlier|beginning|start|mid|middle|late|end)(?: in| of)? (?:last |this )?$"
)
_NTH_PREFIX = rf"\b(?:the )?(?P<nth>{regex_alternatives(ORDINALS)}|last) (?P<unit>day|weekend|week|half|{WEEKDAY_PATTERN}) (?:of|in) $"

PAST_ACTIVITY_VERBS = regex_alternatives(
    [
        *word_list("recall.browse_verbs"),
        *(verb for verbs in word_table("recall.action_verbs").values() for verb in verbs),
    ]
)
_AUXILIARIES = "was|were|had|have|been|just|last|first|also|recently|previously|already|once|almost|nearly|briefly|kept"
PAST_ACTIVITY_CLAUSE = re.compile(
    rf"\b(?:(?:i|we|id|ive|weve) (?:(?:{_AUXILIARIES}) )*(?P<verb>{PAST_ACTIVITY_VERBS})|(?:did|was|were) (?:i|we) \w+)\b"
)
"""A person telling of what they did: "I was reading", "did I open"."""
_GO_BACK_PHRASE = re.compile(
    r"\b(?:reopen|re open|revisit|(?:go|me|get|head|jump|us) back to|bring back|return to (?:the|that|my)"
    r"|(?:one|page) before (?:that|last)|(?:last|previous) (?:page|search|route)|(?:recently|last) (?:viewed|visited)"
    r"|(?:as|how|where) i (?:left|had) (?:it|them|off)"
    r"|(?:that|those) [\w ]{1,40} (?:again|from (?:earlier|before)))\b"
)
_NEW_TASK = re.compile(
    r"\b(?:(?<!ed )(?<!ing )(?<!search )for|with|like|than) (?:it|them|that|those)\b"
    r"|\b(?:similar|cheaper|alternatives?)\b"
    r"|\b(?:find|get|show|buy|order|need|want|search for|look for)(?: me)? (?:an?|some|another|new|more|other)\b"
)
# Any day will do to tell whether there is a date, so long as it is after them all.
_FAR_FUTURE_DAY = date(2999, 6, 15)


class TimeRange(NamedTuple):
    start: datetime
    end: datetime


@dataclass
class TimeExpression:
    interpretations: list[list[TimeRange]]
    """Likeliest first. One reading may be several spans, such as the Sundays of a month."""
    phrase: str
    remaining_text: str
    """The request without those words."""


def normalise_request(text: str) -> str:
    """Lower case, without apostrophes or hyphens in words."""
    text = re.sub(r"['’]|(?<=\bst)\.", "", text[:MAX_PARSED_REQUEST_CHARS].lower())
    text = re.sub(r"(?<=\b[a-z]{3})\.(?= \d)", "", text)
    return collapse_whitespace(re.sub(r"(?<=[a-z])-(?=[a-z])", " ", text))


def refers_to_past_page(text: str) -> bool:
    """True of "the lamp I saw on Monday"; false of "a lamp, from the shop I used last time"."""
    text = normalise_request(text)
    if _GO_BACK_PHRASE.search(text) or any(
        _clause_refers_to_page(text, told) for told in PAST_ACTIVITY_CLAUSE.finditer(text)
    ):
        return True
    if not (found := find_date_phrase(text, _FAR_FUTURE_DAY)):
        return False
    lead, phrase = text[: found[1]], text[found[1] : found[2]]
    if re.search(r"\bsame (?:\w+ ){1,2}as (?:on |in |last )?$", lead) and contains_listed_phrase(lead, "recall.views"):
        return True
    if (
        contains_listed_phrase(text, "recall.ranking")
        or contains_listed_phrase(text, "recall.habitual")
        or re.search(r"\b(?:like|as|today)", lead + phrase)
    ):
        return False
    is_possessive = phrase.endswith(("days", "weeks", "weekends", "months")) and not lead.endswith("on ")
    named = re.search(r"\b(that|those|my|the)(?: \w+){0,4} (\w+) from (?:\w+ ){0,4}$", lead)
    # "The posts from last week" asks a site for its own.
    is_from = named and (
        named[1] != "the" or not named[2].endswith("s") or not contains_listed_phrase(named[2], "recall.published")
    )
    return bool(is_from or (is_possessive and text[found[2] :].strip(" .?!")))


def _clause_refers_to_page(text: str, told: re.Match[str]) -> bool:
    before = re.split(r"[.;?!,]", text[: told.start()])[-1]
    clause, *later = re.split(r"[.;?!,]", text[told.start() :])
    heads = [singularise(word) for word in before.split() if word not in ("that", "which", "the", "one", "ones", "to")]
    if (
        contains_listed_phrase(clause, "recall.habitual")
        or contains_listed_phrase(before, "recall.similarity")
        or _describes_preference(heads, clause)
    ):
        return False
    # "The lamp I saw" names one page. "I bought a lamp; find bulbs for it" only sets the scene.
    if re.search(r"\b(?:the|that|those|what|whats|whatever|which|where)\b", before):
        return True
    rest = text[told.end() :]
    if _NEW_TASK.search(rest):
        return False
    is_dated = bool(
        find_date_phrase(text, _FAR_FUTURE_DAY) or re.search(r"\b(?:ago|back|earlier|again|before|after)\b", text)
    )
    if not is_dated and re.search(r"ing (?:for|of|to|about getting)\b", clause):
        return False
    asks = re.search(r"\b(?:again|back|that|those|it|them|there|which|what)\b", rest)
    return bool(asks or (is_dated and re.search(r"\bthe\b", " ".join(later))))


def _describes_preference(heads: list[str], clause: str) -> bool:
    """Whether the clause tells how a thing was done, rather than which page was seen."""
    head = heads[-1] if heads else ""
    if head == "where":
        return len(heads) > 1 and contains_listed_phrase(clause, "recall.action_verbs.keep")
    # "The shop I used" is a preference; "the shop I saw on Monday" is a page.
    is_seen = head in word_list("recall.site_nouns") and re.search(
        r"\b(?:saw|look|visit|open|found|brows|was on)", clause
    )
    return head in (*word_list("recall.traits"), *word_list("recall.site_nouns")) and not (
        is_seen and find_date_phrase(clause, _FAR_FUTURE_DAY)
    )


def parse_time_expression(text: str, now: datetime) -> TimeExpression | None:
    """The past time that the text names. `now` carries the time zone."""
    text = normalise_request(text)
    if found := re.search(rf"\b(?P<count>{COUNT_PATTERN}) (?P<unit>minute|hour)s? (?:ago|back)\b|\bjust now\b", text):
        unit = timedelta(hours=1) if found["unit"] == "hour" else timedelta(minutes=1)
        least, most = parse_count_range(found["count"] or "5")
        utc, slack = now.astimezone(UTC), max(unit * most / 2, timedelta(minutes=15))
        spans = [
            [TimeRange(utc - unit * most - slack, utc - unit * least + slack)],
            [TimeRange(utc - 3 * unit * most, utc)],
        ]
        return TimeExpression(spans, found[0], text.replace(found[0], " "))
    if not (phrase := find_date_phrase(text, now.date())):
        return None
    readings, start, end = _parse_between(text, phrase[1], phrase[2], now.date()) or phrase
    readings, start = _apply_qualifier(readings, text[:start], now.date())
    words, before, after = text[start:end], text[:start], text[end:]
    rest = f"{before}\0{after}"
    weekday = re.search(
        rf"\b({WEEKDAY_PATTERN})s?\b(?=(?: \w+){{0,2}} ?\0)|\0(?: \w+){{0,2}} ({WEEKDAY_PATTERN})\b", rest
    )
    if weekday:
        name = weekday[1] or weekday[2]
        words, rest = f"{name}, {words}", rest.replace(name, "", 1)
    groups = [_weekdays_in(days, WEEKDAYS[name]) if weekday else [days] for days in readings]
    hours, said, rest = _parse_time_of_day(rest)
    zone = now.tzinfo or UTC
    whole = [[to_time_range(days, zone) for days in group] for group in groups if group]
    if hours:
        parts = [
            [to_time_range(single_day(day), zone, hours) for days in group for day in _dates_in(days)]
            for group in groups
        ]
        whole = [*(part for part in parts if part), *whole[:1]]
    return TimeExpression(whole, f"{words.strip()} {said}".strip(), rest.replace("\0", " ")) if whole else None


def to_time_range(days: DateRange, zone: tzinfo, hours: tuple[int, int] = (0, 24)) -> TimeRange:
    first, last = (datetime.combine(day, time(), zone) for day in days)
    return TimeRange(first + timedelta(hours=hours[0]), last + timedelta(hours=hours[1]))


def _dates_in(days: DateRange) -> list[date]:
    return [days.first + timedelta(offset) for offset in range((days.last - days.first).days + 1)]


def _weekdays_in(days: DateRange, weekday: int) -> list[DateRange]:
    """A date outranks a weekday that disagrees with it."""
    return [single_day(day) for day in _dates_in(days) if day.weekday() == weekday] or [days]


def _parse_between(text: str, start: int, end: int, today: date) -> tuple[DateInterpretations, int, int] | None:
    """Both ends of "between ... and ...", if the phrase found is one of them."""
    if not (between := re.search(r"\bbetween (.+?) and ", text)) or not between.start() < start <= between.end() + 4:
        return None
    second = find_date_phrase(text[between.end() - 4 :], today)
    first = second and find_date_phrase(f"from {between[1]}", second[0][0].last)
    if not (first and second):
        return None
    return [DateRange(first[0][0].first, second[0][0].last)], between.start(), max(end, between.end() - 4 + second[2])


def shift_date_range(days: DateRange, unit: str, way: str, count: str | None = None) -> DateRange:
    """Where "the week after" or "two days before" falls."""
    sign, edge = (-1, days.first) if way == "before" else (1, days.last)
    least, most = parse_count_range(count or "1")
    if unit in WEEKDAYS or unit == "weekend":
        wanted = WEEKDAYS.get(unit, 6 if way == "before" else 5)
        least = (sign * (wanted - edge.weekday()) - 1) % 7 + 1 + 7 * (least - 1)
        most = least + (unit == "weekend")
    elif unit == "week":
        least, most = (7 * least - 3, 7 * most + 3) if count else (1, 7)
    return DateRange(*sorted((edge + timedelta(sign * least), edge + timedelta(sign * most))))


def _apply_qualifier(readings: DateInterpretations, lead: str, today: date) -> tuple[DateInterpretations, int]:
    """Applies the words that stand before the phrase. Returns where they start."""
    days = readings[0]
    if found := re.search(_OFFSET_PREFIX, lead):
        moved = shift_date_range(days, found["unit"], found["way"], found["count"])
        return [moved, moved.widened(2, 2)] if found["unit"] == "week" else [moved], found.start()
    if (found := re.search(_NTH_PREFIX, lead)) and (part := _nth_part(days, found["nth"], found["unit"])):
        return [part], found.start()
    if (found := re.search(_EARLY_MID_LATE_PREFIX, lead)) and days.first < days.last:
        third, which = ((days.last - days.first).days + 1) // 3, found["third"]
        if which == "earlier":
            return readings, found.start()
        others = len(_dates_in(days)) - max(third, 1)
        cut = (third, third) if "mid" in which else (others, 0) if which in ("late", "end") else (0, others)
        part = days.widened(-cut[0], -cut[1])
        return [part, part.widened(third // 2, third // 2)], found.start()
    if found := re.search(r"\b(before|after|since|around|about|near) (?:last )?$", lead):
        if found[1] == "since":
            return [DateRange(days.first, today)], found.start()
        if found[1] in ("before", "after"):
            edge = shift_date_range(days, "day", found[1])
            reach = [(far, 0) if found[1] == "before" else (0, far) for far in (3, NEAR_DAYS, FAR_DAYS)]
            return [edge.widened(*far) for far in reach], found.start()
        return [days, days.widened(3, 3), days.widened(7, 7)], found.start()
    return readings, len(lead.removesuffix("last "))


def _nth_part(days: DateRange, nth: str, unit: str) -> DateRange | None:
    every = _dates_in(days)
    if unit in ("week", "half"):
        size = 7 if unit == "week" else (len(every) + 1) // 2
        some = every[-size:] if nth == "last" else every[(ORDINALS[nth] - 1) * size :][:size]
        return DateRange(some[0], some[-1]) if some else None
    starts = every if unit == "day" else [day for day in every if day.weekday() == WEEKDAYS.get(unit, 5)]
    chosen = starts[-1:] if nth == "last" else starts[ORDINALS[nth] - 1 :]
    return single_day(chosen[0]).widened(0, int(unit == "weekend")) if chosen else None


def _parse_time_of_day(rest: str) -> tuple[tuple[int, int] | None, str, str]:
    """The time of day beside the phrase, whose place is marked by a NUL; its words; and the text without them."""
    rest = re.sub(r"\b(early|late) (?:on )?\0 ?", "\0\\1 ", rest)
    patterns = (
        rf"\0 ?{_DAY_PART}\b",
        rf"\b{_DAY_PART} (?:of |on )?\0",
        rf"\b(?=(?:early |late )?(?:in the|at) ){_DAY_PART}\b",
    )
    part = next((found for pattern in patterns if (found := re.search(pattern, rest))), None)
    hours, said = None, ""
    if part:
        start, end = _HOURS_BY_DAY_PART[part["part"]]
        half = (end - start) // 2 if part["part"] != "night" else 4
        hours = {"early ": (start, start + half + 1), "late ": (start + half - 1, end)}.get(part["edge"], (start, end))
        said, rest = part[0].replace("\0", "").strip(), rest.replace(part[0], " ")
    if (clock := re.search(_CLOCK_TIME, rest)) and int(clock["hour"]) < 24:
        hour = int(clock["hour"]) % 12 + (12 if clock["half"] == "p" else 0) if clock["half"] else int(clock["hour"])
        hours, said, rest = (hour - 1, hour + 2), clock[0], rest.replace(clock[0], " ")
    return hours, said, rest
