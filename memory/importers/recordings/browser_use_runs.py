"""Reads the JSON history that browser-use saves for a run."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from asusual.core.events import EventAction
from asusual.memory.importers.recordings.agent_steps import (
    AgentAction,
    AgentStep,
    events_from_agent_steps,
    parse_unix_time,
)
from asusual.memory.importers.recordings.common import as_dict, as_list, load_steps, web_url_or_none
from asusual.memory.importers.recordings.screenshot_files import find_browser_use_screenshot, read_screenshot
from asusual.memory.importers.source import EventOrSkipped, ImportContext, InputFile, Row, Rows, SkippedRow
from asusual.memory.importers.tabular.fields import cell_text
from asusual.tools.images import to_small_jpeg

# The names that the various versions of browser-use have given each action.
_ACTIONS: dict[str, EventAction] = {
    **dict.fromkeys(("click", "click_element", "click_element_by_index"), "click"),
    **dict.fromkeys(("input", "input_text"), "type"),
    **dict.fromkeys(("select_dropdown", "select_dropdown_option"), "select"),
    **dict.fromkeys(("search", "search_google"), "search"),
    **dict.fromkeys(("navigate", "go_to_url", "open_tab"), "visit"),
}
_TEXT_PARAMETERS: dict[EventAction | None, str] = {"visit": "url", "search": "query"}
_REASON_NO_SCREENSHOT = "the screenshot is missing, is no image, or lies outside the history's folder"


class _LoadedStep(NamedTuple):
    step: AgentStep
    screenshot_is_missing: bool


def matches(sample: list[Row]) -> bool:
    return any(isinstance(step.get("state"), dict) and step.keys() & {"model_output", "result"} for step in sample)


def read_events(file: InputFile, rows: Rows, context: ImportContext) -> Iterator[EventOrSkipped]:
    loaded, skipped = load_steps(file, rows, partial(_extract_step, file, context))
    yield from skipped
    for step, screenshot_is_missing in loaded:
        if screenshot_is_missing:
            yield SkippedRow(step.where, _REASON_NO_SCREENSHOT, routine=True, partly=True)
    yield from events_from_agent_steps(file, [step for step, _ in loaded])


def _extract_step(file: InputFile, context: ImportContext, where: str, row: Row) -> _LoadedStep:
    """Extracts the page and the actions. The reasoning and the results' text are dropped: they repeat typed secrets."""
    state = as_dict(row.get("state"))
    started = parse_unix_time(as_dict(row.get("metadata")).get("step_start_time"))
    step = AgentStep(where, web_url_or_none(state.get("url")), cell_text(state.get("title")), started)
    step.actions = list(_actions(row))
    if not (step.url and context.screenshots):
        return _LoadedStep(step, screenshot_is_missing=False)
    # Early versions embed the image in the step, and later ones give its path.
    inline, path = state.get("screenshot"), state.get("screenshot_path")
    if isinstance(inline, str):
        step.screenshot = to_small_jpeg(inline)
    elif isinstance(path, str) and (image_file := find_browser_use_screenshot(path, file, started, context)):
        step.screenshot = read_screenshot(image_file)
    return _LoadedStep(step, screenshot_is_missing=bool(inline or path) and not step.screenshot)


def _actions(row: Row) -> Iterator[AgentAction]:
    elements = as_list(as_dict(row.get("state")).get("interacted_element"))
    results = as_list(row.get("result"))
    actions = as_list(as_dict(row.get("model_output")).get("action"))
    for index, action in enumerate(map(as_dict, actions)):
        # An action looks like {"click": {"index": 3}}, perhaps with null for every other action's name.
        name = next((key for key, parameters in action.items() if parameters is not None), None)
        if name is None:
            continue
        # An action beyond the last result was never run: an earlier one failed or left the page.
        failed = bool(as_dict(results[index]).get("error")) if index < len(results) else bool(results)
        element = as_dict(elements[index]) if index < len(elements) else {}
        kind = _ACTIONS.get(name)
        text = cell_text(as_dict(action[name]).get(_TEXT_PARAMETERS.get(kind, "text")))
        yield AgentAction(kind, text, element, failed, name)
