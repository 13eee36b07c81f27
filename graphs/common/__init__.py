"""What the nodes of the agent graph share.

- `node`: `NodeContext`, which every node function takes, and the time budget.
- `wiring`: turns node functions into LangGraph nodes and edges.
- `situation`: the copies of a run that roles are given, and calls to the checker.
- `browser`: opens a run's browser, and restores it after a pause or a crash.
- `interrupts` and `reply_classifier`: pause for the user and read the reply.
- `skills`: tracks the replay of a skill, and learns one from a finished run.
"""
