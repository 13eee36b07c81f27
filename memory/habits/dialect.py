"""Learns from recorded controls where a site keeps its search text, and which path segments are choices."""

from collections.abc import Iterable

from asusual.core.text import stems
from asusual.memory.habits.steps import Step
from asusual.memory.urls.names import SORT, name_of
from asusual.memory.urls.read import Dialect


def dialect_of(steps: Iterable[Step]) -> Dialect:
    search = None
    segments: dict[str, str] = {}
    for step in steps:
        if step.before is None or not step.actions:
            continue
        if segment := _chosen_segment(step.before, step):
            segments.update([segment])
        if not step.search:
            typed = {control.entered for control in step.actions if control.searches}
            search = next((it.param for it in step.new_parts() if it.raw in typed and it.pointer is None), search)
    return Dialect(search, frozenset(segments.items()))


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
