"""What the policy's model replies, and how that becomes actions on observed controls."""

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


class RequestedAction(BaseModel):
    do: ActionVerb
    on: str = Field(default="", max_length=120)
    value: str = Field(default="", max_length=MAX_REPLY_STRING_CHARS)
    old: str = Field(default="", max_length=MAX_REPLY_STRING_CHARS)
    serves: str = Field(default="", max_length=60)
    risk: Literal["", "pay", "send", "delete"] = ""


class PolicyReply(BaseModel):
    note: str = Field(default="", max_length=MAX_REPLY_STRING_CHARS)
    actions: list[RequestedAction] = Field(default_factory=list, max_length=MAX_ACTIONS_PER_REPLY)
    then: Literal["look", "finish", "fail", "need", "hand_over"] = "look"
    say: str = Field(default="", max_length=MAX_REPLY_STRING_CHARS)


class UnusableActionError(ValueError):
    """An order cannot be carried out. The message is for the model."""


def build_action(order: RequestedAction, situation: Situation) -> Action:
    """A control that is given by its label has a `target` and no `element` yet."""
    element, label = _resolve_control(order, situation)
    if len(order.value) >= MAX_REPLY_STRING_CHARS:
        raise UnusableActionError(
            f"a value is cut at {MAX_REPLY_STRING_CHARS} characters, so type the start and append the rest with edit"
        )
    fields: dict[str, Any] = {"value": order.value or _DEFAULT_VALUES.get(order.do)}
    if order.do in _TEXT_VERBS:
        fields = {"value": order.value, "submit": order.do == "enter", "old": order.old or None}
    elif order.do == "open":
        fields, element, label = {"value": _resolve_url(order, element, situation)}, None, None
    elif order.do == "tool":
        fields = _parse_tool_call(order.value, situation)
    elif order.do == "right_click":
        fields = {"value": "right"}
    elif order.do == "drag":
        fields = {"onto": _element_by_id(order.value, situation).id}
    elif order.do == "upload" and order.value not in situation.job.files:
        raise UnusableActionError(f"there is no file {order.value!r} to upload")
    elif order.do not in ("select", "press", "scroll", "upload"):
        fields = {}
    job = situation.job
    known = order.serves in {each.id for each in job.constraints} | item_action_constraint_ids(
        job.intent, job.constraints
    )
    action = Action.model_validate(
        {
            "kind": _ACTION_KIND_BY_VERB.get(order.do, order.do),
            "target": Target(name=label) if label else None,
            "expect": Expectation(kind=_EXPECTATION_BY_VERB.get(order.do, "change")),
            "serves": order.serves if known else None,
            "risk": order.risk or None,
            **fields,
        }
    )
    return bind_to_element(element, action) if element else action


def parse_skill_call(order: RequestedAction, situation: Situation) -> tuple[Skill, dict[str, str]]:
    alias, arguments = _split_name_and_arguments(order.value)
    if (skill := skills_by_alias(situation.job.skills).get(alias)) is None:
        raise UnusableActionError(f"there is no skill {alias!r}")
    values = {name: str(value) for name, value in arguments.items()}
    try:
        build_skill_call(skill, values, situation.job.request.now)
    except ValueError as fault:
        raise UnusableActionError(f"{alias} cannot be used so: {fault}") from None
    return skill, values


def _resolve_control(order: RequestedAction, situation: Situation) -> tuple[Element | None, str | None]:
    on = order.on.strip()
    if order.do not in (*_VERBS_NEEDING_CONTROL, *_VERBS_WITH_OPTIONAL_CONTROL) or (
        on in ("", "0") and order.do not in _VERBS_NEEDING_CONTROL
    ):
        return None, None
    return (None, on) if on and not _ID_IN_REPLY.fullmatch(on) else (_element_by_id(on, situation), None)


def _element_by_id(text: str, situation: Situation) -> Element:
    number = _ID_IN_REPLY.fullmatch(text.strip())
    if (element := situation.page.element(int(number[1])) if number else None) is None:
        raise UnusableActionError(f"there is no control [{text}] on this page")
    return element


def _resolve_url(order: RequestedAction, link: Element | None, situation: Situation) -> str:
    try:
        url = urljoin(situation.page.url, order.value.strip() or (link and link.href) or situation.page.url)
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
    name, brace, rest = text.partition("{")
    try:
        return name.strip(" (:"), json.JSONDecoder().raw_decode(brace + rest)[0] if brace else {}
    except json.JSONDecodeError:
        raise UnusableActionError("the arguments after its name are one JSON object") from None
