"""The policies, which choose the next action for the current step of the plan.

`offline/` decides by rules, and `model/` asks a chat model. Both replay skills with `skills/` and build their
actions with `actions`. A policy only proposes: the guard clears an action and the checker says whether a constraint
is met.
"""
