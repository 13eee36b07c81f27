"""Starts, resumes and cancels runs.

`runner` drives the agent graph. `arguments` declares a run's keywords, `graph_inputs` converts them for the graph, and
`checkpointer` saves its checkpoints. `saved_results` reads results back without importing the graph. `move_to_database`
moves a user, paused runs included, from local files to a database server.
"""
