"""Parses phrases that narrow the subject, such as "with a lid" or "in green or blue"."""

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
# Trailing words that name the kind of value and not the value: "colour" in "blue colour".
_GENERIC_SUFFIX = r"(?: (?:@containers|@request.slots*|policy|@amounts.caps|@amounts.floors))+$"
_GENERIC_WORDS = (
    r"(?:(?:@containers|@request.slots*|@vague_adjectives|@amounts.caps|@amounts.floors|@empty_nouns|@verbs)\s*)+"
)
_ADJECTIVE = rf"(?<![\w'-])(?!{PHRASE_BOUNDARY}|@verbs|@vague_adjectives){WORD}(?= ones?\b)"
_KIND_OF_LIST = rf"(?!{PHRASE_BOUNDARY}|@verbs|@vague_adjectives)\b({WORD}) @containers @before_topic $"
_LINKING_WORD = r"@match_verbs|\b(?:with|in|from|by|near|within|during|between|that|which|who|at|on|about)\b"


def take_flags(scanner: TextScanner) -> list[Constraint]:
    """Consumes flags such as "in stock", which may appear anywhere, and additions such as ", unscented only"."""
    flags = list(scanner.find_all(rf"@filter_flags|(?<=, )(?!{PHRASE_BOUNDARY}|@verbs){WORD}(?= only\b)"))
    for match in flags:
        scanner.take(*match.span())
    return [stated_constraint("attribute", "feature", match[0]) for match in flags]


def take_qualifiers(scanner: TextScanner, subject: Subject) -> list[Constraint]:
    """Consumes the qualifiers between the subject and the end of its sentence, and "blue" in "the blue one"."""
    constraints = []
    if not subject.text and (adjective := scanner.take_first(_ADJECTIVE)):
        constraints.append(stated_constraint("attribute", "feature", adjective[0]))
    kind = compile_pattern(_KIND_OF_LIST).search(scanner.rest, 0, subject.start)
    if kind:
        scanner.take(*kind.span(1))
        constraints.append(stated_constraint("attribute", "feature", kind[1]))
    sentence_end = compile_pattern(r"[.!?](?:\s|$)|$").search(scanner.rest, subject.end)
    position, in_qualifiers = subject.end, False
    is_filter_command = scanner.is_preceded_by(subject.start, r"\b(?:filter|narrow|limit|restrict)(?: down)?(?: the)?")
    for match in compile_pattern(_PHRASE).finditer(
        scanner.rest, subject.end, sentence_end.start() if sentence_end else subject.end
    ):
        link, position = scanner.rest[position : match.start()], match.end()
        in_qualifiers = _is_qualifier(link, match[0], in_qualifiers) or (
            is_filter_command and matches_pattern(link, r"(?:down )?(?:to|for)(?: @fillers)?")
        )
        if in_qualifiers and (constraint := _constraint_from_phrase(match[0])):
            scanner.take(*match.span())
            constraints.append(constraint)
    return constraints


def _is_qualifier(link: str, phrase: str, in_qualifiers: bool) -> bool:
    """Returns whether a phrase describes the subject.

    `link` is the text since the previous phrase, and `in_qualifiers` says whether that phrase was a qualifier.
    """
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
        or (in_qualifiers and matches_pattern(link, r"(?:[\s,;¦'\"()]|and\b|of\b|@determiners)*"))
        or matches_pattern(phrase, "(?:this|next) @dates|today|tonight|tomorrow")
    )


def _constraint_from_phrase(phrase: str) -> Constraint | None:
    """Returns a constraint for "green" or "green or blue", or None if any alternative is generic or too long."""
    values: list[str | float] = [
        compile_pattern(_GENERIC_SUFFIX).sub("", value)
        for value in re.split(r" or ", phrase)
        if not matches_pattern(value, _GENERIC_WORDS) and len(value.split()) <= MAX_QUALIFIER_WORDS
    ]
    if len(values) < len(phrase.split(" or ")):
        return None
    key_match = compile_pattern(r"(?<= )@request.slots*$").search(phrase)
    if key_match:
        key = key_match[0].lower()
    elif contains_pattern(phrase, "@dates"):
        key = "date"
    else:
        key = "feature"
    if len(values) > 1:
        return stated_constraint("attribute", key, values, "in")
    return stated_constraint("attribute", key, values[0])
