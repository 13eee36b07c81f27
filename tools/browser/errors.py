"""An action that is not carried out."""

from typing import Any


class ActionRefused(Exception):
    """`kind` is one of `Effect.refused`."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(detail)
        self.kind: Any = kind
        self.detail = detail
