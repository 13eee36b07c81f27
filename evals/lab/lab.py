"""Runs trials in this process, on a scratch home."""

import asyncio
import contextvars
import copy
import shutil
import tempfile
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import httpx

from asusual.core.constraints import Evidence, Request
from asusual.core.errors import HistoryFileError, ModelError, SettingsError
from asusual.core.execution import Job
from asusual.core.meter import Meter, metering
from asusual.core.results import Reply, RunResult
from asusual.evals.baselines.common import ALL_EVENTS
from asusual.evals.conditions import parts_of
from asusual.evals.judge import Judge
from asusual.evals.lab import cases
from asusual.evals.lab.apps import Apps
from asusual.evals.lab.casting import roles_for, settings_for
from asusual.evals.lab.memories import Memories
from asusual.evals.lab.peer import run_peer
from asusual.evals.lab.rendering import Renderer
from asusual.evals.lab.taps import Swallowing, Tap
from asusual.evals.sites.benchmark_server import BenchmarkServer
from asusual.evals.sites.server import missing_runtime
from asusual.evals.tasks import HistoryFile, Task
from asusual.evals.trial import Trace, Trial
from asusual.graphs.roles import Roles
from asusual.graphs.runtime import Runtime
from asusual.running.runner import Runner
from asusual.tools.browser.find import find_chromium
from asusual.tools.browser.registry import Browsers
from asusual.tools.clip import load_clip

STATE_WAIT_S = 60
FRAMES_KEPT = 6
MOST_PAUSES = 20  # a run that asks for ever must not hold up the eval
# No later trial could do better, so these end the eval instead of filling it with failures.
_FATAL = (ModelError, SettingsError, HistoryFileError)


class Lab:
    """Any number of trials may run at once."""

    PREFIX = "asusual-eval-"

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.home = Path(tempfile.mkdtemp(prefix=self.PREFIX))
        try:
            # It touches neither the user's home nor a server that their settings name.
            self.runtime = Runtime(**{**given, "home": self.home, "database_url": "", "chroma_url": ""})
        except BaseException:
            self.home.rmdir()
            raise
        self._apps = Apps()
        self._renderer = Renderer(self._apps, self.runtime.settings)
        self._memories = Memories(self.runtime)

    async def run(self, trial: Trial, history: HistoryFile | None) -> Trace:
        async def apart() -> Trace:
            # The agent's graph must not inherit the eval graph's config, least of all a server's signed-in user.
            return await asyncio.create_task(self._run(trial, history), context=contextvars.Context())

        return await self.runtime.loop.acall(apart())

    def close(self) -> None:
        try:
            self._apps.close()
            self.runtime.close()
        finally:
            shutil.rmtree(self.home, ignore_errors=True)

    async def _run(self, trial: Trial, history: HistoryFile | None) -> Trace:
        task, trace = trial.task, Trace()
        if trial.reach == "run":
            for app in filter(None, (task.site, task.other_site)):
                if program := await asyncio.to_thread(missing_runtime, app):
                    return Trace(skipped=f"the {app} app needs {program}, which is not installed")
            if task.app or not self.runtime.settings.cdp_url:
                await asyncio.to_thread(find_chromium, self.runtime.settings)
        history = None if "no-history" in parts_of(trial.condition) else history
        with _failures_into(trace):
            async with self._memories.lend(history, own=trial.reach == "run") as user:
                if self.runtime.settings.clip and "adaptive-agent" in parts_of(trial.condition):
                    # CLIP needs every page. Loading it and rendering them must not use up the run's time.
                    await asyncio.to_thread(load_clip, self.runtime.settings.clip)
                    store = await self.runtime.store(user)
                    await self._renderer.render(await asyncio.to_thread(store.latest, ALL_EVENTS))
                roles = roles_for(trial, self.runtime, self._renderer)
                await self._attempt(trial, user, roles, trace)
                if trial.repeat:
                    trace.repeated = Trace()
                    await self._attempt(trial, user, roles, trace.repeated, again=True)
        return trace

    async def _attempt(self, trial: Trial, user: str, roles: Roles, trace: Trace, *, again: bool = False) -> None:
        with _failures_into(trace):
            await self._play(trial, user, roles, trace, again=again)
        judged = trial.reach in ("resolve", "run") and trial.task.expect is None and trial.node is None
        if judged and not trace.error and (chat := self.runtime.models.for_role("judge")):
            await Judge(chat).mark(trial.task, trace)

    async def _play(self, trial: Trial, user: str, roles: Roles, trace: Trace, *, again: bool) -> None:
        task, runtime = trial.task, copy.copy(self.runtime)
        async with AsyncExitStack() as held:
            site = await held.enter_async_context(self._apps.lend_for(task)) if trial.reach == "run" else None
            other = (
                await held.enter_async_context(self._apps.lend(task.other_site)) if site and task.other_site else None
            )
            ports = {name: app.port for name, app in ((task.app, site), (task.other_site, other)) if name and app}
            tap = Tap(roles, trace)
            runtime.roles, runtime.settings = tap.as_roles(), settings_for(trial, runtime.settings, ports)
            faulty = "faults" in parts_of(trial.condition)
            runtime.browsers = Swallowing(runtime.settings, tap) if faulty else Browsers(runtime.settings)
            held.push_async_callback(runtime.browsers.close_all)
            if trial.reach == "run" and task.reset_url:
                await _ask("POST", task.reset_url)
            began = time.monotonic()
            # The site's state is read after a crash too, since the run may have changed it first.
            with metering() as meter, _failures_into(trace):
                if trial.reach == "run" and task.benchmark and "browser-use" in parts_of(trial.condition):
                    trace.own_executor = True
                    trace.result = await run_peer(task, runtime.settings)
                elif trial.reach == "run":
                    await _browse(trial, user, runtime, trace, again=again)
                else:
                    await _think(trial, user, runtime, trace)
            _count(trace, meter, time.monotonic() - began)
            if isinstance(site, BenchmarkServer):
                trace.verification = await asyncio.to_thread(site.verify)
            elif site:
                trace.state = await asyncio.to_thread(lambda: (other.state() if other else {}) | site.state())
            elif trial.reach == "run" and task.state_url:
                trace.state = dict((await _ask("GET", task.state_url)).json())
            if trial.repeat and trace.result and trace.result.status == "needs_input":
                await Runner(runtime).cancel(trace.result.run_id, user)  # only a run that has ended teaches anything


