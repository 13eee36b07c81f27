"""Tells a remark that only sets the scene from a clause that may bear on the task.

A remark tells of an occasion: it is in the progressive or the past, or it names a time ("it's getting cold", "our
kettle died"). A standing fact ("I'm vegan", "my son is allergic to nuts") holds for the task too.
"""

from asusual.core.text import stems
from asusual.nodes.reading.sentence import GAP, OPERATOR, SUBJECT, holds, pattern

_TIME = r"@dates|\byesterday\b|(?:\S+ )?@amounts.units.duration"
_OCCASION = rf"(?:'s|'m|'re|\b(?:its|im|am|is|are|was|were))(?: \w+)? (?!\w*thing)\w+ing\b|@mishaps|{_TIME}"
_OWN_THING_BROKE = (
    r"(?:(?:my|our|the)(?: old)? §+(?: (?:just|has|have|is|are|finally))* @mishaps|@mishaps (?:my|our) §+)"
)
# A wish, a dislike, a preference, a name or a figure says something about the item that is wanted.
_BEARS_ON_TASK = (
    rf"{OPERATOR}|{GAP}|\d|[$€£]|(?-i:(?<=\s)(?!I\b)[A-Z])|@amounts.numbers*|@degrees|@superlatives|@excluding|@excluded"
    r"|@wanting|@shunning|@liking|@keeping_alone|@keep.places*|@request.slots.price|@request.slots.size"
    r"|@request.slots.choice|@looking(?! an? \w+$)|\b(?:something|anything|ones?)\b"
)


def is_remark(clause: str, subject: str, *, changes_site: bool) -> bool:
    """Before a change, a remark may only tell what became of the last such item. `clause` is marked as it was read."""
    named = " ".join(
        SUBJECT if stems(word) and set(stems(word)) <= set(stems(subject)) else word for word in clause.split()
    )
    named = pattern(r"§+(?: §+)*").sub(SUBJECT, named)
    if changes_site:
        return not pattern(rf"{_OWN_THING_BROKE}|{_TIME}|@courtesies|\W").sub("", named) and holds(named, "@mishaps")
    if SUBJECT in clause and not holds(named, _OWN_THING_BROKE):
        return False
    return holds(named, _OCCASION) and not holds(pattern(_TIME).sub("", named), _BEARS_ON_TASK)
