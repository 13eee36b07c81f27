"""What is being looked for, and the words that qualify it, among whatever else the user says."""

import re
from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.nodes.extractor.reading.sentence import WORD, Sentence, holds, is_a, pattern
from asusual.nodes.extractor.reading.statements import CLAUSE_START, stated

# Longer runs of words are remarks, not values that a page could show.
LONGEST_QUALIFIER = 7

_BREAK = r"@grammar|@fitting|@mishaps|@wanting|@leading|@seen(?= @grammar)"
_SKIPPED = (
    r"(?:[\s¦:\"“]|@determiners|(?:me|us|for|what|which)\b|@fillers|@praise|(?:@amounts.numbers*|\d) (?=\w+ of\b)"
    r"|(?:@containers|bags?|box|boxes|kinds?|sorts?) "
    r"(?:of|about|on|for|in|under|regarding|tagged|called|titled|with)\b)*"
)
_RUN = (
    rf"(?!{_BREAK}){WORD}(?:(?: (?:of|and|or|for)(?= (?!@verbs|@relations|@dates)))? "
    rf"(?!{_BREAK}|@looking (?:me|the|an?|my)\b|@keeping (?:the|it|one|them)\b){WORD})*"
)
# Where a subject may stand, the surest place first.
_POINTERS = (
    r"@looking|@opening|@getting|\b(?:what|which|any)(?= \w+)|@keeping|@other_work",
    r"@wanting|\b(?:price|cost|rating|name) of|\bhow much (?:is|are|does|do)|\b(?:have|sell|stock|got)(?= any\b)",
    r"\b(?:my|our)(?: old)?(?= (?:\w+ ){1,4}@mishaps)|@mishaps (?:my|our)",
    rf"{CLAUSE_START}|@grammar",
)
_SUFFIXES = r"(?: (?:@containers|@request.slots*|policy|thresholds?))+$"


class Subject(NamedTuple):
    text: str = ""
    start: int = 0
    end: int = 0
    definite: bool = False


def find_subject(sentence: Sentence) -> Subject:
    for rank, pointer in enumerate(_POINTERS):
        for found in pattern(pointer).finditer(sentence.rest):
            # "List", "order" and "set" are nouns too.
            if rank == 0 and not _is_verb(sentence, found):
                continue
            if subject := _subject_at(sentence, found.end(), pointed=rank < len(_POINTERS) - 1):
                return subject
    return Subject()


def _is_verb(sentence: Sentence, found: re.Match[str]) -> bool:
    if sentence.follows(found.start(), rf"{CLAUSE_START}|\bto|\byou|\bpeople|\bme"):
        return True
    return not sentence.follows(found.start(), "@determiners") and (
        " " in found[0]
        or is_a(found[0], "show|find|see|browse|what|which|any")
        or holds(sentence.rest[found.end() :], "^ (?:me|@determiners)")
    )


def _subject_at(sentence: Sentence, position: int, *, pointed: bool) -> Subject | None:
    skipped = pattern(_SKIPPED).match(sentence.rest, position)
    start = skipped.end() if skipped else position
    if sentence.rest[start - 1 : start] in ('"', "“") and (quoted := re.match(r"[^\"”]+", sentence.text[start:])):
        return Subject(quoted[0], start, start + quoted.end(), definite=True)
    run = pattern(_RUN).match(sentence.rest, start)
    if run is None:
        return None
    lead = sentence.text[position:start]
    if holds(lead, r"\b(?:about|on|regarding|called|titled)\b"):
        run = pattern(rf"{_RUN}(?:(?: (?:an?|the|in|with|to))+ {_RUN})*").match(sentence.rest, start) or run
    text = pattern(r"(?:(?:^| )@containers)+$").sub("", run[0])
    if (
        not text
        or holds(text, r"^@relations|^\d+$|^@dates$")
        or is_a(text, "@verbs|@request.slots*|top|going|name|model")
    ):
        return None
    if not pointed and holds(text, r"^(?:@looking|@opening|@getting)\s"):
        return None
    plural = holds(run[0], r"[^s]s$") or holds(lead, r"\b(?:threads|questions|posts)\b")
    titled = holds(text, r"(?-i:^[A-Z]\S* (?:\S+ )*[A-Z0-9])")
    a_list = holds(sentence.text[position : run.end()], r"\b(?:list|topic|section|category|tag|results|range)\b")
    definite = holds(lead, r"\b(?:the|that|this)\b") and (titled or not plural) and not a_list
    return Subject(text, start, run.end(), definite)


def take_qualifiers(sentence: Sentence, subject: Subject) -> list[Constraint]:
    """Phrases such as "with a lid" or "in green or blue", from the subject to the end of its sentence."""
    stop = pattern(r"(?<!\bSt)(?<!\b[A-Z])[.!?](?:\s|$)|$").search(sentence.rest, subject.end)
    constraints: list[Constraint] = []
    position, listing = subject.end, False
    value = rf"(?!{_BREAK}){WORD}(?:(?:(?<=\bSt)\.)?(?: (?:at|the|of|near the))? (?!{_BREAK}){WORD})*"
    alternatives = pattern(rf"(?<![\w'-]){value}(?: or {value})*")
    while (
        found := alternatives.search(sentence.rest, position, stop.start() + 1 if stop else len(sentence.rest))
    ) is not None:
        link, position = sentence.rest[position : found.start()], found.end()
        listing = _qualifies(link, found[0], listing)
        if listing and (constraint := _qualifier(link, found[0])):
            sentence.take(*found.span())
            constraints.append(constraint)
    return constraints


def _qualifies(link: str, phrase: str, listing: bool) -> bool:
    if holds(phrase, r"^@verbs") and holds(link, r"(?:[,;]|\b(?:and|then|to|but))\s*$"):
        return False
    if holds(link, r"\b(?:i|i'm|im|we|you|they|she|he|because|since|so)\b|\b(?:my|our|his|her)\s*$") or holds(
        phrase, "@relations"
    ):
        return False
    if holds(link, r"@fitting|\b(?:with|in|from|by|near|within|during|that|which|at|on)\b"):
        return True
    if holds(link, r"\b(?:for|to)\b"):
        return holds(phrase, r"(?-i:[A-Z])|\d|@dates")
    return listing and is_a(link, r"(?:[\s,;¦'\"()]|and\b|@determiners)*")


def _qualifier(link: str, phrase: str) -> Constraint | None:
    values = [pattern(_SUFFIXES).sub("", value) for value in re.split(r" or ", phrase)]
    values = [
        value
        for value in values
        if not is_a(value, r"(?:(?:@containers|@request.slots*|@praise|top|mind|total|general)\s*)+")
    ]
    if not values or any(len(value.split()) > LONGEST_QUALIFIER for value in values):
        return None
    named = pattern(r"(?<= )@request.slots*$").search(phrase)
    key = named[0].lower() if named else "date" if holds(phrase, "@dates") else "feature"
    if len(values) > 1:
        return stated("attribute", key, list(values), "in")
    return stated("attribute", key, values[0])
