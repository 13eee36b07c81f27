"""Reads BrowserGym and AgentLab traces: folders with `step_N.pkl.gz` and `screenshot_step_N.png` for each step.

No code in a trace is run. The pickles go through `safe_pickle`, and the actions, which are Python calls, are parsed.
"""

import ast
import gzip
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from asusual.core.errors import HistoryFileError
from asusual.core.events import EventAction
from asusual.memory.importers.io.text import wrap_read_errors
from asusual.memory.importers.limits import MAX_PICKLE_BYTES, MAX_STEPS, MEGABYTE
from asusual.memory.importers.recordings.agent_steps import (
    AgentAction,
    AgentStep,
    events_from_agent_steps,
    is_secret_element,
    parse_unix_time,
)
from asusual.memory.importers.recordings.common import as_dict, as_list, web_url_or_none
from asusual.memory.importers.recordings.safe_pickle import parse_pickle
from asusual.memory.importers.recordings.screenshot_files import read_screenshot
from asusual.memory.importers.source import (
    DetectedFile,
    EventOrSkipped,
    ImportContext,
    InputFile,
    Row,
    SkippedRow,
    UnusableRow,
)
from asusual.memory.importers.tabular.fields import REASON_NOT_WEB, cell_text
from asusual.memory.ingestion.field_limits import MAX_EVENT_URL_CHARS

FORMAT = "browsergym"
# In both patterns, group 1 is the folder with its trailing separator.
BROWSERGYM_STEP_FILE = re.compile(r"(.*[/\\]|)step_(\d{1,9})\.pkl\.gz")
_OTHER_FILE = re.compile(r"(.*[/\\]|)(screenshot_(som_)?step_\d+\.(png|jpg)|experiment\.log|summary_info\.json)")
# The functions of the action space that give an event, with their parameter names. A `bid` is an element's id.
_FUNCTIONS: dict[str, tuple[EventAction, tuple[str, ...]]] = {
    "click": ("click", ("bid",)),
    "dblclick": ("click", ("bid",)),
    "check": ("check", ("bid",)),
    "uncheck": ("uncheck", ("bid",)),
    "fill": ("type", ("bid", "value")),
    "select_option": ("select", ("bid", "options")),
    "press": ("submit", ("bid", "key_comb")),
    "goto": ("visit", ("url",)),
}
_MAX_ACTION_CHARS = 20_000
# A pickle can repeat one large value any number of times at no cost, so the work on it is bounded here.
_MAX_NODES, _MAX_ATTRIBUTES = 200_000, 64
_NON_TEXT_INPUT_TYPES = ("hidden", "submit", "button", "checkbox", "radio")


def split_browsergym_traces(
    files: Sequence[InputFile], context: ImportContext
) -> tuple[list[DetectedFile], list[InputFile]]:
    """Returns the traces among the files of a folder or a zip, and the files that are not part of any trace."""
    traces: defaultdict[str, dict[int, InputFile]] = defaultdict(dict)
    others = []
    for file in files:
        if step := BROWSERGYM_STEP_FILE.fullmatch(file.name):
            traces[step[1]][int(step[2])] = file
        else:
            others.append(file)
    detected_files = []
    for folder, steps in traces.items():
        # One stand-in file represents the whole trace in reports and progress.
        trace = replace(steps[max(steps)], name=folder[:-1], size=sum(file.size for file in steps.values()))
        detected_files.append(DetectedFile(trace, FORMAT, _read_trace(trace, folder, steps, context)))
    return detected_files, [
        file for file in others if not ((match := _OTHER_FILE.fullmatch(file.name)) and match[1] in traces)
    ]


def _read_trace(
    trace: InputFile, folder: str, files: dict[int, InputFile], context: ImportContext
) -> Iterator[EventOrSkipped]:
    if len(files) > MAX_STEPS:
        raise HistoryFileError(f"{trace.name}: it is over the limit of {MAX_STEPS:,} steps. Split the trace.")
    steps: list[AgentStep] = []
    for steps_read, number in enumerate(sorted(files)):
        trace.progress, where = steps_read / len(files), f"step {number}"
        try:
            info = _step_info(files[number])
        except UnusableRow as unusable:
            yield unusable.to_skipped(where)
            continue
        observation = as_dict(info.get("obs"))
        # An observation reports the error of the previous step's action.
        if observation.get("last_action_error") and steps and steps[-1].where == f"step {number - 1}":
            steps[-1].actions = [action._replace(failed=True) for action in steps[-1].actions]
        elements = _elements(observation)
        step = AgentStep(where, web_url_or_none(_text(observation.get("url"))), _title(observation))
        step.started = parse_unix_time(as_dict(info.get("profiling")).get("env_stop"))
        actions = _actions(info.get("action"), elements)
        step.actions = [action for action in actions if step.url or action.action == "visit"]
        if context.screenshots and step.url and not any(map(_is_secret_input, elements.values())):
            step.screenshot = _step_screenshot(folder, number, context)
        if not step.url:
            yield SkippedRow(where, REASON_NOT_WEB, routine=True)
        steps.append(step)
    yield from events_from_agent_steps(trace, steps)


