"""Finds values that are certainly of a slot's type: a product's attribute, a size, a day, a time, a page's option."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from asusual.core.text.matching import contains_phrase, singular_words
from asusual.core.vocabulary import find_meaning
from asusual.memory.habits.purchases import PRODUCT_KEY
from asusual.memory.things.titles import KIND_ATTRIBUTE, NAME_ATTRIBUTE
from asusual.nodes.extractor.offline.slot_filling.candidates import ValueCandidate, group_into_candidates
from asusual.nodes.extractor.offline.slot_filling.observations import WeightedEvent, count_days
from asusual.nodes.parsing.amounts import CLOCK_TIME
from asusual.nodes.parsing.parts.slots import PreferenceSlot, value_type_of
from asusual.nodes.parsing.scanner import WORD, compile_pattern, contains_pattern, matches_pattern, vocabulary_phrases

_LETTER_SIZE = rf"(?:(?:\d?x{{1,3}}-?|extra )?(?:{'|'.join(vocabulary_phrases('history_text.letter_sizes'))})|\dx)\b"
# In order of priority: an explicit size ("size 9", ", XL", "32x34"), an amount with a unit ("500 ml"), which may
# measure something else, and a bare half size ("10.5").
_SIZE_PATTERNS = (
    rf"(?<=size )(?:[\d.]*\d|{_LETTER_SIZE})|(?<=, ){_LETTER_SIZE}(?=[,/]|$)|(?<![\w$.,:])\d\dW? ?x ?\d\dL?\b",
    r"(?<![\w$.,:])\d+(?:\.\d+)?[ -]?@amounts.units.size",
    r"(?<![\w$.,:])\d\d?\.5\b(?! stars?|/)",
)
# "without nuts", "gluten-free", but not "free shipping".
_EXCLUSION = (
    rf"@excluding (?:an? |any )?(?P<after>{WORD})"
    r"|(?P<before>[^\W\d_]+)[ -](?:free\b(?! (?:ship|deliv|return|cancel))|@exclusion_suffixes)"
)
# The hour at which each part of the day ends.
_DAYPARTS = ((5, "night"), (12, "morning"), (17, "afternoon"), (21, "evening"), (24, "night"))


def attribute_candidates(slot: PreferenceSlot, observations: Sequence[WeightedEvent]) -> list[ValueCandidate]:
    candidates = group_into_candidates(
        (text, observation) for observation in observations for text in _find_values(slot, observation)
    )
    if (
        slot.value_type == "time"
        and not slot.options
        and not any(count_days(candidate.support) > 1 for candidate in candidates)
    ):
        # Times that differ may still fall in one part of the day.
        candidates = (
            group_into_candidates(
                (part, observation) for observation in observations if (part := _daypart(observation.text))
            )
            or candidates
        )
    for candidate in candidates:
        candidate.op = "not" if slot.value_type == "avoid" else "eq"
        if (
            slot.value_type == "size"
            and not slot.options
            and matches_pattern(str(candidate.value), r"[1-9]\d?(?:\.5)?")
        ):
            candidate.value = float(str(candidate.value))
    return [candidate.with_signals(given=1) for candidate in candidates]


def product_candidates(observations: Sequence[WeightedEvent]) -> list[ValueCandidate]:
    """Returns the products themselves as candidates, for a request such as "my usual coffee"."""
    return [
        replace(candidate, key=PRODUCT_KEY).with_signals(given=1)
        for candidate in group_into_candidates((observation.text, observation) for observation in observations)
    ]


def contains_size(text: str) -> bool:
    return any(contains_pattern(f", {text}", shape) for shape in _SIZE_PATTERNS)


def names_attribute(name: str, key: str) -> bool:
    """Returns whether a slot with this name asks for the attribute `key`, in British or American spelling."""
    name_meaning, key_meaning = (find_meaning(text, "filters.synonyms") for text in (name, key))
    same_word = singular_words(key.replace("our", "or")) == singular_words(name.replace("our", "or"))[-1:]
    return (
        same_word or (name_meaning == key_meaning and name_meaning in ("brand", "colour")) or key == value_type_of(name)
    )


def _find_values(slot: PreferenceSlot, observation: WeightedEvent) -> list[str]:
    text, attributes = observation.text, observation.event.attributes
    attribute_values = [
        value
        for key, value in attributes.items()
        if key not in (KIND_ATTRIBUTE, NAME_ATTRIBUTE) and names_attribute(slot.name, key)
    ]
    if slot.options:
        return [option for option in slot.options if contains_phrase(" ".join(attribute_values) or text, option)]
    if attribute_values:
        return attribute_values
    if slot.value_type == "size":
        return next(filter(None, (_find_all(shape, text)[:1] for shape in _SIZE_PATTERNS)), [])
    if slot.value_type == "day":
        days = vocabulary_phrases("calendar.weekdays")
        return [day.title() for day in days if re.search(rf"\b(?:(?i:{day}s?)|{day[:3].title()})\b", text)]
    if slot.value_type == "time":
        # "7:00 to 9 am" and "7-9 am" are one value.
        times = _find_all(rf"{CLOCK_TIME}|@calendar.dayparts", text)
        return [re.sub(r":00(?=.*[ap]\.?m)", "", time.replace(" to ", "-"), flags=re.IGNORECASE) for time in times]
    return list(_excluded_words(text)) if slot.value_type == "avoid" else []


def _find_all(template: str, text: str) -> list[str]:
    return [match[0] for match in compile_pattern(template).finditer(text)]


def _excluded_words(text: str) -> Iterator[str]:
    words = (match["after"] or match["before"] for match in compile_pattern(_EXCLUSION).finditer(text))
    return (word for word in words if not contains_pattern(word, r"^(?:@grammar|\d)"))


def _daypart(text: str) -> str | None:
    """Returns the part of the day that the text names or implies: "7-9 am" gives "morning"."""
    if named := compile_pattern(r"\b(?:morning|afternoon|evening)").search(text):
        return named[0].lower()
    if clock := compile_pattern(r"\b(\d\d?)(?::\d\d)?(?:(?:-| to )[\d:]+)? ?([ap])\.?m\b").search(text):
        hour = int(clock[1]) % 12 + (12 if clock[2].lower() == "p" else 0)
        return next(part for end, part in _DAYPARTS if hour < end)
    return None
