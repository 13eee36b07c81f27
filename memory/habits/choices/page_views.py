"""Joins each recorded action with the change of URL that it caused."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from asusual.core.events import Event
from asusual.core.text.matching import singular_words, split_words
from asusual.memory.habits.choices.controls import ControlUse
from asusual.memory.urls.param_names import SORT_DIRECTION_KEY
from asusual.memory.urls.parsing import UrlHints, parse_url, reclassify_parts
from asusual.memory.urls.parts import ParsedUrl, UrlPart

# A URL change this soon after loading is the page's own doing, as a person could not have chosen anything yet.
MAX_AUTO_REWRITE_DELAY = timedelta(seconds=3)
_CONTROL_ACTIONS = {"click", "type", "select", "check", "uncheck", "submit"}

# The weights in `_match_score`, where a word shared with the part's key counts 1.
_VALUE_WORD_WEIGHT = 2
_ENTERED_VALUE_WEIGHT = 3
_SORT_CONTROL_WEIGHT = 2
_NOT_DIRECTION_WEIGHT = 4  # a sort control should explain the sort field rather than its direction

ChoiceId = tuple[str, ...]


def choice_id_of(part: UrlPart) -> ChoiceId:
    """Returns an id that is equal for the same choice in any URL of the site."""
    return (*part.choice_group, part.raw.casefold(), str(part.value).casefold())


@dataclass(slots=True)
class PageView:
    """A page that was reached, and the actions that led to it."""

    event: Event
    unfiltered: ParsedUrl
    """The parsed URL before the site's chosen parameters are taken into account."""
    parsed: ParsedUrl
    previous: "PageView | None"
    actions: list[ControlUse]
    """What was done since the page before."""
    added: list[UrlPart] = field(default_factory=list)
    """The choices that the previous page lacked."""
    causes: dict[UrlPart, ControlUse] = field(default_factory=dict)
    """For each added choice, the action that made it, if known."""
    search_box: ControlUse | None = None

    @property
    def search_text(self) -> str:
        return str(self.parsed.search.value) if self.parsed.search else ""

    @property
    def is_same_page(self) -> bool:
        return self.previous is not None and self.previous.parsed.page_path == self.parsed.page_path

    @property
    def is_same_list(self) -> bool:
        """Whether the previous view had the same page and the same search text."""
        return self.previous is not None and self.is_same_page and self.search_text == self.previous.search_text

    def new_parts(self) -> list[UrlPart]:
        """Returns the parts that the previous URL lacked, whether or not they are choices."""
        previous_ids = {(part.param, part.raw) for part in self.previous.parsed.parts} if self.previous else set()
        return [part for part in self.parsed.parts if (part.param, part.raw) not in previous_ids]

    @property
    def is_auto_rewrite(self) -> bool:
        """Whether the page added parameters to its own bare URL just after loading."""
        if self.previous is None or self.actions or self.previous.parsed.parts or not self.is_same_page:
            return False
        return self.event.time - self.previous.event.time <= MAX_AUTO_REWRITE_DELAY


Timeline = list[PageView | ControlUse]


def page_views_in(timeline: Iterable[PageView | ControlUse]) -> list[PageView]:
    return [item for item in timeline if isinstance(item, PageView)]


def build_page_views(events: Iterable[Event], hints: UrlHints, is_choice: Callable[[UrlPart], bool]) -> Timeline:
    """Returns a segment's page views, interleaved with the actions that left no trace in a URL."""
    timeline: Timeline = []
    pending: list[ControlUse] = []
    last: PageView | None = None
    for event in events:
        acted = event.action in _CONTROL_ACTIONS
        # An action on a URL with no recorded visit counts as a visit too.
        if event.url and (event.action in ("visit", "search") or (acted and (not last or last.event.url != event.url))):
            unfiltered = parse_url(event.url, event.title, hints)
            last = PageView(event, unfiltered, reclassify_parts(unfiltered, is_choice), last, pending)
            timeline += [*_attribute_changes(last), last]
            pending = []
        if acted:
            _append_action(pending, ControlUse.from_event(event))
    return timeline + pending


def _append_action(pending: list[ControlUse], control: ControlUse) -> None:
    """Appends an action, merging an accepted suggestion or a repeated click on a sort header into the one before."""
    earlier = pending[-1] if pending else None
    if (
        earlier
        and earlier.is_typed
        and earlier.entered
        and not earlier.is_search
        and _accepts_suggestion(control, earlier.entered)
    ):
        pending[-1] = replace(earlier, entered=control.name)
    elif earlier and control.event.action == "click" and control.is_sort and _same_header(earlier, control):
        pending[-1] = replace(control, presses=earlier.presses % 2 + 1)
    else:
        pending.append(control)


def _accepts_suggestion(control: ControlUse, typed: str) -> bool:
    """Returns whether a click accepted a suggestion for what had just been typed."""
    if control.event.action != "click" or (len(typed) < 3 and control.role != "option"):
        return False
    offered = split_words(control.name)
    return bool(split_words(typed)) and all(
        any(other.startswith(word) for other in offered) for word in split_words(typed)
    )


