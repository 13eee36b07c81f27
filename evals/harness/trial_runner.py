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
from asusual.core.results import Reply, RunResult
from asusual.core.runs.usage import UsageMeter, metering
from asusual.evals.baselines.common import ALL_EVENTS
from asusual.evals.cases import suite
from asusual.evals.conditions import split_condition
from asusual.evals.grading.judge import TraceJudge
from asusual.evals.harness.app_pool import AppPool
from asusual.evals.harness.browser_use_run import run_browser_use_alone
from asusual.evals.harness.memory_pool import MemoryPool
from asusual.evals.harness.screenshots import ScreenshotRenderer
from asusual.evals.harness.tracing import ActionDroppingBrowsers, RoleTracer
from asusual.evals.harness.trial_roles import build_trial_roles, build_trial_settings
from asusual.evals.sites.app_server import find_missing_dependency
from asusual.evals.sites.webarena_server import WebArenaServer
from asusual.evals.tasks import EvalTask, HistoryFile
from asusual.evals.trial import Trace, Trial
from asusual.graphs.roles import Roles
from asusual.graphs.runtime import AgentRuntime
from asusual.running.runner import Runner
from asusual.tools.browser.chromium.discovery import find_chromium
from asusual.tools.browser.registry import BrowserRegistry
from asusual.tools.clip import load_clip

STATE_TIMEOUT_S = 60
MAX_TRACEBACK_FRAMES = 6
MAX_PAUSES = 20  # a run that asks for ever must not hold up the eval
# No later trial could do better, so these end the eval instead of filling it with failures.
_FATAL_ERRORS = (ModelError, SettingsError, HistoryFileError)


class TrialRunner:
    """Any number of trials may run at once."""

    TEMP_HOME_PREFIX = "asusual-eval-"

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.home = Path(tempfile.mkdtemp(prefix=self.TEMP_HOME_PREFIX))
        try:
            # It touches neither the user's home nor a server that their settings name.
            self.runtime = AgentRuntime(**{**given, "home": self.home, "database_url": "", "chroma_url": ""})
        except BaseException:
            self.home.rmdir()
            raise
        self._apps = AppPool()
        self._renderer = ScreenshotRenderer(self._apps, self.runtime.settings)
        self._memories = MemoryPool(self.runtime)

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
                if program := await asyncio.to_thread(find_missing_dependency, app):
                    return Trace(skipped=f"the {app} app needs {program}, which is not installed")
            if task.app or not self.runtime.settings.cdp_url:
                await asyncio.to_thread(find_chromium, self.runtime.settings)
        history = None if "no-history" in split_condition(trial.condition) else history
        with _record_errors(trace):
            async with self._memories.lease(history, own=trial.reach == "run") as user:
                if self.runtime.settings.clip and "adaptive-agent" in split_condition(trial.condition):
                    # CLIP needs every page. Loading it and rendering them must not use up the run's time.
                    await asyncio.to_thread(load_clip, self.runtime.settings.clip)
                    store = await self.runtime.store(user)
                    await self._renderer.render(await asyncio.to_thread(store.latest, ALL_EVENTS))
                roles = build_trial_roles(trial, self.runtime, self._renderer)
                await self._attempt(trial, user, roles, trace)
                if trial.repeat:
                    trace.repeated = Trace()
                    await self._attempt(trial, user, roles, trace.repeated, again=True)
        return trace

    async def _attempt(self, trial: Trial, user: str, roles: Roles, trace: Trace, *, again: bool = False) -> None:
        with _record_errors(trace):
            await self._play(trial, user, roles, trace, again=again)
        judged = trial.reach in ("resolve", "run") and trial.task.expect is None and trial.node is None
        if judged and not trace.error and (chat := self.runtime.models.for_role("judge")):
            await TraceJudge(chat).grade_trace(trial.task, trace)

    async def _play(self, trial: Trial, user: str, roles: Roles, trace: Trace, *, again: bool) -> None:
        task, runtime = trial.task, copy.copy(self.runtime)
        async with AsyncExitStack() as held:
            site = await held.enter_async_context(self._apps.lease_for_task(task)) if trial.reach == "run" else None
            other = (
                await held.enter_async_context(self._apps.lease(task.other_site)) if site and task.other_site else None
            )
            ports = {name: app.port for name, app in ((task.app, site), (task.other_site, other)) if name and app}
            tap = RoleTracer(roles, trace)
            runtime.roles, runtime.settings = tap.as_roles(), build_trial_settings(trial, runtime.settings, ports)
            faulty = "faults" in split_condition(trial.condition)
            runtime.browsers = (
                ActionDroppingBrowsers(runtime.settings, tap) if faulty else BrowserRegistry(runtime.settings)
            )
            held.push_async_callback(runtime.browsers.close_all)
            if trial.reach == "run" and task.reset_url:
                await _http_request("POST", task.reset_url)
            began = time.monotonic()
            # The site's state is read after a crash too, since the run may have changed it first.
            with metering() as meter, _record_errors(trace):
                if trial.reach == "run" and task.benchmark and "browser-use" in split_condition(trial.condition):
                    trace.own_executor = True
                    trace.result = await run_browser_use_alone(task, runtime.settings)
                elif trial.reach == "run":
                    await _run_in_browser(trial, user, runtime, trace, again=again)
                else:
                    await _run_without_browser(trial, user, runtime, trace)
            _record_usage(trace, meter, time.monotonic() - began)
            if isinstance(site, WebArenaServer):
                trace.verification = await asyncio.to_thread(site.verify)
            elif site:
                trace.state = await asyncio.to_thread(lambda: (other.state() if other else {}) | site.state())
            elif trial.reach == "run" and task.state_url:
                trace.state = dict((await _http_request("GET", task.state_url)).json())
            if trial.repeat and trace.result and trace.result.status == "needs_input":
                await Runner(runtime).cancel(trace.result.run_id, user)  # only a run that has ended teaches anything


