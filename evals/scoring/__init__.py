"""Turns saved traces into scores and metrics, by code. Nothing here runs the agent or calls a model.

For one trial, `analysis` derives the facts from its trace, using `matching` (constraints against gold) and `outcome`
(the site's state against the task's checks). `scorers` turns those facts into *scores*, and `attribution` assigns a
failure to a stage and a role. `summary` pools the scores of all trials into *metrics*, with intervals from `stats`.
`metrics.toml` describes each metric.
"""
