"""The findings of `doctor`, gathered in the background while the settings are on show."""

import asyncio
from collections.abc import Iterator
from datetime import UTC, datetime

from asusual.diagnostics import Diagnostic, run_diagnostics
from asusual.graphs.runtime import AgentRuntime


class BackgroundDiagnostics:
    def __init__(self, runtime: AgentRuntime, user: str) -> None:
        self._runtime, self._user = runtime, user
        self._tasks: list[asyncio.Task[None]] = []
        self.started_at: datetime | None = None
        self.results: list[Diagnostic] | None = None
        """Those made so far. None if the check has not been started."""

    @property
    def is_running(self) -> bool:
        return any(not task.done() for task in self._tasks)

    def start(self) -> None:
        """An earlier check that is still going stops at its next finding."""
        findings: list[Diagnostic] = []
        self.results, self.started_at = findings, datetime.now(UTC)
        work = asyncio.to_thread(self._gather, run_diagnostics(self._runtime, self._user), findings)
        self._tasks = [*(task for task in self._tasks if not task.done()), asyncio.create_task(work)]

    async def close(self) -> None:
        self.results = None
        await asyncio.gather(*self._tasks)

    def _gather(self, source: Iterator[Diagnostic], findings: list[Diagnostic]) -> None:
        while findings is self.results and (finding := next(source, None)):
            findings.append(finding)
