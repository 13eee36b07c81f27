"""The graphs that `langgraph.json` lists. The server brings its own checkpointer."""

from asusual.graphs.agent import build_hosted
from asusual.graphs.hosted import HostedGraph
from asusual.graphs.ingest import build_ingest
from asusual.graphs.runtime import Runtime

runtime = Runtime()

agent = build_hosted(runtime)
ingest = HostedGraph.of(build_ingest(runtime))
