"""`asusual bench browser`: compares the time and prompt size of asusual's steps and runs with browser-use's.

Both sides use a scripted model, so only their own overhead is timed. `measure` runs the comparison, and `agent_runs`
times whole runs through `Agent`.
"""
