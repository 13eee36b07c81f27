"""Counts model use and collects notices, without either being in a role's signature."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Self

from pydantic import BaseModel, Field


class Usage(BaseModel):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
        )


class UsageMeter(BaseModel):
    usage: dict[str, Usage] = Field(default_factory=dict)
    """By role."""
    notices: list[str] = Field(default_factory=list)
    failures: dict[str, str] = Field(default_factory=dict)
    """By role, why its model gave no answer to the latest call, as a clause."""
    given_up: dict[str, str] = Field(default_factory=dict)
    """By model, why it is sent no more of this run's prompts."""

    @property
    def calls(self) -> int:
        return sum(usage.calls for usage in self.usage.values())

    @property
    def tokens(self) -> int:
        return sum(usage.input_tokens + usage.output_tokens for usage in self.usage.values())


_current_meter: ContextVar[UsageMeter | None] = ContextVar("asusual_meter", default=None)


@contextmanager
def metering(start: UsageMeter | None = None) -> Iterator[UsageMeter]:
    """A copy of `start` that takes in everything counted or noticed inside the block."""
    meter = start.model_copy(deep=True) if start else UsageMeter()
    token = _current_meter.set(meter)
    try:
        yield meter
    finally:
        _current_meter.reset(token)


def current_meter() -> UsageMeter:
    """Outside `metering`, one that nobody reads."""
    return _current_meter.get() or UsageMeter()


def record_usage(role: str, usage: Usage) -> None:
    if (meter := _current_meter.get()) is not None:
        meter.usage[role] = meter.usage.get(role, Usage()) + usage


def add_notice(text: str) -> None:
    """Puts a sentence in the result, such as that a role had to do without its model."""
    if (meter := _current_meter.get()) is not None and text not in meter.notices:
        meter.notices.append(text)
