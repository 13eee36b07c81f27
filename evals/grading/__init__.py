"""Grading by a model, for runs whose outcome code cannot check.

`judge` grades one trace. `agreement` runs the judge on traces whose outcome is known, to measure its reliability.
"""
