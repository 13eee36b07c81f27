"""A run saved by browser-use. These are an agent's choices, so they can be recalled but make no habit."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from asusual.core.events import Event, EventAction, Target
from asusual.memory.importers.fields import Row, Rows, text_in
from asusual.memory.importers.recordings import (
    Timeless,
    listed,
    load_steps,
    page_url,
    selector_name,
    table,
    without_secrets,
)
from asusual.memory.importers.source import File, Item, Skipped
from asusual.memory.importers.times import UNIX
from asusual.memory.scrub import is_secret_field

FORMAT = "browser-use"
# Every name that a version has given them.
_ACTIONS: dict[str, EventAction] = {
    **dict.fromkeys(("click", "click_element", "click_element_by_index"), "click"),
    **dict.fromkeys(("input", "input_text"), "type"),
    **dict.fromkeys(("select_dropdown", "select_dropdown_option"), "select"),
    **dict.fromkeys(("search", "search_google"), "search"),
    **dict.fromkeys(("navigate", "go_to_url", "open_tab"), "visit"),
}
_ROLES = {"a": "link", "button": "button", "select": "combobox", "textarea": "textbox", "input": "textbox"}
_INPUT_ROLES = {"search": "searchbox", "checkbox": "checkbox", "radio": "radio", "submit": "button", "button": "button"}
_NAMING = ("type", "autocomplete", "name", "id", "placeholder", "aria-label")
_LAST_SECOND = 7e9  # in 2191


def fits(sample: list[Row]) -> bool:
    return any(isinstance(step.get("state"), dict) and step.keys() & {"model_output", "result"} for step in sample)


def read(file: File, rows: Rows) -> Iterator[Item]:
    steps, items = load_steps(file, rows, _essentials)
    clock = Timeless(file, [[name for name, *_ in step["actions"]] for _, step in steps])
    secrets: list[str] = []
    seen = ""
    for number, (where, step) in enumerate(steps):
        started: datetime | None = step["started"]
        page = step["page"]
        done: list[Row] = []
        heading = None
        for name, arguments, element, failed in step["actions"]:
            action, text = _ACTIONS.get(name), text_in(arguments.get("text"))
            if action == "type" and text and _is_secret(element):
                secrets.append(text)
                text = None
            if failed:
                items.append(Skipped(where, "the agent's action failed", routine=True))
            elif action == "visit":
                heading = page_url(arguments.get("url"))
            elif action == "search":
                done.append({"action": action, "text": text_in(arguments.get("query"))})
            elif action and element:  # with no element, typed text may be a password
                done.append({"action": action, "target": _target(element), "value": text, **page})
        # An action's event names its page. A visit stands for a page on which nothing was done.
        if page["url"] and not _same(page["url"], seen) and not any("target" in fields for fields in done):
            done.insert(0, {"action": "visit", **page})
        following = steps[number + 1][1]["page"] if number + 1 < len(steps) else {}
        arrival = following if following.get("url") else {"url": heading}
        if heading and not (done and arrival is following) and not _same(arrival["url"] or "", page["url"] or ""):
            done.append({"action": "visit", **arrival})
        seen = next((fields["url"] for fields in reversed(done) if fields.get("url")), seen)
        for order, fields in enumerate(done):
            time = (started or clock.time(number)) + timedelta(milliseconds=order)
            items.append(Event(time=time, by_agent=True, origin=None if started else clock.origin(number), **fields))
    yield from without_secrets(items, secrets)


def _essentials(step: Row) -> Row:
    """Without the screenshot, the reasoning and the results' text, in which typed secrets recur."""
    state, results = table(step.get("state")), listed(step.get("result"))
    elements = listed(state.get("interacted_element"))
    actions = []
    for at, action in enumerate(map(table, listed(table(step.get("model_output")).get("action")))):
        # An action with no result was never reached: the one before it failed or left the page.
        failed = bool(table(results[at]).get("error")) if at < len(results) else bool(results)
        element = table(elements[at]) if at < len(elements) else {}
        actions += [(name, table(given), element, failed) for name, given in action.items() if given is not None][:1]
    try:
        seconds = float(str(table(step.get("metadata")).get("step_start_time")))
    except ValueError:
        seconds = 0
    return {
        "page": {"url": page_url(state.get("url")), "title": text_in(state.get("title"))},
        "actions": actions,
        "started": UNIX + timedelta(seconds=seconds) if 0 < seconds < _LAST_SECOND else None,
    }


def _same(url: str, other: str) -> bool:
    return url.rstrip("/") == other.rstrip("/")


def _is_secret(element: Row) -> bool:
    attributes = table(element.get("attributes"))
    labels = (element.get("ax_name"), element.get("css_selector"), *(attributes.get(name) for name in _NAMING))
    return any(is_secret_field(text) for label in labels if (text := text_in(label)))


def _target(element: Row) -> Target:
    attributes = table(element.get("attributes"))
    tag = str(element.get("node_name") or element.get("tag_name") or element.get("tag")).lower()
    by_type = _INPUT_ROLES.get(str(attributes.get("type"))) if tag == "input" else None
    labels = (element.get("ax_name"), *(attributes.get(name) for name in ("aria-label", "placeholder", "title")))
    name = next(filter(None, map(text_in, labels)), None) or selector_name(
        attributes.get("name") or attributes.get("id")
    )
    return Target(role=text_in(attributes.get("role")) or by_type or _ROLES.get(tag), name=name)
