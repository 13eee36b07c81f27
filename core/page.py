"""The types for a page as the roles see it, the actions that can be taken on it, and the browser that takes them."""

from typing import Any, Literal, Protocol

from pydantic import BaseModel, Field

from asusual.core.events import Target

FIRST_ERROR_STATUS = 400
"""The lowest HTTP status that reports an error."""


class Screenshot(BaseModel):
    """A picture of the viewport, and where a control is in it."""

    jpeg: str
    """The image, in base64."""
    width: float
    height: float
    """With `width`, the size of the viewport in CSS pixels."""
    control: tuple[float, float, float, float] | None = None
    """The control's left, top, width and height in the same pixels, if it is visible."""


class SelectOption(BaseModel):
    """One entry of a select."""

    label: str
    """What the page shows, and what an action gives as its `value`."""
    value: str = ""
    """What the form sends."""
    selected: bool = False
    disabled: bool = False


class Element(BaseModel):
    """A control on the page."""

    id: int
    """A control keeps its id until it is re-rendered or another document loads."""
    role: str
    """Its ARIA role, such as button, link or textbox."""
    name: str = ""
    """Its label, as a screen reader would say it."""
    group: str | None = None
    """The heading, legend or label of the section that it is in."""
    value: str | None = None
    """What a field holds, or a select shows."""
    options: list[SelectOption] = Field(default_factory=list)
    """The entries of a select."""
    href: str | None = None
    checked: bool | None = None
    """Whether it is checked. None for a control that cannot be."""
    current: bool = False
    """It is marked as the selected one of its group, by ARIA or by a class such as `active`."""
    expanded: bool | None = None
    """Whether the menu or section that it opens is open. None if it opens none."""
    disabled: bool = False
    readonly: bool = False
    required: bool = False
    covered: bool = False
    """Something lies over it, so a click would not reach it."""
    hidden: bool = False
    """It is inside a closed menu or section, which `opener` opens."""
    opener: int | None = None
    """The id of the control that reveals it."""
    input_type: str | None = None
    """An input's or form button's `type`; `textarea`; or `custom` for a combobox that is neither select nor input."""
    minimum: str | None = None
    """The lowest value that a number or date field takes."""
    maximum: str | None = None
    """The highest value that it takes."""
    column: str | None = None
    """The text of the table header that it is, or is in."""
    sorted: Literal["asc", "desc"] | None = None
    """The direction in which the table is sorted by that column, if it is."""
    focused: bool = False
    hint: str = ""
    """Words from its name attribute, id, classes, icon and tooltip, for controls that have no good name."""
    icon: str | None = None
    """A few words from the markup of its icon, if they say something that its name does not."""
    region: str | None = None
    """The nearest landmark: nav, header, footer, aside, main, dialog or search; or `advert`."""
    form: int | None = None
    """A number that the controls of one form share."""
    posts: bool = False
    """Its form is sent by POST."""
    item: int | None = None
    """The index in `Page.items` of the item that it belongs to."""
    row: str | None = None
    """The text that names its row, card or dialog. It distinguishes controls that have the same name."""
    container: bool = False
    """It is a clickable row or card. In the outline, its text and the controls inside it follow its id."""
    draggable: bool = False
    marks: str = ""
    """States that only its CSS classes show and that similar controls lack, such as `unread`."""

    @property
    def target(self) -> Target:
        return Target(role=self.role, name=self.name, group=self.group)


class Item(BaseModel):
    """One entry of the page's main result list."""

    title: str
    text: str = ""
    """The text of its row or card."""
    href: str | None = None
    element: int | None = None
    """The id of the control that opens it."""
    price: float | None = None
    rating: float | None = None
    """Its rating out of five."""
    cells: dict[str, str] = Field(default_factory=dict)
    """A table row's cells, by their headers."""


class PageLine(BaseModel):
    """One line of the page's outline."""

    parts: list[int | str] = Field(default_factory=list)
    """Pieces of text and the ids of the controls between them, in reading order."""
    depth: int = 0
    """Its indentation. Above 0, it continues the row that an earlier line began."""
    heading: int = 0
    """Its heading level from 1 to 6, or 0 if it is not a heading."""
    header: bool = False
    """It names the columns of a table."""
    series: int | None = None
    """A number that the rows of one list share. It is set on the first line of each row."""
    region: str | None = None
    """The nearest landmark, as in `Element.region`."""
    covered: bool = False
    """It lies behind a modal dialog."""


class HttpExchange(BaseModel):
    """A document or data request that an action set off."""

    method: str
    url: str
    status: int | None = None
    """The HTTP status, or None if no answer came."""
    fields: dict[str, str] = Field(default_factory=dict)
    """The values in its body, by name, if it sent a form or JSON. Passwords are left out."""


