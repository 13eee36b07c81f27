"""A request for directions: from where, to where and by what means."""

import re

from asusual.core.constraints import Constraint
from asusual.core.meanings import travel_meaning
from asusual.nodes.reading.allusions import Slot
from asusual.nodes.reading.sentence import WORD, Sentence, holds, is_a, pattern
from asusual.nodes.reading.statements import stated

# In lower case these end a place's name; capitalised, they are part of it.
_NOT_A_NAME = r"@grammar|(?-i:@dates|@excluding|@operators|(?:using|taking|travell?ing)\b|@travel.modes*(?! st))"
_PLACE = rf"(?P<article>the )?(?P<place>(?!{_NOT_A_NAME}){WORD}(?: (?:of )?(?!{_NOT_A_NAME}|@routing){WORD}){{0,5}})"
_MOVING = (
    r"\b(?:go|going|get|travel) from \w[^.?!]* to \w"
    r"|@travel.modes*(?: me| over| down| back)? (?:to|from|home)\b|\b(?:by|on) @travel.modes*"
)
_REFUSED = r"(?:\bnot|\bno|n't|cant|instead of|rather than|without)(?: \w+){0,2}"
_OWN_PLACES = r"home|work|my (?:house|place|flat|office)"


def is_journey(sentence: Sentence) -> bool:
    has_end = sentence.find(r"\b(?:to|from|home)\b")
    return bool(has_end and sentence.find(rf"@routing|{_MOVING}") and not sentence.find("@not_journeys|@keep.places*"))


def take_journey(sentence: Sentence) -> tuple[list[Constraint], list[Slot]]:
    """The ends and the mode that are named, and a slot for an end that only the user knows, such as "home"."""
    sentence.take_first(r"\bon (?:the|a) map\b")
    constraints, slots = [], []
    for end, template in (
        ("from", rf"\bfrom (?P<place>{_OWN_PLACES})\b"),
        ("to", rf"\b(?:to |(?=home))(?P<place>{_OWN_PLACES})\b"),
    ):
        if own := sentence.take_first(template):
            slots.append(Slot(own["place"].lower().removeprefix("my "), "choice", own.start(), end))
    goals = [found for found in sentence.each(rf"\bto (?={_PLACE})") if not _is_verb(found)]
    origin = sentence.find(rf"@leaving {_PLACE}") or (_bare_origin(sentence, goals[-1].start()) if goals else None)
    for key, found in (("from", origin), ("to", goals[-1] if goals else None)):
        if found:
            sentence.take(*found.span("place"))
            constraints.append(stated("location", key, found["place"]))
    modes = [
        found
        for found in sentence.each("@travel.modes*")
        if not sentence.follows(found.start(), _REFUSED)
        if not holds(sentence.rest[found.end() :], r"^ (?:is|has|got|@mishaps)\b")
    ]
    for mode in modes[-1:]:
        sentence.take(*mode.span())
        constraints.append(stated("mode", "mode", travel_meaning(mode[0]) or mode[0]))
    return constraints, slots


def _is_verb(found: re.Match[str]) -> bool:
    """The "to" of "I want to plan..." leads nowhere."""
    return not found["article"] and found["place"][0].islower() and holds(found["place"], r"^(?:@verbs|@going)")


def _bare_origin(sentence: Sentence, position: int) -> re.Match[str] | None:
    """The first place of "A to B"."""
    found = pattern(rf"(?:^|[.,;:!?] |@routing (?:for )?|@travel.modes* ){_PLACE} $").search(sentence.rest, 0, position)
    if found is None or holds(f"{found['place']} to", r"@routing|(?:^| )(?:@going|@wanting) to$"):
        return None
    return None if is_a(found["place"], r"@verbs|(?-i:@travel.modes*)") else found
