"""Where a segment ended up: the choices that stood, not those that it passed through."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from asusual.core.events import Event
from asusual.core.habits import ConstraintKind, ConstraintOp, ConstraintValue
from asusual.core.text.labels import split_title
from asusual.core.text.matching import singular_words, split_words
from asusual.memory.habits.choices.controls import UNNAMED_SELECT_KEY, ControlUse
from asusual.memory.habits.choices.page_views import ChoiceId, PageView, choice_id_of
from asusual.memory.habits.dominant_values import MIN_SHARE, MIN_SUPPORT
from asusual.memory.urls.parts import CHOICE_KIND_BY_USE, UrlPart

ChoiceGroup = tuple[ConstraintKind, str, str]
"""What rival values compete for: a kind, a key, and the bound if it is one."""
PageKind = tuple[str | int | bool, ...]
TERMINAL_ACTION_GROUP: ChoiceGroup = ("terminal_action", "action", "")


@dataclass(slots=True)
class ObservedChoice:
    """One value, chosen once."""

    group: ChoiceGroup
    choice_id: ChoiceId
    op: ConstraintOp
    value: ConstraintValue
    event: Event
    page_kinds: frozenset[PageKind]
    """The kind of page that it was chosen on."""
    view: PageView | None = None
    part: UrlPart | None = None
    control: ControlUse | None = None
    menu_entry: ControlUse | None = None
    """The entry of the menu that the control opened."""


@dataclass(slots=True)
class SegmentChoices:
    time: datetime
    subject: str = ""
    """What was searched for; `about` fills it in for what was browsed."""
    searched: bool = False
    chosen: dict[ChoiceGroup, list[ObservedChoice]] = field(default_factory=dict)
    tried: list[ObservedChoice] = field(default_factory=list)
    """Every value seen on the way, defaults too."""
    page_kinds: dict[PageKind, PageView | None] = field(default_factory=dict)
    """The kinds of page reached, which say what there was a chance to choose, and the last of each."""

    def with_browsed_subject(self, marks: set[PageKind]) -> "SegmentChoices":
        """With what was being browsed on such pages as its subject, if there was no search."""
        pages = [step for mark, step in self.page_kinds.items() if step and mark in marks]
        if self.searched or not pages:
            return self
        return replace(self, subject=_browsed_subject(max(pages, key=lambda step: step.event.time)))


def page_kinds_of(step: PageView | None) -> frozenset[PageKind]:
    """Pages are of a kind if they are as deep and begin or end alike, and both or neither are searches."""
    if step is None:
        return frozenset([()])
    page, searched = step.parsed.page_path, bool(step.search_text)
    return frozenset([(searched, len(page), 0, *page[:1]), (searched, len(page), -1, *page[-1:])])


def find_terminal_buttons(trails: Sequence[Sequence[PageView | ControlUse]]) -> set[str]:
    """The buttons that end most sittings, whatever they are called."""
    acted = [controls for trail in trails if (controls := [item for item in trail if isinstance(item, ControlUse)])]
    endings = Counter(
        last.name
        for *earlier, last in acted
        if last.role == "button"
        and not (last.is_plumbing or last.is_choice or last.is_undo or _submits_form(earlier, last))
    )
    return {name for name, times in endings.items() if times >= max(MIN_SUPPORT, MIN_SHARE * len(trails))}


def _submits_form(earlier: list[ControlUse], button: ControlUse) -> bool:
    return bool(earlier) and earlier[-1].event.action != "click" and earlier[-1].event.url == button.event.url


def find_final_choices(
    trail: Sequence[PageView | ControlUse], defaults: set[ChoiceId], finishers: set[str]
) -> SegmentChoices:
    outcome = SegmentChoices(trail[-1].event.time)
    page: PageView | None = None
    for item in trail:
        if isinstance(item, PageView):
            page = item
            _apply_page_view(outcome, item, defaults)
        else:
            _apply_control_use(outcome, item, page, finishers)
    return outcome


def _group_of(part: UrlPart) -> ChoiceGroup:
    return CHOICE_KIND_BY_USE[part.use], part.key, part.choice_group[2]


def _apply_page_view(outcome: SegmentChoices, step: PageView, defaults: set[ChoiceId]) -> None:
    marks = page_kinds_of(step)
    outcome.page_kinds |= dict.fromkeys(marks, step)
    here: defaultdict[ChoiceGroup, list[ObservedChoice]] = defaultdict(list)
    for part in step.parsed.choices:
        slot, mark = _group_of(part), choice_id_of(part)
        pick = next((pick for pick in outcome.chosen.get(slot, ()) if pick.choice_id == mark), None)
        if pick:
            if part.beside and pick.part and not pick.part.beside:
                # A form may do without what the list's own address needs.
                pick.view, pick.part = step, part
            here[slot].append(pick)
            continue
        pick = ObservedChoice(slot, mark, part.op, part.value, step.event, marks, step, part, step.causes.get(part))
        outcome.tried.append(pick)
        if not (part.neutral or mark in defaults) or _was_deliberate(step, part, mark in defaults):
            here[slot].append(pick)
    if step.previous and step.is_same_page and step.search_text == step.previous.search_text:
        for part in step.previous.parsed.choices:
            if _group_of(part) not in here:
                outcome.chosen.pop(_group_of(part), None)
    for slot, picks in here.items():
        # The order of an item's reviews says nothing of the list that led to the item.
        earlier = outcome.chosen.get(slot)
        if not earlier or step.search_text or earlier[0].page_kinds & marks or _continues_list(earlier[0], step):
            outcome.chosen[slot] = picks
    if step.search_text:
        outcome.subject, outcome.searched = step.search_text, True


def _continues_list(earlier: ObservedChoice, step: PageView) -> bool:
    if earlier.view is None or earlier.view.parsed.page_path == step.parsed.page_path:
        return True
    return step.previous is not None and any(
        choice_id_of(part) == earlier.choice_id for part in step.previous.parsed.choices
    )


def _was_deliberate(step: PageView, part: UrlPart, default: bool) -> bool:
    """Whether a value that usually asks for nothing was asked for this time."""
    if part in step.causes:
        return True
    if (
        step.added != [part]
        or step.previous is None
        or not step.is_same_page
        or step.search_text != step.previous.search_text
    ):
        return False
    return any(other.choice_group == part.choice_group for other in step.previous.parsed.choices) or not (
        default or step.is_auto_rewrite
    )


def title_heading_of(step: PageView) -> str:
    return split_title(step.event.title or "", marks="|-–—·•:")[0]


def _browsed_subject(step: PageView) -> str:
    shelves = [str(part.value) for part in step.parsed.choices if part.is_category]
    if shelves or not step.parsed.page_path:
        return shelves[-1] if shelves else ""
    folder = step.parsed.page_path[-1]
    heading = title_heading_of(step)
    if not set(singular_words(heading)).isdisjoint(singular_words(folder)):
        return heading
    return " ".join(word for word in split_words(folder) if word.isalpha())


def _apply_control_use(
    outcome: SegmentChoices, control: ControlUse, page: PageView | None, finishers: set[str]
) -> None:
    if place := control.terminal_action or (control.name.casefold() if control.name in finishers else None):
        earlier = outcome.chosen.get(TERMINAL_ACTION_GROUP, [None])[0]
        if earlier and earlier.choice_id == (place,) and earlier.view is page and earlier.value != control.label:
            earlier.menu_entry = control
        else:
            pick = ObservedChoice(
                TERMINAL_ACTION_GROUP, (place,), "eq", control.label, control.event, frozenset(), page, control=control
            )
            outcome.chosen[TERMINAL_ACTION_GROUP] = [pick]
            outcome.tried.append(pick)
    elif control.is_undo:
        if any(pick.event.url == control.event.url for pick in outcome.chosen.get(TERMINAL_ACTION_GROUP, ())):
            del outcome.chosen[TERMINAL_ACTION_GROUP]
    elif control.is_search and control.entered and not outcome.searched:
        outcome.subject, outcome.searched = control.entered, True
    elif control.is_choice:
        _apply_control_choice(outcome, control.without_count(), page)


def _apply_control_choice(outcome: SegmentChoices, control: ControlUse, page: PageView | None) -> None:
    kind, key, op, value = control.infer_choice()
    slot = (kind, key, op if op != "eq" else "")
    mark = (*slot, str(value).casefold(), str(control.presses))
    marks = page_kinds_of(page)
    outcome.page_kinds |= dict.fromkeys(marks, page)
    others = [pick for pick in outcome.chosen.pop(slot, ()) if pick.choice_id != mark or not pick.control]
    if control.event.action == "uncheck":
        if kept := [pick for pick in others if pick.choice_id != mark]:
            outcome.chosen[slot] = kept
        return
    pick = ObservedChoice(slot, mark, op, value, control.event, marks, control=control)
    outcome.chosen[slot] = [*others, pick] if control.role == "checkbox" or key == UNNAMED_SELECT_KEY else [pick]
    outcome.tried.append(pick)
