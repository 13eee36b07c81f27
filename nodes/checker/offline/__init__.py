"""The parts of the offline checker, which `checker.rules` combines.

Each `check_*` function looks at one kind of evidence and returns a `signal.CheckSignal`, or None if that evidence says
nothing about the constraint.

- `labels`, `item_fields`, `submission`: match labels, read an item's values, and tell what reached the site.
- `controls`, `sort_order`, `lists`: the filters and the sort order of a list.
- `subject`, `current_item`: whether a list or an item is what the user asked for.
- `site_and_page`, `terminal_actions`, `skills`, `policy_quotes`: the remaining kinds of check.

The subject is the thing that the request is about ("kettle"). The current item is the one that the run has opened or is
about to act on. A terminal action is what the user wants done with it ("add to cart").
"""
