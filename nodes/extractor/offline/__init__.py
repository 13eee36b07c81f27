"""Extraction without a model. `extractor` parses the request by rule and then, sharing one `context`, runs:

1. `site_and_page`, which resolves where the task is to be done.
2. `slots`, which fills the preferences that the request alludes to, from habits or through `slot_filling`.
3. `unspoken_habits`, which adds the habits that the request does not mention.

`skills` and `deferring` wrap that extractor. A *slot* here is a preference with no value yet, such as "my usual size".
In `skills`, a slot is a parameter of a skill.
"""
