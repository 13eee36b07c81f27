"""Drives the graph for one user's run: checkpoints, the saved record, and who may resume it."""

import asyncio
import time
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command
from pydantic import BaseModel
from structlog.contextvars import bound_contextvars

from asusual.core.constraints import PreviousRun, Resolution
from asusual.core.errors import AsusualError, BrowserError, InputError, ModelError, StorageError
from asusual.core.failures import CANCELLED_REASON, FailureCause
from asusual.core.results import Finished, Progress, RunResult, Started
from asusual.core.runs.replies import AnyReply
from asusual.core.runs.result_builder import resolution_of, result_of
from asusual.core.runs.state import Run
from asusual.core.utils.imports import preload
from asusual.core.utils.logs import get_logger
from asusual.graphs.agent.begin import begin
from asusual.graphs.agent.resolve_graph import build_resolve_graph
from asusual.graphs.common.node import CompiledGraph
from asusual.graphs.common.reply_classifier import parse_reply_with_model
from asusual.graphs.hosting.conversation import latest_task_run
from asusual.graphs.hosting.identity import new_run_id
from asusual.graphs.runtime import AgentRuntime
from asusual.graphs.state import Json, RunContext, RunOptions
from asusual.memory.runs.records import ENDED, WAITING
from asusual.memory.runs.run_log import HEARTBEAT_SECONDS, RunLog, SavedRun, hold_claim, new_worker_token
from asusual.memory.store import UserStore
from asusual.running.arguments import ProgressListener, ResumeArguments, RunArguments
from asusual.running.checkpointer import open_checkpointer
from asusual.running.saved_results import NOT_ENDED_REASON, as_stopped_result
from asusual.tools.browser.options import BrowserOptions

CANCEL_TIMEOUT_SECONDS = 60
PENDING_CHANGE_TIMEOUT_SECONDS = 3  # a cancelled run waits this long for the site's answer to a change that it has sent
MAX_RUNS_SEARCHED_FOR_THREAD = 200  # the runs looked through for a thread's last one
MAX_CACHED_PAUSED_RUNS = 1000  # an older run needs its secrets again, as it would in another process

log = get_logger(__name__)


