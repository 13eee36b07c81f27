"""The agent graph. A run usually takes this path:

    begin -> retrieve -> extract -> plan -> review -> execute -> terminate -> finish

`extract` can search again or `ask` the user, `terminate` can have the run planned again, and `execute` returns to
`retrieve` when a page asks for something new. A research request branches off after `extract`.
"""

from operator import attrgetter
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.graph import END
from langgraph.types import Checkpointer

from asusual.graphs.agent.finish import finish, terminate
from asusual.graphs.agent.plan import plan, review
from asusual.graphs.agent.resolve import ask
from asusual.graphs.agent.resolve_graph import RESOLVE_FLOW, builder_with_begin_node
from asusual.graphs.common.node import CompiledGraph, GraphBuilder, NodeFunction, current_run_options
from asusual.graphs.common.wiring import add_nodes, as_runnable
from asusual.graphs.execute import custom_executor
from asusual.graphs.execute.graph import build_execute_graph
from asusual.graphs.hosting.conversation import update_captured_messages
from asusual.graphs.hosting.edits import is_state_edited
from asusual.graphs.hosting.evidence_summary import RETRIEVED_CHANNEL, RetrievedChannel
from asusual.graphs.hosting.hosted_graph import HostedGraph
from asusual.graphs.research.flow import RESEARCH_FLOW
from asusual.graphs.runtime import AgentRuntime
from asusual.graphs.state import AgentGraphOutput

# Each node's destinations, the default first.
_FLOW: dict[NodeFunction, tuple[str, ...]] = {
    **RESOLVE_FLOW,  # retrieve and extract
    ask: ("retrieve", "ask"),
    plan: ("review",),
    review: ("execute", "review"),
    terminate: ("finish", "plan", "write"),
    finish: (END,),
}


def build_agent_graph(runtime: AgentRuntime) -> GraphBuilder:
    """Returns the graph, not yet compiled."""
    graph = builder_with_begin_node(runtime, AgentGraphOutput, attrgetter("roles"))
    add_nodes(graph, runtime, _FLOW | RESEARCH_FLOW)
    graph.add_node("execute", _build_execute_node(runtime))
    return graph.add_conditional_edges("execute", _route_after_execute, ["terminate", "retrieve", "execute"])


def build_hosted_graph(runtime: AgentRuntime, checkpointer: Checkpointer = None) -> CompiledGraph:
    """Returns the compiled graph for a host to drive: a parent graph, a LangGraph server or the caller's own code."""
    # Loading the roles blocks. A resumed run skips `begin`, and `execute` would then load them on the host's own loop.
    _ = runtime.roles
    runtime.close_at_exit()
    graph = build_agent_graph(runtime)
    graph.channels[RETRIEVED_CHANNEL] = RetrievedChannel(runtime.stores)
    return HostedGraph.of(graph.compile(checkpointer=checkpointer, name="asusual"))


def _build_execute_node(runtime: AgentRuntime) -> Runnable[Any, Any]:
    """Returns the `execute` node, which runs either the subgraph or an executor that the user swapped in."""
    subgraph = build_execute_graph(runtime)
    swapped_executor = as_runnable(runtime, custom_executor.execute, ("terminate",))

    def choose(state: Any) -> Runnable[Any, Any]:
        update_captured_messages(state)
        if is_state_edited(state):  # a paused subgraph would resume without seeing the edit
            return RunnableLambda(lambda _: {})
        return swapped_executor if runtime.for_assistant(current_run_options().assistant).roles.executor else subgraph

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
    # The subgraph exits before each pause, to update this graph's state, and is then entered again to wait.
    if cursor.get("reenter_at") or cursor.get("next") == "execute":
        return "execute"
    return "terminate"
