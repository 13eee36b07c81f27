"""Defines a node function: it takes a `NodeContext`, changes `context.run` in place, and may name the next node."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AnyMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.config import get_stream_writer
from langgraph.errors import GraphBubbleUp
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import get_runtime

from asusual.core.errors import BrowserError
from asusual.core.results import Progress
from asusual.core.runs.state import Run
from asusual.graphs.runtime import AgentRuntime
from asusual.graphs.state import Json, RunContext, RunCursor, RunOptions
from asusual.memory.store import UserStore

GraphBuilder = StateGraph[Any, Any, Any, Any]
CompiledGraph = CompiledStateGraph[Any, Any, Any, Any]


@dataclass
class NodeContext:
    """The argument of every node function."""

    runtime: AgentRuntime
    options: RunOptions
    run: Run
    store: UserStore
    cursor: RunCursor
    update: Json = field(default_factory=dict)
    """Updates to the channels that are not part of `run`."""
    messages: list[AnyMessage] = field(default_factory=list)
    """Additions to the conversation."""

    def emit(self, progress: Progress) -> None:
        """Sends an event to the graph's custom stream."""
        get_stream_writer()(progress)

    def stop_if_out_of_tokens(self) -> bool:
        """Ends the run if its token budget is spent. Returns whether the run has ended, for this or any reason."""
        limit = self.runtime.settings.max_tokens
        if self.run.meter.tokens >= limit:
            self.run.give_up(
                "termination", f"I used up the token budget for one run, which is {limit:,}.", "token_limit"
            )
        return self.run.has_ended

    def stop_if_out_of_steps(self) -> bool:
        """Ends the run if its step budget is spent. Returns whether the run has ended, for this or any reason."""
        limit = self.runtime.settings.max_steps
        if len(self.run.trail.steps) >= limit:
            self.run.give_up("termination", f"I used up the step budget for one run, which is {limit:,}.", "step_limit")
        return self.run.has_ended


class UnclearReply(GraphBubbleUp):
    """Ends a waiting node so that it asks again. The message says what was wrong with the reply."""


NodeFunction = Callable[[NodeContext], Awaitable[str | None]]
"""Returns the name of the next node, or None for its default destination."""


def current_run_options() -> RunOptions:
    # Inside a host's graph the context is the host's own, which may be of any type.
    context = get_runtime().context
    return context.options if isinstance(context, RunContext) else RunOptions()


def langgraph_task_id(config: RunnableConfig) -> str:
    """Returns the id of this execution of a node. A resumed or retried node keeps it; a replayed one gets another."""
    return str(config["configurable"]["checkpoint_ns"]).rpartition(":")[2]


def on_background_loop(
    runtime: AgentRuntime, name: str, work: Callable[[Any, RunnableConfig], Coroutine[Any, Any, Any]]
) -> Runnable[Any, Any]:
    """Returns a runnable that runs `work` on the runtime's event loop, under both `invoke` and `ainvoke`."""

    def call(state: Any, config: RunnableConfig) -> Any:
        return runtime.loop.call(work(state, config))

    async def acall(state: Any, config: RunnableConfig) -> Any:
        return await runtime.loop.acall(work(state, config))

    return RunnableLambda(call, acall, name=name)


async def run_with_time_budget(context: NodeContext, name: str, node: NodeFunction) -> str | None:
    """Runs a node within the run's remaining time, and closes the browser if the node fails.

    A timeout or a lost browser ends the run with a result. Any other error is raised.
    """
    run, settings, browsers = context.run, context.runtime.settings, context.runtime.browsers
    began = time.monotonic()
    seconds_left = None if name == "finish" else settings.max_seconds - run.books.seconds
    browsers.mark_in_use(run.run_id)
    if (live := browsers.get(run.run_id)) and live.step_count != len(run.trail.steps):
        await browsers.close(run.run_id)  # another worker has taken the run further, with a browser of its own
    try:
        async with asyncio.timeout(seconds_left) as budget:
            return await node(context)
    except GraphBubbleUp:
        raise
    except BaseException as error:
        await browsers.close(run.run_id)
        if isinstance(error, TimeoutError) and budget.expired():
            reason = f"I used up the time budget for one run, which is {settings.max_seconds:g} seconds."
            run.give_up("termination", reason, "time_limit")
        # A browser that never started is a set-up error for the caller to fix, so that one is raised.
        elif isinstance(error, BrowserError) and run.books.url:
            run.give_up("environment", str(error), "browser_failed")
        else:
            raise
        return None
    finally:
        run.books.seconds += time.monotonic() - began
        if live := browsers.get(run.run_id):
            live.step_count = len(run.trail.steps)
        browsers.mark_idle(run.run_id)
