"""Finds the values that a site sets without being asked."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from asusual.memory.habits.steps import Step, Token, token
from asusual.memory.urls.names import DIRECTION
from asusual.memory.urls.parts import Part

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
        crowded = sum(part.key != DIRECTION and part.use != "tracking" for part in step.new_parts()) > 1
        for part in step.added:
            mark = token(part)
            if part.slot in had:
                replaced[token(had[part.slot])] += 1
            if (
                part.key in {cause.key for cause in step.causes}
                or part.slot in had
                or part.browsed
                or _typed_in_search(step, part.cell)
            ):
                chosen[mark] += 1
                continue
            arrived[mark] += crowded or step.unattended
            if occasion := _occasion(step, crowded, part.use == "sort"):
                unasked[mark] += 1
                occasions[mark].add(occasion)
    # What always comes with one link is part of what that link chooses.
    incidental = {mark for mark, seen in occasions.items() if len(seen) > 1 or seen & {"form", "load"}}
    return {mark for mark in incidental if unasked[mark] > chosen[mark]} | {
        mark
        for mark, times in arrived.items()
        if times > chosen[mark] and replaced[mark] >= max(MIN_REPLACED, REPLACED_SHARE * times)
    }


def came_along(step: Step, part: Part) -> bool:
    """Whether the record shows that a control for something else set this part too."""
    is_unasked = part in step.added and part.key not in {cause.key for cause in step.causes}
    return is_unasked and bool(step.causes) and _occasion(step, False, part.use == "sort") is not None


def _typed_in_search(step: Step, cell: int) -> bool:
    return step.search_box is not None and step.parsed.search is not None and step.parsed.search.cell == cell


def _occasion(step: Step, crowded: bool, sorts: bool) -> str | None:
    """What the user was doing instead, if the record shows that they did not choose a part that appeared."""
    if step.unattended and crowded:
        return "load"
    causes = list(step.causes.values())
    used = [control.event for control in [*causes, step.search_box] if control]
    if any(c.chooses and c.event not in used for c in step.actions) or (sorts and any(c.sorts for c in step.actions)):
        return None
    if step.search_box or (causes and step.actions[-1].plumbing):
        return "form"
    return f"using {causes[-1].label}" if causes else None
