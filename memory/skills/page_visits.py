"""Reads a sitting's events as stays on pages, with the moves that were made on each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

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

    @property
    def key(self) -> tuple[str, str, int]:
        """The same for every use of the control, whatever value it is given."""
        return self.kind, re.sub(r"\s+\d+$", "", self.name).casefold(), self.place

    @property
    def is_link(self) -> bool:
        return self.kind == "click" and self.role == "link"


@dataclass
class Transition:
    """Moves that were made one after another, and where they led."""

    actions: list[RecordedAction]
    url_before: str
    url_after: str | None = None
    """None if the address stayed as it was."""

    @property
    def is_change(self) -> bool:
        """Whether it seems to have changed the site, rather than what the page shows."""
        if not self.actions or ((last := self.actions[-1]).kind == "type" and not last.submit):
            return False
        if contains_listed_phrase(
            f"{last.name} {last.group or ''}", "risk.context.filter_controls"
        ) or contains_listed_phrase(last.name, "risk.phrases.look"):
            return False
        if self.url_after is None or (parse_keep_destination(last.name) and not last.is_link):
            return True
        was_sent = last.submit or (last.role == "button" and len(self.actions) > 1)
        is_query = set(query_pairs(self.url_after)) - set(query_pairs(self.url_before))
        return was_sent and not is_query


@dataclass
class PageVisit:
    """The time on one page. Sorting or filtering a list does not leave it."""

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
        """What was done to the view before anything was changed."""
        hops = self.transitions[: next((at for at, hop in enumerate(self.transitions) if hop.is_change), None)]
        return [hop for hop in hops if hop.url_after or hop.actions[-1].kind != "type" or hop.actions[-1].submit]

    @property
    def final_url(self) -> str:
        """The address of the view that was reached."""
        return next((hop.url_after for hop in reversed(self.refinements) if hop.url_after), self.url)

    @property
    def link_name(self) -> str | None:
        """The name of the link that opened it."""
        return (
            self.entry.actions[-1].name
            if self.entry and self.entry.actions and self.entry.actions[-1].is_link
            else None
        )


def build_page_visits(events: Sequence[Event], *, titles_tell: bool) -> list[PageVisit]:
    """`titles_tell` is False for an app that keeps one title throughout."""
    stays: list[PageVisit] = []
    used: list[Event] = []
    url = ""
    for event in events:
        if not event.url:
            continue
        if event.action == "visit" or event.url != url:
            _record_arrival(stays, url, event, used, titles_tell)
            used, url = [], event.url
        if event.target and event.target.name:
            used.append(event)
    if stays and (moves := _build_actions(used)):
        stays[-1].transitions.append(Transition(moves, url))
    return stays


def _record_arrival(stays: list[PageVisit], before: str, event: Event, used: list[Event], titles_tell: bool) -> None:
    url, moves = event.url or "", _build_actions(used)
    if not stays:
        stays.append(PageVisit(event, url))
        return
    here, same_path = stays[-1], path_segments(url) == path_segments(before)
    is_reload = same_path and query_pairs(url) == query_pairs(before)
    opens_part = bool(moves) and moves[-1].is_link and url != before  # as "#new" opens a form
    if not moves or event.time - used[-1].time > MAX_LOAD_TIME or (is_reload and not opens_part):
        leading = 0
    else:
        leading = 1 if moves[-1].is_link else len(moves)
    if in_place := moves[: len(moves) - leading]:
        here.transitions.append(Transition(in_place, before))
    hop = Transition(moves[len(moves) - leading :], before, url)
    if same_path or (titles_tell and event.title and event.title == here.title):
        here.transitions += [hop] if hop.actions or not is_reload else []
    else:
        here.transitions += [hop] if hop.is_change else []
        stays.append(PageVisit(event, url, hop, here))


def _build_actions(events: list[Event]) -> list[RecordedAction]:
    moves: list[RecordedAction] = []
    for event in events:
        assert event.target
        role, name, group = event.target.role, _TRAILING_COUNT.sub("", event.target.name or ""), event.target.group
        last = moves[-1] if moves else None
        if event.action == "submit" and last and last.kind == "type" and role not in ("button", "link"):
            moves[-1] = replace(last, submit=True)
        elif last and _opened_menu(last, role, group):
            moves[-1] = RecordedAction("select", last.role, last.name, event, value=name)
        elif role in _ENTRY_ROLES and group and event.action != "uncheck":
            moves.append(RecordedAction("select", None, group, event, value=name))
        elif kind := _ACTION_KINDS.get(event.action):
            if last and (last.name, last.kind) in ((name, kind), (name, "click")) and not last.submit:
                moves.pop()  # typed in stages, or clicked into first
            moves.append(
                RecordedAction(kind, role, name, event, group, event.value if kind in ("type", "select") else None)
            )
        elif event.action in ("click", "submit") and not (last and (last.kind, last.name) == ("click", name)):
            moves.append(RecordedAction("click", role, name, event, group))
    moves = [move for move in moves if move.kind != "click" or move.role not in _FIELD_OR_MENU_ROLES]
    return [
        replace(move, place=sum(each.key == move.key for each in moves[:at])) if move.kind == "type" else move
        for at, move in enumerate(moves)
    ]


def _opened_menu(last: RecordedAction, role: str | None, group: str | None) -> bool:
    """Whether that move brought up the menu or the suggestions that this control is an entry of."""
    if last.kind == "click":
        return group == last.name or (role in _ENTRY_ROLES and role != "radio" and not last.is_link)
    return last.kind == "type" and not last.submit and role == "option"
