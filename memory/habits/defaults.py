"""Finds the values that a site sets without being asked."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from asusual.memory.habits.steps import Step, Token, token
from asusual.memory.urls.names import DIRECTION

# Once may be a change of mind; a value that keeps arriving only to be replaced was never wanted.
MIN_REPLACED = 2
REPLACED_SHARE = 0.25


def defaults_of(steps: Iterable[Step]) -> set[Token]:
    chosen: Counter[Token] = Counter()
    unasked: Counter[Token] = Counter()
    arrived: Counter[Token] = Counter()
    replaced: Counter[Token] = Counter()
    occasions: defaultdict[Token, set[str]] = defaultdict(set)
    for step in steps:
        if step.before is None or not step.added:
            continue
        had = {part.slot: part for part in step.before.parsed.choices}
        crowded = _new_parts(step) > 1
        for part in step.added:
            mark = token(part)
            if part.slot in had:
                replaced[token(had[part.slot])] += 1
            if part in step.causes or part.slot in had or part.browsed or _typed_in_search(step, part.cell):
                chosen[mark] += 1
                continue
            arrived[mark] += crowded or step.unattended
            if occasion := _occasion(step, crowded, part.use == "sort"):
                unasked[mark] += 1
                occasions[mark].add(occasion)
    # What always comes with one link is part of what that link chooses.
    incidental = {mark for mark, seen in occasions.items() if len(seen) > 1 or seen & {"search", "load"}}
    return {mark for mark in incidental if unasked[mark] > chosen[mark]} | {
        mark
        for mark, times in arrived.items()
        if times > chosen[mark] and replaced[mark] >= max(MIN_REPLACED, REPLACED_SHARE * times)
    }


def _typed_in_search(step: Step, cell: int) -> bool:
    return step.search_box is not None and step.parsed.search is not None and step.parsed.search.cell == cell


def _new_parts(step: Step) -> int:
    held = {(part.param, part.raw) for part in step.before.parsed.parts} if step.before else set()
    return sum((p.param, p.raw) not in held and p.key != DIRECTION and p.use != "tracking" for p in step.parsed.parts)


def _occasion(step: Step, crowded: bool, sorts: bool) -> str | None:
    """What the user was doing instead, if the record shows that they did not choose a part that appeared."""
    if step.unattended and crowded:
        return "load"
    causes = list(step.causes.values())
    if any(c.chooses and c not in causes for c in step.actions) or (sorts and any(c.sorts for c in step.actions)):
        return None
    if causes:
        return f"using {causes[-1].label}"
    return "search" if step.search_box else None
