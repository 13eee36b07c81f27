"""Phrases that narrow the subject: "with a lid", "in green or blue"."""

import re

from asusual.core.constraints import Constraint
from asusual.nodes.reading.sentence import OPERATOR, WORD, Sentence, holds, is_a, pattern
from asusual.nodes.reading.statements import stated
from asusual.nodes.reading.subject import BREAK, Subject

# Longer runs of words are remarks, not values that a page could show.
LONGEST_QUALIFIER = 7

_VALUE = rf"(?!{BREAK}){WORD}(?:(?: (?:at|the|of))? (?!{BREAK}|today|tonight|tomorrow){WORD})*"
_PHRASE = rf"(?<![\w'-])(?:(?:this|next) (?=@dates))?{_VALUE}(?: or {_VALUE})*"
_KINDS = r"(?: (?:@containers|@request.slots*|policy|@amounts.caps|@amounts.floors))+$"
_EMPTY = r"(?:(?:@containers|@request.slots*|@praise|@amounts.caps|@amounts.floors|@hollow|@verbs)\s*)+"
_ADJECTIVE = rf"(?<![\w'-])(?!{BREAK}|@verbs|@praise){WORD}(?= ones?\b)"
_KIND_OF_LIST = rf"(?!{BREAK}|@verbs|@praise)\b({WORD}) @containers @about $"
_LINKS = r"@fitting|\b(?:with|in|from|by|near|within|during|between|that|which|who|at|on|about)\b"


def take_flags(sentence: Sentence) -> list[Constraint]:
    """States such as "in stock", which may stand anywhere, and afterthoughts such as ", unscented only"."""
    flags = list(sentence.each(rf"@flags|(?<=, )(?!{BREAK}|@verbs){WORD}(?= only\b)"))
    for found in flags:
        sentence.take(*found.span())
    return [stated("attribute", "feature", found[0]) for found in flags]


def take_qualifiers(sentence: Sentence, subject: Subject) -> list[Constraint]:
    """Those from the subject to the end of its sentence, and the adjective of "the blue one"."""
    constraints = []
    if not subject.text and (adjective := sentence.take_first(_ADJECTIVE)):
        constraints.append(stated("attribute", "feature", adjective[0]))
    kind = pattern(_KIND_OF_LIST).search(sentence.rest, 0, subject.start)
    if kind:
        sentence.take(*kind.span(1))
        constraints.append(stated("attribute", "feature", kind[1]))
    stop = pattern(r"[.!?](?:\s|$)|$").search(sentence.rest, subject.end)
    position, listing = subject.end, False
    narrows = sentence.follows(subject.start, r"\b(?:filter|narrow|limit|restrict)(?: down)?(?: the)?")
    for found in pattern(_PHRASE).finditer(sentence.rest, subject.end, stop.start() if stop else subject.end):
        link, position = sentence.rest[position : found.start()], found.end()
        listing = _qualifies(link, found[0], listing) or (narrows and is_a(link, r"(?:down )?(?:to|for)(?: @fillers)?"))
        if listing and (constraint := _qualifier(found[0])):
            sentence.take(*found.span())
            constraints.append(constraint)
    return constraints


def _qualifies(link: str, phrase: str, listing: bool) -> bool:
    """`link` is what stands since the last phrase, and `listing` whether that one was a qualifier."""
    if holds(link, r"\b(?:i|i'm|im|we|we've|you|they|she|he|because|since|so)\b|@mishaps|\b(?:my|our|his|her) $"):
        return False
    if holds(link, r"\b(?:not|never)\b|n't\b|@excluding") or holds(phrase, rf"^(?:{OPERATOR})"):
        return False
    if is_a(phrase, r"[\d.,]+") and holds(link, r"[$€£¥₹]$"):
        return False
    if holds(phrase, "@relations") or (
        holds(phrase, "^(?:@verbs|@going)") and holds(link, r"(?:[,;]|\b(?:and|then|to|but))\s*$")
    ):
        return False
    if holds(link, r"\b(?:for|to) (?:@determiners )?$") and not holds(link, "@fitting"):
        return holds(phrase, r"(?-i:[A-Z])|@dates")
    return (
        holds(link, _LINKS)
        or (listing and is_a(link, r"(?:[\s,;¦'\"()]|and\b|of\b|@determiners)*"))
        or is_a(phrase, "(?:this|next) @dates|today|tonight|tomorrow")
    )


def _qualifier(phrase: str) -> Constraint | None:
    values: list[str | float] = [
        pattern(_KINDS).sub("", value)
        for value in re.split(r" or ", phrase)
        if not is_a(value, _EMPTY) and len(value.split()) <= LONGEST_QUALIFIER
    ]
    if len(values) < len(phrase.split(" or ")):
        return None
    named = pattern(r"(?<= )@request.slots*$").search(phrase)
    key = named[0].lower() if named else "date" if holds(phrase, "@dates") else "feature"
    return stated("attribute", key, values, "in") if len(values) > 1 else stated("attribute", key, values[0])
