"""Reads history files and turns them into events. `memory.ingestion` then redacts and stores the events.

To add a history format, start at `registry.py`.

An import goes through these steps:

1. `detect.open_history` lists the files behind a path (`io/`) and identifies each by its content.
2. `tabular/` splits a CSV or JSON file into rows and offers a sample of them to each format in `registry.py`.
3. The matching module in `formats/` or `recordings/` converts the rows to events, or says why a row was skipped.

`source.py` defines the types that these steps share. `browser_profiles.py` finds the histories of installed browsers,
and `watcher.py` notices when a history on disk changes.

A file's *head* is its first 64 KB. A *sample* is its first rows. A *row format* maps the rows of one kind of export to
events, one row at a time, whereas a *recording* is a sequence of steps that has to be read as a whole.
"""
