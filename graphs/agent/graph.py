"""The agent graph."""

import asyncio
from functools import partial, update_wrapper
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from asusual.graphs.agent.begin import begin
from asusual.graphs.agent.finish import finish, terminate
from asusual.graphs.agent.plan import plan, review
from asusual.graphs.agent.resolve import ask, extract, retrieve
from asusual.graphs.common.node import GraphBuilder, NodeFunction, current_run_options, on_background_loop
from asusual.graphs.common.wiring import add_nodes, as_runnable
from asusual.graphs.execute import custom_executor
from asusual.graphs.execute.graph import build_execute_graph
from asusual.graphs.hosting.conversation import update_captured_messages
from asusual.graphs.hosting.edits import is_state_edited
from asusual.graphs.hosting.evidence_summary import RETRIEVED_CHANNEL, RetrievedChannel
from asusual.graphs.hosting.hosted_graph import HostedGraph
from asusual.graphs.research.flow import RESEARCH_FLOW
from asusual.graphs.runtime import AgentRuntime
from asusual.graphs.state import AgentGraphInput, AgentGraphOutput, AgentGraphState, Json, RunContext

CompiledGraph = CompiledStateGraph[Any, Any, Any, Any]

# Each node's destinations, the usual one first.
_FLOW: dict[NodeFunction, tuple[str, ...]] = {
    retrieve: ("extract",),
    extract: ("plan", "retrieve", "ask", "plan_research", "finish"),
    ask: ("retrieve", "ask"),
    plan: ("review",),
    review: ("execute", "review"),
    terminate: ("finish", "plan", "write"),
    finish: (END,),
}


def build_agent_graph(runtime: AgentRuntime) -> GraphBuilder:
    graph = _builder_with_begin_node(runtime, AgentGraphOutput)
    add_nodes(graph, runtime, _FLOW | RESEARCH_FLOW)
    graph.add_node("execute", _build_execute_node(runtime))
    return graph.add_conditional_edges("execute", _route_after_execute, ["terminate", "retrieve", "execute"])


def build_hosted_graph(runtime: AgentRuntime, checkpointer: Checkpointer = None) -> CompiledGraph:
    """The graph for a host to drive: a parent graph, a LangGraph server, or the caller's own code."""
    runtime.close_at_exit()
    graph = build_agent_graph(runtime)
    graph.channels[RETRIEVED_CHANNEL] = RetrievedChannel(runtime.stores)
    return HostedGraph.of(graph.compile(checkpointer=checkpointer, name="asusual"))


def build_resolve_graph(runtime: AgentRuntime) -> CompiledGraph:
    """The same graph, cut off after `extract`: it needs no browser, never pauses and saves nothing."""
    graph = _builder_with_begin_node(runtime, AgentGraphState)
    dry_extract = update_wrapper(partial(extract, dry_run=True), extract)
    add_nodes(graph, runtime, {retrieve: _FLOW[retrieve], dry_extract: _FLOW[extract]})
    for name in ("plan", "ask", "plan_research", "finish"):
        graph.add_node(name, lambda state: None)
    return graph.compile(name="resolve", checkpointer=False)


def _builder_with_begin_node(runtime: AgentRuntime, output: type[Any]) -> GraphBuilder:
    async def start(state: Json, config: RunnableConfig) -> Json:
        options = current_run_options()
        # The roles are built off the event loop, and a bad choice of one is refused before all else.
        await asyncio.to_thread(lambda: runtime.for_assistant(options.assistant).roles)
        return await asyncio.to_thread(begin, runtime, state, config, options)

    graph = StateGraph(AgentGraphState, context_schema=RunContext, input_schema=AgentGraphInput, output_schema=output)
    graph.add_node("begin", on_background_loop(runtime, "begin", start))
    return graph.add_edge(START, "begin").add_edge("begin", "retrieve")


def _build_execute_node(runtime: AgentRuntime) -> Runnable[Any, Any]:
    subgraph = build_execute_graph(runtime)
    own_executor = as_runnable(runtime, custom_executor.execute, ("terminate",))

    def choose(state: Any) -> Runnable[Any, Any]:
        update_captured_messages(state)
        if is_state_edited(state):  # a paused subgraph would resume without seeing the edit
            return RunnableLambda(lambda _: {})
        return own_executor if runtime.for_assistant(current_run_options().assistant).roles.executor else subgraph

    node = _DispatchingRunnable(choose, name="execute")
    node.deps = [subgraph]  # where LangGraph looks for a node's subgraph
    return node


class _DispatchingRunnable(RunnableLambda[Any, Any]):
    """Calls the runnable that its function returns. A plain `RunnableLambda` would limit that to 25 steps."""

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        return self.func(input).invoke(input, config)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        return await self.func(input).ainvoke(input, config)


def _route_after_execute(state: Any) -> str:
    cursor = state.get("cursor", {})
    if is_state_edited(state) or state["books"].get("looking_up") or cursor.get("next") == "retrieve":
        return "retrieve"
    return "execute" if cursor.get("reenter_at") or cursor.get("next") == "execute" else "terminate"