class ActionEffect(BaseModel):
    """What the browser observed while it carried out the last action."""

    refused: Literal["covered", "disabled", "readonly", "stale", "no_such_option", "not_allowed"] | None = None
    """The action was not carried out, for this reason."""
    detail: str = ""
    """The reason for a refusal, in words."""
    exchanges: list[HttpExchange] = Field(default_factory=list)
    """The network requests that the action set off."""
    dialog: str | None = None
    """The text of a `confirm()` that was declined because the action did not accept it."""
    alert: str | None = None
    """The text of an `alert()` that came up."""
    download: str | None = None
    """The path of a file that it downloaded."""
    new_tab: bool = False
    """It opened a tab."""
    stored: bool = False
    """The page wrote to the browser's own storage, as an app with no server does when it saves."""


class Page(BaseModel):
    """What the browser shows at one moment: its URL, text and controls."""

    url: str
    title: str = ""
    status: int | None = None
    """The HTTP status of the document."""
    error: str | None = None
    """Why the page did not load."""
    wall: str | None = None
    """If this is a bot wall and not the site's own page, a description of it."""
    heading: str = ""
    """Its main heading."""
    text: str = ""
    """Its visible text."""
    alerts: list[str] = Field(default_factory=list)
    """The visible status and error messages."""
    elements: list[Element] = Field(default_factory=list)
    """Its controls, hidden ones included."""
    outline: list[PageLine] = Field(default_factory=list)
    """Text and controls together in reading order, with open dialogs first. `core.web.outline` renders it."""
    items: list[Item] = Field(default_factory=list)
    """The entries of its main list. On a product's page they may be the reviews."""
    items_group: str | None = None
    """The heading over the list, which distinguishes results from "related" or "recently viewed" ones."""
    frames: list[str] = Field(default_factory=list)
    """The URLs of the visible frames. Their controls and text are part of the page."""
    effect: ActionEffect = Field(default_factory=ActionEffect)
    """The effect of the action that led to it."""
    screenshot: str | None = None
    """A JPEG in base64, for vision models."""

    @property
    def is_broken(self) -> bool:
        return self.error is not None or (self.status or 0) >= FIRST_ERROR_STATUS

    @property
    def has_dialog(self) -> bool:
        return any(element.region == "dialog" and not element.hidden for element in self.elements)

    def element(self, id: int | None) -> Element | None:
        return next((element for element in self.elements if element.id == id), None)


class Expectation(BaseModel):
    """What an action should bring about."""

    kind: Literal["change", "url", "text", "value", "checked", "unchecked", "accepted", "nothing"] = "change"
    """The page changes; its URL or text holds `value`; the control holds `value` or is (un)checked;
    the site takes a change of its state; or nothing in particular."""
    value: str | None = None
    """For `url`, `text` and `value`."""


Risk = Literal["pay", "send", "delete", "keep", "unknown"]

ActionKind = Literal[
    "navigate",
    "click",
    "type",
    "select",
    "check",
    "uncheck",
    "press",
    "hover",
    "scroll",
    "back",
    "wait",
    "upload",
    "tool",
    "edit",
    "drag",
    "read",
]


class Action(BaseModel):
    """One thing to do in the browser, or one call of a host's tool."""

    kind: ActionKind
    """`read` collects a long list that the page renders only in part. `edit` replaces a passage of a field's text, and
    `type` all of it."""
    element: int | None = None
    """The `Element.id`, on the current page, of the control to use."""
    target: Target | None = None
    """The element's role, name and group, for display and for finding it again after a pause."""
    row: str | None = None
    """The element's `row`."""
    value: str | None = None
    """The URL, text, option, key, direction, file or tool name. For a click, `right` opens the context menu."""
    old: str | None = None
    """For `edit`: the passage of the field that `value` replaces. None adds `value` at the end."""
    onto: int | None = None
    """For `drag`: the element on which it is dropped."""
    submit: bool = False
    """Press Enter after typing."""
    arguments: dict[str, Any] = Field(default_factory=dict)
    """The arguments of a host's tool."""
    accept_dialog: str | None = None
    """Accept a `confirm()` with exactly this text. Only an approval sets it."""
    expect: Expectation = Field(default_factory=Expectation)
    """What the verifier looks for afterwards."""
    serves: str | None = None
    """The id of the constraint that it is to bring about."""
    replays: int | None = None
    """The index, from 0, of the step of `Job.skill` that it carries out."""
    risk: Risk | None = None
    """What the policy expects it to do. That can make the guard ask, and never makes it allow."""
    why: str = ""
    """For display only."""

    def describe(self) -> str:
        """Returns a short description for prompts and logs, such as: type "kettle" in "Search"."""
        name = f'"{self.target.name}"' if self.target and self.target.name else None
        if self.kind in ("type", "select"):
            entry = f'{self.kind} "{self.value}"'
            return f"{entry} in {name}" if name else entry
        return " ".join(part for part in (self.kind, name, self.value) if part)


class Browser(Protocol):
    """One run's browser. Both methods raise `BrowserError` once it is gone."""

    @property
    def cdp_url(self) -> str: ...

    async def observe(self) -> Page:
        """Returns the page as it is now."""

    async def perform(self, action: Action) -> Page:
        """Takes the action, waits for the page to settle, and returns it with `effect` filled in."""


# Aliases that are part of the public API.
Option = SelectOption
Line = PageLine
Exchange = HttpExchange
Effect = ActionEffect
