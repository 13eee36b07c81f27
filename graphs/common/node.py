"""What every node has in common: its context, the event loop that it runs on, the time budget and clean-up."""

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
from langgraph.runtime import get_runtime

from asusual.core.errors import BrowserError
from asusual.core.results import Progress
from asusual.core.runs.state import Run
from asusual.core.utils.logs import get_logger
from asusual.graphs.runtime import AgentRuntime
from asusual.graphs.state import Json, RunContext, RunCursor, RunOptions
from asusual.memory.store import UserStore

GraphBuilder = StateGraph[Any, Any, Any, Any]
log = get_logger(__name__)


@dataclass
class NodeContext:
    """What a node works with."""

    runtime: AgentRuntime
    options: RunOptions
    run: Run
    store: UserStore
    cursor: RunCursor
    update: Json = field(default_factory=dict)
    """Writes to the state outside `run`."""
    messages: list[AnyMessage] = field(default_factory=list)
    """Additions to the conversation."""

    def emit(self, progress: Progress) -> None:
        get_stream_writer()(progress)

    def stop_if_out_of_tokens(self) -> bool:
        """Ends the run if so."""
        most = self.runtime.settings.max_tokens
        if self.run.meter.tokens >= most:
            self.run.give_up(
                "termination", f"I used up the token budget for one run, which is {most:,}.", "token_limit"
            )
        return self.run.has_ended

    def stop_if_out_of_steps(self) -> bool:
        """Ends the run if so."""
        most = self.runtime.settings.max_steps
        if len(self.run.trail.steps) >= most:
            self.run.give_up("termination", f"I used up the step budget for one run, which is {most:,}.", "step_limit")
        return self.run.has_ended


class UnclearReply(GraphBubbleUp):
    """Ends a waiting node so that it asks again. The message says what was wrong with the reply."""


NodeFunction = Callable[[NodeContext], Awaitable[str | None]]
"""Does its part. It names the node that comes next, or returns None for the usual one."""


def current_run_options() -> RunOptions:
    # Inside a host's graph, the context is the host's own.
    context = get_runtime().context
    return context.options if isinstance(context, RunContext) else RunOptions()


def on_background_loop(
    runtime: AgentRuntime, name: str, work: Callable[[Any, RunnableConfig], Coroutine[Any, Any, Any]]
) -> Runnable[Any, Any]:
    """Runs on the runtime's own loop, under `invoke` and `ainvoke` alike."""

    def call(state: Any, config: RunnableConfig) -> Any:
        return runtime.loop.call(work(state, config))

    async def acall(state: Any, config: RunnableConfig) -> Any:
        return await runtime.loop.acall(work(state, config))

    return RunnableLambda(call, acall, name=name)


async def run_with_time_budget(context: NodeContext, name: str, node: NodeFunction) -> str | None:
    run, settings, browsers = context.run, context.runtime.settings, context.runtime.browsers
    began = time.monotonic()
    left = None if name == "finish" else settings.max_seconds - run.books.seconds
    browsers.mark_in_use(run.run_id)
    if (live := browsers.get(run.run_id)) and live.step_count != len(run.trail.steps):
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
            live.step_count = len(run.trail.steps)
        browsers.mark_idle(run.run_id)
