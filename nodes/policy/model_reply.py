"""What the policy's model replies, and how that becomes actions on observed controls."""

import json
import re
from typing import Any, Literal
from urllib.parse import urljoin

from pydantic import BaseModel, Field, field_validator

from asusual.core.execution import Situation
from asusual.core.page import Action, Element, Expectation

Verb = Literal[
    "click", "check", "uncheck", "hover", "type", "enter", "select", "press",
    "open", "scroll", "back", "wait", "upload", "tool", "read",
]  # fmt: skip

LONGEST_TEXT = 1_900  # llama.cpp makes no grammar for a string of over 2,000 characters
_ON_A_CONTROL = ("click", "check", "uncheck", "hover", "type", "enter", "select", "upload")
# What a prompt puts around a control's name, and a model may copy with it.
_OUR_MARKS = re.compile(
    r"^(?:\[\d+\] )?(?:(?:button|checkbox|radio|combobox|textbox|searchbox|columnheader|tab|option) )?"
    r"| \((?:checked|current|sorted \w+)[\w, ]*\)| options: .*"
)
_EXPECTED: dict[str, Any] = {
    "type": "value",
    "select": "value",
    "check": "checked",
    "uncheck": "unchecked",
    "wait": "nothing",
    "scroll": "nothing",
    "upload": "nothing",
    "tool": "nothing",
}


class Order(BaseModel):
    do: Verb
    on: int = 0
    value: str = Field(default="", max_length=LONGEST_TEXT)


class Quote(BaseModel):
    id: str = Field(max_length=60)
    words: str = Field(max_length=160)

    @field_validator("words")
    @classmethod
    def _as_on_the_page(cls, words: str) -> str:
        return _OUR_MARKS.sub("", words).strip() or words


class Move(BaseModel):
    note: str = Field(default="", max_length=900)
    quotes: list[Quote] = Field(default_factory=list, max_length=8)
    actions: list[Order] = Field(default_factory=list, max_length=12)
    then: Literal["look", "step_done", "finish", "fail", "need", "hand_over"] = "look"
    say: str = Field(default="", max_length=900)


class Unusable(ValueError):
    """An order cannot be carried out. The message is for the model."""


def action_of(order: Order, situation: Situation) -> Action:
    page, job = situation.page, situation.job
    element = page.element(order.on) if order.do in (*_ON_A_CONTROL, "press") else None
    if order.do in _ON_A_CONTROL and element is None:
        raise Unusable(f"there is no control [{order.on}] to {order.do}")
    value, arguments = order.value, dict[str, Any]()
    if order.do == "open":
        value = _address(order, situation)
    elif order.do == "tool":
        value, arguments = _tool_call(order.value, situation)
    elif order.do == "upload" and value not in job.files:
        raise Unusable(f"there is no file {value!r} to upload")
    elif order.do in ("click", "check", "uncheck", "hover", "back", "wait"):
        value = ""
    elif order.do in ("scroll", "press"):
        value = value or {"scroll": "down", "press": "Enter"}[order.do]
    return Action.model_validate(
        {
            "kind": {"enter": "type", "open": "navigate"}.get(order.do, order.do),
            "element": element and element.id,
            "target": element and element.target,
            "value": value if value or order.do in ("type", "enter") else None,
            "submit": order.do == "enter",
            "arguments": arguments,
            "expect": _expectation(order, element),
        }
    )


def _expectation(order: Order, element: Element | None) -> Expectation:
    sends = (
        element and element.posts and (order.do == "enter" or (order.do == "click" and element.input_type == "submit"))
    )
    return Expectation(kind="accepted" if sends else _EXPECTED.get(order.do, "change"))


def _address(order: Order, situation: Situation) -> str:
    link = situation.page.element(order.on)
    try:
        url = urljoin(situation.page.url, order.value.strip() or (link and link.href) or "?")
    except ValueError:
        url = ""
    if not url.startswith(("http://", "https://")):
        raise Unusable("`open` takes an http or https URL")
    return url


def _tool_call(text: str, situation: Situation) -> tuple[str, dict[str, Any]]:
    name, brace, rest = text.partition("{")
    name = name.strip(" (:")
    if all(tool.name != name for tool in situation.job.tools):
        raise Unusable(f"there is no tool {name!r}")
    try:
        return name, json.JSONDecoder().raw_decode(brace + rest)[0] if brace else {}
    except json.JSONDecodeError:
        raise Unusable("a tool's arguments are one JSON object") from None
