"""The main graph. `graph.py` wires it, and the nodes are in these modules, in the order of a run:

- `begin`: validates the input and creates the run.
- `resolve`: `retrieve`, `extract` and `ask` turn the request into an intent and constraints.
- `plan`: `plan` and `review` settle the steps, which the `execute` subgraph then carries out.
- `finish`: `terminate` judges the run, and `finish` saves its result.

`resolve_graph` is the same graph up to `extract`. `resolution` copies the extractor's result into the run, and
`statements` saves the preferences that a request states.
"""
