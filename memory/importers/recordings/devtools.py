"""Reads recordings made with the Recorder panel of Chrome's DevTools."""

import re
from collections.abc import Iterator
from datetime import timedelta

from asusual.core.events import Event, EventAction, Target
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.vocabulary.secret_fields import is_secret_field
from asusual.memory.importers.recordings.common import (
    SyntheticClock,
    as_dict,
    as_list,
    load_steps,
    name_from_selector,
    redact_secrets,
    web_url_or_none,
)
from asusual.memory.importers.source import EventOrSkipped, ImportContext, InputFile, Row, Rows, SkippedRow
from asusual.memory.importers.tabular.fields import REASON_NOT_WEB, cell_text

_STEP_TYPES = {"setViewport", "navigate", "click", "doubleClick", "change", "keyDown"}
_RECORDER_KEYS = {"selectors", "selector", "assertedEvents", "deviceScaleFactor"}
# Captures the name and the role in `aria/Search[role="button"]`.
_ARIA = re.compile(r"aria/(.*?)(?:\[role=[\"']?(\w+)[\"']?\])?", re.DOTALL)
# Captures the id or name at the end of a selector, as in `form > #email` or `[name="email"]`.
_ID_OR_NAME = re.compile(r"(?:#|\[(?:name|id|data-[\w-]+)=[\"']?)([A-Za-z][\w -]*)[\"']?\]?$")
# Captures the last tag of a selector if it implies a role, as in `nav > a.active`.
_LAST_TAG = re.compile(r"(?:^|[\s>/])(select|textarea|button|a)(?:[.#:\[][^\s>/]*)?$")
_ROLES_BY_TAG = {"select": "combobox", "textarea": "textbox", "button": "button", "a": "link"}
# Places a visit between the step that caused it and the next step.
_NAVIGATION_DELAY = timedelta(milliseconds=500)


def matches(sample: list[Row]) -> bool:
    steps = [step for step in sample if str(step.get("type")) in _STEP_TYPES]
    return any(step.keys() & _RECORDER_KEYS or step.keys() <= {"type", "url", "target", "timeout"} for step in steps)


def read_events(file: InputFile, rows: Rows, context: ImportContext) -> Iterator[EventOrSkipped]:
    steps, items = load_steps(file, rows, lambda where, step: (where, step))
    clock = SyntheticClock(file, [(step.get("type"), step.get("offsetX"), step.get("offsetY")) for _, step in steps])
    field_selectors = {_first_selector(step) for _, step in steps if step.get("type") == "change"}
    secrets: list[str] = []
    url: str | None = None
    title: str | None = None
    last_typed_field: Target | None = None
    for number, (where, step) in enumerate(steps):
        time, origin = clock.time(number), clock.origin(number)
        events = []
        target = _target(step, is_field=_first_selector(step) in field_selectors)
        if action := _action(step, target):
            value = cell_text(step.get("value")) if step["type"] == "change" else None
            if value and _is_secret(step):
                secrets.append(value)
                value = None
            if action == "submit":  # a key press names no element
                target = last_typed_field
            elif action == "type":
                last_typed_field = target
            events.append(
                Event(time=time, action=action, url=url, title=title, target=target, value=value, origin=origin)
            )
        if navigation := _navigation_of(step):
            url, title = web_url_or_none(navigation.get("url")), cell_text(navigation.get("title"))
            last_typed_field = None
            if url:
                events.append(Event(time=time + _NAVIGATION_DELAY, action="visit", url=url, title=title, origin=origin))
        if events:
            items += events
        else:
            reason = REASON_NOT_WEB if navigation else "a step that is no click, entry or visit"
            items.append(SkippedRow(where, reason, routine=True))
    yield from redact_secrets(items, secrets)


def _action(step: Row, target: Target | None) -> EventAction | None:
    match step.get("type"):
        case "click" | "doubleClick":
            return "click"
        case "change":
            if not target or target.role not in ("combobox", "listbox"):
                return "type"
            # A search box with suggestions has the role of a combobox too.
            return "type" if contains_listed_phrase(target.name or "", "secrets.search_fields") else "select"
        case "keyDown" if step.get("key") == "Enter":
            return "submit"
    return None


def _navigation_of(step: Row) -> Row | None:
    """Returns the `url` and `title` of the page that the step led to, if it navigated."""
    is_navigate = step.get("type") == "navigate"
    for asserted in map(as_dict, as_list(step.get("assertedEvents"))):
        if asserted.get("type") == "navigation" and asserted.get("url"):
            # If a `navigate` step was redirected, prefer the URL that the user opened.
            if is_navigate and step.get("url"):
                return asserted | {"url": step["url"]}
            return asserted
    return step if is_navigate else None


def _selector_chains(step: Row) -> list[list[str]]:
    """Returns the alternative ways to find the element. Each lists selectors from the outermost container inwards."""
    chains = []
    for chain in as_list(step.get("selectors", step.get("selector"))):
        if selectors := [text for part in as_list(chain) if (text := cell_text(part))]:
            chains.append(selectors)
    return chains


def _markup_selectors(step: Row) -> list[str]:
    """Returns the element's CSS and XPath selectors."""
    return [chain[-1] for chain in _selector_chains(step) if not chain[-1].startswith(("aria/", "text/"))]


def _first_selector(step: Row) -> str:
    return next(iter(_markup_selectors(step)), "")


def _is_secret(step: Row) -> bool:
    """Returns whether the step's element is a secret field.

    Only the last part of each selector counts, since a form called "password-reset" also has an e-mail field.
    """
    last_parts = [re.split(r" > |/(?=\*?\w*\[|\w+$)", selector)[-1] for selector in _markup_selectors(step)]
    labels = [chain[-1] for chain in _selector_chains(step) if chain[-1].startswith("aria/")]
    return any(map(is_secret_field, last_parts + labels))


def _target(step: Row, *, is_field: bool) -> Target | None:
    """Describes the element from its ARIA selectors, or else its text, or else its id and tag."""
    chains = _selector_chains(step)
    names, role = _aria_names_and_role(chains)
    # A field's text is whatever was typed into it, so it must not be used as a name.
    text_is_input = (is_field and _first_selector(step)) or step.get("type") == "change"
    if not names and not text_is_input:
        texts = [chain[-1].removeprefix("text/") for chain in chains if chain[-1].startswith("text/")]
        names = texts[:1]
    for selector in _markup_selectors(step):
        if not names and (match := _ID_OR_NAME.search(selector)) and (name := name_from_selector(match[1])):
            names = [name]
        if not role and (tag := _LAST_TAG.search(selector)):
            role = _ROLES_BY_TAG[tag[1]]
    if not names and not role:
        return None
    return Target(role=role, name=names[-1] if names else None, group=names[-2] if len(names) > 1 else None)


def _aria_names_and_role(chains: list[list[str]]) -> tuple[list[str], str | None]:
    """Returns the names in the first ARIA chain that has any, outermost first, and its innermost meaningful role."""
    role = None
    for chain in chains:
        parts = [match.groups() for selector in chain if (match := _ARIA.fullmatch(selector))]
        if not parts:
            continue
        roles = [part_role for _, part_role in parts if part_role not in (None, "generic", "image", "img")]
        role = roles[-1] if roles else None
        if names := [name.strip() for name, _ in parts if name.strip()]:
            return names, role
    return [], role
