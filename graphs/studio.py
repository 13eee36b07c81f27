"""The graphs that `langgraph.json` lists. The server brings its own checkpointer."""

import atexit

from asusual.graphs.agent import build_agent
from asusual.graphs.ingest import build_ingest
from asusual.graphs.runtime import Runtime

runtime = Runtime()
atexit.register(runtime.close)

agent = build_agent(runtime).compile(name="asusual")
ingest = build_ingest(runtime)
