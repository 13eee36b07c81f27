"""The user's answers: what they mean now, and how they are remembered."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint, Request, Resolution
from asusual.core.habits import Choice, Habit, habit_id
from asusual.core.sites import site_of
from asusual.core.text import mentions, stems
from asusual.nodes.common.choices import as_known
from asusual.nodes.reading.allusions import sort_of
from asusual.nodes.reading.amounts import amounts_in
from asusual.nodes.reading.read import read
from asusual.nodes.reading.sentence import is_a, pattern

_BOUNDS = {"price": "lte", "duration": "lte", "distance": "lte", "rating": "gte", "reviews": "gte", "party": "eq"}
_ANSWERED = {"source": "user", "confidence": 1.0, "hard": True, "answered": True, "why": "your answer"}


def as_option(candidate: Constraint) -> str:
    return candidate.describe().removeprefix(f"{candidate.key}: ")


def read_answer(
    answer: str, blank: Constraint, candidates: Sequence[Constraint], choices: Sequence[Choice]
) -> list[Constraint]:
    """The constraints in an answer to a question about `blank`'s kind and key; none for "no preference"."""
    answer = answer.strip()
    if not answer or is_a(answer, r"@indifferent[.!]?"):
        return []
    chosen = _chosen(answer, candidates)
    found = [chosen] if chosen else [as_known(each, choices) for each in _in_own_words(answer, blank)]
    return [each.model_copy(update=_ANSWERED) for each in found]


def _chosen(answer: str, candidates: Sequence[Constraint]) -> Constraint | None:
    shown = [as_option(candidate) for candidate in candidates]
    exact = [each for each, text in zip(candidates, shown, strict=True) if stems(text) == stems(answer)]
    near = [
        each for each, text in zip(candidates, shown, strict=True) if mentions(text, answer) or mentions(answer, text)
    ]
    if exact or (len(near) == 1 and not is_a(answer, r"@excluding .*|[\d.]+")):
        return (exact or near)[0]
    return candidates[0] if len(candidates) == 1 and is_a(answer, r"(?:y|yes|yeah|yep|ok|sure)[.!]?") else None


def _in_own_words(answer: str, blank: Constraint) -> list[Constraint]:
    sort = sort_of(blank.key)
    change: dict[str, object] = {"value": answer}
    if blank.kind == "site":
        change = {"value": site_of(answer) or answer}
    elif sort == "everything":
        return list(read(f"show things with {answer}").stated)
    elif blank.kind == "sort" and (stated := read(answer).states("sort")):
        change = {"value": stated.value}
    elif sort == "avoid":
        names = pattern(r",? (?:and|or) |, ?").split(pattern("^@excluding ").sub("", answer))
        change = {"op": "not", "value": names[0] if len(names) == 1 else names}
    elif sort in _BOUNDS and (amounts := amounts_in(answer)):
        amount = amounts[0]
        change = {"op": _BOUNDS[sort] if amount.op == "eq" else amount.op, "value": amount.value, "unit": amount.unit}
    return [blank.model_copy(update=change)]


def habits_from_answers(request: Request, resolution: Resolution) -> list[Habit]:
    """What to save so that the same question is not asked again. `resolution` is the one made with the answers."""
    site = next((str(each.value) for each in resolution.constraints if each.kind == "site"), None)
    subject = resolution.intent.subject
    habits = []
    for constraint in resolution.constraints:
        if not constraint.answered or constraint.kind == "episode" or constraint.id == "location-to":
            continue
        # A budget or a brand for one sort of thing says nothing about another.
        topical = bool(subject) and constraint.kind in ("filter", "attribute", "site")
        topics = [subject] if topical else [request.text] if constraint.kind == "site" else []
        key = (
            constraint.id.removeprefix("location-").replace("-", " ")
            if constraint.kind == "location"
            else constraint.key
        )
        overridden = None if topics else constraint.habit_id
        habits.append(
            Habit(
                **constraint.model_dump(include={"kind", "op", "value", "unit", "via"}),
                id=overridden
                or habit_id(site, constraint.kind, key, "answer", constraint.id, *stems(" ".join(topics))),
                key=key,
                site=site,
                scope="topic" if topics else "site" if site else "everywhere",
                topics=topics,
                confidence=1.0,
                last_seen=request.now,
                source="user",
            )
        )
    return habits
