"""The actions that browser-use's Agent may propose, under its own names, and what each is to our policy.

A class's docstring is the action's description in the model's prompt.
"""

from itertools import takewhile
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from asusual.nodes.common.prompts.task import MAX_REPLY_STRING_CHARS
from asusual.nodes.policy.model.reply import ActionVerb, PolicyReply, RequestedAction

BoundedText = Annotated[str, Field(max_length=MAX_REPLY_STRING_CHARS)]
DeclaredRisk = Literal["", "pay", "send", "delete"]


class _PageAction(BaseModel):
    def order(self) -> RequestedAction:
        raise NotImplementedError


class _ControlAction(_PageAction):
    index: int
    serves: str = Field(default="", max_length=60)
    risk: DeclaredRisk = ""

    def _order(self, verb: ActionVerb, value: str = "") -> RequestedAction:
        return RequestedAction(do=verb, on=str(self.index), value=value, serves=self.serves, risk=self.risk)


class _WithoutParameters(_PageAction):
    # Gemini refuses a schema that has an object with no fields.
    reason: str = ""


class _EndOfTurn(BaseModel):
    """Ends the Agent's turn without touching the page."""

    text: str

    def outcome(self) -> Literal["finish", "fail", "need", "hand_over"]:
        raise NotImplementedError


class Navigate(_PageAction):
    """Open a URL or a path."""

    url: BoundedText

    def order(self) -> RequestedAction:
        return RequestedAction(do="open", value=self.url)


class GoBack(_WithoutParameters):
    """Go back one page."""

    def order(self) -> RequestedAction:
        return RequestedAction(do="back")


class Click(_ControlAction):
    """Click a control."""

    def order(self) -> RequestedAction:
        return self._order("click")


class InputText(_ControlAction):
    """Type into a field. With clear=false the text is added at its end."""

    text: BoundedText
    clear: bool = True

    def order(self) -> RequestedAction:
        return self._order("type" if self.clear else "edit", self.text)


class SelectDropdown(_ControlAction):
    """Choose an option by its text."""

    text: BoundedText

    def order(self) -> RequestedAction:
        return self._order("select", self.text)


class UploadFile(_ControlAction):
    """Upload one of the task's files, by its name."""

    path: BoundedText

    def order(self) -> RequestedAction:
        return self._order("upload", self.path)


class SendKeys(_PageAction):
    """Press a key, such as Enter or Escape, in the control that has the focus."""

    keys: BoundedText
    risk: DeclaredRisk = ""

    def order(self) -> RequestedAction:
        return RequestedAction(do="press", value=self.keys, risk=self.risk)


class Scroll(_PageAction):
    """Scroll a page that loads more as it scrolls."""

    down: bool = True

    def order(self) -> RequestedAction:
        return RequestedAction(do="scroll", value="down" if self.down else "up")


class Wait(_WithoutParameters):
    """Give the page more time."""

    def order(self) -> RequestedAction:
        return RequestedAction(do="wait")


class SearchPage(_PageAction):
    """If the page was cut: show its rows that hold these words."""

    pattern: BoundedText

    def order(self) -> RequestedAction:
        return RequestedAction(do="find", value=self.pattern)


class ReadMore(_WithoutParameters):
    """If the page was cut: show its next part."""

    def order(self) -> RequestedAction:
        return RequestedAction(do="more")


class CallTool(_PageAction):
    """Call one of the task's tools, as: name {JSON arguments}"""

    call: BoundedText

    def order(self) -> RequestedAction:
        return RequestedAction(do="tool", value=self.call)


class LookUp(_EndOfTurn):
    """A personal detail is required and nothing gives it. text is the field's name. Never invent one."""

    def outcome(self) -> Literal["need"]:
        return "need"


class HandOver(_EndOfTurn):
    """Pass the browser to the user, for a CAPTCHA or a login with no secret. text says why."""

    def outcome(self) -> Literal["hand_over"]:
        return "hand_over"


class EndTask(_EndOfTurn):
    """End the task. text is the answer, or why it cannot be done."""

    success: bool = True

    def outcome(self) -> Literal["finish", "fail"]:
        return "finish" if self.success else "fail"


BROWSER_USE_ACTIONS: dict[str, type[BaseModel]] = {
    "navigate": Navigate,
    "go_back": GoBack,
    "click": Click,
    "input": InputText,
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
    "done": EndTask,
}


def to_policy_reply(actions: list[BaseModel], memory: str) -> PolicyReply:
    """As in browser-use, an ending counts only as a step's first action: the Agent has to see what it did first."""
    if isinstance(first := actions[0], _EndOfTurn):
        # The checker and a later attempt cannot read the Agent's own state, so what it remembers becomes a note.
        return PolicyReply(
            then=first.outcome(), say=first.text[:MAX_REPLY_STRING_CHARS], note=memory[:MAX_REPLY_STRING_CHARS]
        )
    before_ending = takewhile(lambda each: not isinstance(each, _EndOfTurn), actions)
    return PolicyReply(actions=[each.order() for each in before_ending if isinstance(each, _PageAction)])
