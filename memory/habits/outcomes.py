"""Where a segment ended up: the choices that stood, not those that it passed through."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from asusual.core.events import Event
from asusual.core.habits import Kind, Op, Value
from asusual.core.text import stems, words
from asusual.memory.habits.controls import UNNAMED, Control
from asusual.memory.habits.steps import Step, Token, token
from asusual.memory.habits.tally import MIN_SHARE, MIN_SUPPORT
from asusual.memory.urls.parts import KINDS, Part

Slot = tuple[Kind, str, str]
"""What rival values compete for: a kind, a key, and the bound if it is one."""
Mark = tuple[str | int | bool, ...]
KEEP: Slot = ("terminal_action", "action", "")
_TITLE_BREAK = re.compile(r" [|:·•–—-] ")


@dataclass(slots=True)
class Pick:
    """One value, chosen once."""

    slot: Slot
    token: Token
    op: Op
    value: Value
    event: Event
    marks: frozenset[Mark]
    """The kind of page that it was chosen on."""
    step: Step | None = None
    part: Part | None = None
    control: Control | None = None
    then: Control | None = None
    """The entry of the menu that the control opened."""


@dataclass(slots=True)
class Outcome:
    time: datetime
    subject: str = ""
    """What was searched for; `about` fills it in for what was browsed."""
    searched: bool = False
    picks: dict[Slot, list[Pick]] = field(default_factory=dict)
    tried: list[Pick] = field(default_factory=list)
    """Every value seen on the way, defaults too."""
    marks: dict[Mark, Step | None] = field(default_factory=dict)
    """The kinds of page reached, which say what there was a chance to choose, and the last of each."""

    def about(self, marks: set[Mark]) -> "Outcome":
        """With what was being browsed on such pages as its subject, if there was no search."""
        pages = [step for mark, step in self.marks.items() if step and mark in marks]
        if self.searched or not pages:
            return self
        return replace(self, subject=_subject(max(pages, key=lambda step: step.event.time)))


def marks_of(step: Step | None) -> frozenset[Mark]:
    """Pages are of a kind if they are as deep and begin or end alike, and both or neither are searches."""
    if step is None:
        return frozenset([()])
    page, searched = step.parsed.page, bool(step.search)
    return frozenset([(searched, len(page), 0, *page[:1]), (searched, len(page), -1, *page[-1:])])


def finishers_of(trails: Sequence[Sequence[Step | Control]]) -> set[str]:
    """The buttons that end most sittings, whatever they are called."""
    acted = [controls for trail in trails if (controls := [item for item in trail if isinstance(item, Control)])]
    endings = Counter(
        last.name
        for *earlier, last in acted
        if last.role == "button" and not (last.plumbing or last.chooses or last.undoes or _sends_form(earlier, last))
    )
    return {name for name, times in endings.items() if times >= max(MIN_SUPPORT, MIN_SHARE * len(trails))}


def _sends_form(earlier: list[Control], button: Control) -> bool:
    return bool(earlier) and earlier[-1].event.action != "click" and earlier[-1].event.url == button.event.url


def outcome_of(trail: Sequence[Step | Control], defaults: set[Token], finishers: set[str]) -> Outcome:
    outcome = Outcome(trail[-1].event.time)
    page: Step | None = None
    for item in trail:
        if isinstance(item, Step):
            page = item
            _visit(outcome, item, defaults)
        else:
            _use(outcome, item, page, finishers)
    return outcome


def _slot(part: Part) -> Slot:
    return KINDS[part.use], part.key, part.slot[2]


def _visit(outcome: Outcome, step: Step, defaults: set[Token]) -> None:
    marks = marks_of(step)
    outcome.marks |= dict.fromkeys(marks, step)
    here: defaultdict[Slot, list[Pick]] = defaultdict(list)
    for part in step.parsed.choices:
        slot, mark = _slot(part), token(part)
        pick = next((pick for pick in outcome.picks.get(slot, ()) if pick.token == mark), None)
        if pick:
            if part.beside and pick.part and not pick.part.beside:
                # A form may do without what the list's own address needs.
                pick.step, pick.part = step, part
            here[slot].append(pick)
            continue
        pick = Pick(slot, mark, part.op, part.value, step.event, marks, step, part, step.causes.get(part))
        outcome.tried.append(pick)
        if not (part.neutral or mark in defaults) or _meant(step, part, mark in defaults):
            here[slot].append(pick)
    if step.before and step.same_page and step.search == step.before.search:
        for part in step.before.parsed.choices:
            if _slot(part) not in here:
                outcome.picks.pop(_slot(part), None)
    for slot, picks in here.items():
        # The order of an item's reviews says nothing of the list that led to the item.
        earlier = outcome.picks.get(slot)
        if not earlier or step.search or earlier[0].marks & marks or _continues(earlier[0], step):
            outcome.picks[slot] = picks
    if step.search:
        outcome.subject, outcome.searched = step.search, True


def _continues(earlier: Pick, step: Step) -> bool:
    if earlier.step is None or earlier.step.parsed.page == step.parsed.page:
        return True
    return step.before is not None and any(token(part) == earlier.token for part in step.before.parsed.choices)


def _meant(step: Step, part: Part, default: bool) -> bool:
    """Whether a value that usually asks for nothing was asked for this time."""
    if part in step.causes:
        return True
    if step.added != [part] or step.before is None or not step.same_page or step.search != step.before.search:
        return False
    return any(other.slot == part.slot for other in step.before.parsed.choices) or not (default or step.unattended)


def heading_of(step: Step) -> str:
    return _TITLE_BREAK.split(step.event.title or "")[0]


def _subject(step: Step) -> str:
    shelves = [str(part.value) for part in step.parsed.choices if part.browsed]
    if shelves or not step.parsed.page:
        return shelves[-1] if shelves else ""
    folder = step.parsed.page[-1]
    heading = heading_of(step)
    if not set(stems(heading)).isdisjoint(stems(folder)):
        return heading
    return " ".join(word for word in words(folder) if word.isalpha())


def _use(outcome: Outcome, control: Control, page: Step | None, finishers: set[str]) -> None:
    if place := control.keeps or (control.name.casefold() if control.name in finishers else None):
        earlier = outcome.picks.get(KEEP, [None])[0]
        if earlier and earlier.token == (place,) and earlier.step is page and earlier.value != control.label:
            earlier.then = control
        else:
            pick = Pick(KEEP, (place,), "eq", control.label, control.event, frozenset(), page, control=control)
            outcome.picks[KEEP] = [pick]
            outcome.tried.append(pick)
    elif control.undoes:
        if any(pick.event.url == control.event.url for pick in outcome.picks.get(KEEP, ())):
            del outcome.picks[KEEP]
    elif control.searches and control.entered and not outcome.searched:
        outcome.subject, outcome.searched = control.entered, True
    elif control.chooses:
        _choose(outcome, control.without_count(), page)


def _choose(outcome: Outcome, control: Control, page: Step | None) -> None:
    kind, key, op, value = control.meaning()
    slot = (kind, key, op if op != "eq" else "")
    mark = (*slot, str(value).casefold(), str(control.presses))
    marks = marks_of(page)
    outcome.marks |= dict.fromkeys(marks, page)
    others = [pick for pick in outcome.picks.pop(slot, ()) if pick.token != mark or not pick.control]
    if control.event.action == "uncheck":
        if kept := [pick for pick in others if pick.token != mark]:
            outcome.picks[slot] = kept
        return
    pick = Pick(slot, mark, op, value, control.event, marks, control=control)
    outcome.picks[slot] = [*others, pick] if control.role == "checkbox" or key == UNNAMED else [pick]
    outcome.tried.append(pick)
