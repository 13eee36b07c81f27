"""A run's answer in parts, each with the constraint that shaped it."""

import re
from collections.abc import Iterator, Mapping

from asusual.core.constraints import Constraint
from asusual.core.results import Part

# Shorter values, such as a size "M", stand in many texts by chance.
SHORTEST_MARK = 3


def parts_of(answer: str | None, met: list[Constraint], shaped: Mapping[str, str]) -> list[Part]:
    """The answer, then one sentence on how it was reached. `shaped` gives passages with their constraints' ids."""
    parts = list(_marked(answer or "", met, shaped))
    order = ("episode", "site", "location", "mode", "filter", "attribute", "sort", "terminal_action")
    for number, constraint in enumerate(sorted(met, key=lambda each: order.index(each.kind))):
        phrase = _phrase(constraint)
        lead = ", " if number else "\n" if answer else ""
        phrase = phrase if number else phrase[0].upper() + phrase[1:]
        parts += [Part(text=lead), Part(text=phrase, constraint_id=constraint.id)]
    return [part for part in (*parts, Part(text="." if met else "")) if part.text]


def _phrase(constraint: Constraint) -> str:
    value = constraint.describe().removeprefix(f"{constraint.key}: ")
    if constraint.kind == "location" and constraint.key in ("from", "to"):
        return f"{constraint.key} {value}"
    leads = {"site": "on", "episode": "back at", "sort": "sorted by", "terminal_action": "finished with"}
    return f"{leads[constraint.kind]} {value}" if constraint.kind in leads else f"with {constraint.describe()}"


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
