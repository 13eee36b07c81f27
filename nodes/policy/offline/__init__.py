"""The policy that needs no model.

`policy.RulePolicy` deals with `obstacles`, and then passes the current plan step to its handler in `steps/`. The
handlers use `controls/` to find a page's controls by role and label, and `site_notes` for what the history knows.

Candidate actions are generated lazily, best first. Each decision takes the first one that has not been tried for the
same *purpose*, a short description such as "search for kettles" (see `turn.Attempts`). A *facet* is a category or
filter of the site whose label is made of words of the subject.
"""
