"""The schema of the model's reply, and its conversion into actions on the observed page."""

import json
import re
from typing import Any, Literal
from urllib.parse import urljoin

from pydantic import BaseModel, Field

from asusual.core.events import Target
from asusual.core.execution import Situation
from asusual.core.page import Action, Element, Expectation
from asusual.core.runs.task_checks import item_action_constraint_ids
from asusual.core.skills import Skill, build_skill_call
from asusual.nodes.common.prompts.skills import skills_by_alias
from asusual.nodes.common.prompts.task import MAX_REPLY_STRING_CHARS
from asusual.nodes.policy.actions import EXPECTATION_BY_KIND, bind_to_element

ActionVerb = Literal[
    "click", "right_click", "check", "uncheck", "hover", "type", "enter", "edit", "select", "press", "drag",
    "open", "back", "wait", "scroll", "read_list", "upload", "tool", "skill", "find", "more",
]  # fmt: skip
DeclaredRisk = Literal["", "pay", "send", "delete"]

MAX_ACTIONS_PER_REPLY = 15
_VERBS_NEEDING_CONTROL = (
    "click",
    "right_click",
    "check",
    "uncheck",
    "hover",
    "type",
    "enter",
    "edit",
    "select",
    "drag",
    "upload",
)
_VERBS_WITH_OPTIONAL_CONTROL = ("press", "scroll", "read_list", "open")
_TEXT_VERBS = ("type", "enter", "edit")
_ACTION_KIND_BY_VERB = {"right_click": "click", "enter": "type", "open": "navigate", "read_list": "read"}
_DEFAULT_VALUES = {"scroll": "down", "press": "Enter"}
_EXPECTATION_BY_VERB: dict[str, Any] = {
    **EXPECTATION_BY_KIND,
    **dict.fromkeys(("wait", "scroll", "hover", "open", "read_list", "upload", "tool"), "nothing"),
}
_ID_IN_REPLY = re.compile(r"\[?(\d+)\]?")  # a model may leave out the brackets


# These two schemas have no docstrings, which would be sent to the model. policy.md explains their fields.
class RequestedAction(BaseModel):
    do: ActionVerb
    on: str = Field(default="", max_length=120)
    value: str = Field(default="", max_length=MAX_REPLY_STRING_CHARS)
    old: str = Field(default="", max_length=MAX_REPLY_STRING_CHARS)
    serves: str = Field(default="", max_length=60)
    risk: DeclaredRisk = ""


class PolicyReply(BaseModel):
    note: str = Field(default="", max_length=MAX_REPLY_STRING_CHARS)
    actions: list[RequestedAction] = Field(default_factory=list, max_length=MAX_ACTIONS_PER_REPLY)
    then: Literal["look", "finish", "fail", "need", "hand_over"] = "look"
    say: str = Field(default="", max_length=MAX_REPLY_STRING_CHARS)


class UnusableActionError(ValueError):
    """A requested action cannot be carried out. The message is shown to the model."""


def build_action(requested: RequestedAction, situation: Situation) -> Action:
    """Converts a requested action into an `Action`, or raises `UnusableActionError`.

    If the model named the control by its label, the action has a `target` but no `element`. The label is looked up
    when the action's turn comes, since the control may not be on the page yet.
    """
    element, label = _resolve_control(requested, situation)
    if len(requested.value) >= MAX_REPLY_STRING_CHARS:
        raise UnusableActionError(
            f"a value is cut at {MAX_REPLY_STRING_CHARS} characters, so type the start and append the rest with edit"
        )
    fields = _fields_for_verb(requested, element, situation)
    if requested.do == "open":
        element, label = None, None  # The link only supplied the URL.
    job = situation.job
    known_ids = {constraint.id for constraint in job.constraints}
    known_ids |= item_action_constraint_ids(job.intent, job.constraints)
    action = Action.model_validate(
        {
            "kind": _ACTION_KIND_BY_VERB.get(requested.do, requested.do),
            "target": Target(name=label) if label else None,
            "expect": Expectation(kind=_EXPECTATION_BY_VERB.get(requested.do, "change")),
            "serves": requested.serves if requested.serves in known_ids else None,
            "risk": requested.risk or None,
            **fields,
        }
    )
    return bind_to_element(element, action) if element else action


