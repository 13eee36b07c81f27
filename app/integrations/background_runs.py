"""Runs that go on after the tool call that started them has returned, for clients that do not wait long."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from itertools import count

from asusual.core.results import Finished, Planned, Progress, Resolved, RunResult, Started, Stepped

ProgressReporter = Callable[[int, str], Awaitable[None]]
"""Takes a number that rises with each report, and a line of text."""

KEEPALIVE_SECONDS = 10  # a report at least this often keeps alive a client whose time-out progress resets


class BackgroundRun:
    def __init__(self, events: AsyncIterator[Progress]) -> None:
        self.run_id: str | None = None
        self.progress_lines: list[str] = []
        self._reported = 0
        self._changed = asyncio.Event()
        self.task = asyncio.create_task(self._take_in(events))
        self.task.add_done_callback(lambda _: self._changed.set())

    async def wait(self, seconds: float | None, report: ProgressReporter) -> RunResult | None:
        """None if the run is still going after that long. It is not left before it has an id to come back with."""
        deadline, number = time.monotonic() + (float("inf") if seconds is None else seconds), count(1)
        while True:
            self._changed.clear()
            while self._reported < len(self.progress_lines):
                self._reported += 1
                await report(next(number), self.progress_lines[self._reported - 1])
            if self.task.done():
                return self.task.result()
            left = deadline - time.monotonic() if self.run_id else KEEPALIVE_SECONDS
            if left <= 0:
                return None
            try:
                await asyncio.wait_for(self._changed.wait(), min(left, KEEPALIVE_SECONDS))
            except TimeoutError:
                await report(next(number), "Still working.")

    async def _take_in(self, events: AsyncIterator[Progress]) -> RunResult:
        async for progress in events:
            if isinstance(progress, Started):
                self.run_id = progress.run_id
            if line := _format_progress(progress):
                self.progress_lines.append(line)
                self._changed.set()
        assert isinstance(progress, Finished), "a run's stream ends with its result, or raises"
        return progress.result


class BackgroundRuns:
    """Those that are under way. One that has paused or ended is saved, and is looked up like any other."""

    def __init__(self) -> None:
        self._runs: set[BackgroundRun] = set()

    def start(self, events: AsyncIterator[Progress]) -> BackgroundRun:
        run = BackgroundRun(events)
        self._runs.add(run)

        def drop(task: asyncio.Task[RunResult]) -> None:
            self._runs.discard(run)
            if not task.cancelled():
                task.exception()  # nobody may be waiting, and the saved result gives the cause

        run.task.add_done_callback(drop)
        return run

    def get(self, run_id: str) -> BackgroundRun | None:
        return next((run for run in self._runs if run.run_id == run_id), None)


def _format_progress(progress: Progress) -> str | None:
    match progress:
        case Started(run_id=run_id):
            return f"Run {run_id} is under way."
        case Resolved(resolution=resolution) if resolution.constraints:
            return f"Going by {'; '.join(each.describe() for each in resolution.constraints)}."
        case Planned(plan=plan):
            return f"Plan: {'; '.join(step.text for step in plan.steps if step.enabled)}."
        case Stepped(step=step):
            return f"Step {step.number}: {step.action.describe()}."
    return None
