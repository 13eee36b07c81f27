"""The agent graph."""

import asyncio
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from asusual.graphs import own_executor, stages
from asusual.graphs.begin import begin
from asusual.graphs.execute import build_execute
from asusual.graphs.node import add_edges, add_node, on_loop
from asusual.graphs.review import review
from asusual.graphs.runtime import Runtime
from asusual.graphs.state import Input, Json, Output, State

Graph = CompiledStateGraph[Any, Any, Any, Any]

# Any node may also go to "finish", when a budget is used up.
_FLOW = {
    "retrieve": ["extract"],
    "extract": ["plan", "ask", "execute"],
    "ask": ["retrieve"],
    "plan": ["execute", "review"],
    "review": ["execute", "review"],
    "execute": ["terminate", "retrieve"],
    "terminate": ["plan"],
}


def build_agent(runtime: Runtime) -> StateGraph[Any, Any, Any, Any]:
    graph = _up_to_extract(runtime, Output)
    for node in (stages.ask, stages.plan, review, stages.terminate, stages.finish):
        add_node(graph, runtime, node.__name__, node)
    if runtime.roles.executor:
        add_node(graph, runtime, "execute", own_executor.execute)
    else:
        graph.add_node("execute", build_execute(runtime))
    add_edges(graph, {name: [*following, "finish"] for name, following in _FLOW.items()})
    return graph.add_edge("finish", END)


def build_resolve(runtime: Runtime) -> Graph:
    """The same graph, cut short: it needs no browser and never pauses."""
    graph = _up_to_extract(runtime, State)
    add_edges(graph, {name: [*_FLOW[name], "finish"] for name in ("retrieve", "extract")})
    return graph.compile(name="resolve", checkpointer=False)


def _up_to_extract(runtime: Runtime, output: type[Any]) -> StateGraph[Any, Any, Any, Any]:
    async def start(state: Json, config: RunnableConfig) -> Json:
        return await asyncio.to_thread(begin, runtime, state, config)

    graph = StateGraph(State, input_schema=Input, output_schema=output)
    graph.add_node("begin", on_loop(runtime, "begin", start))
    add_node(graph, runtime, "retrieve", stages.retrieve)
    add_node(graph, runtime, "extract", stages.extract)
    return graph.add_edge(START, "begin").add_edge("begin", "retrieve")
