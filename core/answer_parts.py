"""A run's answer in parts, each with the constraint that shaped it."""

import re
from collections.abc import Iterator, Mapping

from asusual.core.constraints import Constraint
from asusual.core.execution import Judgement
from asusual.core.results import Part

# Shorter values, such as a size "M", stand in many texts by chance.
SHORTEST_MARK = 3


def parts_of(answer: str | None, met: list[Constraint], judgement: Judgement) -> list[Part]:
    """The answer, then the judgement's explanation on a line of its own."""
    text = "\n".join(filter(None, [answer, judgement.explanation]))
    return [part for part in _marked(text, met, judgement.shaped) if part.text]


def _marked(answer: str, met: list[Constraint], shaped: Mapping[str, str]) -> Iterator[Part]:
    marks = {passage.casefold(): id for passage, id in shaped.items() if passage and any(c.id == id for c in met)}
    for constraint in met:
        values = constraint.value if isinstance(constraint.value, list) else [constraint.title or constraint.value]
        if constraint.op in ("eq", "in") and constraint.kind != "site":
            marks |= {v.casefold(): constraint.id for v in values if isinstance(v, str) and len(v) >= SHORTEST_MARK}
    if not marks:
        yield Part(text=answer)
        return
    anyone = "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))
    # Not inside a word or an address.
    for number, piece in enumerate(re.split(rf"(?i)(?<![\w/=])({anyone})(?![\w/])", answer)):
        yield Part(text=piece, constraint_id=marks.get(piece.casefold()) if number % 2 else None)
