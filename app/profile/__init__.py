"""The user's own view of their habits and skills, and their edits to them.

`editor` and `skills` make the edits, `feedback` turns the rating of a run into edits, and `ranking` orders and searches
the habits for display.
"""
