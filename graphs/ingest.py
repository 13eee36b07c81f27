"""The ingest graph: stores a history file or some events, and updates the episodes, habits and search index.

    read -> episodes -> habits -> describe -> index

Each node does only the work that the database lists as outstanding, so the graph is incremental and safe to run again.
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
    options: IngestOptions

    def report_learn_progress(self, stage: str, fraction: float) -> None:
        if self.options.on_learn_progress:
            self.options.on_learn_progress(stage, fraction)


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
    # Its progress is in the database. A host's checkpointer would keep events beyond the reach of `forget`.
    return graph.compile(name="ingest", checkpointer=False)


def _with_context(
    runtime: AgentRuntime, name: str, node: Callable[[_IngestContext], Awaitable[Json | None]]
) -> Callable[..., Any]:
    """Adapts a node function to LangGraph's `(state, config)` signature."""

    async def run_node(state: Json, config: RunnableConfig) -> Json:
        options = config.get("configurable", {}).get(INGEST_OPTIONS_KEY)
        if isinstance(options, IngestOptions):
            # Code in this process has chosen the user, so authentication inherited from a host's graph is ignored.
            user = state["user"]
        else:
            user, options = user_of(state, config), IngestOptions()
        with bound_contextvars(user=user, node=name):
            context = _IngestContext(runtime, await runtime.store(user), state, options)
            async with runtime.import_semaphore:
                return await node(context) or {}

    return run_node


async def _read_input(context: _IngestContext) -> Json:
    """Stores the input's events, file or documents. Writes `report`."""
    if context.options.documents is not None:
        return await _read_documents(context, context.options.documents)
    report = ImportReport(format="events")
    await _run_cancellable(_store_events(context, report))
    if not report.added:
        report.import_id = None
    return {"report": report.model_dump()}


def _store_events(context: _IngestContext, report: ImportReport) -> Generator[None, None, None]:
    """Stores the events and counts them in `report`. Yields after each batch."""
    options = context.options
    events = context.state.get("events") if options.events is None else options.events
    if options.path is None and (events is None) == (context.state.get("text") is None):
        raise InputError("Give either `events`, or a history file's content as `text`. A path is not taken.")
    if events is not None:
        for _ in context.store.store_events(_validate_events(events), report):
            yield
        return
    with _open_source(context) as source:
        report.format = source.format
        report.import_id = options.import_id or new_import_id()
        rows = options.watched.filter_new(source) if options.watched else source
        for row_count in context.store.store_events(rows, report, source.extras):
            if options.on_read_progress:
                options.on_read_progress(source.progress, row_count)
            yield


async def _read_documents(context: _IngestContext, paths: Sequence[str]) -> Json:
    report = ImportReport(format=DOCUMENTS_FORMAT)
    if not context.options.resumes_model:
        steps = import_documents(context.store.documents, paths, report)
        await _run_cancellable(_with_progress(context, DOCUMENTS_FORMAT, steps))
    return {"report": report.model_dump()}


def _open_source(context: _IngestContext) -> HistorySource:
    zone, order, profile = context.runtime.settings.zone, context.state.get("date_order"), context.state.get("profile")
    screenshots = context.runtime.settings.keep_screenshots
    if context.options.path is None:
        return open_history_text(
            context.state["text"], zone=zone, date_order=order, profile=profile, screenshots=screenshots
        )
    return open_history(context.options.path, zone=zone, date_order=order, profile=profile, screenshots=screenshots)


async def _learn_episodes(context: _IngestContext) -> None:
    """Groups the new events into episodes."""
    await _run_learning_stage(context, "episodes", context.store.learner.learn_episodes())


async def _learn_habits(context: _IngestContext) -> Json:
    """Updates the habits from the new events. Adds the store's notices to `report`."""
    await _run_learning_stage(context, "habits", context.store.learner.learn_habits())
    report = context.state["report"]
    return {"report": report | {"notices": report["notices"] + await asyncio.to_thread(context.store.notices)}}


async def _run_learning_stage(context: _IngestContext, stage: str, steps: Iterator[float]) -> None:
    await _run_cancellable(_with_progress(context, stage, context.store.with_import_lock(steps)))


def _with_progress(context: _IngestContext, stage: str, steps: Iterable[float]) -> Generator[None, None, None]:
    for fraction in steps:
        context.report_learn_progress(stage, fraction)
        yield


async def _describe_with_model(context: _IngestContext) -> Json | None:
    """Has the import's model, if there is one, read what is new. Adds its cost and notices to `report`."""
    options = context.options
    report = ImportReport.model_validate(context.state["report"])
    chat = context.runtime.models.for_role("ingest")
    if chat is None and (report.format == DOCUMENTS_FORMAT or report.documents):
        if await asyncio.to_thread(context.store.documents.unprofiled):
            report.notices.append(PROFILE_NEEDS_MODEL_NOTICE)
        return {"report": report.model_dump()}
    if chat is None or not (report.added or report.duplicates or report.documents or options.resumes_model):
        return None

    plan = await asyncio.to_thread(_plan_model_calls, context)
    if not plan.calls:
        return None
    report.model_cost = plan.cost
    if options.on_estimate and options.on_estimate(plan.cost) is False:
        return {"report": report.model_dump()}

    with metering() as meter:
        try:
            on_progress = partial(context.report_learn_progress, "with the model")
            await plan.run_calls(context.store.database, chat, meter, on_progress)
        except (ModelError, NoModelAnswer) as error:
            stored = DOCUMENTS_FORMAT if report.format == DOCUMENTS_FORMAT else "entries"
            add_notice(f"The {stored} are stored, but the model read no more of them: {str(error).rstrip('.')}.")
    await _run_learning_stage(context, "habits", context.store.learner.learn_habits())
    usage = {"model_calls": meter.calls, "model_tokens": meter.tokens, "notices": report.notices + meter.notices}
    return {"report": report.model_dump() | usage}


def _plan_model_calls(context: _IngestContext) -> ModelCallPlan:
    """Returns the calls to make. Those for the research profile come first, so that the cap cuts them last."""
    store, settings = context.store, context.runtime.settings
    if context.options.documents is None:
        plan = plan_model_calls(store.database, settings.ingest_model_calls)
    else:
        plan = ModelCallPlan([], settings.ingest_model_calls, store.database.meta().get("epoch"))
    profiler = ResearchProfiler(store.documents, store.records, context.runtime.embedder, settings.page_chars)
    return replace(plan, calls=[*profiler.calls(), *plan.calls])


async def _sync_index(context: _IngestContext) -> None:
    """Brings the search index up to date with the database."""
    if context.options.documents is None:
        await asyncio.to_thread(context.store.index.sync)


def _validate_events(events: Iterable[Event | dict[str, Any]]) -> Iterator[Event | SkippedRow]:
    if isinstance(events, str | bytes | dict | Event) or not isinstance(events, Iterable):
        raise InputError(f"Events must come as a list or another iterable, not as one {type(events).__name__}.")
    for number, event in enumerate(events, 1):
        try:
            yield Event.model_validate(event)
        except OverflowError:
            yield SkippedRow(f"event {number}", "no usable time")
        except ValidationError as error:
            field = next(iter(error.errors()[0]["loc"]), None)
            yield SkippedRow(f"event {number}", f"no usable {field}" if field else "not an event")


async def _run_cancellable(steps: Generator[None, None, None]) -> None:
    """Exhausts a blocking generator on one thread. If cancelled, it waits for the current step and then stops."""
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
