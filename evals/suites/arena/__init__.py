"""The `arena` suite: AdaptArena's design on the bundled shop, forum and route planner. Seeded and model-labelled.

1. `seed_data` describes the three apps' contents and URLs.
2. `personas` defines ten users, each with a value for every preference type ("sort", "brand", "travel mode"...).
3. `histories` generates a persona's browsing history out of `sessions`.
4. `task_builder` builds a task on that history, with a request worded from `templates`.
5. `suite` enumerates the tasks and samples them.

A task's kind is `single` or `dual` (it alludes to one or two preferences), `one-hop` or `two-hop` (it goes back to a
page, described directly or through another event), `drift` (the preference has changed) or `unanswerable`.
"""
