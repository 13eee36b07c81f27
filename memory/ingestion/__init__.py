"""Stores events in a user's database, whether they come from `memory.importers`, a recording or the host app.

`event_writer` runs the pipeline. It drops events on `excluded_sites`, truncates long fields (`field_limits`), removes
secrets (`redaction`), gives each event an id and skips duplicates (`event_keys`). It then saves `screenshots`, notes
the new rows in the `import_log` so that the import can be undone, and marks returned purchases (`refunds`).
"""
