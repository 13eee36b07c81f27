"""Keeps a run going after the tool call that started it has returned, for clients that time out quickly."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from itertools import count

from asusual.core.results import Finished, Planned, Progress, Resolved, RunResult, Started, Stepped

ProgressReporter = Callable[[int, str], Awaitable[None]]
"""Takes a number that rises with each report, and a line of text."""

KEEPALIVE_SECONDS = 10  # some clients reset their time-out on each progress report


class BackgroundRun:
    """Consumes a run's events in a task, and collects its progress as lines of text."""

    def __init__(self, events: AsyncIterator[Progress]) -> None:
        self.run_id: str | None = None
        self.progress_lines: list[str] = []
        self._reported = 0
        self._changed = asyncio.Event()
        self.task = asyncio.create_task(self._consume(events))
        self.task.add_done_callback(lambda _: self._changed.set())

    async def wait(self, seconds: float | None, report: ProgressReporter) -> RunResult | None:
        """Reports progress until the run returns its result. Returns None if it is still going after `seconds`.

        It never times out before the run has an id, because the caller needs the id to wait again.
        """
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        report_numbers = count(1)
        while True:
            self._changed.clear()
            while self._reported < len(self.progress_lines):
                self._reported += 1
                await report(next(report_numbers), self.progress_lines[self._reported - 1])
            if self.task.done():
                return self.task.result()
            remaining = deadline - time.monotonic() if self.run_id else KEEPALIVE_SECONDS
            if remaining <= 0:
                return None
            try:
                await asyncio.wait_for(self._changed.wait(), min(remaining, KEEPALIVE_SECONDS))
            except TimeoutError:
                await report(next(report_numbers), "Still working.")

    async def _consume(self, events: AsyncIterator[Progress]) -> RunResult:
        async for progress in events:
            if isinstance(progress, Started):
                self.run_id = progress.run_id
            if line := _format_progress(progress):
                self.progress_lines.append(line)
                self._changed.set()
        assert isinstance(progress, Finished), "a run's stream ends with its result, or raises"
        return progress.result


class BackgroundRuns:
    """Tracks the runs in progress. A run is dropped when it pauses or ends, since it is then in the run log."""

    def __init__(self) -> None:
        self._runs: set[BackgroundRun] = set()

    def start(self, events: AsyncIterator[Progress]) -> BackgroundRun:
        run = BackgroundRun(events)
        self._runs.add(run)

        def drop(task: asyncio.Task[RunResult]) -> None:
            self._runs.discard(run)
            if not task.cancelled():
                task.exception()  # marks it as retrieved; the saved result has the cause

        run.task.add_done_callback(drop)
        return run

    def get(self, run_id: str) -> BackgroundRun | None:
        return next((run for run in self._runs if run.run_id == run_id), None)


def _format_progress(progress: Progress) -> str | None:
    match progress:
        case Started(run_id=run_id):
            return f"Run {run_id} is under way."
        case Resolved(resolution=resolution) if resolution.constraints:
            return f"Going by {'; '.join(constraint.describe() for constraint in resolution.constraints)}."
        case Planned(plan=plan):
            return f"Plan: {'; '.join(step.text for step in plan.steps if step.enabled)}."
        case Stepped(step=step):
            return f"Step {step.number}: {step.action.describe()}."
    return None
