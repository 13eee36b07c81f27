"""The `execute` subgraph. One action is one pass, so Studio shows and checkpoints each step."""

from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from asusual.graphs import acting, deciding
from asusual.graphs.node import Node, add_edges, add_node
from asusual.graphs.runtime import Runtime
from asusual.graphs.state import RunState

# "terminate", "retrieve" and "finish" are the agent graph's: they leave this one.
_FLOW: dict[Node, list[str]] = {
    deciding.observe: ["decide", "assess"],
    deciding.decide: ["assess", "decide", "hand_over", "terminate", "retrieve"],
    deciding.hand_over: ["observe"],
    acting.assess: ["act", "approve", "detect_loop"],
    acting.approve: ["observe"],
    acting.act: ["verify", "detect_loop", "confirm", "observe"],
    acting.verify: ["detect_loop", "confirm", "observe"],
    acting.confirm: ["detect_loop", "observe"],
    deciding.detect_loop: ["observe", "terminate"],
}


def build_execute(runtime: Runtime) -> CompiledStateGraph[Any, Any, Any, Any]:
    graph = StateGraph(RunState)
    for node in _FLOW:
        add_node(graph, runtime, node.__name__, node)
    graph.add_edge(START, "observe")
    add_edges(graph, {node.__name__: [*following, "finish"] for node, following in _FLOW.items()})
    return graph.compile(name="execute")
