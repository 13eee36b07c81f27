"""The graphs that `langgraph.json` lists, for Studio and the LangGraph server, which supplies the checkpointer."""

from asusual.graphs.agent.graph import build_hosted_graph
from asusual.graphs.hosting.hosted_graph import HostedGraph
from asusual.graphs.ingest import build_ingest_graph
from asusual.graphs.runtime import AgentRuntime

runtime = AgentRuntime()

agent = build_hosted_graph(runtime)
ingest = HostedGraph.of(build_ingest_graph(runtime))
