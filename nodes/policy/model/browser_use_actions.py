"""The actions that browser-use's Agent may propose, and their translation into a `PolicyReply`.

The docstring of each action class is its description in the model's prompt.
"""

from itertools import takewhile
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from asusual.nodes.common.prompts.task import MAX_REPLY_STRING_CHARS
from asusual.nodes.policy.model.reply import ActionVerb, DeclaredRisk, PolicyReply, RequestedAction

BoundedText = Annotated[str, Field(max_length=MAX_REPLY_STRING_CHARS)]


class _PageAction(BaseModel):
    def to_request(self) -> RequestedAction:
        raise NotImplementedError


class _ControlAction(_PageAction):
    index: int
    serves: str = Field(default="", max_length=60)
    risk: DeclaredRisk = ""

    def _request(self, verb: ActionVerb, value: str = "") -> RequestedAction:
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

    def to_request(self) -> RequestedAction:
        return RequestedAction(do="open", value=self.url)


class GoBack(_WithoutParameters):
    """Go back one page."""

    def to_request(self) -> RequestedAction:
        return RequestedAction(do="back")


class Click(_ControlAction):
    """Click a control."""

    def to_request(self) -> RequestedAction:
        return self._request("click")


class InputText(_ControlAction):
    """Type into a field. With clear=false the text is added at its end."""

    text: BoundedText
    clear: bool = True

    def to_request(self) -> RequestedAction:
        return self._request("type" if self.clear else "edit", self.text)


class SelectDropdown(_ControlAction):
    """Choose an option by its text."""

    text: BoundedText

    def to_request(self) -> RequestedAction:
        return self._request("select", self.text)


class UploadFile(_ControlAction):
    """Upload one of the task's files, by its name."""

    path: BoundedText

    def to_request(self) -> RequestedAction:
        return self._request("upload", self.path)


class SendKeys(_PageAction):
    """Press a key, such as Enter or Escape, in the control that has the focus."""

    keys: BoundedText
    risk: DeclaredRisk = ""

    def to_request(self) -> RequestedAction:
        return RequestedAction(do="press", value=self.keys, risk=self.risk)


class Scroll(_PageAction):
    """Scroll a page that loads more as it scrolls."""

    down: bool = True

    def to_request(self) -> RequestedAction:
        return RequestedAction(do="scroll", value="down" if self.down else "up")


class Wait(_WithoutParameters):
    """Give the page more time."""

    def to_request(self) -> RequestedAction:
        return RequestedAction(do="wait")


class SearchPage(_PageAction):
    """If the page was cut: show its rows that hold these words."""

    pattern: BoundedText

    def to_request(self) -> RequestedAction:
        return RequestedAction(do="find", value=self.pattern)


class ReadMore(_WithoutParameters):
    """If the page was cut: show its next part."""

    def to_request(self) -> RequestedAction:
        return RequestedAction(do="more")


class CallTool(_PageAction):
    """Call one of the task's tools, as: name {JSON arguments}"""

    call: BoundedText

    def to_request(self) -> RequestedAction:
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
    """Translates the Agent's actions into a reply.

    As in browser-use, an action that ends the turn counts only if it comes first, because the Agent has to see the
    effect of its other actions before it finishes.
    """
    if isinstance(first := actions[0], _EndOfTurn):
        # The checker and a later attempt cannot read the Agent's own state, so what it remembers becomes a note.
        return PolicyReply(
            then=first.outcome(), say=first.text[:MAX_REPLY_STRING_CHARS], note=memory[:MAX_REPLY_STRING_CHARS]
        )
    before_ending = takewhile(lambda action: not isinstance(action, _EndOfTurn), actions)
    return PolicyReply(actions=[action.to_request() for action in before_ending if isinstance(action, _PageAction)])
