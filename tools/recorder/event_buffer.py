"""Converts the page script's reports to events, and holds back those that may still change.

A visit stays pending because its title may change, and typing because more text may follow. A report with the same key
as a pending event updates that event.
"""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from asusual.core.events import Event
from asusual.core.text.strings import drop_surrogates
from asusual.core.vocabulary.secret_fields import is_secret_field

# Longer text, such as a pasted essay, says nothing about the user's preferences.
_MAX_VALUE_CHARS = 500


class _PendingEvent(NamedTuple):
    key: str
    event: Event


@dataclass
class _TabState:
    page: dict[str, str | None] = field(default_factory=dict)
    """The tab's URL and title, which a cross-origin frame cannot include in its reports."""
    document_id: str = ""
    pending: dict[str, _PendingEvent] = field(default_factory=dict)
    """The events that may still change, by action: at most one "visit" and one "type"."""


class RecordedEventBuffer:
    def __init__(self) -> None:
        self._tabs: dict[str, _TabState] = {}
        self._finished: list[Event] = []

    def add(self, tab_id: str, payload: str) -> None:
        """Takes one report from the page script, as JSON."""
        report = {name: _drop_lone_surrogates(value) for name, value in json.loads(payload).items()}
        tab = self._tabs.setdefault(tab_id, _TabState())
        action, key = report["action"], report["key"]
        # Typing does not end the pending visit. A visit ends the pending typing, unless the page only rewrote its URL.
        continuing_action = "visit" if action == "type" else None
        if action == "visit":
            if report["page"] == tab.document_id:
                continuing_action = "type"
            tab.page = {"url": report["url"], "title": report["title"] or None}
            tab.document_id = report["page"]
        for pending_action, pending in list(tab.pending.items()):
            if pending.key != key and pending_action != continuing_action:
                self._finished.append(tab.pending.pop(pending_action).event)
        if not (event := _event_from_report(tab.page | report)):
            return
        if action == "visit" and (earlier := self.pending_visit(tab_id)) and earlier.url == event.url:
            # Update it in place, because a screenshot task may hold a reference to it.
            earlier.title = event.title
        elif action in ("visit", "type"):
            tab.pending[action] = _PendingEvent(key, event)
        else:
            self._finished.append(event)

    def pending_visit(self, tab_id: str) -> Event | None:
        """Returns the tab's latest visit, or None once the person has clicked something or left."""
        pending = self._tabs.get(tab_id, _TabState()).pending.get("visit")
        return pending.event if pending else None

    def close(self, tab_id: str | None = None) -> None:
        """Finishes the pending events of one tab, or of all tabs."""
        closed_ids = [tab_id] if tab_id else list(self._tabs)
        for closed_id in closed_ids:
            tab = self._tabs.pop(closed_id, _TabState())
            self._finished.extend(pending.event for pending in tab.pending.values())

    def take(self) -> list[Event]:
        """Removes and returns the finished events, oldest first."""
        events, self._finished = self._finished, []
        return sorted(events, key=lambda event: event.time)


def _drop_lone_surrogates(value: object) -> Any:
    if isinstance(value, dict):
        return {name: _drop_lone_surrogates(inner) for name, inner in value.items()}
    return drop_surrogates(value) if isinstance(value, str) else value


def _event_from_report(report: dict[str, Any]) -> Event | None:
    if not (report.get("url") or "").startswith(("http://", "https://")):
        return None
    secret = is_secret_field(report.get("markup", ""))

    return Event(
        time=datetime.fromtimestamp(report["time"] / 1000, UTC),
        action=report["action"],
        url=report["url"],
        title=report.get("title") or None,
        target=report.get("target"),
        value=None if secret else _truncate_value(report.get("value")),
        previous=None if secret else _truncate_value(report.get("previous")),
    )


def _truncate_value(value: str | None) -> str | None:
    return value[:_MAX_VALUE_CHARS] if value else None