class Runner:
    """Its coroutines belong on the runtime's loop."""

    def __init__(self, runtime: AgentRuntime) -> None:
        self.runtime = runtime
        self._unstored: dict[str, RunOptions] = {}

    @cached_property
    def _agent(self) -> CompiledGraph:
        from asusual.graphs.agent.graph import build_agent_graph  # slow to import, and `resolve` does not need it

        return build_agent_graph(self.runtime).compile(name="asusual")

    @cached_property
    def _resolver(self) -> CompiledGraph:
        return build_resolve_graph(self.runtime)

    async def resolve(self, request: str, user: str, **arguments: Unpack[RunArguments]) -> Resolution:
        _reject_unknown_arguments(arguments, RunArguments)
        run_id = new_run_id()
        config, context = _build_run_config(arguments.get("config"), run_id), RunContext.of(RunOptions(run_id=run_id))
        run = Run.model_validate(
            await self._resolver.ainvoke(_build_graph_input(request, user, arguments), config, context=context)
        )
        if run.judgement and run.judgement.reason:
            run.meter.notices.append(run.judgement.reason)
        return resolution_of(run)

    async def run(
        self, request: str, user: str, listen: ProgressListener, **arguments: Unpack[RunArguments]
    ) -> RunResult:
        _reject_unknown_arguments(arguments, RunArguments)
        given, store = _build_graph_input(request, user, arguments), await self.runtime.store(user)
        options = await asyncio.to_thread(_build_run_options, store, arguments)
        await asyncio.to_thread(
            begin, self.runtime, given, {}, options
        )  # bad input is refused before anything is saved
        result = RunResult(
            run_id=options.run_id or "",
            status="failed",
            request=request,
            thread_id=options.thread_id,
            started=datetime.now(UTC),
            reason=NOT_ENDED_REASON,
        )
        kept = {"files": list(map(str, options.files)), "profile": options.profile, "locale": options.locale}
        saved = SavedRun(result=result, options=kept, state=await asyncio.to_thread(new_worker_token))
        await asyncio.to_thread(RunLog(store).save, saved)
        # Chromium starts while the request is being resolved.
        browsers, profile = self.runtime.browsers, store.folder / "profile" if options.profile else None
        browsers.launch_early(
            result.run_id, BrowserOptions(profile=profile, proxy=options.proxy, locale=options.locale)
        )
        try:
            with bound_contextvars(run=result.run_id, user=user):
                return await self._drive(store, saved, given, options, arguments.get("config"), listen)
        finally:
            await browsers.close_unused(result.run_id)

    async def resume(
        self, run_id: str, reply: AnyReply, user: str, listen: ProgressListener, **arguments: Unpack[ResumeArguments]
    ) -> RunResult:
        _reject_unknown_arguments(arguments, ResumeArguments)
        store = await self.runtime.store(user)
        saved = await asyncio.to_thread(RunLog(store).get, run_id)
        if saved.state == ENDED:
            raise InputError(f"Run {run_id} has ended, so there is nothing to resume.")
        command: Command[Any] | None = None
        if saved.state == WAITING:
            read = await parse_reply_with_model(self.runtime.models, reply, saved.result.questions)
            command = Command(resume=read.model_dump(mode="json"))
        if not await asyncio.to_thread(RunLog(store).claim, saved):
            raise InputError(f"Run {run_id} is under way elsewhere. Wait for it, or cancel it.")
        kept: Json = {**saved.options, "files": tuple(map(Path, saved.options["files"]))}
        fresh: Json = {name: value for name, value in arguments.items() if name != "config"}
        options = replace(self._unstored.get(run_id, RunOptions(run_id=run_id, **kept)), **fresh)
        with bound_contextvars(run=run_id, user=user):
            return await self._drive(store, saved, command, options, arguments.get("config"), listen)

    async def cancel(self, run_id: str, user: str) -> RunResult:
        store = await self.runtime.store(user)
        runs = RunLog(store)
        for _ in range(int(CANCEL_TIMEOUT_SECONDS / HEARTBEAT_SECONDS) * 10):
            saved = await asyncio.to_thread(runs.get, run_id)
            if saved.state == ENDED:
                return saved.result
            if await asyncio.to_thread(runs.claim, saved):
                return await self._end(
                    store, await asyncio.to_thread(as_stopped_result, runs, saved.result, CANCELLED_REASON, "cancelled")
                )
            await asyncio.to_thread(runs.request_cancel, run_id)
            await asyncio.sleep(HEARTBEAT_SECONDS / 10)
        raise InputError(f"Run {run_id} was asked to stop, but its worker has not answered yet.")

    async def _drive(
        self,
        store: UserStore,
        saved: SavedRun,
        given: object,
        options: RunOptions,
        config: RunnableConfig | None,
        listen: ProgressListener,
    ) -> RunResult:
        run_id, runs = saved.result.run_id, RunLog(store)
        self._unstored[run_id] = options
        latest: Json = {}

        def so_far() -> RunResult:
            return result_of(Run.model_validate(latest)) if "job" in latest else saved.result

        with hold_claim(saved):
            try:
                listen(Started(run_id=run_id))
                work = self._pass(store, given, options, _build_run_config(config, run_id), listen, latest)
                result = await _with_heartbeat(runs, run_id, work, latest)
                result = result or await asyncio.to_thread(
                    as_stopped_result, runs, so_far(), CANCELLED_REASON, "cancelled"
                )
                result.used_profile = options.profile
                if result.status == "needs_input":
                    await asyncio.to_thread(runs.save, saved.model_copy(update={"result": result, "state": WAITING}))
                    self._trim()
                else:
                    await self._end(store, result)
            except BaseException as error:
                await self.runtime.browsers.close(run_id)
                self._unstored.pop(run_id, None)
                result = await asyncio.to_thread(as_stopped_result, runs, so_far(), *_reason_and_cause(error))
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

    def _trim(self) -> None:
        """A paused run may be resumed elsewhere, or never."""
        for run_id in list(self._unstored)[:-MAX_CACHED_PAUSED_RUNS]:
            del self._unstored[run_id]

    async def _pass(
        self,
        store: UserStore,
        given: object,
        options: RunOptions,
        config: RunnableConfig,
        listen: ProgressListener,
        latest: Json,
    ) -> RunResult:
        """Runs the graph until it pauses or ends."""
        async with open_checkpointer(store, config["configurable"]["thread_id"]) as saver:
            await preload("asusual.graphs.agent.graph")
            graph = self._agent.copy({"checkpointer": saver})
            if not isinstance(given, dict) and await saver.aget_tuple(config) is None:
                raise InputError("The run left no checkpoint to resume from. Start it again.")
            outcome: Json = {}
            chunks: AsyncIterator[Any] = graph.astream(
                given,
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
                elif mode == "values" and chunk.get("books"):
                    latest.update(chunk)
                elif mode == "updates" and "__interrupt__" in chunk:
                    outcome = chunk["__interrupt__"][0].value
        return RunResult.model_validate(outcome or latest["result"])

    async def _end(self, store: UserStore, result: RunResult) -> RunResult:
        self._unstored.pop(result.run_id, None)
        await self.runtime.browsers.close(result.run_id)
        await asyncio.to_thread(RunLog(store).end, result)
        await asyncio.to_thread(store.database.checkpoints.drop, result.run_id)
        return result


async def _with_heartbeat(
    runs: RunLog, run_id: str, work: Coroutine[Any, Any, RunResult], latest: Json
) -> RunResult | None:
    """None if someone cancelled the run."""
    working = asyncio.create_task(work)
    try:
        while not (await asyncio.wait([working], timeout=HEARTBEAT_SECONDS))[0]:
            with suppress(StorageError):  # if it lasts, the run's own next write reports it
                if not await asyncio.to_thread(runs.heartbeat, run_id):
                    await _wait_for_pending_change(working, latest)
                    break
    finally:
        working.cancel()
        await asyncio.wait([working])
        if not working.cancelled():
            working.exception()  # retrieved, even when an earlier error is on its way up
    return None if working.cancelled() else working.result()


async def _wait_for_pending_change(working: asyncio.Task[RunResult], latest: Json) -> None:
    """Lets an action that is on its way become a step. The pipeline begins no other change once a run is cancelled."""
    deadline = time.monotonic() + PENDING_CHANGE_TIMEOUT_SECONDS
    while (latest.get("pending") or {}).get("change") and not working.done() and time.monotonic() < deadline:
        await asyncio.wait([working], timeout=PENDING_CHANGE_TIMEOUT_SECONDS / 100)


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
    return str(error) if isinstance(
        error, AsusualError
    ) else f"Something went wrong unexpectedly: {error}", "interrupted"


def _reject_unknown_arguments(arguments: Mapping[str, object], accepted: type) -> None:
    for name in arguments.keys() - accepted.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")


def _build_graph_input(request: str, user: str, arguments: RunArguments) -> Json:
    schema = arguments.get("output_schema")
    return {
        "request": request,
        "user": user,
        "start_url": arguments.get("start_url"),
        "now": arguments.get("now"),
        "constraints": [c.model_dump() if isinstance(c, BaseModel) else c for c in arguments.get("constraints") or []],
        "output_schema": schema.model_json_schema() if isinstance(schema, type) else schema,
        "review": arguments.get("review", False),
    }


def _build_run_options(store: UserStore, arguments: RunArguments) -> RunOptions:
    files = tuple(Path(file).expanduser().resolve() for file in arguments.get("files", ()))
    for file in files:
        if not file.is_file():
            raise InputError(f"{file}: there is no such file to upload.")
    return RunOptions(
        run_id=new_run_id(),
        thread_id=arguments.get("thread_id"),
        previous=_last_turn(store, arguments.get("thread_id")),
        secrets=arguments.get("secrets", {}),
        files=files,
        profile=arguments.get("profile", False),
        storage_state=arguments.get("storage_state"),
        proxy=arguments.get("proxy"),
        locale=arguments.get("locale"),
        screenshots=arguments.get("screenshots", False),
    )


def _last_turn(store: UserStore, thread_id: str | None) -> PreviousRun | None:
    if thread_id is None:
        return None
    results = (run.result for run in RunLog(store).latest(MAX_RUNS_SEARCHED_FOR_THREAD) if run.state == ENDED)
    return latest_task_run(result for result in results if thread_id in (result.thread_id, result.run_id))


def _build_run_config(given: RunnableConfig | None, run_id: str) -> RunnableConfig:
    """The host's callbacks and tags, but a thread of our own, even when called from inside another graph."""
    config: RunnableConfig = {**(given or {})}
    config["configurable"] = {"thread_id": run_id}
    return config
