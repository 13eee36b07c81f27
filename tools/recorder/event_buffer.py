"""Turns the reports of pages into events, holding back those that may still change."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from asusual.core.events import Event
from asusual.core.vocabulary import contains_listed_phrase

# A pasted essay is no choice.
_MAX_VALUE_CHARS = 500


@dataclass
class _TabState:
    page: dict[str, str | None] = field(default_factory=dict)
    """The URL and title, which a frame from another site cannot see."""
    document: str = ""
    open: dict[str, tuple[str, Event]] = field(default_factory=dict)
    """By action: the visit whose title may yet change and the entry still being typed, each with its key."""


class RecordedEventBuffer:
    def __init__(self) -> None:
        self._tabs: dict[str, _TabState] = {}
        self._finished: list[Event] = []

    def add(self, tab_id: str, payload: str) -> None:
        # Text that was cut in the middle of an emoji ends in half a character.
        report = {name: _drop_lone_surrogates(value) for name, value in json.loads(payload).items()}
        tab, action, key = self._tabs.setdefault(tab_id, _TabState()), report["action"], report["key"]
        if action == "visit":
            tab.page = {"url": report["url"], "title": report["title"] or None}
        # Typing goes on while a page rewrites its URL, but not after another page has loaded.
        goes_on = "type" if action == "visit" and report["page"] == tab.document else None
        tab.document = report["page"] if action == "visit" else tab.document
        for held, (held_key, _) in list(tab.open.items()):
            if held_key != key and held != goes_on and not (action == "type" and held == "visit"):
                self._finished.append(tab.open.pop(held)[1])
        if not (event := _event_from_report(tab.page | report)):
            return
        if action == "visit" and (earlier := self.pending_visit(tab_id)) and earlier.url == event.url:
            earlier.title = event.title  # the same object, since a screenshot may be on its way to it
        elif action in ("visit", "type"):
            tab.open[action] = (key, event)
        else:
            self._finished.append(event)

    def pending_visit(self, tab_id: str) -> Event | None:
        """The tab's latest visit, until the person clicks something or leaves."""
        held = self._tabs.get(tab_id, _TabState()).open.get("visit")
        return held[1] if held else None

    def close(self, tab_id: str | None = None) -> None:
        """Nothing more will come from this tab, or from any."""
        for closed in [tab_id] if tab_id else list(self._tabs):
            self._finished += (event for _, event in self._tabs.pop(closed, _TabState()).open.values())

    def take(self) -> list[Event]:
        events, self._finished = self._finished, []
        return sorted(events, key=lambda event: event.time)


def _drop_lone_surrogates(value: object) -> Any:
    if isinstance(value, dict):
        return {name: _drop_lone_surrogates(inner) for name, inner in value.items()}
    return value.encode(errors="ignore").decode() if isinstance(value, str) else value


def _event_from_report(report: dict[str, Any]) -> Event | None:
    if not (report.get("url") or "").startswith(("http://", "https://")):
        return None
    secret = contains_listed_phrase(report.get("markup", ""), "secrets.fields")
    value, previous = (
        None if secret else (report.get(name) or "")[:_MAX_VALUE_CHARS] or None for name in ("value", "previous")
    )
    return Event(
        time=datetime.fromtimestamp(report["time"] / 1000, UTC),
        action=report["action"],
        url=report["url"],
        title=report.get("title") or None,
        target=report.get("target"),
        value=value,
        previous=previous,
    )
