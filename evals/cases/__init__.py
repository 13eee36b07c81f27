"""Model-labelled cases that score the guard, verifier, loop detector and checker, with no browser or history.

Each of those roles has a module of cases, built with `page_builder` or `run_builder`. `suite` presents the cases as
eval tasks and runs a role on them. `guard_pages.jsonl` has whole pages for `asusual bench guard`.
"""

# Labels that the scorers use too. They are here so that scoring does not have to import the roles.
NO_LOOP = "no loop"
HOLDS, DOES_NOT_HOLD = "holds", "does not hold"
