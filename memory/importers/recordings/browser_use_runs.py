"""A run saved by browser-use."""

from collections.abc import Iterator
from functools import partial

from asusual.core.events import EventAction
from asusual.memory.importers.recordings.agent_steps import (
    AgentAction,
    AgentStep,
    events_from_agent_steps,
    parse_unix_time,
)
from asusual.memory.importers.recordings.common import as_dict, as_list, load_steps, web_url_or_none
from asusual.memory.importers.recordings.screenshot_files import find_browser_use_screenshot, read_screenshot
from asusual.memory.importers.source import EventOrSkipped, ImportContext, InputFile, SkippedRow
from asusual.memory.importers.tabular.fields import Row, Rows, cell_text
from asusual.tools.images import to_small_jpeg

FORMAT = "browser-use"
# Every name that a version has given them.
_ACTIONS: dict[str, EventAction] = {
    **dict.fromkeys(("click", "click_element", "click_element_by_index"), "click"),
    **dict.fromkeys(("input", "input_text"), "type"),
    **dict.fromkeys(("select_dropdown", "select_dropdown_option"), "select"),
    **dict.fromkeys(("search", "search_google"), "search"),
    **dict.fromkeys(("navigate", "go_to_url", "open_tab"), "visit"),
}
_TEXT_PARAMETERS: dict[EventAction | None, str] = {"visit": "url", "search": "query"}
_REASON_NO_SCREENSHOT = "the screenshot is missing, is no image, or lies outside the history's folder"


def fits(sample: list[Row]) -> bool:
    return any(isinstance(step.get("state"), dict) and step.keys() & {"model_output", "result"} for step in sample)


def read(file: InputFile, rows: Rows, reading: ImportContext) -> Iterator[EventOrSkipped]:
    loaded, skipped = load_steps(file, rows, partial(_extract_step, file, reading))
    yield from skipped
    yield from (
        SkippedRow(where, _REASON_NO_SCREENSHOT, routine=True, partly=True) for where, it in loaded if it["lost"]
    )
    yield from events_from_agent_steps(file, [AgentStep(where, **it["fields"]) for where, it in loaded])


def _extract_step(file: InputFile, reading: ImportContext, step: Row) -> Row:
    """Without the reasoning and the results' text, in which typed secrets recur."""
    state, started = as_dict(step.get("state")), parse_unix_time(as_dict(step.get("metadata")).get("step_start_time"))
    url, screenshot = web_url_or_none(state.get("url")), None
    # Early versions put the picture in the step, and later ones its path.
    inline, path = (
        state.get(name) if url and reading.screenshots else None for name in ("screenshot", "screenshot_path")
    )
    if isinstance(inline, str):
        screenshot = to_small_jpeg(inline)
    elif isinstance(path, str) and (picture := find_browser_use_screenshot(path, file, started, reading)):
        screenshot = read_screenshot(picture)
    fields = {"url": url, "title": cell_text(state.get("title")), "started": started, "screenshot": screenshot}
    return {"fields": fields | {"actions": list(_actions(step))}, "lost": bool(inline or path) and not screenshot}


def _actions(step: Row) -> Iterator[AgentAction]:
    elements, results = as_list(as_dict(step.get("state")).get("interacted_element")), as_list(step.get("result"))
    for at, action in enumerate(map(as_dict, as_list(as_dict(step.get("model_output")).get("action")))):
        # An action with no result was never reached: the one before it failed or left the page.
        failed = bool(as_dict(results[at]).get("error")) if at < len(results) else bool(results)
        element = as_dict(elements[at]) if at < len(elements) else {}
        for name, given in [(name, as_dict(given)) for name, given in action.items() if given is not None][:1]:
            kind = _ACTIONS.get(name)
            yield AgentAction(kind, cell_text(given.get(_TEXT_PARAMETERS.get(kind, "text"))), element, failed, name)
