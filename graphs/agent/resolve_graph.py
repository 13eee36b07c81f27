"""The start of the agent graph, which `Agent.resolve` also runs by itself.

    begin -> retrieve -> extract

To keep `resolve` quick to start, this module imports nothing that plans or acts.
"""

import asyncio
from collections.abc import Callable
from functools import partial, update_wrapper
from operator import attrgetter
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph

from asusual.graphs.agent.begin import begin
from asusual.graphs.agent.resolve import extract, retrieve
from asusual.graphs.common.node import (
    CompiledGraph,
    GraphBuilder,
    NodeFunction,
    current_run_options,
    on_background_loop,
)
from asusual.graphs.common.wiring import add_nodes
from asusual.graphs.runtime import AgentRuntime
from asusual.graphs.state import AgentGraphInput, AgentGraphState, Json, RunContext

# Each node's destinations, the default first.
RESOLVE_FLOW: dict[NodeFunction, tuple[str, ...]] = {
    retrieve: ("extract",),
    extract: ("plan", "retrieve", "ask", "plan_research", "finish"),
}


def build_resolve_graph(runtime: AgentRuntime) -> CompiledGraph:
    """Returns a graph that ends after `extract`. It needs no browser, never pauses and saves nothing."""
    graph = builder_with_begin_node(runtime, AgentGraphState, attrgetter("resolving_roles"))
    dry_extract = update_wrapper(partial(extract, dry_run=True), extract)
    add_nodes(graph, runtime, {retrieve: RESOLVE_FLOW[retrieve], dry_extract: RESOLVE_FLOW[extract]})
    for name in ("plan", "ask", "plan_research", "finish"):
        graph.add_node(name, lambda state: None)
    return graph.compile(name="resolve", checkpointer=False)


def builder_with_begin_node(
    runtime: AgentRuntime, output: type[Any], load_roles: Callable[[AgentRuntime], object]
) -> GraphBuilder:
    """Returns a new graph that starts with `begin` and continues at `retrieve`, which the caller has to add."""

    async def start(state: Json, config: RunnableConfig) -> Json:
        options = current_run_options()
        # Loading the roles blocks, so it is done here, in a thread. A bad choice of role is then the first error.
        await asyncio.to_thread(lambda: load_roles(runtime.for_assistant(options.assistant)))
        return await asyncio.to_thread(begin, runtime, state, config, options)

    graph = StateGraph(AgentGraphState, context_schema=RunContext, input_schema=AgentGraphInput, output_schema=output)
    graph.add_node("begin", on_background_loop(runtime, "begin", start))
    return graph.add_edge(START, "begin").add_edge("begin", "retrieve")
