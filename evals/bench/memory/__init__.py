"""`asusual bench memory`: measures import speed, recall latency and recall quality, beside mem0's speed.

`synthetic_history` generates the events, `measure` runs the benchmark, and `mem0_script` is mem0's side of it.
"""