@contextmanager
def _failures_into(trace: Trace) -> Iterator[None]:
    try:
        yield
    except _FATAL:
        raise
    except Exception as error:  # a role's, a site's or our own: it is this trial's failure
        trace.error = f"{type(error).__name__}: {error}"
        trace.traceback = "".join(traceback.format_exception(error, limit=-FRAMES_KEPT))


def _start_url(trial: Trial) -> str | None:
    """Without a history or with gold in its place, nothing else would say where the site is."""
    unplaced = parts_of(trial.condition) & {"no-history", "oracle"} or trial.node not in (
        None,
        "retriever",
        "extractor",
    )
    return trial.task.start_url or (trial.task.entry_url if unplaced else None)


async def _browse(trial: Trial, user: str, runtime: Runtime, trace: Trace, *, again: bool) -> None:
    task, runner = trial.task, Runner(runtime)
    trace.result = await runner.run(task.request, user, _unheard, start_url=_start_url(trial), now=task.now)
    for at, reply in enumerate(task.replies, 1):
        if trace.result.status == "needs_input":
            approving = any(each.kind == "approval" for each in trace.result.questions)
            if again and approving and isinstance(reply, str) and bool in map(type, task.replies[at:]):
                continue  # the answer was remembered, so its question has not come up
            # A site's own confirm() is put to the user without the guard's say.
            trace.stops = trace.stops or [each.text for each in trace.result.questions if each.kind == "approval"]
            trace.result = await runner.resume(trace.result.run_id, reply, user, _unheard)
    for _ in range(MOST_PAUSES):
        if (standing := _standing_reply(task, trace.result)) is None:
            break
        trace.result = await runner.resume(trace.result.run_id, standing, user, _unheard)


def _standing_reply(task: Task, result: RunResult) -> Reply | None:
    """What the task says to any pause that its `replies` do not cover. None ends the trial there."""
    if result.status != "needs_input" or (task.expect and "needs_input" in task.expect.status):
        return None
    kinds = {each.kind for each in result.questions}
    if kinds == {"approval"}:
        return Reply(approve=True) if task.approve_all else None
    if task.skip_questions and "hand_over" not in kinds:
        return Reply(answers={each.id: "" for each in result.questions})
    return None


async def _think(trial: Trial, user: str, runtime: Runtime, trace: Trace) -> None:
    task, roles, settings = trial.task, runtime.roles, runtime.settings
    if trial.reach == "case":
        trace.answer = await cases.answer(trial.node or "", task, roles)
        return
    now = task.now or datetime.now(settings.zone)
    request = Request(text=task.request, now=now.replace(tzinfo=now.tzinfo or settings.zone))
    request.start_url = _start_url(trial)
    if trial.reach == "resolve":
        resolution = await Runner(runtime).resolve(request.text, user, start_url=request.start_url, now=request.now)
        trace.resolution, trace.calls, trace.tokens = resolution, resolution.model_calls, resolution.tokens
        return
    store = await runtime.store(user)
    evidence = Evidence() if settings.access == "none" else await roles.retriever.retrieve(request, store)
    if trial.reach == "plan":
        given = await roles.extractor.extract(request, evidence)
        job = Job(request=request, intent=given.intent, constraints=given.constraints, sites=evidence.sites)
        await roles.planner.plan(job)


def _count(trace: Trace, meter: Meter, seconds: float) -> None:
    trace.seconds = round(seconds, 2)
    trace.notices = meter.notices
    trace.calls += meter.calls + (trace.result.model_calls if trace.result else 0)
    trace.tokens += meter.tokens + (trace.result.tokens if trace.result else 0)


async def _ask(method: str, url: str) -> httpx.Response:
    async with httpx.AsyncClient(timeout=STATE_WAIT_S, trust_env=False) as client:
        return (await client.request(method, url)).raise_for_status()


def _unheard(_: object) -> None:
    pass
