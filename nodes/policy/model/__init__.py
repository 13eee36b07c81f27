"""The policies that ask a chat model.

`policy.ModelPolicy` first tries skill replay and `shortcuts`, which need no call. Otherwise it builds a `prompt`,
turns the model's `reply` into actions, and hands them out one per decision as a `batch`. `browser_use` lets
browser-use's Agent supply the reply instead.
"""
