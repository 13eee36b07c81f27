"""A run saved by browser-use."""

from collections.abc import Iterator
from functools import partial

from asusual.core.events import EventAction
from asusual.memory.importers.agent_steps import AgentAction, AgentStep, events_of, time_of
from asusual.memory.importers.fields import Row, Rows, text_in
from asusual.memory.importers.recordings import listed, load_steps, page_url, table
from asusual.memory.importers.screenshot_files import browser_use_screenshot, read_screenshot
from asusual.memory.importers.source import File, Item, Reading, Skipped
from asusual.tools.images import small_jpeg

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
_NO_SCREENSHOT = "the screenshot is missing, is no image, or lies outside the history's folder"


def fits(sample: list[Row]) -> bool:
    return any(isinstance(step.get("state"), dict) and step.keys() & {"model_output", "result"} for step in sample)


def read(file: File, rows: Rows, reading: Reading) -> Iterator[Item]:
    loaded, skipped = load_steps(file, rows, partial(_essentials, file, reading))
    yield from skipped
    yield from (Skipped(where, _NO_SCREENSHOT, routine=True, partly=True) for where, it in loaded if it["lost"])
    yield from events_of(file, [AgentStep(where, **it["fields"]) for where, it in loaded])


def _essentials(file: File, reading: Reading, step: Row) -> Row:
    """Without the reasoning and the results' text, in which typed secrets recur."""
    state, started = table(step.get("state")), time_of(table(step.get("metadata")).get("step_start_time"))
    url, screenshot = page_url(state.get("url")), None
    # Early versions put the picture in the step, and later ones its path.
    inline, path = (
        state.get(name) if url and reading.screenshots else None for name in ("screenshot", "screenshot_path")
    )
    if isinstance(inline, str):
        screenshot = small_jpeg(inline)
    elif isinstance(path, str) and (picture := browser_use_screenshot(path, file, started, reading)):
        screenshot = read_screenshot(picture)
    fields = {"url": url, "title": text_in(state.get("title")), "started": started, "screenshot": screenshot}
    return {"fields": fields | {"actions": list(_actions(step))}, "lost": bool(inline or path) and not screenshot}


def _actions(step: Row) -> Iterator[AgentAction]:
    elements, results = listed(table(step.get("state")).get("interacted_element")), listed(step.get("result"))
    for at, action in enumerate(map(table, listed(table(step.get("model_output")).get("action")))):
        # An action with no result was never reached: the one before it failed or left the page.
        failed = bool(table(results[at]).get("error")) if at < len(results) else bool(results)
        element = table(elements[at]) if at < len(elements) else {}
        for name, given in [(name, table(given)) for name, given in action.items() if given is not None][:1]:
            kind = _ACTIONS.get(name)
            yield AgentAction(kind, text_in(given.get(_TEXT_PARAMETERS.get(kind, "text"))), element, failed, name)