def _same_header(first: ControlUse, second: ControlUse) -> bool:
    return first.role == second.role and first.name.split(":")[0] == second.name.split(":")[0]


def _attribute_changes(view: PageView) -> list[ControlUse]:
    """Fills in the view's `added`, `causes` and `search_box`, and returns the actions that explain none of them."""
    if view.parsed.choices:
        previous_ids = {choice_id_of(part) for part in view.previous.parsed.choices} if view.previous else set()
        view.added = [part for part in view.parsed.choices if choice_id_of(part) not in previous_ids]
    if not view.actions:
        return []
    view.actions = [
        control
        for index, control in enumerate(view.actions)
        if not _only_selects_field(control, view.actions[index + 1 :], view.added)
    ]
    boxes = [
        control
        for control in view.actions
        if control.is_typed and view.search_text and view.search_text.lower() in (control.entered or "").lower()
    ]
    view.search_box = boxes[-1] if boxes else None
    candidates = [control for control in view.actions if control not in boxes and not control.is_plumbing]
    _match_causes_by_words(view, candidates)
    _match_causes_by_order(view, [control for control in candidates if control not in view.causes.values()])
    used = [*view.causes.values(), *boxes]
    last = view.actions[-1]
    if (view.added or boxes) and last.event.action == "click" and not (last.is_choice or last.terminal_action):
        # The last click only submitted the form.
        used.append(last)
    unused = [control for control in view.actions if control not in used and not _is_intermediate_action(control, view)]
    _count_presses(view)
    return unused


def _match_causes_by_words(view: PageView, controls: list[ControlUse]) -> None:
    """Pairs added parts with the controls whose words match them, best match first and later actions on a tie."""
    pairs = [
        (_match_score(control, part), index, part) for index, control in enumerate(controls) for part in view.added
    ]
    for score, index, part in sorted(pairs, key=lambda pair: pair[:2], reverse=True):
        if score and part not in view.causes and controls[index] not in view.causes.values():
            view.causes[part] = controls[index]


def _match_causes_by_order(view: PageView, controls: list[ControlUse]) -> None:
    """Pairs the remaining parts with the remaining controls in order, if there are equally many of each."""
    parts = [part for part in view.added if part not in view.causes and part.key != SORT_DIRECTION_KEY]
    parts = [part for part in parts if not part.neutral] or parts
    choosers = [control for control in controls if control.is_choice]
    if not choosers and view.is_same_page:
        choosers = controls[-1:]
    if len(choosers) == len(parts) and (not view.causes or all(control.is_choice for control in choosers)):
        view.causes.update(zip(parts, choosers, strict=True))


def _only_selects_field(control: ControlUse, later: list[ControlUse], added: list[UrlPart]) -> bool:
    """Returns whether the action only selected the field to filter on, and a later action gave the value."""
    field_parts = [
        part for part in added if part.use != "sort" and singular_words(part.key) == singular_words(control.label)
    ]
    return not control.is_typed and any(
        singular_words(other.label) == singular_words(part.raw) for part in field_parts for other in later
    )


def _count_presses(view: PageView) -> None:
    """Counts a click on the header that also sorted the previous view as the next press of that header."""
    earlier = [cause for part, cause in view.previous.causes.items() if part.use == "sort"] if view.previous else []
    for part, cause in view.causes.items():
        if earlier and part.use == "sort" and cause.entered is None and _same_header(earlier[0], cause):
            view.causes[part] = replace(cause, presses=earlier[0].presses % 2 + 1)


def _is_intermediate_action(control: ControlUse, view: PageView) -> bool:
    """Returns whether the action was one of several on the way to a choice that the URL does show."""
    if control.is_sort:
        return any(part.use == "sort" for part in view.added)
    if control.event.action == "uncheck":
        return False
    if control.entered is not None and control.has_generic_heading:
        return bool(view.added)
    return any(
        (control.heading and control.heading == cause.heading and control.entered is not None)
        or (control.group and control.group == cause.group)
        or _match_score(control, part)
        for part, cause in view.causes.items()
    )


def _match_score(control: ControlUse, part: UrlPart) -> int:
    """Scores how likely it is that this action set this part. 0 means that nothing links them."""
    if control.is_sort and part.use != "sort":
        return 0
    value = _count_prefix_matches(singular_words(control.label), singular_words(f"{part.raw} {part.value}"))
    key = _count_prefix_matches(singular_words(f"{control.heading} {control.label}"), singular_words(part.key))
    if not (value or key or control.is_sort) or (part.key == SORT_DIRECTION_KEY and not value):
        return 0
    score = _VALUE_WORD_WEIGHT * value + key
    if control.entered is not None and value:
        score += _ENTERED_VALUE_WEIGHT
    if control.is_sort:
        score += _SORT_CONTROL_WEIGHT
    if part.key != SORT_DIRECTION_KEY:
        score += _NOT_DIRECTION_WEIGHT
    return score


def _count_prefix_matches(words: Sequence[str], known: Sequence[str]) -> int:
    """Counts the words that equal a known word or, from three letters up, start one."""
    return sum(any(word == other or (len(word) > 2 and other.startswith(word)) for other in known) for word in words)
