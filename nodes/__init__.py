"""The default implementation of each role in `core/roles.py`, one module or package per role.

A role takes and returns the types of `core/`, and knows nothing of the graph. Where it can use a model, `model` has
the prompt and validates the reply, and `offline` is what runs without one. No role imports another: what they share
is in `common/` and `parsing/`. `review.py` applies a user's edits to a plan, and calls on several roles to do so.
"""
