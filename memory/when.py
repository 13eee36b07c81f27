"""Whether a request points back to something seen, and to what time, in the user's own time zone."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from asusual.core.text import singular
from asusual.core.vocabulary import says, senses, terms
from asusual.memory.recall.days import (
    COUNT,
    ORDINALS,
    WEEKDAY,
    WEEKDAYS,
    Days,
    Readings,
    count_in,
    find_days,
    one_day,
    one_of,
    spelled,
)

# Longer than anything a person types; a pasted page must not be searched for dates.
LONGEST_REQUEST = 2000
# How far "before Easter" reaches at first, and at most.
NEAR_DAYS, FAR_DAYS = 14, 90

_HOURS = {name: (int(start), int(end)) for name, (start, end) in spelled("calendar.hours").items()}
_PART = rf"(?P<edge>early |late )?(?:in the |at |around |over |during )?(?P<part>{one_of(_HOURS)})s?"
_CLOCK = r"\b(?:at|around|about) (?P<hour>\d\d?)(?::\d\d(?! ?[ap]m)|(?::\d\d)? ?(?P<half>[ap])m)\b"
_SHIFT = rf"\b(?:(?:the|(?P<count>{COUNT})) )?(?P<unit>day|night|weekend|week|{WEEKDAY})s? (?P<way>before|after) $"
_THIRD = r"\b(?:the )?(?P<third>early|earlier|beginning|start|mid|middle|late|end)(?: in| of)? (?:last |this )?$"
_NTH = rf"\b(?:the )?(?P<nth>{one_of(ORDINALS)}|last) (?P<unit>day|weekend|week|half|{WEEKDAY}) (?:of|in) $"

VERBS = one_of([*terms("recall.browsed"), *(verb for verbs in senses("recall.deeds").values() for verb in verbs)])
_AIDS = "was|were|had|have|been|just|last|first|also|recently|previously|already|once|almost|nearly|briefly|kept"
TOLD = re.compile(rf"\b(?:(?:i|we|id|ive|weve) (?:(?:{_AIDS}) )*(?P<verb>{VERBS})|(?:did|was|were) (?:i|we) \w+)\b")
"""A person telling of what they did: "I was reading", "did I open"."""
_RETURN = re.compile(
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
_SOME_DAY = date(2999, 6, 15)


class Span(NamedTuple):
    start: datetime
    end: datetime


@dataclass
class When:
    readings: list[list[Span]]
    """Likeliest first. One reading may be several spans, such as the Sundays of a month."""
    words: str
    rest: str
    """The request without those words."""


def plain(text: str) -> str:
    """Lower case, without apostrophes or hyphens in words."""
    text = re.sub(r"['’]|(?<=\bst)\.", "", text[:LONGEST_REQUEST].lower())
    text = re.sub(r"(?<=\b[a-z]{3})\.(?= \d)", "", text)
    return " ".join(re.sub(r"(?<=[a-z])-(?=[a-z])", " ", text).split())


def points_back(text: str) -> bool:
    """True of "the lamp I saw on Monday"; false of "a lamp, from the shop I used last time"."""
    text = plain(text)
    if _RETURN.search(text) or any(_tells_of_a_page(text, told) for told in TOLD.finditer(text)):
        return True
    if not (found := find_days(text, _SOME_DAY)):
        return False
    lead, phrase = text[: found[1]], text[found[1] : found[2]]
    if re.search(r"\bsame (?:\w+ ){1,2}as (?:on |in |last )?$", lead) and says(lead, "recall.views"):
        return True
    if (
        says(text, "recall.ranking")
        or says(text, "recall.habitual")
        or re.search(r"\b(?:like|as|today)", lead + phrase)
    ):
        return False
    is_possessive = phrase.endswith(("days", "weeks", "weekends", "months")) and not lead.endswith("on ")
    named = re.search(r"\b(that|those|my|the)(?: \w+){0,4} (\w+) from (?:\w+ ){0,4}$", lead)
    # "The posts from last week" asks a site for its own.
    is_from = named and (named[1] != "the" or not named[2].endswith("s") or not says(named[2], "recall.published"))
    return bool(is_from or (is_possessive and text[found[2] :].strip(" .?!")))


def _tells_of_a_page(text: str, told: re.Match[str]) -> bool:
    before = re.split(r"[.;?!,]", text[: told.start()])[-1]
    clause, *later = re.split(r"[.;?!,]", text[told.start() :])
    heads = [singular(word) for word in before.split() if word not in ("that", "which", "the", "one", "ones", "to")]
    if says(clause, "recall.habitual") or says(before, "recall.likeness") or _is_trait(heads, clause):
        return False
    # "The lamp I saw" names one page. "I bought a lamp; find bulbs for it" only sets the scene.
    if re.search(r"\b(?:the|that|those|what|whats|whatever|which|where)\b", before):
        return True
    rest = text[told.end() :]
    if _NEW_TASK.search(rest):
        return False
    is_dated = bool(find_days(text, _SOME_DAY) or re.search(r"\b(?:ago|back|earlier|again|before|after)\b", text))
    if not is_dated and re.search(r"ing (?:for|of|to|about getting)\b", clause):
        return False
    asks = re.search(r"\b(?:again|back|that|those|it|them|there|which|what)\b", rest)
    return bool(asks or (is_dated and re.search(r"\bthe\b", " ".join(later))))


def _is_trait(heads: list[str], clause: str) -> bool:
    """Whether the clause tells how a thing was done, rather than which page was seen."""
    head = heads[-1] if heads else ""
    if head == "where":
        return len(heads) > 1 and says(clause, "recall.deeds.keep")
    # "The shop I used" is a preference; "the shop I saw on Monday" is a page.
    is_seen = head in terms("recall.places") and re.search(r"\b(?:saw|look|visit|open|found|brows|was on)", clause)
    return head in (*terms("recall.traits"), *terms("recall.places")) and not (is_seen and find_days(clause, _SOME_DAY))


def read_time(text: str, now: datetime) -> When | None:
    """The past time that the text names. `now` carries the time zone."""
    text = plain(text)
    if found := re.search(rf"\b(?P<count>{COUNT}) (?P<unit>minute|hour)s? (?:ago|back)\b|\bjust now\b", text):
        unit = timedelta(hours=1) if found["unit"] == "hour" else timedelta(minutes=1)
        least, most = count_in(found["count"] or "5")
        utc, slack = now.astimezone(UTC), max(unit * most / 2, timedelta(minutes=15))
        spans = [[Span(utc - unit * most - slack, utc - unit * least + slack)], [Span(utc - 3 * unit * most, utc)]]
        return When(spans, found[0], text.replace(found[0], " "))
    if not (phrase := find_days(text, now.date())):
        return None
    readings, start, end = _range(text, phrase[1], phrase[2], now.date()) or phrase
    readings, start = _qualified(readings, text[:start], now.date())
    words, before, after = text[start:end], text[:start], text[end:]
    rest = f"{before}\0{after}"
    weekday = re.search(rf"\b({WEEKDAY})s?\b(?=(?: \w+){{0,2}} ?\0)|\0(?: \w+){{0,2}} ({WEEKDAY})\b", rest)
    if weekday:
        name = weekday[1] or weekday[2]
        words, rest = f"{name}, {words}", rest.replace(name, "", 1)
    groups = [_weekdays_in(days, WEEKDAYS[name]) if weekday else [days] for days in readings]
    hours, said, rest = _hours_in(rest)
    zone = now.tzinfo or UTC
    whole = [[span_of(days, zone) for days in group] for group in groups if group]
    if hours:
        parts = [[span_of(one_day(day), zone, hours) for days in group for day in _each(days)] for group in groups]
        whole = [*(part for part in parts if part), *whole[:1]]
    return When(whole, f"{words.strip()} {said}".strip(), rest.replace("\0", " ")) if whole else None


def span_of(days: Days, zone: tzinfo, hours: tuple[int, int] = (0, 24)) -> Span:
    first, last = (datetime.combine(day, time(), zone) for day in days)
    return Span(first + timedelta(hours=hours[0]), last + timedelta(hours=hours[1]))


def _each(days: Days) -> list[date]:
    return [days.first + timedelta(offset) for offset in range((days.last - days.first).days + 1)]


def _weekdays_in(days: Days, weekday: int) -> list[Days]:
    """A date outranks a weekday that disagrees with it."""
    return [one_day(day) for day in _each(days) if day.weekday() == weekday] or [days]


def _range(text: str, start: int, end: int, today: date) -> tuple[Readings, int, int] | None:
    """Both ends of "between ... and ...", if the phrase found is one of them."""
    if not (between := re.search(r"\bbetween (.+?) and ", text)) or not between.start() < start <= between.end() + 4:
        return None
    second = find_days(text[between.end() - 4 :], today)
    first = second and find_days(f"from {between[1]}", second[0][0].last)
    if not (first and second):
        return None
    return [Days(first[0][0].first, second[0][0].last)], between.start(), max(end, between.end() - 4 + second[2])


def shifted(days: Days, unit: str, way: str, count: str | None = None) -> Days:
    """Where "the week after" or "two days before" falls."""
    sign, edge = (-1, days.first) if way == "before" else (1, days.last)
    least, most = count_in(count or "1")
    if unit in WEEKDAYS or unit == "weekend":
        wanted = WEEKDAYS.get(unit, 6 if way == "before" else 5)
        least = (sign * (wanted - edge.weekday()) - 1) % 7 + 1 + 7 * (least - 1)
        most = least + (unit == "weekend")
    elif unit == "week":
        least, most = (7 * least - 3, 7 * most + 3) if count else (1, 7)
    return Days(*sorted((edge + timedelta(sign * least), edge + timedelta(sign * most))))


def _qualified(readings: Readings, lead: str, today: date) -> tuple[Readings, int]:
    """Applies the words that stand before the phrase. Returns where they start."""
    days = readings[0]
    if found := re.search(_SHIFT, lead):
        moved = shifted(days, found["unit"], found["way"], found["count"])
        return [moved, moved.widened(2, 2)] if found["unit"] == "week" else [moved], found.start()
    if (found := re.search(_NTH, lead)) and (part := _nth(days, found["nth"], found["unit"])):
        return [part], found.start()
    if (found := re.search(_THIRD, lead)) and days.first < days.last:
        third, which = ((days.last - days.first).days + 1) // 3, found["third"]
        if which == "earlier":
            return readings, found.start()
        others = len(_each(days)) - max(third, 1)
        cut = (third, third) if "mid" in which else (others, 0) if which in ("late", "end") else (0, others)
        part = days.widened(-cut[0], -cut[1])
        return [part, part.widened(third // 2, third // 2)], found.start()
    if found := re.search(r"\b(before|after|since|around|about|near) (?:last )?$", lead):
        if found[1] == "since":
            return [Days(days.first, today)], found.start()
        if found[1] in ("before", "after"):
            edge = shifted(days, "day", found[1])
            reach = [(far, 0) if found[1] == "before" else (0, far) for far in (3, NEAR_DAYS, FAR_DAYS)]
            return [edge.widened(*far) for far in reach], found.start()
        return [days, days.widened(3, 3), days.widened(7, 7)], found.start()
    return readings, len(lead.removesuffix("last "))


def _nth(days: Days, nth: str, unit: str) -> Days | None:
    every = _each(days)
    if unit in ("week", "half"):
        size = 7 if unit == "week" else (len(every) + 1) // 2
        some = every[-size:] if nth == "last" else every[(ORDINALS[nth] - 1) * size :][:size]
        return Days(some[0], some[-1]) if some else None
    starts = every if unit == "day" else [day for day in every if day.weekday() == WEEKDAYS.get(unit, 5)]
    chosen = starts[-1:] if nth == "last" else starts[ORDINALS[nth] - 1 :]
    return one_day(chosen[0]).widened(0, int(unit == "weekend")) if chosen else None


def _hours_in(rest: str) -> tuple[tuple[int, int] | None, str, str]:
    """The time of day beside the phrase, whose place is marked by a NUL; its words; and the text without them."""
    rest = re.sub(r"\b(early|late) (?:on )?\0 ?", "\0\\1 ", rest)
    patterns = (rf"\0 ?{_PART}\b", rf"\b{_PART} (?:of |on )?\0", rf"\b(?=(?:early |late )?(?:in the|at) ){_PART}\b")
    part = next((found for pattern in patterns if (found := re.search(pattern, rest))), None)
    hours, said = None, ""
    if part:
        start, end = _HOURS[part["part"]]
        half = (end - start) // 2 if part["part"] != "night" else 4
        hours = {"early ": (start, start + half + 1), "late ": (start + half - 1, end)}.get(part["edge"], (start, end))
        said, rest = part[0].replace("\0", "").strip(), rest.replace(part[0], " ")
    if (clock := re.search(_CLOCK, rest)) and int(clock["hour"]) < 24:
        hour = int(clock["hour"]) % 12 + (12 if clock["half"] == "p" else 0) if clock["half"] else int(clock["hour"])
        hours, said, rest = (hour - 1, hour + 2), clock[0], rest.replace(clock[0], " ")
    return hours, said, rest
