"""Drives runs as tasks of the server, so that they continue when the tab that started them is closed."""

import asyncio
from base64 import b64decode
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from asusual.agent import Agent
from asusual.core.errors import AsusualError, InputError
from asusual.core.results import Planned, Progress, Reply, Resolved, RunResult, Stepped
from asusual.core.utils.logs import get_logger

# Screenshots of steps are held in memory and never written to disk. This many runs take some tens of megabytes.
MAX_RUNS_WITH_SCREENSHOTS = 20

log = get_logger(__name__)


@dataclass
class LiveRun:
    """A run as the UI shows it."""

    result: RunResult
    """While `is_running`, a partial result that is built from the progress events."""
    is_running: bool = False
    screenshots: dict[int, bytes] = field(default_factory=dict)
    """JPEG images by step number."""

    def apply_progress(self, progress: Progress) -> None:
        # Other threads render `result`, so it is replaced and never changed.
        if isinstance(progress, Resolved):
            self.result = self.result.model_copy(update={"constraints": progress.resolution.constraints})
        elif isinstance(progress, Planned):
            self.result = self.result.model_copy(update={"plan": progress.plan})
        elif isinstance(progress, Stepped):
            if progress.screenshot:
                self.screenshots = {**self.screenshots, progress.step.number: b64decode(progress.screenshot)}
            self.result = self.result.model_copy(update={"steps": [*self.result.steps, progress.step]})


class LiveRuns:
    """One user's runs: the stored results, overlaid with the progress and screenshots of those started here."""

    def __init__(self, agent: Agent, user: str) -> None:
        self._agent = agent
        self._user = user
        self._live_runs: dict[str, LiveRun] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def get(self, run_id: str) -> LiveRun:
        """Returns any of the user's runs, wherever it was started. This is a blocking call."""
        live_run = self._live_runs.get(run_id)
        if live_run and live_run.is_running:
            return LiveRun(live_run.result, is_running=True, screenshots=live_run.screenshots)
        return LiveRun(self._agent.result(run_id, self._user), screenshots=live_run.screenshots if live_run else {})

    def latest(self, limit: int) -> list[LiveRun]:
        """Returns the user's latest runs, newest first. This is a blocking call."""
        # Read before the stored results, so that a run that ends in between shows as running, not as interrupted.
        running_ids = {run_id for run_id, live_run in self._live_runs.copy().items() if live_run.is_running}
        return [LiveRun(result, result.run_id in running_ids) for result in self._agent.runs(self._user, limit)]

    async def start(
        self, request: str, *, start_url: str | None, review: bool, profile: bool, after: str | None
    ) -> str:
        """Starts a run and returns its id. `after` is the id of the run that it follows up."""
        stream = self._agent.astream(
            request, self._user, start_url=start_url, review=review, profile=profile, thread_id=after, screenshots=True
        )
        placeholder = RunResult(
            run_id="", status="needs_input", request=request, thread_id=after, started=datetime.now(UTC)
        )
        return await self._run_in_background(stream, LiveRun(placeholder))

    async def resume(self, paused: LiveRun, reply: Reply | None) -> None:
        if paused.is_running:
            raise InputError("The run is already under way.")
        stream = self._agent.astream_resume(paused.result.run_id, reply, self._user, screenshots=True)
        resumed = paused.result.model_copy(update={"questions": [], "checks": [], "reason": None, "failure": None})
        await self._run_in_background(stream, LiveRun(resumed, screenshots=paused.screenshots))

    def drop_screenshots(self) -> None:
        """Discards the screenshots of every run that is not running."""
        self._live_runs = {run_id: live_run for run_id, live_run in self._live_runs.items() if live_run.is_running}

    async def close(self) -> None:
        """Interrupts the runs in progress. They can be resumed later."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _run_in_background(self, stream: AsyncIterator[Progress], live_run: LiveRun) -> str:
        """Consumes the stream in a task, and returns the run's id.

        The first event is awaited here, so that an error about bad input reaches the form that sent it.
        """
        started = await anext(stream)
        assert started.type == "started"
        live_run.result.run_id = started.run_id
        live_run.is_running = True
        self._live_runs[started.run_id] = live_run
        for run_id in list(self._live_runs)[:-MAX_RUNS_WITH_SCREENSHOTS]:
            if not self._live_runs[run_id].is_running:
                del self._live_runs[run_id]
        task = asyncio.create_task(_consume_progress(stream, live_run))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return started.run_id


async def _consume_progress(stream: AsyncIterator[Progress], live_run: LiveRun) -> None:
    try:
        async for progress in stream:
            live_run.apply_progress(progress)
    except AsusualError as error:  # The user sees it as the stored result's reason.
        log.info("a run stopped", error=str(error))
    except Exception:
        log.exception("a run broke down")
    finally:
        live_run.is_running = False
