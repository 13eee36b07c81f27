"""What the policy's model replies, and how that becomes actions on observed controls."""

import json
import re
from typing import Any, Literal
from urllib.parse import urljoin

from pydantic import BaseModel, Field

from asusual.core.events import Target
from asusual.core.execution import Situation
from asusual.core.page import Action, Element, Expectation
from asusual.core.skills import Skill, call_of
from asusual.core.task import acting_on_item
from asusual.nodes.common.prompt_sections import LONGEST_TEXT
from asusual.nodes.common.skills import by_alias

Verb = Literal[
    "click", "right_click", "check", "uncheck", "hover", "type", "enter", "edit", "select", "press", "drag",
    "open", "back", "wait", "scroll", "read_list", "upload", "tool", "skill", "find", "more",
]  # fmt: skip

MOST_ACTIONS = 15
_ON_A_CONTROL = (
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
_MAY_NAME_A_CONTROL = ("press", "scroll", "read_list", "open")
_TAKES_TEXT = ("type", "enter", "edit")
_KINDS = {"right_click": "click", "enter": "type", "open": "navigate", "read_list": "read"}
_DEFAULT_VALUES = {"scroll": "down", "press": "Enter"}
_EXPECTED: dict[str, Any] = {
    "type": "value",
    "select": "value",
    "check": "checked",
    "uncheck": "unchecked",
    **dict.fromkeys(("wait", "scroll", "hover", "open", "read_list", "upload", "tool"), "nothing"),
}
_NUMBER = re.compile(r"\[?(\d+)\]?")


class Order(BaseModel):
    do: Verb
    on: str = Field(default="", max_length=120)
    value: str = Field(default="", max_length=LONGEST_TEXT)
    old: str = Field(default="", max_length=LONGEST_TEXT)
    serves: str = Field(default="", max_length=60)
    risk: Literal["", "pay", "send", "delete"] = ""


class Move(BaseModel):
    note: str = Field(default="", max_length=LONGEST_TEXT)
    actions: list[Order] = Field(default_factory=list, max_length=MOST_ACTIONS)
    then: Literal["look", "finish", "fail", "need", "hand_over"] = "look"
    say: str = Field(default="", max_length=LONGEST_TEXT)


class Unusable(ValueError):
    """An order cannot be carried out. The message is for the model."""


def action_of(order: Order, situation: Situation) -> Action:
    """A control that is given by its label has a `target` and no `element` yet."""
    element, label = _control(order, situation)
    if len(order.value) >= LONGEST_TEXT:
        raise Unusable(f"a value is cut at {LONGEST_TEXT} characters, so type the start and append the rest with edit")
    fields: dict[str, Any] = {"value": order.value or _DEFAULT_VALUES.get(order.do)}
    if order.do in _TAKES_TEXT:
        fields = {"value": order.value, "submit": order.do == "enter", "old": order.old or None}
    elif order.do == "open":
        fields, element, label = {"value": _address(order, element, situation)}, None, None
    elif order.do == "tool":
        fields = _tool_call(order.value, situation)
    elif order.do == "right_click":
        fields = {"value": "right"}
    elif order.do == "drag":
        fields = {"onto": _numbered(order.value, situation).id}
    elif order.do == "upload" and order.value not in situation.job.files:
        raise Unusable(f"there is no file {order.value!r} to upload")
    elif order.do not in ("select", "press", "scroll", "upload"):
        fields = {}
    job = situation.job
    known = order.serves in {each.id for each in job.constraints} | acting_on_item(job.intent, job.constraints)
    action = Action.model_validate(
        {
            "kind": _KINDS.get(order.do, order.do),
            "target": Target(name=label) if label else None,
            "expect": Expectation(kind=_EXPECTED.get(order.do, "change")),
            "serves": order.serves if known else None,
            "risk": order.risk or None,
            **fields,
        }
    )
    return aimed_at(element, action) if element else action


def skill_of(order: Order, situation: Situation) -> tuple[Skill, dict[str, str]]:
    alias, arguments = _name_and_arguments(order.value)
    if (skill := by_alias(situation.job.skills).get(alias)) is None:
        raise Unusable(f"there is no skill {alias!r}")
    values = {name: str(value) for name, value in arguments.items()}
    try:
        call_of(skill, values, situation.job.request.now)
    except ValueError as fault:
        raise Unusable(f"{alias} cannot be used so: {fault}") from None
    return skill, values


def aimed_at(element: Element, action: Action) -> Action:
    sends = element.posts and (action.submit or (action.kind == "click" and element.input_type == "submit"))
    expect = Expectation(kind="accepted") if sends else action.expect
    return action.model_copy(
        update={"element": element.id, "target": element.target, "row": element.row, "expect": expect}
    )


def _control(order: Order, situation: Situation) -> tuple[Element | None, str | None]:
    on = order.on.strip()
    if order.do not in (*_ON_A_CONTROL, *_MAY_NAME_A_CONTROL) or (on in ("", "0") and order.do not in _ON_A_CONTROL):
        return None, None
    return (None, on) if on and not _NUMBER.fullmatch(on) else (_numbered(on, situation), None)


def _numbered(text: str, situation: Situation) -> Element:
    number = _NUMBER.fullmatch(text.strip())
    if (element := situation.page.element(int(number[1])) if number else None) is None:
        raise Unusable(f"there is no control [{text}] on this page")
    return element


def _address(order: Order, link: Element | None, situation: Situation) -> str:
    try:
        url = urljoin(situation.page.url, order.value.strip() or (link and link.href) or situation.page.url)
    except ValueError:
        url = ""
    if not url.startswith(("http://", "https://")):
        raise Unusable("`open` takes an http or https URL")
    return url


def _tool_call(text: str, situation: Situation) -> dict[str, Any]:
    name, arguments = _name_and_arguments(text)
    if all(tool.name != name for tool in situation.job.tools):
        raise Unusable(f"there is no tool {name!r}")
    return {"value": name, "arguments": arguments}


def _name_and_arguments(text: str) -> tuple[str, dict[str, Any]]:
    name, brace, rest = text.partition("{")
    try:
        return name.strip(" (:"), json.JSONDecoder().raw_decode(brace + rest)[0] if brace else {}
    except json.JSONDecodeError:
        raise Unusable("the arguments after its name are one JSON object") from None
