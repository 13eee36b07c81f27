"""Skills that change something: a form filled the usual way, a habitual comment, several actions on one item."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from asusual.core.skills import SkillStep
from asusual.core.templates import path_segments
from asusual.memory.skills.addresses import address_pattern
from asusual.memory.skills.alignment import MOST_DOINGS, Slots, line_up, usual
from asusual.memory.skills.jobs import Job
from asusual.memory.skills.routes import route_to
from asusual.memory.skills.stays import Hop, Move, Stay

FEWEST_DAYS = 2
# A longer text is a document that was edited, not a value that a request could give.
LONGEST_VALUE = 400
# Of the controls that two doings use, this share makes them the same job. A stray click leaves it above.
SAME_JOB = 0.5


@dataclass
class _Doing:
    stay: Stay
    hops: list[Hop]

    @property
    def moves(self) -> list[Move]:
        return [move for hop in self.hops for move in hop.moves]

    @property
    def keys(self) -> set[tuple[str, str, int]]:
        return {move.key for move in self.moves}

    @property
    def values(self) -> set[tuple[object, str]]:
        return {(move.key, move.value) for move in self.moves if move.value}


def change_jobs(stays: Sequence[Stay], search_url: str | None) -> Iterator[Job]:
    """`stays` are newest first."""
    doings = [_Doing(stay, hops) for stay in stays if (hops := [hop for hop in stay.hops if hop.is_change])]
    for same_controls in _by_controls(doings):
        variants = _by_values(same_controls)
        for group in variants:
            if len({each.stay.event.time.date() for each in group}) < FEWEST_DAYS:
                continue
            latest, slots = group[:MOST_DOINGS], Slots()
            if steps := _steps(latest, slots, search_url):
                # The oldest doing names the job, since newer ones are still to come.
                own = sorted(value for _, value in set.intersection(*(each.values for each in group[-2:])))
                identity = (group[-1].moves[-1].key, own if group is not variants[-1] else None)
                yield Job(identity, [each.stay for each in latest], steps, slots.all, support=len(group))


def _by_controls(doings: list[_Doing]) -> list[list[_Doing]]:
    groups: list[list[_Doing]] = []
    for doing in doings:
        depth = len(path_segments(doing.stay.url))
        alike = (
            group
            for group in groups
            for other in group[:3]
            if len(doing.keys & other.keys) >= SAME_JOB * len(doing.keys | other.keys)
            and depth == len(path_segments(other.stay.url))
        )
        if found := next(alike, None):
            found.append(doing)
        else:
            groups.append([doing])
    return groups


def _by_values(doings: list[_Doing]) -> list[list[_Doing]]:
    """One form serves several jobs where two or more of its fields change together. One alone is a drift.

    The job with the oldest doing comes last.
    """
    counts = Counter(pair for doing in doings for pair in doing.values)
    groups: list[list[_Doing]] = []
    for doing in doings:
        habitual = {pair for pair in doing.values if counts[pair] > 1}

        def differences(other: _Doing, own: _Doing = doing, habitual: set[tuple[object, str]] = habitual) -> int:
            theirs = {pair for pair in other.values if counts[pair] > 1}
            return len({key for key, _ in (habitual - other.values) | (theirs - own.values)})

        if found := next((group for group in groups if differences(group[0]) < 2), None):
            found.append(doing)
        else:
            groups.append([doing])
    return sorted(groups, key=lambda group: group[-1].stay.event.time, reverse=True)


def _steps(doings: list[_Doing], slots: Slots, search_url: str | None) -> list[SkillStep] | None:
    if any(len(move.value or "") > LONGEST_VALUE or _edits(move) for doing in doings for move in doing.moves):
        return None
    route = route_to([each.stay for each in doings], [each.hops[0].before for each in doings], slots, search_url)
    steps = line_up([each.moves for each in doings], slots)
    if any(each.default is None and any("\n" in value for value in each.values) for each in slots.all):
        return None  # several lines that differ each time are written or edited, which no request spells out
    if not route or not steps or (steps[-1].kind == "type" and not steps[-1].submit):
        return None
    mark_changes(steps)
    if usual([each.hops[-1].after is not None for each in doings]):
        steps[-1].then.address = address_pattern([each.hops[-1].after for each in doings if each.hops[-1].after])
    return [*route, *steps]


def mark_changes(steps: list[SkillStep]) -> None:
    """A form changes the site when it is sent. Other controls do so each by itself."""
    is_form = steps[-1].submit or (steps[-1].role == "button" and len(steps) > 1 and steps[-1].kind == "click")
    for step in steps[-1:] if is_form else steps:
        step.changes = True
        # Of several clicks, the first may only open a menu or a dialog.
        step.then.is_saved = step is steps[-1] or step.kind != "click"


def _edits(move: Move) -> bool:
    """Typing it anew would overwrite what the field holds."""
    return move.kind == "type" and "\n" in (move.event.previous or "")
