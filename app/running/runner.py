"""Drives the agent graph for a run, and keeps the run's saved record and checkpoints up to date.

A worker claims a run in the run log and sends heartbeats while it drives it, so only one worker has a run at a time.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command
from structlog.contextvars import bound_contextvars

from asusual.core.constraints import Resolution
from asusual.core.errors import AsusualError, BrowserError, InputError, ModelError, StorageError
from asusual.core.failures import CANCELLED_REASON, FailureCause
from asusual.core.results import Finished, Progress, RunResult, Started
from asusual.core.runs.replies import AnyReply
from asusual.core.runs.result_builder import resolution_of, result_of
from asusual.core.runs.state import Run
from asusual.core.utils.imports import preload
from asusual.core.utils.logs import get_logger
from asusual.core.web.browser_files import BROWSER_PROFILE_FOLDER
from asusual.graphs.agent.begin import begin
from asusual.graphs.agent.resolve_graph import build_resolve_graph
from asusual.graphs.common.node import CompiledGraph
from asusual.graphs.common.reply_classifier import parse_reply_with_model
from asusual.graphs.hosting.identity import new_run_id
from asusual.graphs.runtime import AgentRuntime
from asusual.graphs.state import Json, RunContext, RunOptions
from asusual.memory.runs.records import ENDED, WAITING
from asusual.memory.runs.run_log import HEARTBEAT_SECONDS, RunLog, SavedRun, hold_claim, new_worker_token
from asusual.memory.store import UserStore
from asusual.running.arguments import ProgressListener, ResumeArguments, RunArguments
from asusual.running.checkpointer import open_checkpointer
from asusual.running.graph_inputs import (
    build_graph_input,
    build_run_config,
    build_run_options,
    reject_unknown_arguments,
)
from asusual.running.saved_results import NOT_ENDED_REASON, as_stopped_result
from asusual.tools.browser.options import BrowserOptions

CANCEL_TIMEOUT_SECONDS = 60
CANCEL_POLLS_PER_HEARTBEAT = 10
PENDING_CHANGE_TIMEOUT_SECONDS = 3  # a cancelled run waits this long for the site's answer to a change that it has sent
MAX_CACHED_PAUSED_RUNS = 1000  # an older run needs its secrets again, as it would in another process

log = get_logger(__name__)


class Runner:
    """Implements the run methods of `Agent`. Its coroutines must run on the runtime's event loop."""

    def __init__(self, runtime: AgentRuntime) -> None:
        self.runtime = runtime
        # Options include secrets, which are never stored, so those of paused runs are cached in memory.
        self._options_by_run: dict[str, RunOptions] = {}

    @cached_property
    def _agent_graph(self) -> CompiledGraph:
        from asusual.graphs.agent.graph import build_agent_graph  # slow to import, and `resolve` does not need it

        return build_agent_graph(self.runtime).compile(name="asusual")

    @cached_property
    def _resolve_graph(self) -> CompiledGraph:
        return build_resolve_graph(self.runtime)

    async def resolve(self, request: str, user: str, **arguments: Unpack[RunArguments]) -> Resolution:
        reject_unknown_arguments(arguments, RunArguments)
        run_id = new_run_id()
        config = build_run_config(arguments.get("config"), run_id)
        context = RunContext.of(RunOptions(run_id=run_id))
        run = Run.model_validate(
            await self._resolve_graph.ainvoke(build_graph_input(request, user, arguments), config, context=context)
        )
        if run.judgement and run.judgement.reason:
            run.meter.notices.append(run.judgement.reason)
        return resolution_of(run)

    async def run(
        self, request: str, user: str, listen: ProgressListener, **arguments: Unpack[RunArguments]
    ) -> RunResult:
        reject_unknown_arguments(arguments, RunArguments)
        graph_input = build_graph_input(request, user, arguments)
        store = await self.runtime.store(user)
        options = await asyncio.to_thread(build_run_options, store, arguments)
        # `begin` is called here only for its validation, so that bad input is rejected before anything is saved.
        await asyncio.to_thread(begin, self.runtime, graph_input, {}, options)
        # This result stands if the process dies before it can save another.
        result = RunResult(
            run_id=options.run_id or "",
            status="failed",
            request=request,
            thread_id=options.thread_id,
            started=datetime.now(UTC),
            reason=NOT_ENDED_REASON,
        )
        stored_options = {"files": list(map(str, options.files)), "profile": options.profile, "locale": options.locale}
        saved = SavedRun(result=result, options=stored_options, state=await asyncio.to_thread(new_worker_token))
        await asyncio.to_thread(RunLog(store).save, saved)
        # Chromium starts while the request is being resolved.
        browsers = self.runtime.browsers
        profile = store.folder / BROWSER_PROFILE_FOLDER if options.profile else None
        browsers.launch_early(
            result.run_id, BrowserOptions(profile=profile, proxy=options.proxy, locale=options.locale)
        )
        try:
            with bound_contextvars(run=result.run_id, user=user):
                return await self._drive(store, saved, graph_input, options, arguments.get("config"), listen)
        finally:
            await browsers.close_unused(result.run_id)

    async def resume(
        self, run_id: str, reply: AnyReply, user: str, listen: ProgressListener, **arguments: Unpack[ResumeArguments]
    ) -> RunResult:
        reject_unknown_arguments(arguments, ResumeArguments)
        store = await self.runtime.store(user)
        saved = await asyncio.to_thread(RunLog(store).get, run_id)
        if saved.state == ENDED:
            raise InputError(f"Run {run_id} has ended, so there is nothing to resume.")
        command: Command[Any] | None = None
        if saved.state == WAITING:
            parsed_reply = await parse_reply_with_model(self.runtime.models, reply, saved.result.questions)
            command = Command(resume=parsed_reply.model_dump(mode="json"))
        if not await asyncio.to_thread(RunLog(store).claim, saved):
            raise InputError(f"Run {run_id} is under way elsewhere. Wait for it, or cancel it.")
        stored_options: Json = {**saved.options, "files": tuple(map(Path, saved.options["files"]))}
        overrides: Json = {name: value for name, value in arguments.items() if name != "config"}
        options = replace(self._options_by_run.get(run_id, RunOptions(run_id=run_id, **stored_options)), **overrides)
        with bound_contextvars(run=run_id, user=user):
            return await self._drive(store, saved, command, options, arguments.get("config"), listen)

    async def cancel(self, run_id: str, user: str) -> RunResult:
        """Ends a run. If another worker has it, asks that worker to stop and waits until it has."""
        store = await self.runtime.store(user)
        runs = RunLog(store)
        for _ in range(int(CANCEL_TIMEOUT_SECONDS / HEARTBEAT_SECONDS) * CANCEL_POLLS_PER_HEARTBEAT):
            saved = await asyncio.to_thread(runs.get, run_id)
            if saved.state == ENDED:
                return saved.result
            if await asyncio.to_thread(runs.claim, saved):
                return await self._end(
                    store, await asyncio.to_thread(as_stopped_result, runs, saved.result, CANCELLED_REASON, "cancelled")
                )
            await asyncio.to_thread(runs.request_cancel, run_id)
            await asyncio.sleep(HEARTBEAT_SECONDS / CANCEL_POLLS_PER_HEARTBEAT)
        raise InputError(f"Run {run_id} was asked to stop, but its worker has not answered yet.")

    async def _drive(
        self,
        store: UserStore,
        saved: SavedRun,
        graph_input: object,
        options: RunOptions,
        config: RunnableConfig | None,
        listen: ProgressListener,
    ) -> RunResult:
        """Runs a claimed run until it pauses or ends, and saves the result. On an error, saves it as resumable.

        `graph_input` is the input of a new run, a `Command` with a reply, or None to continue from the last checkpoint.
        """
        run_id, runs = saved.result.run_id, RunLog(store)
        self._options_by_run[run_id] = options
        latest_state: Json = {}

        def partial_result() -> RunResult:
            return result_of(Run.model_validate(latest_state)) if "job" in latest_state else saved.result

        with hold_claim(saved):
            try:
                listen(Started(run_id=run_id))
                work = self._stream_graph(
                    store, graph_input, options, build_run_config(config, run_id), listen, latest_state
                )
                result = await _with_heartbeat(runs, run_id, work, latest_state)
                result = result or await asyncio.to_thread(
                    as_stopped_result, runs, partial_result(), CANCELLED_REASON, "cancelled"
                )
                result.used_profile = options.profile
                if result.status == "needs_input":
                    await asyncio.to_thread(runs.save, saved.model_copy(update={"result": result, "state": WAITING}))
                    self._trim_cached_options()
                else:
                    await self._end(store, result)
            except BaseException as error:
                await self.runtime.browsers.close(run_id)
                self._options_by_run.pop(run_id, None)
                result = await asyncio.to_thread(as_stopped_result, runs, partial_result(), *_reason_and_cause(error))
                result.used_profile = options.profile
                if result.changes:
                    error.add_note(result.reason or "")
                with suppress(AsusualError):  # the first error is the one to report
                    await asyncio.to_thread(_save_stopped_run, store, saved, result)
                log.info("run stopped", error=type(error).__name__)
                if not isinstance(error, Exception):
                    listen(Finished(result=result))
                raise
        log.info("run returned", status=result.status, steps=len(result.steps), seconds=result.seconds)
        listen(Finished(result=result))
        return result

    def _trim_cached_options(self) -> None:
        """Drops the oldest cached options, since a paused run may be resumed by another process, or never."""
        for run_id in list(self._options_by_run)[:-MAX_CACHED_PAUSED_RUNS]:
            del self._options_by_run[run_id]

    async def _stream_graph(
        self,
        store: UserStore,
        graph_input: object,
        options: RunOptions,
        config: RunnableConfig,
        listen: ProgressListener,
        latest_state: Json,
    ) -> RunResult:
        """Runs the graph until it pauses or ends, updating `latest_state` in place as it goes."""
        async with open_checkpointer(store, config["configurable"]["thread_id"]) as saver:
            await preload("asusual.graphs.agent.graph")
            graph = self._agent_graph.copy({"checkpointer": saver})
            if not isinstance(graph_input, dict) and await saver.aget_tuple(config) is None:
                raise InputError("The run left no checkpoint to resume from. Start it again.")
            paused_result: Json = {}
            chunks: AsyncIterator[Any] = graph.astream(
                graph_input,
                config,
                context=RunContext.of(options),
                stream_mode=["custom", "values", "updates"],
                output_keys=graph.stream_channels_asis,
                subgraphs=True,
                durability="sync",
            )
            async for _, mode, chunk in chunks:
                if mode == "custom" and isinstance(chunk, Progress):
                    listen(chunk)
                elif mode == "values" and chunk.get("books"):  # empty until `begin` has created the run
                    latest_state.update(chunk)
                elif mode == "updates" and "__interrupt__" in chunk:
                    paused_result = chunk["__interrupt__"][0].value
        return RunResult.model_validate(paused_result or latest_state["result"])

    async def _end(self, store: UserStore, result: RunResult) -> RunResult:
        self._options_by_run.pop(result.run_id, None)
        await self.runtime.browsers.close(result.run_id)
        await asyncio.to_thread(RunLog(store).end, result)
        await asyncio.to_thread(store.database.checkpoints.drop, result.run_id)
        return result


