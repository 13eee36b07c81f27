"""The parts of a research run, which writes a cited report for the user. `graphs.research` connects them.

1. `model.planning` proposes a plan, and `plan_steps` applies the user's edits to it.
2. `query_privacy` withholds search terms that would reveal the user's profile.
3. `sources` turns papers, passages and pages into sources.
4. `model.writing` drafts the report, and `model.fact_checking` keeps only what the sources support.
5. `rendering` formats the report as Markdown and HTML.

An action here is not a browser action. It is an instruction for the report, such as "Compare with my own method", which
the user can select in the plan.
"""
