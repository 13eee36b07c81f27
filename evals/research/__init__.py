"""The research suite, which measures whether reports cite their sources correctly and follow the user's actions.

`suite` runs each request of a `dataset` against a local `scholar_server`. `judge` has a model grade each report, and
`scoring` turns the grades into metrics. An *action* here is an instruction for the report, which the user can tick or
untick in the plan. A *personal* action is one that was proposed because of the user's profile.
"""
