"""Phrases that narrow the subject: "with a lid", "in green or blue"."""

import re

from asusual.core.constraints import Constraint
from asusual.nodes.parsing.parts.constraints import stated_constraint
from asusual.nodes.parsing.parts.subject import PHRASE_BOUNDARY, Subject
from asusual.nodes.parsing.scanner import (
    OPERATOR,
    WORD,
    TextScanner,
    compile_pattern,
    contains_pattern,
    matches_pattern,
)

# Longer runs of words are remarks, not values that a page could show.
MAX_QUALIFIER_WORDS = 7

_VALUE = rf"(?!{PHRASE_BOUNDARY}){WORD}(?:(?: (?:at|the|of))? (?!{PHRASE_BOUNDARY}|today|tonight|tomorrow){WORD})*"
_PHRASE = rf"(?<![\w'-])(?:(?:this|next) (?=@dates))?{_VALUE}(?: or {_VALUE})*"
_GENERIC_SUFFIX = r"(?: (?:@containers|@request.slots*|policy|@amounts.caps|@amounts.floors))+$"
_GENERIC_WORDS = (
    r"(?:(?:@containers|@request.slots*|@vague_adjectives|@amounts.caps|@amounts.floors|@empty_nouns|@verbs)\s*)+"
)
_ADJECTIVE = rf"(?<![\w'-])(?!{PHRASE_BOUNDARY}|@verbs|@vague_adjectives){WORD}(?= ones?\b)"
_KIND_OF_LIST = rf"(?!{PHRASE_BOUNDARY}|@verbs|@vague_adjectives)\b({WORD}) @containers @before_topic $"
_LINKING_WORD = r"@match_verbs|\b(?:with|in|from|by|near|within|during|between|that|which|who|at|on|about)\b"


def take_flags(sentence: TextScanner) -> list[Constraint]:
    """States such as "in stock", which may stand anywhere, and afterthoughts such as ", unscented only"."""
    flags = list(sentence.find_all(rf"@filter_flags|(?<=, )(?!{PHRASE_BOUNDARY}|@verbs){WORD}(?= only\b)"))
    for found in flags:
        sentence.take(*found.span())
    return [stated_constraint("attribute", "feature", found[0]) for found in flags]


def take_qualifiers(sentence: TextScanner, subject: Subject) -> list[Constraint]:
    """Those from the subject to the end of its sentence, and the adjective of "the blue one"."""
    constraints = []
    if not subject.text and (adjective := sentence.take_first(_ADJECTIVE)):
        constraints.append(stated_constraint("attribute", "feature", adjective[0]))
    kind = compile_pattern(_KIND_OF_LIST).search(sentence.rest, 0, subject.start)
    if kind:
        sentence.take(*kind.span(1))
        constraints.append(stated_constraint("attribute", "feature", kind[1]))
    stop = compile_pattern(r"[.!?](?:\s|$)|$").search(sentence.rest, subject.end)
    position, listing = subject.end, False
    narrows = sentence.is_preceded_by(subject.start, r"\b(?:filter|narrow|limit|restrict)(?: down)?(?: the)?")
    for found in compile_pattern(_PHRASE).finditer(sentence.rest, subject.end, stop.start() if stop else subject.end):
        link, position = sentence.rest[position : found.start()], found.end()
        listing = _is_qualifier(link, found[0], listing) or (
            narrows and matches_pattern(link, r"(?:down )?(?:to|for)(?: @fillers)?")
        )
        if listing and (constraint := _constraint_from_phrase(found[0])):
            sentence.take(*found.span())
            constraints.append(constraint)
    return constraints


def _is_qualifier(link: str, phrase: str, listing: bool) -> bool:
    """`link` is what stands since the last phrase, and `listing` whether that one was a qualifier."""
    if contains_pattern(
        link, r"\b(?:i|i'm|im|we|we've|you|they|she|he|because|since|so)\b|@breakage|\b(?:my|our|his|her) $"
    ):
        return False
    if contains_pattern(link, r"\b(?:not|never)\b|n't\b|@excluding") or contains_pattern(phrase, rf"^(?:{OPERATOR})"):
        return False
    if matches_pattern(phrase, r"[\d.,]+") and contains_pattern(link, r"[$€£¥₹]$"):
        return False
    if contains_pattern(phrase, "@other_people") or (
        contains_pattern(phrase, "^(?:@verbs|@travel_verbs)")
        and contains_pattern(link, r"(?:[,;]|\b(?:and|then|to|but))\s*$")
    ):
        return False
    if contains_pattern(link, r"\b(?:for|to) (?:@determiners )?$") and not contains_pattern(link, "@match_verbs"):
        return contains_pattern(phrase, r"(?-i:[A-Z])|@dates")
    return (
        contains_pattern(link, _LINKING_WORD)
        or (listing and matches_pattern(link, r"(?:[\s,;¦'\"()]|and\b|of\b|@determiners)*"))
        or matches_pattern(phrase, "(?:this|next) @dates|today|tonight|tomorrow")
    )


def _constraint_from_phrase(phrase: str) -> Constraint | None:
    values: list[str | float] = [
        compile_pattern(_GENERIC_SUFFIX).sub("", value)
        for value in re.split(r" or ", phrase)
        if not matches_pattern(value, _GENERIC_WORDS) and len(value.split()) <= MAX_QUALIFIER_WORDS
    ]
    if len(values) < len(phrase.split(" or ")):
        return None
    named = compile_pattern(r"(?<= )@request.slots*$").search(phrase)
    key = named[0].lower() if named else "date" if contains_pattern(phrase, "@dates") else "feature"
    return (
        stated_constraint("attribute", key, values, "in")
        if len(values) > 1
        else stated_constraint("attribute", key, values[0])
    )
