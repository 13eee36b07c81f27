"""The user's own changes to their profile of habits and skills.

`habit_edits` stores edits and applies them over the learned habits. `statements` turns stated preferences into habits.
`change_log` records every change so that it can be undone, and `diff` describes it in words.
"""
