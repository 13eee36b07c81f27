"""Finds the skill that a request calls for, and the values for its slots, without a model.

`extractors` is the entry point. A skill saved from a run or a demonstration has a wording, and is matched by
`by_wording`. A skill learned from the history has none, and is matched by `by_meaning`, using `lexicon` and
`slot_values`. `obstacles` explains why a skill that seems to be meant cannot be used.
"""
