"""The checker: the only role that decides whether a constraint holds.

Its result for one constraint is a check, which is `met`, `unmet` or `unverified`.

- `rules`: the offline checker. It proves what it can from the structure of the page and the recorded steps.
- `offline`: the parts of the offline checker, one module for each kind of evidence.
- `model`: wraps the offline checker, and asks a model about the rest.
"""
