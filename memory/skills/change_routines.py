"""Finds routines that change a site: a form filled the usual way, a habitual comment, several actions on one item."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from asusual.core.skills import SkillStep
from asusual.core.text.templates import path_segments
from asusual.memory.skills.alignment import MAX_OCCURRENCES, SlotCollector, align_actions, recent_majority
from asusual.memory.skills.navigation import steps_to_reach
from asusual.memory.skills.page_visits import PageVisit, RecordedAction, Transition
from asusual.memory.skills.routines import Routine
from asusual.memory.skills.url_templates import infer_url_pattern

MIN_DAYS = 2
# A longer text is a document that was edited, not a value that a request could give.
MAX_VALUE_CHARS = 400
# Two occurrences are one routine if they share this fraction of their controls, which tolerates a stray click.
MIN_CONTROL_OVERLAP = 0.5
# An occurrence is compared with only this many of a group's newest members.
MAX_COMPARED = 3


@dataclass
class _Occurrence:
    visit: PageVisit
    transitions: list[Transition]

    @property
    def actions(self) -> list[RecordedAction]:
        return [action for transition in self.transitions for action in transition.actions]

    @property
    def keys(self) -> set[tuple[str, str, int]]:
        return {action.key for action in self.actions}

    @property
    def values(self) -> set[tuple[object, str]]:
        return {(action.key, action.value) for action in self.actions if action.value}


def find_change_routines(visits: Sequence[PageVisit], search_url: str | None) -> Iterator[Routine]:
    """Yields the routines that changed the site on at least `MIN_DAYS` days. `visits` are newest first."""
    occurrences = []
    for visit in visits:
        if changes := [transition for transition in visit.transitions if transition.is_change]:
            occurrences.append(_Occurrence(visit, changes))
    for same_controls in _group_by_controls(occurrences):
        variants = _group_by_values(same_controls)
        for group in variants:
            if len({occurrence.visit.event.time.date() for occurrence in group}) < MIN_DAYS:
                continue
            latest, slots = group[:MAX_OCCURRENCES], SlotCollector()
            if steps := _build_steps(latest, slots, search_url):
                # The identity comes from the oldest occurrences, so that it stays the same as newer ones are added.
                fixed_values = sorted(
                    value for _, value in set.intersection(*(occurrence.values for occurrence in group[-2:]))
                )
                identity = (group[-1].actions[-1].key, fixed_values if group is not variants[-1] else None)
                yield Routine(
                    identity, [occurrence.visit for occurrence in latest], steps, slots.all, support=len(group)
                )


def _group_by_controls(occurrences: list[_Occurrence]) -> list[list[_Occurrence]]:
    """Groups occurrences that use mostly the same controls on equally deep pages."""
    groups: list[list[_Occurrence]] = []
    for occurrence in occurrences:
        depth = len(path_segments(occurrence.visit.url))
        alike = (
            group
            for group in groups
            for other in group[:MAX_COMPARED]
            if len(occurrence.keys & other.keys) >= MIN_CONTROL_OVERLAP * len(occurrence.keys | other.keys)
            and depth == len(path_segments(other.visit.url))
        )
        if match := next(alike, None):
            match.append(occurrence)
        else:
            groups.append([occurrence])
    return groups


def _group_by_values(occurrences: list[_Occurrence]) -> list[list[_Occurrence]]:
    """Splits the uses of one form into separate routines where two or more habitual values change together.

    A change in a single field is the same routine with a new value. The group with the oldest occurrence comes last.
    """
    counts = Counter(pair for occurrence in occurrences for pair in occurrence.values)

    def count_differing_fields(one: _Occurrence, other: _Occurrence) -> int:
        return len({key for key, value in one.values ^ other.values if counts[key, value] > 1})

    groups: list[list[_Occurrence]] = []
    for occurrence in occurrences:
        if match := next((group for group in groups if count_differing_fields(occurrence, group[0]) < 2), None):
            match.append(occurrence)
        else:
            groups.append([occurrence])
    return sorted(groups, key=lambda group: group[-1].visit.event.time, reverse=True)


def _build_steps(
    occurrences: list[_Occurrence], slots: SlotCollector, search_url: str | None
) -> list[SkillStep] | None:
    """Returns the steps to reach the page and make the change, or None if the routine cannot be replayed."""
    if any(
        len(action.value or "") > MAX_VALUE_CHARS or _edits_existing_text(action)
        for occurrence in occurrences
        for action in occurrence.actions
    ):
        return None
    navigation = steps_to_reach(
        [occurrence.visit for occurrence in occurrences],
        [occurrence.transitions[0].url_before for occurrence in occurrences],
        slots,
        search_url,
    )
    steps = align_actions([occurrence.actions for occurrence in occurrences], slots)
    if any(slot.default is None and any("\n" in value for value in slot.values) for slot in slots.all):
        return None  # multi-line text that differs each time is composed by the user, not given in a request
    if not navigation or not steps or (steps[-1].kind == "type" and not steps[-1].submit):
        return None
    mark_changing_steps(steps)
    if recent_majority([occurrence.transitions[-1].url_after is not None for occurrence in occurrences]):
        steps[-1].then.address = infer_url_pattern(
            [occurrence.transitions[-1].url_after for occurrence in occurrences if occurrence.transitions[-1].url_after]
        )
    return [*navigation, *steps]


def mark_changing_steps(steps: list[SkillStep]) -> None:
    """Marks the steps that change the site: only the last if they submit a form, otherwise all of them."""
    is_form = steps[-1].submit or (steps[-1].role == "button" and len(steps) > 1 and steps[-1].kind == "click")
    for step in steps[-1:] if is_form else steps:
        step.changes = True
        # Of several clicks, the first may only open a menu or a dialog.
        step.then.is_saved = step is steps[-1] or step.kind != "click"


def _edits_existing_text(action: RecordedAction) -> bool:
    """Returns whether the field already held several lines, which replaying the typing would overwrite."""
    return action.kind == "type" and "\n" in (action.event.previous or "")
