"""The `execute` subgraph. Each action is one pass round this loop, so each is checkpointed and shown in Studio:

observe -> check -> decide -> guard -> act -> verify -> detect_loop -> observe
"""

from typing import Any

from langgraph.channels import EphemeralValue
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from asusual.graphs.common.node import NodeFunction
from asusual.graphs.common.wiring import add_nodes
from asusual.graphs.execute.act import act, approve, confirm, guard, verify
from asusual.graphs.execute.decide import check, decide, detect_loop, observe
from asusual.graphs.execute.hand_over import hand_over
from asusual.graphs.runtime import AgentRuntime
from asusual.graphs.state import ExecuteState, RunChannels, RunContext

# Each node's destinations, the default first.
_FLOW: dict[NodeFunction, tuple[str, ...]] = {
    observe: ("check",),
    check: ("decide",),
    decide: ("guard", "hand_over", END),
    guard: ("act", "approve"),
    act: ("verify",),
    verify: ("detect_loop", "confirm"),
    detect_loop: ("observe", END),
    # These three only wait for the user, because a node that is resumed runs again from its top.
    hand_over: ("observe",),
    approve: ("observe",),
    confirm: ("verify",),
}


def build_execute_graph(runtime: AgentRuntime) -> CompiledStateGraph[Any, Any, Any, Any]:
    graph = StateGraph(ExecuteState, context_schema=RunContext, input_schema=RunChannels)
    add_nodes(graph, runtime, _FLOW, is_subgraph=True)
    graph.add_conditional_edges(START, _route_entry, ["observe", "hand_over", "approve", "confirm"])
    compiled = graph.compile(name="execute")
    # In stored format 1 the guard's node is called `assess`. A run that stopped just before it starts the pass again.
    compiled.channels["branch:to:assess"] = EphemeralValue(Any, guard=False)
    compiled.nodes["observe"].triggers.append("branch:to:assess")
    return compiled.validate()


def _route_entry(state: Any) -> str:
    return state.get("cursor", {}).get("reenter_at") or "observe"
