"""The terminator: judges whether a run is done, should go on, or has to give up.

`offline` makes the judgement and writes the answer. `model` wraps it, and only puts a finished run's answer into the
caller's schema.
"""
