"""Support for a host that drives the graph: a parent graph, a LangGraph server or Studio.

- `hosted_graph`: the compiled graph's class, which adapts interrupts and streams.
- `identity`: decides whose run it is, from the server's authentication.
- `conversation`: chat messages in and out, and the run that a follow-up refers to.
- `edits`: restarts a run whose state the host has edited.
- `forks`: detects a replayed checkpoint, and keeps forks from repeating a change.
- `evidence_summary`: shows what was retrieved, without checkpointing the user's history.

A *fork* is a run that continues from an old checkpoint of another. A run and its forks are a *family*.
"""
