"""What every node has in common: typed state in and out, budgets, metering and clean-up."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.config import get_stream_writer
from langgraph.errors import GraphBubbleUp
from langgraph.graph import END, StateGraph
from structlog.contextvars import bound_contextvars

from asusual.core.errors import BrowserError
from asusual.core.logs import get_logger
from asusual.core.meter import metering
from asusual.core.results import Progress
from asusual.graphs.identity import check_owner
from asusual.graphs.runtime import Runtime
from asusual.graphs.state import Json, Run, RunOptions
from asusual.memory.store import UserStore

OPTIONS_KEY = "asusual_options"
log = get_logger(__name__)


@dataclass
class Context:
    """What a node works with."""

    runtime: Runtime
    options: RunOptions
    run: Run
    store: UserStore
    state: Mapping[str, Any]
    update: Json = field(default_factory=dict)
    """Writes to the state outside `run`."""

    def tell(self, progress: Progress) -> None:
        get_stream_writer()(progress)


Node = Callable[[Context], Awaitable[str]]
"""Does its part, and names the node that comes next."""


def options_in(config: RunnableConfig) -> RunOptions:
    options = config.get("configurable", {}).get(OPTIONS_KEY)
    # A server's client can put JSON in the config; it must not get to name files or profiles that way.
    return options if isinstance(options, RunOptions) else RunOptions()


def on_loop(
    runtime: Runtime, name: str, work: Callable[[Json, RunnableConfig], Coroutine[Any, Any, Json]]
) -> Runnable[Any, Json]:
    """Runs on the runtime's own loop, under `invoke` and `ainvoke` alike."""

    def call(state: Json, config: RunnableConfig) -> Json:
        return runtime.loop.call(work(state, config))

    async def acall(state: Json, config: RunnableConfig) -> Json:
        return await runtime.loop.acall(work(state, config))

    return RunnableLambda(call, acall, name=name)


def add_node(graph: StateGraph[Any, Any, Any, Any], runtime: Runtime, name: str, node: Node) -> None:
    async def work(state: Json, config: RunnableConfig) -> Json:
        check_owner(state, config)
        run = Run.model_validate(state)
        context = Context(runtime, options_in(config), run, await runtime.store(run.owner), state)
        with bound_contextvars(run=run.run_id, user=run.owner, node=name), metering(run.meter) as run.meter:
            following = await _guarded(context, name, node)
            log.info("node done", next=following)
        changed = {key: value for key, value in run.model_dump(mode="json").items() if state.get(key) != value}
        return {**changed, **context.update, "next": following}

    graph.add_node(name, on_loop(runtime, name, work))


def add_edges(graph: StateGraph[Any, Any, Any, Any], flow: Mapping[str, list[str]]) -> None:
    """Each node leads to the one that it names. A name outside this graph leaves it."""
    for name, following in flow.items():
        paths: dict[Hashable, str] = {to: to if to in graph.nodes else END for to in following}
        graph.add_conditional_edges(name, _next, paths)


def _next(state: Any) -> str:
    return str(state["next"])


async def _guarded(context: Context, name: str, node: Node) -> str:
    run, settings, browsers = context.run, context.runtime.settings, context.runtime.browsers
    began = time.monotonic()
    left = None if name == "finish" else settings.max_seconds - run.books.seconds
    browsers.in_use(run.run_id)
    if (live := browsers.get(run.run_id)) and live.steps != len(run.trail.steps):
        await browsers.close(run.run_id)  # another worker has taken the run further, with a browser of its own
    try:
        async with asyncio.timeout(left) as budget:
            return await node(context)
    except GraphBubbleUp:
        raise
    except BaseException as error:
        await browsers.close(run.run_id)
        if isinstance(error, TimeoutError) and budget.expired():
            return run.give_up("termination", f"The time budget of {settings.max_seconds:g} s is used up.")
        # A browser that never started is the caller's to mend; one that is lost on the way is a result.
        if isinstance(error, BrowserError) and run.books.url:
            return run.give_up("environment", str(error))
        raise
    finally:
        run.books.seconds += time.monotonic() - began
        if live := browsers.get(run.run_id):
            live.steps = len(run.trail.steps)
        browsers.idle(run.run_id)
