"""The `execute` subgraph, which carries out a plan in the browser. `graph.py` wires it.

- `decide`: the nodes that observe the page and choose an action.
- `act`: the nodes that take the action, which are thin wrappers around `pipeline`.
- `pipeline`: the stages through which every action passes.
- `approvals`: asks for the user's approval, and binds it to one action and amount.
- `hand_over`: lets the user deal with a login or a bot wall.
- `custom_executor`: runs a swapped-in executor in place of the subgraph.

The *pending* action is the one between `decide` and `verify`. The *journal* is the database's record of the changes
that a run has begun: it survives a crash, so that none is made twice. A *bill* is the priced rows of a checkout page.
"""
