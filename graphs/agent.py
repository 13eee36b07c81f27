"""The agent graph."""

import asyncio
from functools import partial, update_wrapper
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from asusual.graphs import executor
from asusual.graphs.begin import begin
from asusual.graphs.conversation import note_conversation
from asusual.graphs.edits import is_edited
from asusual.graphs.ending import finish, terminate
from asusual.graphs.execute import build_execute
from asusual.graphs.hosted import HostedGraph
from asusual.graphs.node import Builder, Node, on_loop, run_options
from asusual.graphs.planning import plan, review
from asusual.graphs.research import RESEARCH_FLOW
from asusual.graphs.resolving import ask, extract, retrieve
from asusual.graphs.retrieved import RETRIEVED, RetrievedChannel
from asusual.graphs.runtime import Runtime
from asusual.graphs.state import Input, Json, Output, RunContext, State
from asusual.graphs.wiring import add_nodes, as_runnable

Graph = CompiledStateGraph[Any, Any, Any, Any]

# Each node's destinations, the usual one first.
_FLOW: dict[Node, tuple[str, ...]] = {
    retrieve: ("extract",),
    extract: ("plan", "retrieve", "ask", "plan_research", "finish"),
    ask: ("retrieve", "ask"),
    plan: ("review",),
    review: ("execute", "review"),
    terminate: ("finish", "plan", "write"),
    finish: (END,),
}


def build_agent(runtime: Runtime) -> Builder:
    graph = _begun(runtime, Output)
    add_nodes(graph, runtime, _FLOW | RESEARCH_FLOW)
    graph.add_node("execute", _execute(runtime))
    return graph.add_conditional_edges("execute", _after_execute, ["terminate", "retrieve", "execute"])


def build_hosted(runtime: Runtime, checkpointer: Checkpointer = None) -> Graph:
    """The graph for a host to drive: a parent graph, a LangGraph server, or the caller's own code."""
    runtime.close_at_exit()
    graph = build_agent(runtime)
    graph.channels[RETRIEVED] = RetrievedChannel(runtime.stores)
    return HostedGraph.of(graph.compile(checkpointer=checkpointer, name="asusual"))


def build_resolve(runtime: Runtime) -> Graph:
    """The same graph, cut off after `extract`: it needs no browser, never pauses and saves nothing."""
    graph = _begun(runtime, State)
    dry_extract = update_wrapper(partial(extract, dry_run=True), extract)
    add_nodes(graph, runtime, {retrieve: _FLOW[retrieve], dry_extract: _FLOW[extract]})
    for name in ("plan", "ask", "plan_research", "finish"):
        graph.add_node(name, lambda state: None)
    return graph.compile(name="resolve", checkpointer=False)


def _begun(runtime: Runtime, output: type[Any]) -> Builder:
    async def start(state: Json, config: RunnableConfig) -> Json:
        options = run_options()
        await asyncio.to_thread(runtime.for_assistant, options.assistant)  # a bad choice is refused before all else
        return await asyncio.to_thread(begin, runtime, state, config, options)

    graph = StateGraph(State, context_schema=RunContext, input_schema=Input, output_schema=output)
    graph.add_node("begin", on_loop(runtime, "begin", start))
    return graph.add_edge(START, "begin").add_edge("begin", "retrieve")


def _execute(runtime: Runtime) -> Runnable[Any, Any]:
    subgraph = build_execute(runtime)
    own_executor = as_runnable(runtime, executor.execute, ("terminate",))

    def choose(state: Any) -> Runnable[Any, Any]:
        note_conversation(state)
        if is_edited(state):  # a paused subgraph would resume without seeing the edit
            return RunnableLambda(lambda _: {})
        return own_executor if runtime.for_assistant(run_options().assistant).roles.executor else subgraph

    node = _OneOf(choose, name="execute")
    node.deps = [subgraph]  # where LangGraph looks for a node's subgraph
    return node


class _OneOf(RunnableLambda[Any, Any]):
    """Calls the runnable that its function returns. A plain `RunnableLambda` would limit that to 25 steps."""

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        return self.func(input).invoke(input, config)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        return await self.func(input).ainvoke(input, config)


def _after_execute(state: Any) -> str:
    cursor = state.get("cursor", {})
    if is_edited(state) or state["books"].get("looking_up") or cursor.get("next") == "retrieve":
        return "retrieve"
    return "execute" if cursor.get("reenter_at") or cursor.get("next") == "execute" else "terminate"
