"""Runs under way. They belong to the server, not to a request, so a page may come and go while they work."""

import asyncio
from base64 import b64decode
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from asusual.agent import Agent
from asusual.core.errors import AsusualError, InputError
from asusual.core.results import Planned, Progress, Reply, Resolved, RunResult, Stepped
from asusual.core.utils.logs import get_logger

# The screenshots of steps are never written to disk. This many runs' worth is some tens of megabytes.
MAX_RUNS_WITH_SCREENSHOTS = 20

log = get_logger(__name__)


@dataclass
class LiveRun:
    result: RunResult
    """So far, while `working`."""
    is_running: bool = False
    screenshots: dict[int, bytes] = field(default_factory=dict)
    """By step number."""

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
    def __init__(self, agent: Agent, user: str) -> None:
        self._agent, self._user = agent, user
        self._watched: dict[str, LiveRun] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def get(self, run_id: str) -> LiveRun:
        """Any of the user's runs, wherever it was started. It blocks."""
        watched = self._watched.get(run_id)
        if watched and watched.is_running:
            return LiveRun(watched.result, True, watched.screenshots)
        return LiveRun(self._agent.result(run_id, self._user), screenshots=watched.screenshots if watched else {})

    def latest(self, limit: int) -> list[LiveRun]:
        """Newest first. It blocks."""
        # Looked at first: a run that ends meanwhile is then shown as working once more, and not as cut off.
        working = {run_id for run_id, watched in self._watched.copy().items() if watched.is_running}
        return [LiveRun(result, result.run_id in working) for result in self._agent.runs(self._user, limit)]

    async def start(
        self, request: str, *, start_url: str | None, review: bool, profile: bool, after: str | None
    ) -> str:
        stream = self._agent.astream(
            request, self._user, start_url=start_url, review=review, profile=profile, thread_id=after, screenshots=True
        )
        blank = RunResult(run_id="", status="needs_input", request=request, thread_id=after, started=datetime.now(UTC))
        return await self._follow(stream, LiveRun(blank))

    async def resume(self, paused: LiveRun, reply: Reply | None) -> None:
        if paused.is_running:
            raise InputError("The run is already under way.")
        stream = self._agent.astream_resume(paused.result.run_id, reply, self._user, screenshots=True)
        going_on = paused.result.model_copy(update={"questions": [], "checks": [], "reason": None, "failure": None})
        await self._follow(stream, LiveRun(going_on, screenshots=paused.screenshots))

    def drop_screenshots(self) -> None:
        self._watched = {run_id: watched for run_id, watched in self._watched.items() if watched.is_running}

    async def close(self) -> None:
        """What is under way is cut off, and can be picked up later."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _follow(self, stream: AsyncIterator[Progress], watched: LiveRun) -> str:
        """Returns once the run has begun, so that bad input is raised to the form that sent it."""
        started = await anext(stream)
        assert started.type == "started"
        watched.result.run_id, watched.is_running = started.run_id, True
        self._watched[started.run_id] = watched
        for run_id in list(self._watched)[:-MAX_RUNS_WITH_SCREENSHOTS]:
            if not self._watched[run_id].is_running:
                del self._watched[run_id]
        task = asyncio.create_task(_consume_progress(stream, watched))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return started.run_id


async def _consume_progress(stream: AsyncIterator[Progress], watched: LiveRun) -> None:
    try:
        async for progress in stream:
            watched.apply_progress(progress)
    except AsusualError as error:  # the saved result has it as its reason
        log.info("a run stopped", error=str(error))
    except Exception:
        log.exception("a run broke down")
    finally:
        watched.is_running = False
