"""Collects the prompts that would be sent to a model, without sending them. Used by `--show-prompts`."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from asusual.tools.chat.errors import SkippedInDryRun
from asusual.tools.chat.request import ChatPrompt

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
