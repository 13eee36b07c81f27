"""Shows what would be sent to a model, without sending it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from pydantic import BaseModel

from asusual.tools.chat.errors import SkippedInDryRun


class ChatPrompt(BaseModel):
    role: str
    model: str
    address: str | None
    """None for a model object, which knows its own."""
    system: str
    user: str
    reply_schema: dict[str, Any]
    images: list[str] = []
    """JPEGs in base64."""

    def __str__(self) -> str:
        parts = [
            f"=== {self.role}: to {self.model}{f' at {self.address}' if self.address else ''}",
            f"--- system\n{self.system}",
            f"--- user\n{self.user}{' [and a screenshot]' * len(self.images)}",
            f"--- reply schema\n{json.dumps(self.reply_schema)}",
        ]
        return "\n".join(parts)


_collected_prompts: ContextVar[list[ChatPrompt] | None] = ContextVar("asusual_shown_prompts", default=None)


@contextmanager
def dry_run_prompts() -> Iterator[list[ChatPrompt]]:
    """Inside the block every prompt goes into the list, none is sent, and the roles work as with no model."""
    prompts: list[ChatPrompt] = []
    token = _collected_prompts.set(prompts)
    try:
        yield prompts
    finally:
        _collected_prompts.reset(token)


def skip_if_dry_run(prompt: ChatPrompt) -> None:
    if (prompts := _collected_prompts.get()) is not None:
        prompts.append(prompt)
        raise SkippedInDryRun("prompts are being shown, not sent")
