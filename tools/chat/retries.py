"""How long to wait before a failed call is tried again."""

import random
from asyncio import sleep
from time import monotonic

from asusual.tools.chat.provider_failures import ProviderFailure, ProviderFailureKind

# Three waits after a rate limit come to 65 s, which outlasts a limit per minute.
FIRST_WAIT_S: dict[ProviderFailureKind, float] = {"rate": 5, "busy": 1, "unreachable": 0.25}
BACKOFF_FACTOR = 3
MAX_WAIT_S = 60
JITTER = 0.1  # so that runs which were refused together do not come back together
OUTAGE_S = 60


class Backoff:
    """One model's back-off. It remembers a call that was given up, so that each role does not wait it out anew."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._outage_until = 0.0
        self._refusal: tuple[ProviderFailure, float] | None = None

    def active_rate_limit(self, deadline: float) -> ProviderFailure | None:
        """The failure whose `Retry-After` lasts beyond the deadline."""
        return self._refusal[0] if self._refusal and self._refusal[1] > deadline else None

    async def wait(self, failure: ProviderFailure, retried: int, deadline: float) -> bool:
        """False, at once, if the call is to be given up."""
        if failure.cause not in FIRST_WAIT_S:
            return False
        now, seconds = monotonic(), failure.retry_after
        if seconds is None:
            seconds = min(FIRST_WAIT_S[failure.cause] * BACKOFF_FACTOR ** min(retried, 10), MAX_WAIT_S)
        else:
            self._refusal = failure, now + seconds
        seconds *= 1 + random.uniform(0, JITTER)
        if now < self._outage_until:
            return False
        if retried >= self._most or now + seconds >= deadline:
            self._outage_until = now + OUTAGE_S
            return False
        await sleep(seconds)
        return True

    def reset(self) -> None:
        self._outage_until, self._refusal = 0.0, None
