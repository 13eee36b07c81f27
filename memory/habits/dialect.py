"""Learns what a site's parameters are for from seeing them change, where their names mislead or say nothing."""

from collections import Counter
from collections.abc import Iterable

from asusual.core.text import stems
from asusual.memory.habits.steps import Step
from asusual.memory.urls.names import SORT, name_of
from asusual.memory.urls.parts import Part
from asusual.memory.urls.read import Dialect

# A parameter that was all that changed, to the same value, this many times, is somebody's doing.
MIN_LONE_CHANGES = 2


def dialect_of(steps: Iterable[Step]) -> Dialect:
    search = None
    choices: set[str] = set()
    segments: dict[str, str] = {}
    lone: Counter[tuple[str, str]] = Counter()
    for step in steps:
        if step.before and step.actions and (segment := _chosen_segment(step.before, step)):
            segments.update([segment])
        if step.before is None or not step.parsed.parts:
            continue
        new = step.new_parts()
        typed = {control.entered for control in step.actions if control.searches}
        if not step.search:
            search = next((part.param for part in new if part.raw in typed and part.pointer is None), search)
        doubted = [part for part in new if part.use in ("unsure", "plumbing", "tracking") and part.raw not in typed]
        choices.update(part.param for part in doubted if _was_chosen(part, step, len(new) == 1))
        if len(new) == 1 and new[0].use == "unsure" and step.same_page and not step.actions:
            lone[new[0].param, new[0].raw] += 1
    choices.update(param for (param, _), times in lone.items() if times >= MIN_LONE_CHANGES)
    return Dialect(search, frozenset(choices), frozenset(segments.items()))


def _chosen_segment(before: Step, step: Step) -> tuple[str, str] | None:
    """The end of the path and its key, if a sort or filter control of that name added or changed just that."""
    control, page = step.actions[-1], step.parsed.page
    if not page or step.same_page or page[:-1] not in (before.parsed.page, before.parsed.page[:-1]):
        return None
    heading = name_of(control.heading)
    narrows = (heading.holds("filter.words") or heading.holds("filter.containers")) and not heading.holds(
        "filter.browsed"
    )
    if not (narrows or control.sorts) or set(stems(control.label)).isdisjoint(stems(page[-1])):
        return None
    return page[-1], SORT if control.sorts else heading.key


def _was_chosen(part: Part, step: Step, alone: bool) -> bool:
    """Whether a control that offers choices set it: by its own words, or by changing nothing else."""
    if any(part.param == name for other in step.parsed.choices for name, _ in other.beside):
        return False
    for control in step.actions:
        if any(control.event is cause.event for cause in step.causes.values()) or control.plumbing or control.searches:
            continue
        named = stems(control.without_count(part.raw).label) == stems(part.raw)
        keyed = control.event.action == "select" and stems(control.heading) == stems(part.key)
        if control.chooses and (named or keyed or (alone and step.same_page)):
            return True
        if step.same_page and alone and (part.use == "unsure" or (named and stems(control.group) == stems(part.key))):
            return True
    return False
