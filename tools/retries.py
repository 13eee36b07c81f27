"""The kinds of failure of a model provider or a scholarly search service, and back-off for retrying them."""

import math
import random
from asyncio import sleep
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from time import monotonic
from typing import Literal

ProviderFailureKind = Literal[
    "key",  # the API key is invalid
    "access",  # the key may not use this model, or not from this region
    "credit",  # the account has no credit
    "quota",  # the daily quota is used up
    "name",  # there is no such model
    "unreachable",
    "moderation",
    "too_long",  # the prompt exceeds the model's context
    "rejected",  # the request is invalid, often because of an unsupported feature
    "rate",  # a short-term rate limit
    "busy",  # a server error, or any other status
    "timeout",
    "garbled",  # there is no status: the reply could not be parsed
]


# Only these causes are retried. Three waits after a rate limit total 65 s, which outlasts a per-minute limit.
FIRST_WAIT_S: dict[ProviderFailureKind, float] = {"rate": 5, "busy": 1, "unreachable": 0.25}
BACKOFF_FACTOR = 3
MAX_WAIT_S = 60
# Keeps runs that were refused together from retrying together.
JITTER = 0.1
# After a call is given up, failures are not retried for this long, so that each role does not repeat the waits.
OUTAGE_S = 60


@dataclass(frozen=True)
class ProviderFailure:
    cause: ProviderFailureKind
    detail: str
    """The provider's error message, on one line."""
    retry_after: float | None = None
    """The seconds that the provider asked us to wait."""


def parse_retry_after(headers: Mapping[str, str]) -> float | None:
    """Returns the seconds to wait according to the `Retry-After` headers, which give a duration or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[name]) * unit) < math.inf:
                return seconds
    with suppress(KeyError, ValueError, TypeError):
        return max((parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds(), 0)
    return None


class Backoff:
    """The retry state of one service, shared by all calls to it. `most` is the maximum number of retries per call."""

    def __init__(self, most: int) -> None:
        self._max_retries = most
        self._outage_until = 0.0
        self._rate_limit: ProviderFailure | None = None
        self._rate_limit_until = 0.0

    def active_rate_limit(self, deadline: float) -> ProviderFailure | None:
        """Returns the last failure if its `Retry-After` lasts beyond the deadline, so that a call is pointless."""
        return self._rate_limit if self._rate_limit_until > deadline else None

    async def wait(self, failure: ProviderFailure, retried: int, deadline: float) -> bool:
        """Sleeps before the next attempt and returns True, or returns False at once if the call should be given up."""
        if failure.cause not in FIRST_WAIT_S:
            return False
        now, seconds = monotonic(), failure.retry_after
        if seconds is None:
            seconds = min(FIRST_WAIT_S[failure.cause] * BACKOFF_FACTOR ** min(retried, 10), MAX_WAIT_S)
        else:
            self._rate_limit = failure
            self._rate_limit_until = now + seconds
        seconds *= 1 + random.uniform(0, JITTER)
        if now < self._outage_until:
            return False
        if retried >= self._max_retries or now + seconds >= deadline:
            self._outage_until = now + OUTAGE_S
            return False
        await sleep(seconds)
        return True

    def reset(self) -> None:
        self._outage_until = 0.0
        self._rate_limit = None
