"""Collects the prompts that would be sent to a model, without sending them. Used by `--show-prompts`."""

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
    """The server's URL, without credentials. None if the model was given as an object."""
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
    """Yields a list that collects every prompt made inside the block. None is sent, so roles work offline."""
    prompts: list[ChatPrompt] = []
    token = _collected_prompts.set(prompts)
    try:
        yield prompts
    finally:
        _collected_prompts.reset(token)


def skip_if_dry_run(prompt: ChatPrompt) -> None:
    """Inside `dry_run_prompts`, collects the prompt and raises `SkippedInDryRun`."""
    if (prompts := _collected_prompts.get()) is not None:
        prompts.append(prompt)
        raise SkippedInDryRun("prompts are being shown, not sent")
