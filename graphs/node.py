"""What every node has in common: typed state in and out, routing, the time budget, metering and clean-up."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.config import get_stream_writer
from langgraph.errors import GraphBubbleUp
from langgraph.graph import END, StateGraph
from langgraph.runtime import get_runtime
from langgraph.types import Command
from structlog.contextvars import bound_contextvars

from asusual.core.errors import BrowserError
from asusual.core.logs import get_logger
from asusual.core.meter import metering
from asusual.core.results import Progress
from asusual.core.run import Run
from asusual.graphs.identity import check_owner
from asusual.graphs.runtime import Runtime
from asusual.graphs.state import MERGED, Json, RunContext, RunOptions
from asusual.memory.store import UserStore

Builder = StateGraph[Any, Any, Any, Any]
log = get_logger(__name__)


@dataclass
class Context:
    """What a node works with."""

    runtime: Runtime
    options: RunOptions
    run: Run
    store: UserStore
    update: Json = field(default_factory=dict)
    """Writes to the state outside `run`."""

    def tell(self, progress: Progress) -> None:
        get_stream_writer()(progress)

    def is_out_of_tokens(self) -> bool:
        """Ends the run if so."""
        most = self.runtime.settings.max_tokens
        if self.run.meter.tokens >= most:
            self.run.give_up(
                "termination", f"I used up the token budget for one run, which is {most:,}.", "token_limit"
            )
        return self.run.has_ended

    def is_out_of_steps(self) -> bool:
        """Ends the run if so."""
        most = self.runtime.settings.max_steps
        if len(self.run.trail.steps) >= most:
            self.run.give_up("termination", f"I used up the step budget for one run, which is {most:,}.", "step_limit")
        return self.run.has_ended


Node = Callable[[Context], Awaitable[str | None]]
"""Does its part. It names the node that comes next, or returns None for the usual one."""


def run_options() -> RunOptions:
    # Inside a host's graph, the context is the host's own.
    context = get_runtime().context
    return context.options if isinstance(context, RunContext) else RunOptions()


def on_loop(
    runtime: Runtime, name: str, work: Callable[[Any, RunnableConfig], Coroutine[Any, Any, Any]]
) -> Runnable[Any, Any]:
    """Runs on the runtime's own loop, under `invoke` and `ainvoke` alike."""

    def call(state: Any, config: RunnableConfig) -> Any:
        return runtime.loop.call(work(state, config))

    async def acall(state: Any, config: RunnableConfig) -> Any:
        return await runtime.loop.acall(work(state, config))

    return RunnableLambda(call, acall, name=name)


def add_nodes(graph: Builder, runtime: Runtime, flow: Mapping[Node, tuple[str, ...]]) -> None:
    """`flow` gives each node's destinations, the usual one first."""
    for node, destinations in flow.items():
        work = on_loop(runtime, node.__name__, _as_command(runtime, node, destinations))
        graph.add_node(node.__name__, work, input_schema=Run, destinations=destinations)


def _as_command(
    runtime: Runtime, node: Node, destinations: tuple[str, ...]
) -> Callable[[Run, RunnableConfig], Coroutine[Any, Any, Command[Any]]]:
    name = node.__name__
    # A run that has ended passes through the remaining nodes to the nearest way out.
    way_out = next((to for to in destinations if to in ("finish", END)), destinations[0])

    async def work(run: Run, config: RunnableConfig) -> Command[Any]:
        check_owner(run.owner, run.run_id, config)
        if run.has_ended and name != "finish":
            return Command(goto=way_out)
        before = run.model_dump(mode="json")
        context = Context(runtime, run_options(), run, await runtime.store(run.owner))
        with bound_contextvars(run=run.run_id, user=run.owner, node=name), metering(run.meter) as run.meter:
            named = await _within_budget(context, name, node)
            following = way_out if run.has_ended else named or destinations[0]
            log.info("node done", next=following)
        return Command(goto=following, update=_changes(before, run.model_dump(mode="json")) | context.update)

    return work


def _changes(before: Json, after: Json) -> Json:
    changed = {name: value for name, value in after.items() if before[name] != value}
    for name in changed.keys() & MERGED:
        changed[name] = {key: value for key, value in after[name].items() if before[name][key] != value}
    return changed


async def _within_budget(context: Context, name: str, node: Node) -> str | None:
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
            reason = f"I used up the time budget for one run, which is {settings.max_seconds:g} seconds."
            run.give_up("termination", reason, "time_limit")
        # A browser that never started is the caller's to mend; one that is lost on the way is a result.
        elif isinstance(error, BrowserError) and run.books.url:
            run.give_up("environment", str(error), "browser_failed")
        else:
            raise
        return None
    finally:
        run.books.seconds += time.monotonic() - began
        if live := browsers.get(run.run_id):
            live.steps = len(run.trail.steps)
        browsers.idle(run.run_id)