def _fields_for_verb(requested: RequestedAction, element: Element | None, situation: Situation) -> dict[str, Any]:
    """Returns the fields of `Action` whose meaning depends on the verb."""
    verb, value = requested.do, requested.value
    if verb in _TEXT_VERBS:
        return {"value": value, "submit": verb == "enter", "old": requested.old or None}
    if verb == "open":
        return {"value": _resolve_url(requested, element, situation)}
    if verb == "tool":
        return _parse_tool_call(value, situation)
    if verb == "right_click":
        return {"value": "right"}
    if verb == "drag":
        return {"onto": _element_by_id(value, situation).id}
    if verb == "upload" and value not in situation.job.files:
        raise UnusableActionError(f"there is no file {value!r} to upload")
    if verb in ("select", "press", "scroll", "upload"):
        return {"value": value or _DEFAULT_VALUES.get(verb)}
    return {}


def parse_skill_call(requested: RequestedAction, situation: Situation) -> tuple[Skill, dict[str, str]]:
    """Returns the skill that the model called and the values for its slots, or raises `UnusableActionError`."""
    alias, arguments = _split_name_and_arguments(requested.value)
    if (skill := skills_by_alias(situation.job.skills).get(alias)) is None:
        raise UnusableActionError(f"there is no skill {alias!r}")
    values = {name: str(value) for name, value in arguments.items()}
    try:
        build_skill_call(skill, values, situation.job.request.now)
    except ValueError as error:
        raise UnusableActionError(f"{alias} cannot be used so: {error}") from None
    return skill, values


def _resolve_control(requested: RequestedAction, situation: Situation) -> tuple[Element | None, str | None]:
    """Returns (element, None) for a control given by id, (None, label) for one given by label, or (None, None)."""
    reference = requested.on.strip()
    has_optional_control = requested.do in _VERBS_WITH_OPTIONAL_CONTROL and reference not in ("", "0")
    if requested.do not in _VERBS_NEEDING_CONTROL and not has_optional_control:
        return None, None
    if reference and not _ID_IN_REPLY.fullmatch(reference):
        return None, reference
    return _element_by_id(reference, situation), None


def _element_by_id(text: str, situation: Situation) -> Element:
    match = _ID_IN_REPLY.fullmatch(text.strip())
    element = situation.page.element(int(match[1])) if match else None
    if element is None:
        raise UnusableActionError(f"there is no control [{text}] on this page")
    return element


def _resolve_url(requested: RequestedAction, link: Element | None, situation: Situation) -> str:
    try:
        url = urljoin(situation.page.url, requested.value.strip() or (link and link.href) or situation.page.url)
    except ValueError:
        url = ""
    if not url.startswith(("http://", "https://")):
        raise UnusableActionError("`open` takes an http or https URL")
    return url


def _parse_tool_call(text: str, situation: Situation) -> dict[str, Any]:
    name, arguments = _split_name_and_arguments(text)
    if all(tool.name != name for tool in situation.job.tools):
        raise UnusableActionError(f"there is no tool {name!r}")
    return {"value": name, "arguments": arguments}


def _split_name_and_arguments(text: str) -> tuple[str, dict[str, Any]]:
    """Splits `k1 {"name": "Work"}` into the name and the decoded arguments. Text after the object is ignored."""
    name, brace, rest = text.partition("{")
    try:
        return name.strip(" (:"), json.JSONDecoder().raw_decode(brace + rest)[0] if brace else {}
    except json.JSONDecodeError:
        raise UnusableActionError("the arguments after its name are one JSON object") from None
