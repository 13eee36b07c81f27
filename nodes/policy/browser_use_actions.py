"""The actions that browser-use's Agent may propose, under its own names, and what each is to our policy.

A class's docstring is the action's description in the model's prompt.
"""

from itertools import takewhile
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from asusual.nodes.common.prompt_sections import LONGEST_TEXT
from asusual.nodes.policy.model_reply import Move, Order, Verb

Text = Annotated[str, Field(max_length=LONGEST_TEXT)]
Risk = Literal["", "pay", "send", "delete"]


class _Action(BaseModel):
    def order(self) -> Order:
        raise NotImplementedError


class _OnAControl(_Action):
    index: int
    serves: str = Field(default="", max_length=60)
    risk: Risk = ""

    def _order(self, verb: Verb, value: str = "") -> Order:
        return Order(do=verb, on=str(self.index), value=value, serves=self.serves, risk=self.risk)


class _WithoutParameters(_Action):
    # Gemini refuses a schema that has an object with no fields.
    reason: str = ""


class _Ending(BaseModel):
    """Ends the Agent's turn without touching the page."""

    text: str

    def outcome(self) -> Literal["finish", "fail", "need", "hand_over"]:
        raise NotImplementedError


class Navigate(_Action):
    """Open a URL or a path."""

    url: Text

    def order(self) -> Order:
        return Order(do="open", value=self.url)


class GoBack(_WithoutParameters):
    """Go back one page."""

    def order(self) -> Order:
        return Order(do="back")


class Click(_OnAControl):
    """Click a control."""

    def order(self) -> Order:
        return self._order("click")


class Input(_OnAControl):
    """Type into a field. With clear=false the text is added at its end."""

    text: Text
    clear: bool = True

    def order(self) -> Order:
        return self._order("type" if self.clear else "edit", self.text)


class SelectDropdown(_OnAControl):
    """Choose an option by its text."""

    text: Text

    def order(self) -> Order:
        return self._order("select", self.text)


class UploadFile(_OnAControl):
    """Upload one of the task's files, by its name."""

    path: Text

    def order(self) -> Order:
        return self._order("upload", self.path)


class SendKeys(_Action):
    """Press a key, such as Enter or Escape, in the control that has the focus."""

    keys: Text
    risk: Risk = ""

    def order(self) -> Order:
        return Order(do="press", value=self.keys, risk=self.risk)


class Scroll(_Action):
    """Scroll a page that loads more as it scrolls."""

    down: bool = True

    def order(self) -> Order:
        return Order(do="scroll", value="down" if self.down else "up")


class Wait(_WithoutParameters):
    """Give the page more time."""

    def order(self) -> Order:
        return Order(do="wait")


class SearchPage(_Action):
    """If the page was cut: show its rows that hold these words."""

    pattern: Text

    def order(self) -> Order:
        return Order(do="find", value=self.pattern)


class ReadMore(_WithoutParameters):
    """If the page was cut: show its next part."""

    def order(self) -> Order:
        return Order(do="more")


class CallTool(_Action):
    """Call one of the task's tools, as: name {JSON arguments}"""

    call: Text

    def order(self) -> Order:
        return Order(do="tool", value=self.call)


class LookUp(_Ending):
    """A personal detail is required and nothing gives it. text is the field's name. Never invent one."""

    def outcome(self) -> Literal["need"]:
        return "need"


class HandOver(_Ending):
    """Pass the browser to the user, for a CAPTCHA or a login with no secret. text says why."""

    def outcome(self) -> Literal["hand_over"]:
        return "hand_over"


class Done(_Ending):
    """End the task. text is the answer, or why it cannot be done."""

    success: bool = True

    def outcome(self) -> Literal["finish", "fail"]:
        return "finish" if self.success else "fail"


ACTIONS: dict[str, type[BaseModel]] = {
    "navigate": Navigate,
    "go_back": GoBack,
    "click": Click,
    "input": Input,
    "select_dropdown": SelectDropdown,
    "send_keys": SendKeys,
    "scroll": Scroll,
    "wait": Wait,
    "upload_file": UploadFile,
    "search_page": SearchPage,
    "read_more": ReadMore,
    "call_tool": CallTool,
    "look_up": LookUp,
    "hand_over": HandOver,
    "done": Done,
}


def move_of(actions: list[BaseModel], memory: str) -> Move:
    """As in browser-use, an ending counts only as a step's first action: the Agent has to see what it did first."""
    if isinstance(first := actions[0], _Ending):
        # The checker and a later attempt cannot read the Agent's own state, so what it remembers becomes a note.
        return Move(then=first.outcome(), say=first.text[:LONGEST_TEXT], note=memory[:LONGEST_TEXT])
    before_ending = takewhile(lambda each: not isinstance(each, _Ending), actions)
    return Move(actions=[each.order() for each in before_ending if isinstance(each, _Action)])
