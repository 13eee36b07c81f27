"""The LangGraph graphs, which connect the roles in `asusual.nodes`. Start reading at `agent/graph.py`.

- `agent`: the main graph, from a request to a result.
- `execute`: its subgraph, which works the browser one action at a time.
- `research`: its branch for requests that are answered with a report.
- `ingest`: a separate graph, which imports a history.
- `common`: what the nodes share. `common/node.py` defines what a node is.
- `hosting`: support for running inside another graph or on a LangGraph server.
- `state`: the graphs' input, output and channels.
- `runtime`, `roles` and `resolving_roles`: the settings, memory, browsers and roles that all runs share.
- `studio`: the compiled graphs that `langgraph.json` lists.

A *host* is whatever drives the compiled graph in place of `Agent`: a parent graph, a LangGraph server or the caller's
own code.

Each node's docstring says which fields of the `Run` (`core/runs/state.py`) it reads and writes. Any node may also end
the run by setting `judgement`, and add to `meter`.
"""
