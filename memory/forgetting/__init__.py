"""Deletes part or all of a user's memory, with everything that was derived from it.

`selection` says what to forget, `plan` finds it, and `preview` describes it to the user. `forgetter` then deletes it,
using `browser_data` for the files outside the database. To purge is to remove what deleted rows leave behind on disk.
"""