def _step_screenshot(folder: str, number: int, context: ImportContext) -> str | None:
    for extension in ("png", "jpg"):
        if image_file := context.files.get(f"{folder}screenshot_step_{number}.{extension}"):
            return read_screenshot(image_file)
    return None


def _step_info(file: InputFile) -> Row:
    try:
        with wrap_read_errors(file), file.open() as packed, gzip.open(packed) as unpacked:
            pickled = unpacked.read(MAX_PICKLE_BYTES + 1)
        if len(pickled) > MAX_PICKLE_BYTES:
            raise UnusableRow(f"the step is over the limit of {MAX_PICKLE_BYTES // MEGABYTE} MB")
        info = as_dict(parse_pickle(pickled))
    except (HistoryFileError, ValueError, zlib.error):
        raise UnusableRow("the step's file is damaged or cannot be read") from None
    if "obs" not in info:
        raise UnusableRow("the file is no step of BrowserGym's")
    return info


def _text(value: object) -> str | None:
    return cell_text(value[:MAX_EVENT_URL_CHARS]) if isinstance(value, str) else None


def _title(observation: Row) -> str | None:
    pages = zip(
        as_list(observation.get("open_pages_urls")), as_list(observation.get("open_pages_titles")), strict=False
    )
    current_url = _text(observation.get("url"))
    return next((_text(title) for url, title in islice(pages, _MAX_NODES) if current_url and url == current_url), None)


def _elements(observation: Row) -> dict[str, Row]:
    """Returns the elements by `bid`, with attributes from the DOM and role and name from the accessibility tree."""
    snapshot, elements = as_dict(observation.get("dom_object")), dict[str, Row]()
    strings = dict(enumerate(as_list(snapshot.get("strings"))))

    def string(index: object) -> str | None:
        return _text(strings.get(index)) if isinstance(index, int) else None

    tables = (as_dict(as_dict(document).get("nodes")) for document in as_list(snapshot.get("documents")))
    nodes = (zip(as_list(table.get("nodeName")), as_list(table.get("attributes")), strict=False) for table in tables)
    for tag, indices in islice(chain.from_iterable(nodes), _MAX_NODES):
        names_and_values = [string(index) for index in as_list(indices)[: 2 * _MAX_ATTRIBUTES]]
        attributes = dict(zip(names_and_values[::2], names_and_values[1::2], strict=False))
        if bid := attributes.get("bid"):
            elements[bid] = {"node_name": string(tag), "attributes": attributes}
    for node in map(as_dict, as_list(as_dict(observation.get("axtree_object")).get("nodes"))[:_MAX_NODES]):
        if bid := _text(node.get("browsergym_id")):
            element = elements.setdefault(bid, {"attributes": {}})
            element["ax_name"] = _text(as_dict(node.get("name")).get("value"))
            element["attributes"]["role"] = _text(as_dict(node.get("role")).get("value"))
    return elements


def _is_secret_input(element: Row) -> bool:
    is_input = str(element.get("node_name")).lower() == "input"
    return is_input and element["attributes"].get("type") not in _NON_TEXT_INPUT_TYPES and is_secret_element(element)


def _actions(code: object, elements: dict[str, Row]) -> Iterator[AgentAction]:
    for call in _calls(code[:_MAX_ACTION_CHARS] if isinstance(code, str) else ""):
        if isinstance(call.func, ast.Name) and call.func.id in _FUNCTIONS:
            action, parameters = _FUNCTIONS[call.func.id]
            nodes = dict(zip(parameters, call.args, strict=False)) | {
                str(keyword.arg): keyword.value for keyword in call.keywords
            }
            arguments = {name: _literal(node) for name, node in nodes.items()}
            if action != "submit" or arguments.get("key_comb") == "Enter":
                text = arguments.get("value") or arguments.get("options") or arguments.get("url")
                yield AgentAction(action, text, elements.get(arguments.get("bid") or "", {}))


def _calls(code: str) -> list[ast.Call]:
    """Parses the calls in an action. If prose or a code fence makes the whole invalid, each line is parsed alone."""

    def statements(text: str) -> list[Any]:
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            return ast.parse(text.strip()).body
        return []

    parsed = statements(code) or [statement for line in code.splitlines() for statement in statements(line)]
    return [node.value for node in parsed if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)]


def _literal(node: ast.expr) -> str | None:
    """Returns a string literal's value, or a list's strings joined with commas."""
    values = node.elts if isinstance(node, ast.List) else [node]
    return cell_text(
        ", ".join(item.value for item in values if isinstance(item, ast.Constant) and isinstance(item.value, str))
    )
