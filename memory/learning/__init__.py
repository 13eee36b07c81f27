"""Derives episodes, habits and skills from the stored events.

`learner` does this offline, and `quarantine` lets it skip the sessions that it fails on. If there is a chat model,
`descriptions` plans the calls that add titles, labels and attributes, and `model_calls` makes them within a budget.
"""
