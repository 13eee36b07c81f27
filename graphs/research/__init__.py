"""The branch of the agent graph that writes a report with sources. `flow.py` wires it.

- `plan`: `plan_research` and `review_research` settle what to search for and how to write.
- `sources`: `search`, `read` and `browse` gather the sources.
- `write`: `write` drafts the report, and `fact_check` tests it against the sources.
- `resources`: the models and documents that these nodes use.

A *research action* is a plan step that says how to write the report, such as what to cover. It is no browser action.
"""
