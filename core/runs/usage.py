"""Counts model calls and collects notices. The meter is a context variable, so no role has to pass it around."""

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
    """The model usage and the notices of one run or import."""

    usage: dict[str, Usage] = Field(default_factory=dict)
    """By role."""
    notices: list[str] = Field(default_factory=list)
    failures: dict[str, str] = Field(default_factory=dict)
    """For each role whose latest model call failed, the reason as a clause."""
    given_up: dict[str, str] = Field(default_factory=dict)
    """For each model that this run no longer calls, the reason."""

    @property
    def calls(self) -> int:
        return sum(usage.calls for usage in self.usage.values())

    @property
    def tokens(self) -> int:
        return sum(usage.input_tokens + usage.output_tokens for usage in self.usage.values())


_current_meter: ContextVar[UsageMeter | None] = ContextVar("asusual_meter", default=None)


@contextmanager
def metering(start: UsageMeter | None = None) -> Iterator[UsageMeter]:
    """Yields a meter that records all usage and notices inside the block. It begins as a copy of `start`."""
    meter = start.model_copy(deep=True) if start else UsageMeter()
    token = _current_meter.set(meter)
    try:
        yield meter
    finally:
        _current_meter.reset(token)


def current_meter() -> UsageMeter:
    """Returns the active meter. Outside `metering`, returns a throwaway one."""
    return _current_meter.get() or UsageMeter()


def record_usage(role: str, usage: Usage) -> None:
    if (meter := _current_meter.get()) is not None:
        meter.usage[role] = meter.usage.get(role, Usage()) + usage


def add_notice(text: str) -> None:
    """Adds a sentence to the result's notices, such as that a role had to do without its model."""
    if (meter := _current_meter.get()) is not None and text not in meter.notices:
        meter.notices.append(text)