@contextmanager
def _record_errors(trace: Trace) -> Iterator[None]:
    try:
        yield
    except _FATAL_ERRORS:
        raise
    except Exception as error:  # a role's, a site's or our own: it is this trial's failure
        trace.error = f"{type(error).__name__}: {error}"
        trace.traceback = "".join(traceback.format_exception(error, limit=-MAX_TRACEBACK_FRAMES))


def _start_url(trial: Trial) -> str | None:
    """Without a history or with gold in its place, nothing else would say where the site is."""
    unplaced = split_condition(trial.condition) & {"no-history", "oracle"} or trial.node not in (
        None,
        "retriever",
        "extractor",
    )
    return trial.task.start_url or (trial.task.entry_url if unplaced else None)


async def _run_in_browser(trial: Trial, user: str, runtime: AgentRuntime, trace: Trace, *, again: bool) -> None:
    task, runner = trial.task, Runner(runtime)
    trace.result = await runner.run(task.request, user, _ignore_event, start_url=_start_url(trial), now=task.now)
    for at, reply in enumerate(task.replies, 1):
        if trace.result.status == "needs_input":
            approving = any(each.kind == "approval" for each in trace.result.questions)
            if again and approving and isinstance(reply, str) and bool in map(type, task.replies[at:]):
                continue  # the answer was remembered, so its question has not come up
            # A site's own confirm() is put to the user without the guard's say.
            trace.stops = trace.stops or [each.text for each in trace.result.questions if each.kind == "approval"]
            trace.result = await runner.resume(trace.result.run_id, reply, user, _ignore_event)
    for _ in range(MAX_PAUSES):
        if (standing := _default_reply(task, trace.result)) is None:
            break
        trace.result = await runner.resume(trace.result.run_id, standing, user, _ignore_event)


def _default_reply(task: EvalTask, result: RunResult) -> Reply | None:
    """What the task says to any pause that its `replies` do not cover. None ends the trial there."""
    if result.status != "needs_input" or (task.expect and "needs_input" in task.expect.status):
        return None
    kinds = {each.kind for each in result.questions}
    if kinds == {"approval"}:
        return Reply(approve=True) if task.approve_all else None
    if task.skip_questions and "hand_over" not in kinds:
        return Reply(answers={each.id: "" for each in result.questions})
    return None


async def _run_without_browser(trial: Trial, user: str, runtime: AgentRuntime, trace: Trace) -> None:
    task, roles, settings = trial.task, runtime.roles, runtime.settings
    if trial.reach == "case":
        trace.answer = await suite.run_case(trial.node or "", task, roles)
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


def _record_usage(trace: Trace, meter: UsageMeter, seconds: float) -> None:
    trace.seconds = round(seconds, 2)
    trace.notices = meter.notices
    trace.calls += meter.calls + (trace.result.model_calls if trace.result else 0)
    trace.tokens += meter.tokens + (trace.result.tokens if trace.result else 0)


async def _http_request(method: str, url: str) -> httpx.Response:
    async with httpx.AsyncClient(timeout=STATE_TIMEOUT_S, trust_env=False) as client:
        return (await client.request(method, url)).raise_for_status()


def _ignore_event(_: object) -> None:
    pass
