"""The ingest graph: a history file or some events in; episodes, habits and an index out.

Each node does only what the ledger says is still to do, so the graph is incremental and safe to run again.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Annotated, Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from pydantic import Field, ValidationError
from structlog.contextvars import bound_contextvars
from typing_extensions import TypedDict

from asusual.core.documents import PROFILE_NEEDS_MODEL_NOTICE
from asusual.core.errors import InputError, ModelError
from asusual.core.events import Event, ImportReport
from asusual.core.runs.usage import add_notice, metering
from asusual.graphs.common.node import on_background_loop
from asusual.graphs.hosting.identity import user_of
from asusual.graphs.ingest_options import INGEST_OPTIONS_KEY, IngestOptions
from asusual.graphs.runtime import AgentRuntime
from asusual.graphs.state import Json
from asusual.memory.documents.importing import DOCUMENTS_FORMAT, import_documents
from asusual.memory.documents.inference import ResearchProfiler
from asusual.memory.importers.detect import open_history, open_history_text
from asusual.memory.importers.source import DateOrder, HistorySource, SkippedRow
from asusual.memory.ingestion.import_log import new_import_id
from asusual.memory.learning.descriptions import plan_model_calls
from asusual.memory.learning.model_calls import ModelCallPlan
from asusual.memory.store import UserStore
from asusual.tools.chat.errors import NoModelAnswer


class IngestInput(TypedDict, total=False):
    """Give `events` or `text`."""

    user: Annotated[str, Field(description='Whose history it is. The default is "me".')]
    events: Annotated[list[dict[str, Any]], Field(description="Events, each with at least `time` and `action`.")]
    text: Annotated[str, Field(description="The content of a history file in any of the text formats.")]
    date_order: Annotated[DateOrder | None, Field(description="How to read a date such as 03/04/2026.")]
    profile: Annotated[str | None, Field(description="Whose rows to take, from a file that a household shares.")]


class IngestOutput(TypedDict, total=False):
    report: dict[str, Any]


class IngestState(IngestInput, IngestOutput):
    pass


@dataclass
class _IngestContext:
    runtime: AgentRuntime
    store: UserStore
    state: Json
    caller: IngestOptions


def build_ingest_graph(runtime: AgentRuntime) -> CompiledStateGraph[Any, Any, Any, Any]:
    nodes = {
        "read": _read_input,
        "episodes": _learn_episodes,
        "habits": _learn_habits,
        "describe": _describe_with_model,
        "index": _sync_index,
    }
    graph = StateGraph(IngestState, input_schema=IngestInput, output_schema=IngestOutput)
    for name, node in nodes.items():
        graph.add_node(name, on_background_loop(runtime, name, _with_context(runtime, name, node)))
    for earlier, later in pairwise([START, *nodes, END]):
        graph.add_edge(earlier, later)
    # The ledger is its checkpoint. A host's checkpointer would keep events beyond the reach of `forget`.
    return graph.compile(name="ingest", checkpointer=False)


def _with_context(
    runtime: AgentRuntime, name: str, node: Callable[[_IngestContext], Awaitable[Json | None]]
) -> Callable[..., Any]:
    async def work(state: Json, config: RunnableConfig) -> Json:
        caller = config.get("configurable", {}).get(INGEST_OPTIONS_KEY)
        # A host's graph hands its own authentication down, but its code has chosen whose memory this is.
        user, caller = (
            (state["user"], caller) if isinstance(caller, IngestOptions) else (user_of(state, config), IngestOptions())
        )
        with bound_contextvars(user=user, node=name):
            job = _IngestContext(runtime, await runtime.store(user), state, caller)
            async with runtime.import_semaphore:
                return await node(job) or {}

    return work


async def _read_input(job: _IngestContext) -> Json:
    if job.caller.documents is not None:
        return await _read_documents(job, job.caller.documents)
    report, tell = ImportReport(format="events"), job.caller.on_read_progress or _ignore_progress

    def steps() -> Generator[None, None, None]:
        given = job.state.get("events") if job.caller.events is None else job.caller.events
        if job.caller.path is None and (given is None) == (job.state.get("text") is None):
            raise InputError("Give either `events`, or a history file's content as `text`. A path is not taken.")
        if given is not None:
            yield from (None for _ in job.store.store_events(_validate_events(given), report))
            return
        with _open_source(job) as source:
            report.format, report.import_id = source.format, job.caller.import_id or new_import_id()
            items = job.caller.watched.filter_new(source) if job.caller.watched else source
            for rows in job.store.store_events(items, report, source.extras):
                yield tell(source.progress, rows)

    await _run_cancellable(steps())
    report.import_id = report.import_id if report.added else None
    return {"report": report.model_dump()}


async def _read_documents(job: _IngestContext, paths: Sequence[str]) -> Json:
    report, tell = ImportReport(format=DOCUMENTS_FORMAT), job.caller.on_learn_progress or _ignore_progress
    if not job.caller.resumes_model:
        await _run_cancellable(
            tell(DOCUMENTS_FORMAT, done) for done in import_documents(job.store.documents, paths, report)
        )
    return {"report": report.model_dump()}


def _open_source(job: _IngestContext) -> HistorySource:
    zone, order, profile = job.runtime.settings.zone, job.state.get("date_order"), job.state.get("profile")
    screenshots = job.runtime.settings.keep_screenshots
    if job.caller.path is None:
        return open_history_text(
            job.state["text"], zone=zone, date_order=order, profile=profile, screenshots=screenshots
        )
    return open_history(job.caller.path, zone=zone, date_order=order, profile=profile, screenshots=screenshots)


async def _learn_episodes(job: _IngestContext) -> None:
    await _run_learning_stage(job, "episodes", job.store.learner.learn_episodes())


async def _learn_habits(job: _IngestContext) -> Json:
    await _run_learning_stage(job, "habits", job.store.learner.learn_habits())
    report = job.state["report"]
    return {"report": report | {"notices": report["notices"] + await asyncio.to_thread(job.store.notices)}}


async def _run_learning_stage(job: _IngestContext, stage: str, steps: Iterator[float]) -> None:
    tell = job.caller.on_learn_progress or _ignore_progress
    await _run_cancellable(tell(stage, done) for done in job.store.with_import_lock(steps))


async def _describe_with_model(job: _IngestContext) -> Json | None:
    report, chat = ImportReport.model_validate(job.state["report"]), job.runtime.models.for_role("ingest")
    if chat is None and (report.format == DOCUMENTS_FORMAT or report.documents):
        unread = await asyncio.to_thread(job.store.documents.unprofiled)
        return {
            "report": report.model_dump() | {"notices": report.notices + [PROFILE_NEEDS_MODEL_NOTICE] * bool(unread)}
        }
    if chat is None or not (report.added or report.duplicates or report.documents or job.caller.resumes_model):
        return None
    budget = await asyncio.to_thread(_plan_model_calls, job)
    if not budget.calls:
        return None
    report.model_cost, tell = budget.cost, job.caller.on_learn_progress or _ignore_progress
    if job.caller.on_estimate and job.caller.on_estimate(budget.cost) is False:
        return {"report": report.model_dump()}
    with metering() as meter:
        try:
            await budget.run_calls(job.store.database, chat, meter, partial(tell, "with the model"))
        except (ModelError, NoModelAnswer) as error:
            stored = DOCUMENTS_FORMAT if report.format == DOCUMENTS_FORMAT else "entries"
            add_notice(f"The {stored} are stored, but the model read no more of them: {str(error).rstrip('.')}.")
    await _run_learning_stage(job, "habits", job.store.learner.learn_habits())
    spent = {"model_calls": meter.calls, "model_tokens": meter.tokens, "notices": report.notices + meter.notices}
    return {"report": report.model_dump() | spent}


def _plan_model_calls(job: _IngestContext) -> ModelCallPlan:
    """The research profile comes first."""
    store, settings = job.store, job.runtime.settings
    if job.caller.documents is None:
        budget = plan_model_calls(store.database, settings.ingest_model_calls)
    else:
        budget = ModelCallPlan([], settings.ingest_model_calls, store.database.meta().get("epoch"))
    inference = ResearchProfiler(store.documents, store.records, job.runtime.embedder, settings.page_chars)
    return replace(budget, calls=[*inference.calls(), *budget.calls])


async def _sync_index(job: _IngestContext) -> None:
    if job.caller.documents is None:
        await asyncio.to_thread(job.store.index.sync)


def _ignore_progress(*_: object) -> None:
    pass


def _validate_events(given: Iterable[Event | dict[str, Any]]) -> Iterator[Event | SkippedRow]:
    if isinstance(given, str | bytes | dict | Event) or not isinstance(given, Iterable):
        raise InputError(f"Events must come as a list or another iterable, not as one {type(given).__name__}.")
    for number, event in enumerate(given, 1):
        try:
            yield Event.model_validate(event)
        except OverflowError:
            yield SkippedRow(f"event {number}", "no usable time")
        except ValidationError as error:
            field = next(iter(error.errors()[0]["loc"]), None)
            yield SkippedRow(f"event {number}", f"no usable {field}" if field else "not an event")


async def _run_cancellable(steps: Generator[None, None, None]) -> None:
    """Runs blocking work on one thread. If cancelled, it stops after the step in hand."""
    stop = threading.Event()

    def run() -> None:
        with closing(steps):
            for _ in steps:
                if stop.is_set():
                    return

    work = asyncio.ensure_future(asyncio.to_thread(run))
    try:
        await asyncio.shield(work)
    except asyncio.CancelledError:
        stop.set()
        await asyncio.wait([work])
        raise
