"""Deletes part or all of a user's memory, with everything that was derived from it.

`selection` says what to forget. `forgetter` finds and deletes it, using `preview` to describe it beforehand and
`browser_data` for the files outside the database. To purge is to remove what deleted rows leave behind on disk.
"""
