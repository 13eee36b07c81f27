"""Finds the choices that stood at the end of a segment, as opposed to those tried along the way."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from asusual.core.events import Event
from asusual.core.habits import ConstraintKind, ConstraintOp, ConstraintValue
from asusual.core.text.labels import split_title
from asusual.core.text.matching import singular_words, split_words
from asusual.memory.habits.choices.controls import UNNAMED_SELECT_KEY, ControlUse
from asusual.memory.habits.choices.page_views import ChoiceId, PageView, choice_id_of
from asusual.memory.habits.dominant_values import MIN_SHARE, MIN_SUPPORT
from asusual.memory.urls.parts import CHOICE_KIND_BY_USE, UrlPart

ChoiceGroup = tuple[ConstraintKind, str, str]
"""What rival values share: a kind, a key, and the operator if the value is a bound."""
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
    """The choices made in one segment."""

    subject: str = ""
    """What was searched for. `with_browsed_subject` fills it in for a segment with no search."""
    searched: bool = False
    chosen: dict[ChoiceGroup, list[ObservedChoice]] = field(default_factory=dict)
    tried: list[ObservedChoice] = field(default_factory=list)
    """Every value seen on the way, defaults too."""
    page_kinds: dict[PageKind, PageView | None] = field(default_factory=dict)
    """The kinds of page reached, each with its last view. They determine what there was a chance to choose."""

    def with_browsed_subject(self, page_kinds: set[PageKind]) -> "SegmentChoices":
        """Returns the segment with a subject taken from its last page of these kinds, unless it had a search."""
        pages = [view for page_kind, view in self.page_kinds.items() if view and page_kind in page_kinds]
        if self.searched or not pages:
            return self
        return replace(self, subject=_browsed_subject(max(pages, key=lambda view: view.event.time)))


def page_kinds_of(view: PageView | None) -> frozenset[PageKind]:
    """Returns two keys for the page, one by its first path segment and one by its last.

    Pages are of one kind if they share a key: they are equally deep, start or end alike, and both or neither are
    searches.
    """
    if view is None:
        return frozenset([()])
    page, searched = view.parsed.page_path, bool(view.search_text)
    return frozenset([(searched, len(page), 0, *page[:1]), (searched, len(page), -1, *page[-1:])])


def find_terminal_buttons(timelines: Sequence[Sequence[PageView | ControlUse]]) -> set[str]:
    """Returns the names of the buttons that end most segments, whatever their wording."""
    controls_by_segment = [[item for item in timeline if isinstance(item, ControlUse)] for timeline in timelines]
    last_buttons = Counter(
        last.name
        for *earlier, last in filter(None, controls_by_segment)
        if last.role == "button"
        and not (last.is_plumbing or last.is_choice or last.is_undo or _submits_form(earlier, last))
    )
    return {name for name, times in last_buttons.items() if times >= max(MIN_SUPPORT, MIN_SHARE * len(timelines))}


def _submits_form(earlier: list[ControlUse], button: ControlUse) -> bool:
    return bool(earlier) and earlier[-1].event.action != "click" and earlier[-1].event.url == button.event.url


def find_final_choices(
    timeline: Sequence[PageView | ControlUse], defaults: set[ChoiceId], terminal_buttons: set[str]
) -> SegmentChoices:
    """Replays a segment's timeline and returns the choices that still stood at its end."""
    segment = SegmentChoices()
    page: PageView | None = None
    for item in timeline:
        if isinstance(item, PageView):
            page = item
            _apply_page_view(segment, item, defaults)
        else:
            _apply_control_use(segment, item, page, terminal_buttons)
    return segment


def _group_of(part: UrlPart) -> ChoiceGroup:
    return CHOICE_KIND_BY_USE[part.use], part.key, part.choice_group[2]


