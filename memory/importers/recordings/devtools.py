"""Recordings made with the Recorder panel of Chrome's DevTools."""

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
from asusual.memory.importers.source import EventOrSkipped, ImportContext, InputFile, SkippedRow
from asusual.memory.importers.tabular.fields import REASON_NOT_WEB, Row, Rows, cell_text

FORMAT = "devtools-recorder"
_STEP_TYPES = {"setViewport", "navigate", "click", "doubleClick", "change", "keyDown"}
_RECORDER_KEYS = {"selectors", "selector", "assertedEvents", "deviceScaleFactor"}
_ARIA = re.compile(r"aria/(.*?)(?:\[role=[\"']?(\w+)[\"']?\])?", re.DOTALL)
_OWN_NAME = re.compile(r"(?:#|\[(?:name|id|data-[\w-]+)=[\"']?)([A-Za-z][\w -]*)[\"']?\]?$")
_LAST_TAG = re.compile(r"(?:^|[\s>/])(select|textarea|button|a)(?:[.#:\[][^\s>/]*)?$")
_ROLES_BY_TAG = {"select": "combobox", "textarea": "textbox", "button": "button", "a": "link"}
_NAVIGATION_DELAY = timedelta(milliseconds=500)


def fits(sample: list[Row]) -> bool:
    steps = [step for step in sample if str(step.get("type")) in _STEP_TYPES]
    return any(step.keys() & _RECORDER_KEYS or step.keys() <= {"type", "url", "target", "timeout"} for step in steps)


def read(file: InputFile, rows: Rows, _: ImportContext) -> Iterator[EventOrSkipped]:
    steps, items = load_steps(file, rows, lambda step: step)
    clock = SyntheticClock(file, [(step.get("type"), step.get("offsetX"), step.get("offsetY")) for _, step in steps])
    fields = {_first_selector(step) for _, step in steps if step.get("type") == "change"}
    secrets: list[str] = []
    url: str | None = None
    title: str | None = None
    typed_in: Target | None = None
    for number, (where, step) in enumerate(steps):
        time, origin, before = clock.time(number), clock.origin(number), len(items)
        target = _target(step, is_field=_first_selector(step) in fields)
        if action := _action(step, target):
            value = cell_text(step.get("value")) if step["type"] == "change" else None
            if value and _is_secret(step):
                secrets.append(value)
                value = None
            target = typed_in if action == "submit" else target
            typed_in = target if action == "type" else typed_in
            items.append(
                Event(time=time, action=action, url=url, title=title, target=target, value=value, origin=origin)
            )
        if arrival := _navigation_of(step):
            url, title, typed_in = web_url_or_none(arrival.get("url")), cell_text(arrival.get("title")), None
            if url:
                items.append(Event(time=time + _NAVIGATION_DELAY, action="visit", url=url, title=title, origin=origin))
        if len(items) == before:
            items.append(
                SkippedRow(
                    where, REASON_NOT_WEB if arrival else "a step that is no click, entry or visit", routine=True
                )
            )
    yield from redact_secrets(items, secrets)


def _action(step: Row, target: Target | None) -> EventAction | None:
    match step.get("type"):
        case "click" | "doubleClick":
            return "click"
        case "change":
            chosen = target and target.role in ("combobox", "listbox")
            return (
                "select"
                if chosen and target and not contains_listed_phrase(target.name or "", "secrets.search_fields")
                else "type"
            )
        case "keyDown" if step.get("key") == "Enter":
            return "submit"
    return None


def _navigation_of(step: Row) -> Row | None:
    """The page that the step led to."""
    for asserted in map(as_dict, as_list(step.get("assertedEvents"))):
        if asserted.get("type") == "navigation" and asserted.get("url"):
            # Where a first step was redirected, the recorder kept the address that the person opened.
            return asserted | ({"url": step["url"]} if step.get("type") == "navigate" and step.get("url") else {})
    return step if step.get("type") == "navigate" else None


def _selector_chains(step: Row) -> list[list[str]]:
    """Alternative ways to find the element, each from its outermost container inwards."""
    chains = (as_list(chain) for chain in as_list(step.get("selectors", step.get("selector"))))
    return [parts for chain in chains if (parts := [text for part in chain if (text := cell_text(part))])]


def _markup_selectors(step: Row) -> list[str]:
    return [chain[-1] for chain in _selector_chains(step) if not chain[-1].startswith(("aria/", "text/"))]


def _first_selector(step: Row) -> str:
    return next(iter(_markup_selectors(step)), "")


def _is_secret(step: Row) -> bool:
    """By the element's own part of any selector: a form called "password-reset" also has an e-mail field."""
    own = [re.split(r" > |/(?=\*?\w*\[|\w+$)", selector)[-1] for selector in _markup_selectors(step)]
    labels = [chain[-1] for chain in _selector_chains(step) if chain[-1].startswith("aria/")]
    return any(map(is_secret_field, own + labels))


def _target(step: Row, *, is_field: bool) -> Target | None:
    names: list[str] = []
    role = None
    for chain in _selector_chains(step):
        if not names and (parts := [found for part in chain if (found := _ARIA.fullmatch(part))]):
            names = [name for part in parts if (name := part[1].strip())]
            role = next((part[2] for part in reversed(parts) if part[2] not in (None, "generic", "image", "img")), None)
    if not names and not (is_field and _first_selector(step)) and step.get("type") != "change":
        # A field's text is what was typed into it.
        names = [chain[-1].removeprefix("text/") for chain in _selector_chains(step) if chain[-1].startswith("text/")][
            :1
        ]
    for selector in _markup_selectors(step):
        if not names and (own := _OWN_NAME.search(selector)) and (name := name_from_selector(own[1])):
            names = [name]
        if not role and (tag := _LAST_TAG.search(selector)):
            role = _ROLES_BY_TAG[tag[1]]
    if not names and not role:
        return None
    return Target(role=role, name=names[-1] if names else None, group=names[-2] if len(names) > 1 else None)