async def _with_heartbeat(
    runs: RunLog, run_id: str, work: Coroutine[Any, Any, RunResult], latest_state: Json
) -> RunResult | None:
    """Awaits `work` while sending heartbeats. Returns its result, or None if the run was cancelled."""
    task = asyncio.create_task(work)
    try:
        while not (await asyncio.wait([task], timeout=HEARTBEAT_SECONDS))[0]:
            with suppress(StorageError):  # a lasting fault is reported by the run's next write
                if not await asyncio.to_thread(runs.heartbeat, run_id):
                    await _wait_for_pending_change(task, latest_state)
                    break
    finally:
        task.cancel()
        await asyncio.wait([task])
        if not task.cancelled():
            task.exception()  # marks it as retrieved, so asyncio logs nothing if another error is propagating
    return None if task.cancelled() else task.result()


async def _wait_for_pending_change(task: asyncio.Task[RunResult], latest_state: Json) -> None:
    """Waits briefly for a site-changing action in flight to be recorded. A cancelled run starts no other change."""
    deadline = time.monotonic() + PENDING_CHANGE_TIMEOUT_SECONDS
    while (latest_state.get("pending") or {}).get("change") and not task.done() and time.monotonic() < deadline:
        await asyncio.wait([task], timeout=PENDING_CHANGE_TIMEOUT_SECONDS / 100)


def _save_stopped_run(store: UserStore, saved: SavedRun, result: RunResult) -> None:
    try:
        RunLog(store).stop(saved, result)
    finally:
        if store.records.status("run", result.run_id) in (None, ENDED):
            store.database.checkpoints.drop(result.run_id)


def _reason_and_cause(error: BaseException) -> tuple[str, FailureCause]:
    if not isinstance(error, Exception):
        return "The run was interrupted.", "interrupted"
    if isinstance(error, ModelError):
        return str(error), "model_unusable"
    if isinstance(error, BrowserError):
        return str(error), "browser_failed"
    if isinstance(error, AsusualError):
        return str(error), "interrupted"
    return f"Something went wrong unexpectedly: {error}", "interrupted"
