"""Turns an agent's steps into events. They are an agent's choices, so they can be recalled but make no habit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from asusual.core.events import Event, EventAction, Target
from asusual.core.vocabulary.secret_fields import is_secret_field
from asusual.memory.importers.recordings.common import (
    SyntheticClock,
    as_dict,
    name_from_selector,
    redact_secrets,
    web_url_or_none,
)
from asusual.memory.importers.source import EventOrSkipped, InputFile, SkippedRow
from asusual.memory.importers.tabular.fields import Row, cell_text
from asusual.memory.importers.tabular.timestamps import UNIX_EPOCH

_ROLES_BY_TAG = {"a": "link", "button": "button", "select": "combobox", "textarea": "textbox", "input": "textbox"}
_INPUT_ROLES = {"search": "searchbox", "checkbox": "checkbox", "radio": "radio", "submit": "button", "button": "button"}
_NAME_ATTRIBUTES = ("type", "autocomplete", "name", "id", "placeholder", "aria-label")
_MAX_UNIX_SECONDS = 7e9  # in 2191


class AgentAction(NamedTuple):
    action: EventAction | None
    """None for one that makes no event, such as scrolling."""
    text: str | None
    """What was typed, chosen or searched for, or the address that was opened."""
    element: Row
    """In browser-use's form: `node_name`, `ax_name` and `attributes`."""
    failed: bool = False
    name: str = ""
    """The agent's own name for the action."""


@dataclass
class AgentStep:
    """A page, and what the agent then did on it."""

    where: str
    url: str | None
    title: str | None
    started: datetime | None = None
    actions: list[AgentAction] = field(default_factory=list)
    screenshot: str | None = None

    @property
    def page(self) -> Row:
        return {"url": self.url, "title": self.title, "screenshot": self.screenshot}


def parse_unix_time(unix_seconds: object) -> datetime | None:
    try:
        seconds = float(unix_seconds) if isinstance(unix_seconds, str | int | float) else 0
    except (ValueError, OverflowError):
        return None
    return UNIX_EPOCH + timedelta(seconds=seconds) if 0 < seconds < _MAX_UNIX_SECONDS else None


def events_from_agent_steps(file: InputFile, steps: Sequence[AgentStep]) -> Iterator[EventOrSkipped]:
    clock = SyntheticClock(file, [[each.name or each.action for each in step.actions] for step in steps])
    items: list[EventOrSkipped] = []
    secrets: list[str] = []
    seen, last_screenshot = "", None
    for number, step in enumerate(steps):
        done: list[Row] = []
        heading = None
        for action, text, element, failed, _ in step.actions:
            if action == "type" and text and is_secret_element(element):
                secrets.append(text)
                text = None
            if failed:
                items.append(SkippedRow(step.where, "the agent's action failed", routine=True))
            elif action == "visit":
                heading = web_url_or_none(text)
            elif action == "search":
                done.append({"action": action, "text": text})
            elif action and element:  # with no element, typed text may be a password
                done.append({"action": action, "target": _target(element), "value": text, **step.page})
        # An action's event names its page. A visit stands for a page on which nothing was done.
        if step.url and not _is_same_url(step.url, seen) and not any("target" in fields for fields in done):
            done.insert(0, {"action": "visit", **step.page})
        following = steps[number + 1].page if number + 1 < len(steps) else {}
        arrival = following if following.get("url") else {"url": heading}
        if heading and not (done and arrival is following) and not _is_same_url(arrival["url"] or "", step.url or ""):
            done.append({"action": "visit", **arrival})
        seen = next((fields["url"] for fields in reversed(done) if fields.get("url")), seen)
        for order, fields in enumerate(done):
            time = (step.started or clock.time(number)) + timedelta(milliseconds=order)
            event = Event(time=time, by_agent=True, origin=None if step.started else clock.origin(number), **fields)
            # Several events may share a step's picture. The first of them keeps it.
            if event.screenshot == last_screenshot:
                event.screenshot = None
            last_screenshot = event.screenshot or last_screenshot
            items.append(event)
    yield from redact_secrets(items, secrets)


def is_secret_element(element: Row) -> bool:
    attributes = as_dict(element.get("attributes"))
    labels = (element.get("ax_name"), element.get("css_selector"), *(attributes.get(name) for name in _NAME_ATTRIBUTES))
    return any(is_secret_field(text) for label in labels if (text := cell_text(label)))


def _is_same_url(url: str, other: str) -> bool:
    return url.rstrip("/") == other.rstrip("/")


def _target(element: Row) -> Target:
    attributes = as_dict(element.get("attributes"))
    tag = str(element.get("node_name") or element.get("tag_name") or element.get("tag")).lower()
    by_type = _INPUT_ROLES.get(str(attributes.get("type"))) if tag == "input" else None
    labels = (element.get("ax_name"), *(attributes.get(name) for name in ("aria-label", "placeholder", "title")))
    name = next(filter(None, map(cell_text, labels)), None) or name_from_selector(
        attributes.get("name") or attributes.get("id")
    )
    return Target(role=cell_text(attributes.get("role")) or by_type or _ROLES_BY_TAG.get(tag), name=name)
