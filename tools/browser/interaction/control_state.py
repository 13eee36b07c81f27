"""The state of a control just before it is acted on, as the page script reports it."""

from typing import TypedDict


class ControlOption(TypedDict):
    label: str
    value: str


class ControlState(TypedDict, total=False):
    """The keys that Python reads. Those down to `maximum` are fields of `Element`, and may be absent."""

    role: str
    name: str
    value: str
    input_type: str
    options: list[ControlOption]
    checked: bool
    current: bool
    disabled: bool
    expanded: bool
    readonly: bool
    minimum: str
    maximum: str

    tag: str
    shown: bool
    """Whether the control, or a stand-in for it, is visible."""
    has_stand_in: bool
    """Whether the control is hidden behind a visible stand-in, as a custom-styled <select> is."""
    opener: int | None
    """For a hidden control, the number of the control that opens its menu."""
    set_by_value: bool
    """Whether it is an input whose value is set directly rather than typed, such as a date or a range."""
    editable: bool
    """Whether it is a text field, even a read-only one."""
    typable: bool
    """Whether it is not read-only."""
    has_datalist: bool
    """Whether it has a <datalist>."""
    toggles: bool
    """Whether clicking it opens or closes something."""
    navigates_or_submits: bool
    """Whether clicking it navigates or submits a form."""
