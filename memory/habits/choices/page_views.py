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

# A page that rewrites its own address does so before a person could have chosen anything.
MAX_AUTO_REWRITE_DELAY = timedelta(seconds=3)
_CONTROL_ACTIONS = {"click", "type", "select", "check", "uncheck", "submit"}

ChoiceId = tuple[str, ...]


def choice_id_of(part: UrlPart) -> ChoiceId:
    """The same for the same choice, in whichever URL of the site it stands."""
    return (*part.choice_group, part.raw.casefold(), str(part.value).casefold())


@dataclass(slots=True)
class PageView:
    """A page reached, and how."""

    event: Event
    unfiltered: ParsedUrl
    """The address as it reads with nothing known of which parameters are chosen."""
    parsed: ParsedUrl
    previous: "PageView | None"
    actions: list[ControlUse]
    """What was done since the page before."""
    added: list[UrlPart] = field(default_factory=list)
    causes: dict[UrlPart, ControlUse] = field(default_factory=dict)
    search_box: ControlUse | None = None

    @property
    def search_text(self) -> str:
        return str(self.parsed.search.value) if self.parsed.search else ""

    @property
    def is_same_page(self) -> bool:
        return self.previous is not None and self.previous.parsed.page_path == self.parsed.page_path

    def new_parts(self) -> list[UrlPart]:
        """What the page before lacked, choices or not."""
        held = {(part.param, part.raw) for part in self.previous.parsed.parts} if self.previous else set()
        return [part for part in self.parsed.parts if (part.param, part.raw) not in held]

    @property
    def is_auto_rewrite(self) -> bool:
        """Whether the page filled in its own bare address."""
        if self.previous is None or self.actions or self.previous.parsed.parts or not self.is_same_page:
            return False
        return self.event.time - self.previous.event.time <= MAX_AUTO_REWRITE_DELAY


def build_page_views(
    events: Iterable[Event], dialect: UrlHints, is_choice: Callable[[UrlPart], bool]
) -> list[PageView | ControlUse]:
    """The pages of a segment and, in their turn, the actions that left no trace in a URL."""
    trail: list[PageView | ControlUse] = []
    pending: list[ControlUse] = []
    last: PageView | None = None
    for event in events:
        acted = event.action in _CONTROL_ACTIONS
        # An action on a page that no visit led to stands in for that visit.
        if event.url and (event.action in ("visit", "search") or (acted and (not last or last.event.url != event.url))):
            written = parse_url(event.url, event.title, dialect)
            last = PageView(event, written, reclassify_parts(written, is_choice), last, pending)
            trail += [*_attribute_changes(last), last]
            pending = []
        if acted:
            _append_action(pending, ControlUse.from_event(event))
    return trail + pending


def _append_action(pending: list[ControlUse], control: ControlUse) -> None:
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
    """Whether a click took up a suggestion for what had just been typed."""
    if control.event.action != "click" or (len(typed) < 3 and control.role != "option"):
        return False
    offered = split_words(control.name)
    return bool(split_words(typed)) and all(
        any(other.startswith(word) for other in offered) for word in split_words(typed)
    )


def _same_header(first: ControlUse, second: ControlUse) -> bool:
    return first.role == second.role and first.name.split(":")[0] == second.name.split(":")[0]


def _attribute_changes(step: PageView) -> list[ControlUse]:
    """Fills in what the step added and why. Gives back the actions that explain none of it."""
    if step.parsed.choices:
        held = {choice_id_of(part) for part in step.previous.parsed.choices} if step.previous else set()
        step.added = [part for part in step.parsed.choices if choice_id_of(part) not in held]
    if not step.actions:
        return []
    step.actions = [
        c for at, c in enumerate(step.actions) if not _only_selects_field(c, step.actions[at + 1 :], step.added)
    ]
    boxes = [
        c
        for c in step.actions
        if c.is_typed and step.search_text and step.search_text.lower() in (c.entered or "").lower()
    ]
    step.search_box = boxes[-1] if boxes else None
    free = [control for control in step.actions if control not in boxes and not control.is_plumbing]
    pairs = [(_match_score(control, part), at, part) for at, control in enumerate(free) for part in step.added]
    for likeness, at, part in sorted(pairs, key=lambda pair: pair[:2], reverse=True):
        if likeness and part not in step.causes and free[at] not in step.causes.values():
            step.causes[part] = free[at]
    left = [control for control in free if control not in step.causes.values()]
    open_parts = [part for part in step.added if part not in step.causes and part.key != SORT_DIRECTION_KEY]
    open_parts = [part for part in open_parts if not part.neutral] or open_parts
    choosers = [control for control in left if control.is_choice] or (left[-1:] if step.is_same_page else [])
    if len(choosers) == len(open_parts) and (not step.causes or all(control.is_choice for control in choosers)):
        step.causes.update(zip(open_parts, choosers, strict=True))
    used = [*step.causes.values(), *boxes]
    last = step.actions[-1]
    if (step.added or boxes) and last.event.action == "click" and not (last.is_choice or last.terminal_action):
        # It sent the form.
        used.append(last)
    unused = [control for control in step.actions if control not in used and not _is_intermediate_action(control, step)]
    _count_presses(step)
    return unused


def _only_selects_field(control: ControlUse, later: list[ControlUse], added: list[UrlPart]) -> bool:
    """Whether it only said which field to filter on, and a later action gave the value."""
    keyed = [part for part in added if part.use != "sort" and singular_words(part.key) == singular_words(control.label)]
    return not control.is_typed and any(
        singular_words(other.label) == singular_words(part.raw) for part in keyed for other in later
    )


def _count_presses(step: PageView) -> None:
    earlier = [cause for part, cause in step.previous.causes.items() if part.use == "sort"] if step.previous else []
    for part, cause in step.causes.items():
        if earlier and part.use == "sort" and cause.entered is None and _same_header(earlier[0], cause):
            step.causes[part] = replace(cause, presses=earlier[0].presses % 2 + 1)


def _is_intermediate_action(control: ControlUse, step: PageView) -> bool:
    """Whether it was one of several actions on the way to a choice that the URL does show."""
    if control.is_sort:
        return any(part.use == "sort" for part in step.added)
    if control.event.action == "uncheck":
        return False
    if control.entered is not None and control.has_generic_heading:
        return bool(step.added)
    return any(
        (control.heading and control.heading == cause.heading and control.entered is not None)
        or (control.group and control.group == cause.group)
        or _match_score(control, part)
        for part, cause in step.causes.items()
    )


def _match_score(control: ControlUse, part: UrlPart) -> int:
    """How surely this action set this part; 0 if nothing links them."""
    if control.is_sort and part.use != "sort":
        return 0
    value = _count_prefix_matches(singular_words(control.label), singular_words(f"{part.raw} {part.value}"))
    key = _count_prefix_matches(singular_words(f"{control.heading} {control.label}"), singular_words(part.key))
    if not (value or key or control.is_sort) or (part.key == SORT_DIRECTION_KEY and not value):
        return 0
    entered = control.entered is not None and value > 0
    return 2 * value + key + 3 * entered + 2 * control.is_sort + 4 * (part.key != SORT_DIRECTION_KEY)


def _count_prefix_matches(said: Sequence[str], known: Sequence[str]) -> int:
    """How many words are known, whole or by their beginning."""
    return sum(any(word == other or (len(word) > 2 and other.startswith(word)) for other in known) for word in said)
