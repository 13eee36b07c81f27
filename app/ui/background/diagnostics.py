"""Runs the diagnostics of `asusual doctor` in a thread, so that the settings view can show them as they arrive."""

import asyncio
from collections.abc import Iterator
from datetime import UTC, datetime

from asusual.diagnostics import Diagnostic, run_diagnostics
from asusual.graphs.runtime import AgentRuntime


class BackgroundDiagnostics:
    def __init__(self, runtime: AgentRuntime, user: str) -> None:
        self._runtime = runtime
        self._user = user
        self._tasks: list[asyncio.Task[None]] = []
        self.started_at: datetime | None = None
        self.results: list[Diagnostic] | None = None
        """The results so far, or None if the diagnostics have not been started. Replacing the list stops them."""

    @property
    def is_running(self) -> bool:
        return any(not task.done() for task in self._tasks)

    def start(self) -> None:
        """Starts the diagnostics afresh. An earlier pass that is still running stops after its current diagnostic."""
        results: list[Diagnostic] = []
        self.results = results
        self.started_at = datetime.now(UTC)
        work = asyncio.to_thread(self._collect, run_diagnostics(self._runtime, self._user), results)
        unfinished = [task for task in self._tasks if not task.done()]
        self._tasks = [*unfinished, asyncio.create_task(work)]

    async def close(self) -> None:
        self.results = None
        await asyncio.gather(*self._tasks)

    def _collect(self, diagnostics: Iterator[Diagnostic], results: list[Diagnostic]) -> None:
        # A thread cannot be cancelled, so it checks between diagnostics that its list is still the current one.
        while results is self.results:
            diagnostic = next(diagnostics, None)
            if diagnostic is None:
                return
            results.append(diagnostic)
