"""Converts an agent's steps to events. These are marked `by_agent`, so they can be recalled but form no habits."""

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
from asusual.memory.importers.source import EventOrSkipped, InputFile, Row, SkippedRow
from asusual.memory.importers.tabular.fields import cell_text
from asusual.memory.importers.tabular.timestamps import UNIX_EPOCH

_ROLES_BY_TAG = {"a": "link", "button": "button", "select": "combobox", "textarea": "textbox", "input": "textbox"}
_INPUT_ROLES = {"search": "searchbox", "checkbox": "checkbox", "radio": "radio", "submit": "button", "button": "button"}
_NAME_ATTRIBUTES = ("type", "autocomplete", "name", "id", "placeholder", "aria-label")
_MAX_UNIX_SECONDS = 7e9  # in 2191


class AgentAction(NamedTuple):
    action: EventAction | None
    """None for an action that gives no event, such as scrolling."""
    text: str | None
    """What was typed, chosen or searched for, or the URL that was opened."""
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
        """The `Event` fields that describe the page."""
        return {"url": self.url, "title": self.title, "screenshot": self.screenshot}


def parse_unix_time(unix_seconds: object) -> datetime | None:
    try:
        seconds = float(unix_seconds) if isinstance(unix_seconds, str | int | float) else 0
    except (ValueError, OverflowError):
        return None
    return UNIX_EPOCH + timedelta(seconds=seconds) if 0 < seconds < _MAX_UNIX_SECONDS else None


def events_from_agent_steps(file: InputFile, steps: Sequence[AgentStep]) -> Iterator[EventOrSkipped]:
    clock = SyntheticClock(file, [[action.name or action.action for action in step.actions] for step in steps])
    items: list[EventOrSkipped] = []
    secrets: list[str] = []
    last_url, last_screenshot = "", None
    for number, step in enumerate(steps):
        secrets += filter(None, map(_typed_secret, step.actions))
        items += (
            SkippedRow(step.where, "the agent's action failed", routine=True)
            for action in step.actions
            if action.failed
        )
        next_page = steps[number + 1].page if number + 1 < len(steps) else {}
        for position, fields in enumerate(_event_fields(step, last_url, next_page)):
            time = (step.started or clock.time(number)) + timedelta(milliseconds=position)
            event = Event(time=time, by_agent=True, origin=None if step.started else clock.origin(number), **fields)
            # When several events share a screenshot, only the first keeps it.
            if event.screenshot == last_screenshot:
                event.screenshot = None
            last_screenshot = event.screenshot or last_screenshot
            last_url = fields.get("url") or last_url
            items.append(event)
    yield from redact_secrets(items, secrets)


def _event_fields(step: AgentStep, last_url: str, next_page: Row) -> list[Row]:
    """Returns the fields of each event that the step gives. `last_url` is the URL of the latest event before it."""
    events: list[Row] = []
    opened_url = None
    for action in step.actions:
        if action.failed:
            continue
        if action.action == "visit":
            opened_url = web_url_or_none(action.text)
        elif action.action == "search":
            events.append({"action": "search", "text": action.text})
        elif action.action and action.element:  # without the element, typed text could be a password
            value = None if _typed_secret(action) else action.text
            events.append({"action": action.action, "target": _target(action.element), "value": value, **step.page})

    # An event on an element already names its page, so a new page needs a visit only if there is no such event.
    if step.url and not _is_same_url(step.url, last_url) and not any("target" in fields for fields in events):
        events.insert(0, {"action": "visit", **step.page})

    # The next step shows where a navigation really ended. If this step has other events, the next records that page.
    has_next_page = bool(next_page.get("url"))
    destination = next_page if has_next_page else {"url": opened_url}
    if opened_url and not (events and has_next_page) and not _is_same_url(destination["url"] or "", step.url or ""):
        events.append({"action": "visit", **destination})
    return events


def _typed_secret(action: AgentAction) -> str | None:
    """Returns the text that the action typed into a secret field, if it did."""
    if action.action == "type" and action.text and is_secret_element(action.element):
        return action.text
    return None


def is_secret_element(element: Row) -> bool:
    attributes = as_dict(element.get("attributes"))
    labels = (element.get("ax_name"), element.get("css_selector"), *(attributes.get(name) for name in _NAME_ATTRIBUTES))
    return any(is_secret_field(text) for label in labels if (text := cell_text(label)))


def _is_same_url(url: str, other: str) -> bool:
    return url.rstrip("/") == other.rstrip("/")


def _target(element: Row) -> Target:
    attributes = as_dict(element.get("attributes"))
    tag = str(element.get("node_name") or element.get("tag_name") or element.get("tag")).lower()
    input_role = _INPUT_ROLES.get(str(attributes.get("type"))) if tag == "input" else None
    labels = (element.get("ax_name"), *(attributes.get(name) for name in ("aria-label", "placeholder", "title")))
    name = next(filter(None, map(cell_text, labels)), None) or name_from_selector(
        attributes.get("name") or attributes.get("id")
    )
    return Target(role=cell_text(attributes.get("role")) or input_role or _ROLES_BY_TAG.get(tag), name=name)
