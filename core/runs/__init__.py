"""A run's state, and the functions that read it. Nothing here depends on LangGraph.

- `inputs` and `replies`: validate what the user gives a new run and a paused one.
- `state` and `research_state`: the `Run` that the graph's nodes change.
- `trails` and `task_checks`: look-ups and check ids that the roles share.
- `usage`: counts model calls and collects notices.
- `result_builder` and `site_changes`: turn a `Run` into a `RunResult`.
"""
