"""The exception for an action that the browser does not carry out."""

from typing import Any


class ActionRefused(Exception):
    """The session reports it in the action's effect: `kind` as `ActionEffect.refused`, and `detail` as is."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(detail)
        self.kind: Any = kind
        self.detail = detail
