"""Exponential back-off for calls to a model or a scholarly search service."""

import random
from asyncio import sleep
from time import monotonic

from asusual.tools.chat.provider_failures import ProviderFailure, ProviderFailureKind

# Only these causes are retried. Three waits after a rate limit total 65 s, which outlasts a per-minute limit.
FIRST_WAIT_S: dict[ProviderFailureKind, float] = {"rate": 5, "busy": 1, "unreachable": 0.25}
BACKOFF_FACTOR = 3
MAX_WAIT_S = 60
# Keeps runs that were refused together from retrying together.
JITTER = 0.1
# After a call is given up, failures are not retried for this long, so that each role does not repeat the waits.
OUTAGE_S = 60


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
