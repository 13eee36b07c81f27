"""Estimates the value of an open slot from the user's events, where no habit has been counted for it.

1. `observations` selects and weights the relevant events.
2. `attributes`, `numbers` and `phrases` each find candidate values in them.
3. `candidates` turns each candidate's signals (its features) into a confidence.
4. `filler`, the entry point, decides whether to assume the best value or only to offer it.
"""
