"""Values that are known by their shape: sizes, times and days."""

import re
from collections.abc import Iterator, Sequence

from asusual.core.text import mentions
from asusual.nodes.extractor.filling.phrases import Mention, Phrase, gather
from asusual.nodes.extractor.filling.testimony import Testimony
from asusual.nodes.reading.amounts import CLOCK
from asusual.nodes.reading.sentence import holds, pattern, phrases

_SIZE = (
    r"(?<![\w$.,:])(?:\d\dW? ?x ?\d\dL?\b|\d+(?:\.\d+)?[ -]?@amounts.units.size"
    r"|(?<=size )(?:[\d.]*\d|@evidence.letter_sizes)"
    r"|\d\d?\.5\b(?! stars?|/)|(?<=, )@evidence.letter_sizes(?=,|$))"
)
_DAYPARTS = ((5, "night"), (12, "morning"), (17, "afternoon"), (21, "evening"), (24, "night"))


def shaped(sort: str, testimony: Sequence[Testimony], request: str) -> list[Phrase]:
    """The values of that sort, the weightiest first; none if it has no shape."""
    if sort == "size":
        return gather(_matches(testimony, _SIZE))
    if sort == "day":
        return gather(_days(testimony))
    if sort != "time":
        return []
    # The user's own words for a time are more exact than a part of the day worked out from the clock.
    spoken = [
        each for each in gather(_matches(testimony, rf"{CLOCK}|@evidence.dayparts")) if not mentions(request, each.text)
    ]
    if recurring := [each for each in spoken if len(each.mentions) > 1]:
        return recurring
    parts = gather(_dayparts(testimony))
    for window in (each for each in spoken if holds(each.text, r"\d.*(?:-| to )\d|^(?:after|before|early|late)")):
        # A window that was typed once is borne out by what was then done at that time of day.
        alike = [each for part in parts if part.text == _daypart(window.text) for each in part.mentions]
        others = [each._replace(spelling=window.text) for each in alike if each.source not in window.support]
        if others:
            return [Phrase(window.key, window.mentions + others)]
    return parts or spoken


def _matches(testimony: Sequence[Testimony], template: str) -> Iterator[Mention]:
    for source in testimony:
        yield from (Mention(found[0], source) for found in pattern(template).finditer(source.text))


def _days(testimony: Sequence[Testimony]) -> Iterator[Mention]:
    for source in testimony:
        for day in phrases("evidence.weekdays"):
            if re.search(rf"\b(?:(?i:{day}s?)|{day[:3].title()})\b", source.text):
                yield Mention(day.title(), source)


def _dayparts(testimony: Sequence[Testimony]) -> Iterator[Mention]:
    return (Mention(part, source) for source in testimony if (part := _daypart(source.text)))


def _daypart(text: str) -> str | None:
    if named := pattern(r"\b(?:morning|afternoon|evening)").search(text):
        return named[0].lower()
    if clock := pattern(r"\b(\d\d?)(?::\d\d)?(?:(?:-| to )[\d:]+)? ?([ap])\.?m\b").search(text):
        hour = int(clock[1]) % 12 + 12 * (clock[2].lower() == "p")
        return next(part for end, part in _DAYPARTS if hour < end)
    return None
