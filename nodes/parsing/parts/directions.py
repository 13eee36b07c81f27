"""A request for directions: from where, to where and by what means."""

import re

from asusual.core.constraints import Constraint
from asusual.core.vocabulary.meanings import parse_travel_mode
from asusual.nodes.parsing.parts.constraints import stated_constraint
from asusual.nodes.parsing.parts.slots import PreferenceSlot
from asusual.nodes.parsing.scanner import WORD, TextScanner, compile_pattern, contains_pattern, matches_pattern

# In lower case these end a place's name; capitalised, they are part of it.
_NOT_A_NAME = r"@grammar|(?-i:@dates|@excluding|@operators|(?:using|taking|travell?ing)\b|@travel.modes*(?! st))"
_PLACE = (
    rf"(?P<article>the )?(?P<place>(?!{_NOT_A_NAME}){WORD}(?: (?:of )?(?!{_NOT_A_NAME}|@route_phrases){WORD}){{0,5}})"
)
_TRAVEL_PHRASE = (
    r"\b(?:go|going|get|travel) from \w[^.?!]* to \w"
    r"|@travel.modes*(?: me| over| down| back)? (?:to|from|home)\b|\b(?:by|on) @travel.modes*"
)
_NEGATION_BEFORE = r"(?:\bnot|\bno|n't|cant|instead of|rather than|without)(?: \w+){0,2}"
_OWN_PLACES = r"home|work|my (?:house|place|flat|office)"


def asks_for_directions(sentence: TextScanner) -> bool:
    has_end = sentence.find(r"\b(?:to|from|home)\b")
    return bool(
        has_end
        and sentence.find(rf"@route_phrases|{_TRAVEL_PHRASE}")
        and not sentence.find("@not_routes|@keep.destinations*")
    )


def take_directions(sentence: TextScanner) -> tuple[list[Constraint], list[PreferenceSlot]]:
    """The ends and the mode that are named, and a slot for an end that only the user knows, such as "home"."""
    sentence.take_first(r"\bon (?:the|a) map\b")
    constraints, slots = [], []
    for end, template in (
        ("from", rf"\bfrom (?P<place>{_OWN_PLACES})\b"),
        ("to", rf"\b(?:to |(?=home))(?P<place>{_OWN_PLACES})\b"),
    ):
        if own := sentence.take_first(template):
            slots.append(PreferenceSlot(own["place"].lower().removeprefix("my "), "choice", own.start(), end))
    goals = [found for found in sentence.find_all(rf"\bto (?={_PLACE})") if not _is_infinitive(found)]
    origin = sentence.find(rf"@origin_phrases {_PLACE}") or (
        _find_unmarked_origin(sentence, goals[-1].start()) if goals else None
    )
    for key, found in (("from", origin), ("to", goals[-1] if goals else None)):
        if found:
            sentence.take(*found.span("place"))
            constraints.append(stated_constraint("location", key, found["place"]))
    modes = [
        found
        for found in sentence.find_all("@travel.modes*")
        if not sentence.is_preceded_by(found.start(), _NEGATION_BEFORE)
        if not contains_pattern(sentence.rest[found.end() :], r"^ (?:is|has|got|@breakage)\b")
    ]
    for mode in modes[-1:]:
        sentence.take(*mode.span())
        constraints.append(stated_constraint("mode", "mode", parse_travel_mode(mode[0]) or mode[0]))
    return constraints, slots


def _is_infinitive(found: re.Match[str]) -> bool:
    """The "to" of "I want to plan..." leads nowhere."""
    return (
        not found["article"]
        and found["place"][0].islower()
        and contains_pattern(found["place"], r"^(?:@verbs|@travel_verbs)")
    )


def _find_unmarked_origin(sentence: TextScanner, position: int) -> re.Match[str] | None:
    """The first place of "A to B"."""
    found = compile_pattern(rf"(?:^|[.,;:!?] |@route_phrases (?:for )?|@travel.modes* ){_PLACE} $").search(
        sentence.rest, 0, position
    )
    if found is None or contains_pattern(
        f"{found['place']} to", r"@route_phrases|(?:^| )(?:@travel_verbs|@want_verbs) to$"
    ):
        return None
    return None if matches_pattern(found["place"], r"@verbs|(?-i:@travel.modes*)") else found
