"""The model calls of a research run: `planning`, `writing` and `fact_checking`, with the `prompt_sections` they share.

Prompts and replies refer to things by short ids: `s1` is a source, `a1` an action, `t1` a sentence and `e1` a profile
entry. A `share` parameter scales a prompt's character budgets, so that it can be shrunk to fit the model.
"""
