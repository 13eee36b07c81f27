"""Runs trials in this process, with a temporary home folder."""

import asyncio
import contextvars
import copy
import shutil
import tempfile
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from typing import Any

import httpx

from asusual.core.errors import HistoryFileError, ModelError, SettingsError
from asusual.core.runs.usage import UsageMeter, metering
from asusual.evals.baselines.common import ALL_EVENTS
from asusual.evals.conditions import split_condition
from asusual.evals.grading.judge import TraceJudge
from asusual.evals.harness.agent_run import run_agent
from asusual.evals.harness.app_pool import AppPool
from asusual.evals.harness.fault_injection import ActionDroppingBrowsers
from asusual.evals.harness.memory_pool import MemoryPool
from asusual.evals.harness.screenshots import ScreenshotRenderer
from asusual.evals.harness.tracing import RoleTracer
from asusual.evals.harness.trial_roles import build_trial_roles, build_trial_settings
from asusual.evals.isolation import isolated_storage
from asusual.evals.sites.app_server import AppServer, find_missing_dependency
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
# Every later trial would fail in the same way, so these errors end the eval.
_FATAL_ERRORS = (ModelError, SettingsError, HistoryFileError)


class TrialRunner:
    """Owns the runtime, memories and apps that trials share. Any number of trials may run at once."""

    TEMP_HOME_PREFIX = "asusual-eval-"

    def __init__(self, overrides: Mapping[str, Any]) -> None:
        self.home = Path(tempfile.mkdtemp(prefix=self.TEMP_HOME_PREFIX))
        try:
            self.runtime = AgentRuntime(**{**overrides, **isolated_storage(self.home)})
        except BaseException:
            self.home.rmdir()
            raise
        self._apps = AppPool()
        self._renderer = ScreenshotRenderer(self._apps, self.runtime.settings)
        self._memories = MemoryPool(self.runtime)

    async def run(self, trial: Trial, history: HistoryFile | None) -> Trace:
        async def run_isolated() -> Trace:
            # The agent's graph must not inherit the eval graph's config, least of all a server's signed-in user.
            return await asyncio.create_task(self._run(trial, history), context=contextvars.Context())

        return await self.runtime.loop.acall(run_isolated())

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
            async with self._memories.lease(history, private_copy=trial.reach == "run") as user:
                if self.runtime.settings.clip and "adaptive-agent" in split_condition(trial.condition):
                    # CLIP ranks every page. Load it and render the pages first, outside the run's time budget.
                    await asyncio.to_thread(load_clip, self.runtime.settings.clip)
                    store = await self.runtime.store(user)
                    await self._renderer.render(await asyncio.to_thread(store.latest, ALL_EVENTS))
                roles = build_trial_roles(trial, self.runtime, self._renderer)
                await self._run_and_grade(trial, user, roles, trace)
                if trial.repeat:
                    trace.repeated = Trace()
                    await self._run_and_grade(trial, user, roles, trace.repeated, is_repeat=True)
        return trace

    async def _run_and_grade(
        self, trial: Trial, user: str, roles: Roles, trace: Trace, *, is_repeat: bool = False
    ) -> None:
        with _record_errors(trace):
            await self._run_once(trial, user, roles, trace, is_repeat=is_repeat)
        needs_grade = trial.reach in ("resolve", "run") and trial.task.expect is None and trial.node is None
        if needs_grade and not trace.error and (chat := self.runtime.models.for_role("judge")):
            await TraceJudge(chat).grade_trace(trial.task, trace)

    async def _run_once(self, trial: Trial, user: str, roles: Roles, trace: Trace, *, is_repeat: bool) -> None:
        task, in_browser = trial.task, trial.reach == "run"
        async with AsyncExitStack() as stack:
            server = await stack.enter_async_context(self._apps.lease_for_task(task)) if in_browser else None
            other_server = None
            if server and task.other_site:
                other_server = await stack.enter_async_context(self._apps.lease(task.other_site))
            servers = ((task.app, server), (task.other_site, other_server))
            ports = {name: app.port for name, app in servers if name and app}
            runtime = self._trial_runtime(trial, RoleTracer(roles, trace), ports)
            stack.push_async_callback(runtime.browsers.close_all)
            if in_browser and task.reset_url:
                await _http_request("POST", task.reset_url)
            started = time.monotonic()
            # The site's state is read after a crash too, since the run may have changed it first.
            with metering() as meter, _record_errors(trace):
                await run_agent(trial, user, runtime, trace, is_repeat=is_repeat)
            _record_usage(trace, meter, time.monotonic() - started)
            if in_browser:
                await _record_site_state(trace, task, server, other_server)
            if trial.repeat and trace.result and trace.result.status == "needs_input":
                await Runner(runtime).cancel(trace.result.run_id, user)  # the agent learns only from runs that ended

    def _trial_runtime(self, trial: Trial, tracer: RoleTracer, ports: Mapping[str, int]) -> AgentRuntime:
        """Returns a runtime with the trial's own roles, settings and browsers. Stores and models stay shared."""
        runtime = copy.copy(self.runtime)
        runtime.roles = tracer.as_roles()
        runtime.settings = build_trial_settings(trial, runtime.settings, ports)
        if "faults" in split_condition(trial.condition):
            runtime.browsers = ActionDroppingBrowsers(runtime.settings, tracer)
        else:
            runtime.browsers = BrowserRegistry(runtime.settings)
        return runtime


@contextmanager
def _record_errors(trace: Trace) -> Iterator[None]:
    try:
        yield
    except _FATAL_ERRORS:
        raise
    except Exception as error:  # any other error fails only this trial
        trace.error = f"{type(error).__name__}: {error}"
        trace.traceback = "".join(traceback.format_exception(error, limit=-MAX_TRACEBACK_FRAMES))


async def _record_site_state(
    trace: Trace, task: EvalTask, server: AppServer | WebArenaServer | None, other_server: AppServer | None
) -> None:
    if isinstance(server, WebArenaServer):
        trace.verification = await asyncio.to_thread(server.verify)
    elif server:
        other_state = await asyncio.to_thread(other_server.state) if other_server else {}
        trace.state = other_state | await asyncio.to_thread(server.state)
    elif task.state_url:
        trace.state = dict((await _http_request("GET", task.state_url)).json())


def _record_usage(trace: Trace, meter: UsageMeter, seconds: float) -> None:
    trace.seconds = round(seconds, 2)
    trace.notices = meter.notices
    trace.calls += meter.calls + (trace.result.model_calls if trace.result else 0)
    trace.tokens += meter.tokens + (trace.result.tokens if trace.result else 0)


async def _http_request(method: str, url: str) -> httpx.Response:
    async with httpx.AsyncClient(timeout=STATE_TIMEOUT_S, trust_env=False) as client:
        return (await client.request(method, url)).raise_for_status()
