"""Recognises clauses that only give background to a task, and can be ignored. `coverage` explains the marks."""

from asusual.core.text.matching import singular_words
from asusual.nodes.parsing.scanner import (
    CONSUMED_MARK,
    OPERATOR,
    SUBJECT_MARK,
    compile_pattern,
    contains_pattern,
)

_TIME_PHRASE = r"@dates|\byesterday\b|(?:\S+ )?@amounts.units.duration"
# Signs that a clause describes the user's circumstances: "I'm moving", "it broke", "next week".
_OCCASION = rf"(?:'s|'m|'re|\b(?:its|im|am|is|are|was|were))(?: \w+)? (?!\w*thing)\w+ing\b|@breakage|{_TIME_PHRASE}"
_OWN_THING_BROKE = (
    r"(?:(?:my|our|the)(?: old)? §+(?: (?:just|has|have|is|are|finally))* @breakage|@breakage (?:my|our) §+)"
)
# A wish, a dislike, a preference, a name or a number says something about the item that is wanted.
_AFFECTS_TASK = (
    rf"{OPERATOR}|{CONSUMED_MARK}|\d|[$€£]|(?-i:(?<=\s)(?!I\b)[A-Z])|@amounts.numbers*|@degree_words"
    r"|@superlatives|@excluding|@exclusion_suffixes"
    r"|@want_verbs|@dislike_verbs|@like_verbs|@save_verbs|@keep.destinations*|@request.slots.price|@request.slots.size"
    r"|@request.slots.choice|@search_verbs(?! an? \w+$)|\b(?:something|anything|ones?)\b"
)


def is_background_remark(clause: str, subject: str, *, changes_site: bool) -> bool:
    """Returns whether a marked clause only gives background, as "I'm moving next week" does.

    If the task changes a site, the only remark allowed is that the user's previous item broke or was lost.
    """
    marked = " ".join(
        SUBJECT_MARK if singular_words(word) and set(singular_words(word)) <= set(singular_words(subject)) else word
        for word in clause.split()
    )
    marked = compile_pattern(r"§+(?: §+)*").sub(SUBJECT_MARK, marked)
    if changes_site:
        leftover = compile_pattern(rf"{_OWN_THING_BROKE}|{_TIME_PHRASE}|@courtesies|\W").sub("", marked)
        return not leftover and contains_pattern(marked, "@breakage")
    if SUBJECT_MARK in clause and not contains_pattern(marked, _OWN_THING_BROKE):
        return False
    without_times = compile_pattern(_TIME_PHRASE).sub("", marked)
    return contains_pattern(marked, _OCCASION) and not contains_pattern(without_times, _AFFECTS_TASK)
