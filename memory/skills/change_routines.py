"""Skills that change something: a form filled the usual way, a habitual comment, several actions on one item."""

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
# Of the controls that two doings use, this share makes them the same job. A stray click leaves it above.
MIN_CONTROL_OVERLAP = 0.5


@dataclass
class _Occurrence:
    stay: PageVisit
    hops: list[Transition]

    @property
    def moves(self) -> list[RecordedAction]:
        return [move for hop in self.hops for move in hop.actions]

    @property
    def keys(self) -> set[tuple[str, str, int]]:
        return {move.key for move in self.moves}

    @property
    def values(self) -> set[tuple[object, str]]:
        return {(move.key, move.value) for move in self.moves if move.value}


def find_change_routines(stays: Sequence[PageVisit], search_url: str | None) -> Iterator[Routine]:
    """`stays` are newest first."""
    doings = [_Occurrence(stay, hops) for stay in stays if (hops := [hop for hop in stay.transitions if hop.is_change])]
    for same_controls in _group_by_controls(doings):
        variants = _group_by_values(same_controls)
        for group in variants:
            if len({each.stay.event.time.date() for each in group}) < MIN_DAYS:
                continue
            latest, slots = group[:MAX_OCCURRENCES], SlotCollector()
            if steps := _build_steps(latest, slots, search_url):
                # The oldest doing names the job, since newer ones are still to come.
                own = sorted(value for _, value in set.intersection(*(each.values for each in group[-2:])))
                identity = (group[-1].moves[-1].key, own if group is not variants[-1] else None)
                yield Routine(identity, [each.stay for each in latest], steps, slots.all, support=len(group))


def _group_by_controls(doings: list[_Occurrence]) -> list[list[_Occurrence]]:
    groups: list[list[_Occurrence]] = []
    for doing in doings:
        depth = len(path_segments(doing.stay.url))
        alike = (
            group
            for group in groups
            for other in group[:3]
            if len(doing.keys & other.keys) >= MIN_CONTROL_OVERLAP * len(doing.keys | other.keys)
            and depth == len(path_segments(other.stay.url))
        )
        if found := next(alike, None):
            found.append(doing)
        else:
            groups.append([doing])
    return groups


def _group_by_values(doings: list[_Occurrence]) -> list[list[_Occurrence]]:
    """One form serves several jobs where two or more of its fields change together. One alone is a drift.

    The job with the oldest doing comes last.
    """
    counts = Counter(pair for doing in doings for pair in doing.values)
    groups: list[list[_Occurrence]] = []
    for doing in doings:
        habitual = {pair for pair in doing.values if counts[pair] > 1}

        def differences(
            other: _Occurrence, own: _Occurrence = doing, habitual: set[tuple[object, str]] = habitual
        ) -> int:
            theirs = {pair for pair in other.values if counts[pair] > 1}
            return len({key for key, _ in (habitual - other.values) | (theirs - own.values)})

        if found := next((group for group in groups if differences(group[0]) < 2), None):
            found.append(doing)
        else:
            groups.append([doing])
    return sorted(groups, key=lambda group: group[-1].stay.event.time, reverse=True)


def _build_steps(doings: list[_Occurrence], slots: SlotCollector, search_url: str | None) -> list[SkillStep] | None:
    if any(
        len(move.value or "") > MAX_VALUE_CHARS or _edits_existing_text(move)
        for doing in doings
        for move in doing.moves
    ):
        return None
    route = steps_to_reach(
        [each.stay for each in doings], [each.hops[0].url_before for each in doings], slots, search_url
    )
    steps = align_actions([each.moves for each in doings], slots)
    if any(each.default is None and any("\n" in value for value in each.values) for each in slots.all):
        return None  # several lines that differ each time are written or edited, which no request spells out
    if not route or not steps or (steps[-1].kind == "type" and not steps[-1].submit):
        return None
    mark_changing_steps(steps)
    if recent_majority([each.hops[-1].url_after is not None for each in doings]):
        steps[-1].then.address = infer_url_pattern(
            [each.hops[-1].url_after for each in doings if each.hops[-1].url_after]
        )
    return [*route, *steps]


def mark_changing_steps(steps: list[SkillStep]) -> None:
    """A form changes the site when it is sent. Other controls do so each by itself."""
    is_form = steps[-1].submit or (steps[-1].role == "button" and len(steps) > 1 and steps[-1].kind == "click")
    for step in steps[-1:] if is_form else steps:
        step.changes = True
        # Of several clicks, the first may only open a menu or a dialog.
        step.then.is_saved = step is steps[-1] or step.kind != "click"


def _edits_existing_text(move: RecordedAction) -> bool:
    """Typing it anew would overwrite what the field holds."""
    return move.kind == "type" and "\n" in (move.event.previous or "")
