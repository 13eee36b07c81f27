"""Joins each recorded action with the change of URL that it caused."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from asusual.core.events import Event
from asusual.core.text import stems, words
from asusual.memory.habits.controls import Control
from asusual.memory.urls.names import DIRECTION
from asusual.memory.urls.parts import Parsed, Part
from asusual.memory.urls.read import Dialect, parse, with_choices

# A page that rewrites its own address does so before a person could have chosen anything.
UNATTENDED = timedelta(seconds=3)
_ACTIONS = {"click", "type", "select", "check", "uncheck", "submit"}

Token = tuple[str, ...]


def token(part: Part) -> Token:
    """The same for the same choice, in whichever URL of the site it stands."""
    return (*part.slot, part.raw.casefold(), str(part.value).casefold())


@dataclass(slots=True)
class Step:
    """A page reached, and how."""

    event: Event
    written: Parsed
    """The address as it reads with nothing known of which parameters are chosen."""
    parsed: Parsed
    before: "Step | None"
    actions: list[Control]
    """What was done since the page before."""
    added: list[Part] = field(default_factory=list)
    causes: dict[Part, Control] = field(default_factory=dict)
    search_box: Control | None = None

    @property
    def search(self) -> str:
        return str(self.parsed.search.value) if self.parsed.search else ""

    @property
    def same_page(self) -> bool:
        return self.before is not None and self.before.parsed.page == self.parsed.page

    def new_parts(self) -> list[Part]:
        """What the page before lacked, choices or not."""
        held = {(part.param, part.raw) for part in self.before.parsed.parts} if self.before else set()
        return [part for part in self.parsed.parts if (part.param, part.raw) not in held]

    @property
    def unattended(self) -> bool:
        """Whether the page filled in its own bare address."""
        if self.before is None or self.actions or self.before.parsed.parts or not self.same_page:
            return False
        return self.event.time - self.before.event.time <= UNATTENDED


def steps_of(events: Iterable[Event], dialect: Dialect, is_choice: Callable[[Part], bool]) -> list[Step | Control]:
    """The pages of a segment and, in their turn, the actions that left no trace in a URL."""
    trail: list[Step | Control] = []
    pending: list[Control] = []
    last: Step | None = None
    for event in events:
        acted = event.action in _ACTIONS
        # An action on a page that no visit led to stands in for that visit.
        if event.url and (event.action in ("visit", "search") or (acted and (not last or last.event.url != event.url))):
            written = parse(event.url, event.title, dialect)
            last = Step(event, written, with_choices(written, is_choice), last, pending)
            trail += [*_join(last), last]
            pending = []
        if acted:
            _note(pending, Control.of(event))
    return trail + pending


def _note(pending: list[Control], control: Control) -> None:
    earlier = pending[-1] if pending else None
    if earlier and earlier.typed and earlier.entered and not earlier.searches and _suggests(control, earlier.entered):
        pending[-1] = replace(earlier, entered=control.name)
    elif earlier and control.event.action == "click" and control.sorts and _same_header(earlier, control):
        pending[-1] = replace(control, presses=earlier.presses % 2 + 1)
    else:
        pending.append(control)


def _suggests(control: Control, typed: str) -> bool:
    """Whether a click took up a suggestion for what had just been typed."""
    if control.event.action != "click" or (len(typed) < 3 and control.role != "option"):
        return False
    offered = words(control.name)
    return bool(words(typed)) and all(any(other.startswith(word) for other in offered) for word in words(typed))


def _same_header(first: Control, second: Control) -> bool:
    return first.role == second.role and first.name.split(":")[0] == second.name.split(":")[0]


def _join(step: Step) -> list[Control]:
    """Fills in what the step added and why. Gives back the actions that explain none of it."""
    if step.parsed.choices:
        held = {token(part) for part in step.before.parsed.choices} if step.before else set()
        step.added = [part for part in step.parsed.choices if token(part) not in held]
    if not step.actions:
        return []
    step.actions = [c for at, c in enumerate(step.actions) if not _names_field(c, step.actions[at + 1 :], step.added)]
    boxes = [c for c in step.actions if c.typed and step.search and step.search.lower() in (c.entered or "").lower()]
    step.search_box = boxes[-1] if boxes else None
    free = [control for control in step.actions if control not in boxes and not control.plumbing]
    pairs = [(_likeness(control, part), at, part) for at, control in enumerate(free) for part in step.added]
    for likeness, at, part in sorted(pairs, key=lambda pair: pair[:2], reverse=True):
        if likeness and part not in step.causes and free[at] not in step.causes.values():
            step.causes[part] = free[at]
    left = [control for control in free if control not in step.causes.values()]
    open_parts = [part for part in step.added if part not in step.causes and part.key != DIRECTION]
    open_parts = [part for part in open_parts if not part.neutral] or open_parts
    choosers = [control for control in left if control.chooses] or (left[-1:] if step.same_page else [])
    if len(choosers) == len(open_parts) and (not step.causes or all(control.chooses for control in choosers)):
        step.causes.update(zip(open_parts, choosers, strict=True))
    used = [*step.causes.values(), *boxes]
    last = step.actions[-1]
    if (step.added or boxes) and last.event.action == "click" and not (last.chooses or last.keeps):
        # It sent the form.
        used.append(last)
    unused = [control for control in step.actions if control not in used and not _explained(control, step)]
    _count_presses(step)
    return unused


def _names_field(control: Control, later: list[Control], added: list[Part]) -> bool:
    """Whether it only said which field to filter on, and a later action gave the value."""
    keyed = [part for part in added if part.use != "sort" and stems(part.key) == stems(control.label)]
    return not control.typed and any(stems(other.label) == stems(part.raw) for part in keyed for other in later)


def _count_presses(step: Step) -> None:
    earlier = [cause for part, cause in step.before.causes.items() if part.use == "sort"] if step.before else []
    for part, cause in step.causes.items():
        if earlier and part.use == "sort" and cause.entered is None and _same_header(earlier[0], cause):
            step.causes[part] = replace(cause, presses=earlier[0].presses % 2 + 1)


def _explained(control: Control, step: Step) -> bool:
    """Whether it was one of several actions on the way to a choice that the URL does show."""
    if control.sorts:
        return any(part.use == "sort" for part in step.added)
    if control.event.action == "uncheck":
        return False
    if control.entered is not None and control.generic:
        return bool(step.added)
    return any(
        (control.heading and control.heading == cause.heading and control.entered is not None)
        or (control.group and control.group == cause.group)
        or _likeness(control, part)
        for part, cause in step.causes.items()
    )


def _likeness(control: Control, part: Part) -> int:
    """How surely this action set this part; 0 if nothing links them."""
    if control.sorts and part.use != "sort":
        return 0
    value = _overlap(stems(control.label), stems(f"{part.raw} {part.value}"))
    key = _overlap(stems(f"{control.heading} {control.label}"), stems(part.key))
    if not (value or key or control.sorts) or (part.key == DIRECTION and not value):
        return 0
    entered = control.entered is not None and value > 0
    return 2 * value + key + 3 * entered + 2 * control.sorts + 4 * (part.key != DIRECTION)


def _overlap(said: Sequence[str], known: Sequence[str]) -> int:
    """How many words are known, whole or by their beginning."""
    return sum(any(word == other or (len(word) > 2 and other.startswith(word)) for other in known) for word in said)
