"""Values that are certainly of a slot's sort: a thing's own attribute, a size, a day, a time, a page's option."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from asusual.core.text import mentions, stems
from asusual.core.vocabulary import sense
from asusual.memory.habits.orders import PRODUCT
from asusual.memory.things.titles import KIND, NAME
from asusual.nodes.extractor.filling.candidates import Candidate, gather
from asusual.nodes.extractor.filling.observations import Observation, days_of
from asusual.nodes.reading.allusions import Slot, sort_of
from asusual.nodes.reading.amounts import CLOCK
from asusual.nodes.reading.sentence import WORD, holds, is_a, pattern, phrases

_LETTERS = rf"(?:(?:\d?x{{1,3}}-?|extra )?(?:{'|'.join(phrases('evidence.letter_sizes'))})|\dx)\b"
# A size that is called one, or stands as a variant, comes before an amount, which may be of anything.
_SIZES = (
    rf"(?<=size )(?:[\d.]*\d|{_LETTERS})|(?<=, ){_LETTERS}(?=[,/]|$)|(?<![\w$.,:])\d\dW? ?x ?\d\dL?\b",
    r"(?<![\w$.,:])\d+(?:\.\d+)?[ -]?@amounts.units.size",
    r"(?<![\w$.,:])\d\d?\.5\b(?! stars?|/)",
)
_REFUSAL = (
    rf"@excluding (?:an? |any )?(?P<after>{WORD})"
    r"|(?P<before>[^\W\d_]+)[ -](?:free\b(?! (?:ship|deliv|return|cancel))|@excluded)"
)
_DAYPARTS = ((5, "night"), (12, "morning"), (17, "afternoon"), (21, "evening"), (24, "night"))


def values_for(slot: Slot, observations: Sequence[Observation]) -> list[Candidate]:
    found = gather((text, each) for each in observations for text in _values(slot, each))
    if slot.sort == "time" and not slot.options and not any(days_of(each.support) > 1 for each in found):
        # Times that differ may still fall in one part of the day.
        found = gather((part, each) for each in observations if (part := _daypart(each.text))) or found
    for candidate in found:
        candidate.op = "not" if slot.sort == "avoid" else "eq"
        if slot.sort == "size" and not slot.options and is_a(str(candidate.value), r"[1-9]\d?(?:\.5)?"):
            candidate.value = float(str(candidate.value))
    return [each.counted(given=1) for each in found]


def products_for(observations: Sequence[Observation]) -> list[Candidate]:
    """For "my usual coffee", which asks for the product itself."""
    return [replace(each, key=PRODUCT).counted(given=1) for each in gather((it.text, it) for it in observations)]


def holds_size(text: str) -> bool:
    return any(holds(f", {text}", shape) for shape in _SIZES)


def names_attribute(name: str, key: str) -> bool:
    """Whether a slot of that name asks for that attribute, in whichever spelling."""
    ours, theirs = (sense(each, "request.synonyms") for each in (name, key))
    same_word = stems(key.replace("our", "or")) == stems(name.replace("our", "or"))[-1:]
    return same_word or (ours == theirs and ours in ("brand", "colour")) or key == sort_of(name)


def _values(slot: Slot, observation: Observation) -> list[str]:
    text, attributes = observation.text, observation.event.attributes
    given = [value for key, value in attributes.items() if key not in (KIND, NAME) and names_attribute(slot.name, key)]
    if slot.options:
        return [option for option in slot.options if mentions(" ".join(given) or text, option)]
    if given:
        return given
    if slot.sort == "size":
        return next(filter(None, (_matches(shape, text)[:1] for shape in _SIZES)), [])
    if slot.sort == "day":
        days = phrases("evidence.weekdays")
        return [day.title() for day in days if re.search(rf"\b(?:(?i:{day}s?)|{day[:3].title()})\b", text)]
    if slot.sort == "time":
        # "7:00 to 9 am" and "7-9 am" are one value.
        times = _matches(rf"{CLOCK}|@evidence.dayparts", text)
        return [re.sub(r":00(?=.*[ap]\.?m)", "", each.replace(" to ", "-"), flags=re.IGNORECASE) for each in times]
    return list(_refused(text)) if slot.sort == "avoid" else []


def _matches(template: str, text: str) -> list[str]:
    return [found[0] for found in pattern(template).finditer(text)]


def _refused(text: str) -> Iterator[str]:
    words = (found["after"] or found["before"] for found in pattern(_REFUSAL).finditer(text))
    return (word for word in words if not holds(word, r"^(?:@grammar|\d)"))


def _daypart(text: str) -> str | None:
    if named := pattern(r"\b(?:morning|afternoon|evening)").search(text):
        return named[0].lower()
    if clock := pattern(r"\b(\d\d?)(?::\d\d)?(?:(?:-| to )[\d:]+)? ?([ap])\.?m\b").search(text):
        hour = int(clock[1]) % 12 + 12 * (clock[2].lower() == "p")
        return next(part for end, part in _DAYPARTS if hour < end)
    return None
