"""Defines when two actions are the same action.

`core.web.idempotency` answers a stricter question: whether two actions would make the same change to a site.
"""

from typing import NamedTuple, Self

from asusual.core.page import Action


class ActionSignature(NamedTuple):
    """What an action does and to which control, without its purpose, its expectation or its display text."""

    kind: str
    control: str | int | None
    """The target, since element ids change when a page is re-rendered. The id is used only if there is no target."""
    row: str | None
    value: str | None
    submit: bool
    arguments: str

    @classmethod
    def of(cls, action: Action) -> Self:
        control = action.target.model_dump_json() if action.target else action.element
        return cls(action.kind, control, action.row, action.value, action.submit, repr(action.arguments))

    def without_row(self) -> Self:
        return self._replace(row=None)

    def without_control(self) -> Self:
        return self._replace(control=None, row=None)