def _apply_page_view(segment: SegmentChoices, view: PageView, defaults: set[ChoiceId]) -> None:
    page_kinds = page_kinds_of(view)
    segment.page_kinds |= dict.fromkeys(page_kinds, view)
    on_page: defaultdict[ChoiceGroup, list[ObservedChoice]] = defaultdict(list)
    for part in view.parsed.choices:
        group, choice_id = _group_of(part), choice_id_of(part)
        observed = next(
            (observed for observed in segment.chosen.get(group, ()) if observed.choice_id == choice_id), None
        )
        if observed:
            if part.beside and observed.part and not observed.part.beside:
                # Prefer the spelling with declarations: the list's own URL may need them even if a form did not.
                observed.view, observed.part = view, part
            on_page[group].append(observed)
            continue
        observed = ObservedChoice(
            group, choice_id, part.op, part.value, view.event, page_kinds, view, part, view.causes.get(part)
        )
        segment.tried.append(observed)
        if not (part.neutral or choice_id in defaults) or _was_deliberate(view, part, choice_id in defaults):
            on_page[group].append(observed)
    # A choice that has disappeared from the same list was taken back.
    if view.previous and view.is_same_list:
        for part in view.previous.parsed.choices:
            if _group_of(part) not in on_page:
                segment.chosen.pop(_group_of(part), None)
    for group, observations in on_page.items():
        # A choice on another kind of page, such as the order of an item's reviews, does not replace the list's.
        earlier = segment.chosen.get(group)
        if not earlier or view.search_text or earlier[0].page_kinds & page_kinds or _continues_list(earlier[0], view):
            segment.chosen[group] = observations
    if view.search_text:
        segment.subject, segment.searched = view.search_text, True


def _continues_list(earlier: ObservedChoice, view: PageView) -> bool:
    if earlier.view is None or earlier.view.parsed.page_path == view.parsed.page_path:
        return True
    return view.previous is not None and any(
        choice_id_of(part) == earlier.choice_id for part in view.previous.parsed.choices
    )


def _was_deliberate(view: PageView, part: UrlPart, is_default: bool) -> bool:
    """Returns whether a neutral or default value was chosen on purpose this time."""
    if part in view.causes:
        return True
    if view.added != [part] or view.previous is None or not view.is_same_list:
        return False
    replaces_rival = any(other.choice_group == part.choice_group for other in view.previous.parsed.choices)
    return replaces_rival or not (is_default or view.is_auto_rewrite)


def title_heading_of(view: PageView) -> str:
    return split_title(view.event.title or "", marks="|-–—·•:")[0]


def _browsed_subject(view: PageView) -> str:
    """Returns what a list is about: its category, or else its title or last path segment."""
    categories = [str(part.value) for part in view.parsed.choices if part.is_category]
    if categories:
        return categories[-1]
    if not view.parsed.page_path:
        return ""
    folder = view.parsed.page_path[-1]
    heading = title_heading_of(view)
    if not set(singular_words(heading)).isdisjoint(singular_words(folder)):
        return heading
    return " ".join(word for word in split_words(folder) if word.isalpha())


def _apply_control_use(
    segment: SegmentChoices, control: ControlUse, page: PageView | None, terminal_buttons: set[str]
) -> None:
    if action := control.terminal_action or (control.name.casefold() if control.name in terminal_buttons else None):
        earlier = segment.chosen.get(TERMINAL_ACTION_GROUP, [None])[0]
        if earlier and earlier.choice_id == (action,) and earlier.view is page and earlier.value != control.label:
            earlier.menu_entry = control
        else:
            observed = ObservedChoice(
                TERMINAL_ACTION_GROUP, (action,), "eq", control.label, control.event, frozenset(), page, control=control
            )
            segment.chosen[TERMINAL_ACTION_GROUP] = [observed]
            segment.tried.append(observed)
    elif control.is_undo:
        if any(observed.event.url == control.event.url for observed in segment.chosen.get(TERMINAL_ACTION_GROUP, ())):
            del segment.chosen[TERMINAL_ACTION_GROUP]
    elif control.is_search and control.entered and not segment.searched:
        segment.subject, segment.searched = control.entered, True
    elif control.is_choice:
        _apply_control_choice(segment, control.without_count(), page)


def _apply_control_choice(segment: SegmentChoices, control: ControlUse, page: PageView | None) -> None:
    kind, key, op, value = control.infer_choice()
    group = (kind, key, op if op != "eq" else "")
    choice_id = (*group, str(value).casefold(), str(control.presses))
    page_kinds = page_kinds_of(page)
    segment.page_kinds |= dict.fromkeys(page_kinds, page)
    others = [
        observed
        for observed in segment.chosen.pop(group, ())
        if observed.choice_id != choice_id or not observed.control
    ]
    if control.event.action == "uncheck":
        if kept := [observed for observed in others if observed.choice_id != choice_id]:
            segment.chosen[group] = kept
        return
    observed = ObservedChoice(group, choice_id, op, value, control.event, page_kinds, control=control)
    segment.chosen[group] = (
        [*others, observed] if control.role == "checkbox" or key == UNNAMED_SELECT_KEY else [observed]
    )
    segment.tried.append(observed)
