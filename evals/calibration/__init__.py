"""Calibrates the confidence that the offline extractor gives a value that it infers from a user's events.

`histories` reads the labelled histories. `measure` fits the confidence's weights on `fitting.txt`, and measures on
`held_out.txt` how often a value of a given confidence is right.
"""
