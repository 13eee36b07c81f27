"""The agent graph."""

import asyncio
from functools import partial, update_wrapper
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from asusual.graphs import executor
from asusual.graphs.begin import begin
from asusual.graphs.ending import finish, terminate
from asusual.graphs.execute import build_execute
from asusual.graphs.node import Builder, Node, add_nodes, on_loop, run_options
from asusual.graphs.planning import plan, review
from asusual.graphs.resolving import ask, extract, retrieve
from asusual.graphs.runtime import Runtime
from asusual.graphs.state import Input, Json, Output, RunContext, State

Graph = CompiledStateGraph[Any, Any, Any, Any]

# Each node's destinations, the usual one first.
_FLOW: dict[Node, tuple[str, ...]] = {
    retrieve: ("extract",),
    extract: ("plan", "retrieve", "ask", "finish"),
    ask: ("retrieve",),
    plan: ("review",),
    review: ("execute", "review"),
    terminate: ("finish", "plan"),
    finish: (END,),
}


def build_agent(runtime: Runtime) -> Builder:
    graph = _begun(runtime, Output)
    add_nodes(graph, runtime, _FLOW)
    if runtime.roles.executor:
        add_nodes(graph, runtime, {executor.execute: ("terminate",)})
    else:
        graph.add_node("execute", build_execute(runtime))
        graph.add_conditional_edges("execute", _after_execute, ["terminate", "retrieve"])
    return graph


def build_resolve(runtime: Runtime) -> Graph:
    """The same graph, cut off after `extract`: it needs no browser, never pauses and saves nothing."""
    graph = _begun(runtime, State)
    dry_extract = update_wrapper(partial(extract, dry_run=True), extract)
    add_nodes(graph, runtime, {retrieve: _FLOW[retrieve], dry_extract: _FLOW[extract]})
    for name in ("plan", "ask", "finish"):
        graph.add_node(name, lambda state: None)
    return graph.compile(name="resolve", checkpointer=False)


def _begun(runtime: Runtime, output: type[Any]) -> Builder:
    async def start(state: Json, config: RunnableConfig) -> Json:
        return await asyncio.to_thread(begin, runtime, state, config, run_options())

    graph = StateGraph(State, context_schema=RunContext, input_schema=Input, output_schema=output)
    graph.add_node("begin", on_loop(runtime, "begin", start))
    return graph.add_edge(START, "begin").add_edge("begin", "retrieve")


def _after_execute(state: Any) -> str:
    return "retrieve" if state["books"].get("looking_up") else "terminate"
