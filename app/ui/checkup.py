"""The findings of `doctor`, gathered in the background while the settings are on show."""

import asyncio
from collections.abc import Iterator
from datetime import UTC, datetime

from asusual.diagnosis import Finding, diagnose
from asusual.graphs.runtime import Runtime


class Checkup:
    def __init__(self, runtime: Runtime, user: str) -> None:
        self._runtime, self._user = runtime, user
        self._tasks: list[asyncio.Task[None]] = []
        self.started: datetime | None = None
        self.findings: list[Finding] | None = None
        """Those made so far. None if the check has not been started."""

    @property
    def working(self) -> bool:
        return any(not task.done() for task in self._tasks)

    def start(self) -> None:
        """An earlier check that is still going stops at its next finding."""
        findings: list[Finding] = []
        self.findings, self.started = findings, datetime.now(UTC)
        work = asyncio.to_thread(self._gather, diagnose(self._runtime, self._user), findings)
        self._tasks = [*(task for task in self._tasks if not task.done()), asyncio.create_task(work)]

    async def close(self) -> None:
        self.findings = None
        await asyncio.gather(*self._tasks)

    def _gather(self, source: Iterator[Finding], findings: list[Finding]) -> None:
        while findings is self.findings and (finding := next(source, None)):
            findings.append(finding)
