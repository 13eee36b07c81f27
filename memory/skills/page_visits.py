"""Turns a segment's events into page visits, each with the actions performed on the page."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import takewhile

from asusual.core.events import Event
from asusual.core.page import ActionKind
from asusual.core.text.templates import path_segments, query_pairs
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.vocabulary.meanings import parse_keep_destination
from asusual.core.web.aria import FIELD_ROLES, MENU_ENTRY_ROLES

# A page that opens later than this after a click was not opened by it.
MAX_LOAD_TIME = timedelta(seconds=20)
_FIELD_OR_MENU_ROLES = (*FIELD_ROLES, "listbox", "menu")
_ENTRY_ROLES = (*MENU_ENTRY_ROLES, "radio")
_ACTION_KINDS: dict[str, ActionKind] = {"type": "type", "select": "select", "check": "check", "uncheck": "uncheck"}
# Narrower than the patterns in core.text.labels, and fixed, because the name goes into the id of a skill.
_TRAILING_COUNT = re.compile(r"\s*\(\d[\d,.]*\)$")


@dataclass(frozen=True)
class RecordedAction:
    """One use of a control. Opening a menu and choosing from it are one `select`."""

    kind: ActionKind
    role: str | None
    name: str
    event: Event
    group: str | None = None
    value: str | None = None
    submit: bool = False
    place: int = 0
    """Which of several controls with this name it is, from 0, ignoring any number that ends the name."""

    @property
    def key(self) -> tuple[str, str, int]:
        """Identifies the control across uses, whatever value it is given and whatever count ends its name."""
        return self.kind, re.sub(r"\s+\d+$", "", self.name).casefold(), self.place

    @property
    def is_link(self) -> bool:
        return self.kind == "click" and self.role == "link"


@dataclass
class Transition:
    """Consecutive actions, and the URL that they led to."""

    actions: list[RecordedAction]
    url_before: str
    url_after: str | None = None
    """None if the URL did not change."""

    @property
    def is_change(self) -> bool:
        """Whether it seems to have changed the site, rather than what the page shows."""
        if not self.actions:
            return False
        last = self.actions[-1]
        if last.kind == "type" and not last.submit:
            return False
        is_filter = contains_listed_phrase(f"{last.name} {last.group or ''}", "risk.context.filter_controls")
        if is_filter or contains_listed_phrase(last.name, "risk.phrases.look"):
            return False
        if self.url_after is None or (parse_keep_destination(last.name) and not last.is_link):
            return True
        was_sent = last.submit or (last.role == "button" and len(self.actions) > 1)
        new_parameters = set(query_pairs(self.url_after)) - set(query_pairs(self.url_before))
        return was_sent and not new_parameters


@dataclass
class PageVisit:
    """The time spent on one page. Sorting or filtering a list does not end the visit."""

    event: Event
    url: str
    entry: Transition | None = None
    previous: "PageVisit | None" = None
    transitions: list[Transition] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.event.title or ""

    @property
    def refinements(self) -> list[Transition]:
        """The transitions that adjusted the view before the first change to the site."""
        transitions = takewhile(lambda transition: not transition.is_change, self.transitions)
        return [
            transition
            for transition in transitions
            if transition.url_after or transition.actions[-1].kind != "type" or transition.actions[-1].submit
        ]

    @property
    def final_url(self) -> str:
        """The URL of the view after its refinements."""
        return next(
            (transition.url_after for transition in reversed(self.refinements) if transition.url_after), self.url
        )

    @property
    def link_name(self) -> str | None:
        """The name of the link that opened it."""
        if self.entry and self.entry.actions and self.entry.actions[-1].is_link:
            return self.entry.actions[-1].name
        return None


def build_page_visits(events: Sequence[Event], *, titles_differ: bool) -> list[PageVisit]:
    """Returns a segment's page visits, oldest first.

    With `titles_differ`, an unchanged title means the same page. Pass False for an app that keeps one title throughout.
    """
    visits: list[PageVisit] = []
    control_events: list[Event] = []
    url = ""
    for event in events:
        if not event.url:
            continue
        if event.action == "visit" or event.url != url:
            _record_arrival(visits, url, event, control_events, titles_differ)
            control_events, url = [], event.url
        if event.target and event.target.name:
            control_events.append(event)
    if visits and (actions := _build_actions(control_events)):
        visits[-1].transitions.append(Transition(actions, url))
    return visits


def _record_arrival(
    visits: list[PageVisit], url_before: str, event: Event, control_events: list[Event], titles_differ: bool
) -> None:
    """Records a page load: as a transition within the current visit, or as the start of a new visit."""
    url, actions = event.url or "", _build_actions(control_events)
    if not visits:
        visits.append(PageVisit(event, url))
        return
    current, same_path = visits[-1], path_segments(url) == path_segments(url_before)
    is_reload = same_path and query_pairs(url) == query_pairs(url_before)
    opens_section = bool(actions) and actions[-1].is_link and url != url_before  # as "#new" opens a form
    # How many of the last actions led to the new URL. Those before them acted on the page in place.
    if not actions or event.time - control_events[-1].time > MAX_LOAD_TIME or (is_reload and not opens_section):
        leading = 0
    else:
        leading = 1 if actions[-1].is_link else len(actions)
    if in_place := actions[: len(actions) - leading]:
        current.transitions.append(Transition(in_place, url_before))
    transition = Transition(actions[len(actions) - leading :], url_before, url)
    if same_path or (titles_differ and event.title and event.title == current.title):
        if transition.actions or not is_reload:
            current.transitions.append(transition)
    else:
        if transition.is_change:
            current.transitions.append(transition)
        visits.append(PageVisit(event, url, transition, current))


def _build_actions(events: list[Event]) -> list[RecordedAction]:
    """Turns events on controls into actions, merging those that are one use of a control."""
    actions: list[RecordedAction] = []
    for event in events:
        assert event.target
        role, name, group = event.target.role, _TRAILING_COUNT.sub("", event.target.name or ""), event.target.group
        last = actions[-1] if actions else None
        if event.action == "submit" and last and last.kind == "type" and role not in ("button", "link"):
            actions[-1] = replace(last, submit=True)
        elif last and _opened_menu(last, role, group):
            actions[-1] = RecordedAction("select", last.role, last.name, event, value=name)
        elif role in _ENTRY_ROLES and group and event.action != "uncheck":
            actions.append(RecordedAction("select", None, group, event, value=name))
        elif kind := _ACTION_KINDS.get(event.action):
            if last and (last.name, last.kind) in ((name, kind), (name, "click")) and not last.submit:
                actions.pop()  # the field was typed into in stages, or clicked first
            actions.append(
                RecordedAction(kind, role, name, event, group, event.value if kind in ("type", "select") else None)
            )
        elif event.action in ("click", "submit") and not (last and (last.kind, last.name) == ("click", name)):
            actions.append(RecordedAction("click", role, name, event, group))
    actions = [action for action in actions if action.kind != "click" or action.role not in _FIELD_OR_MENU_ROLES]
    return [replace(action, place=_place_of(action, actions[:index])) for index, action in enumerate(actions)]


def _place_of(action: RecordedAction, earlier: list[RecordedAction]) -> int:
    """Numbers the controls that would otherwise share a key, such as "Seat 12" and "Seat 13"."""
    if action.is_link:
        return 0  # "Page 2" and then "Page 3" are one step, of which the last counts
    names = [other.name.casefold() for other in earlier if other.key == action.key]
    if action.kind == "type":
        return len(names)
    name = action.name.casefold()
    return list(dict.fromkeys([*names, name])).index(name)


def _opened_menu(last: RecordedAction, role: str | None, group: str | None) -> bool:
    """Returns whether `last` opened the menu or suggestion list that a control with this role and group is in."""
    if last.kind == "click":
        return group == last.name or (role in _ENTRY_ROLES and role != "radio" and not last.is_link)
    return last.kind == "type" and not last.submit and role == "option"
