"""Shared machinery for histories that consist of rows.

`csv_files` and `json_files` split a file into rows and find its format, and `rows` converts them to events. The other
modules are helpers for the formats: `fields` finds columns by name and `columns` by content, while `timestamps`,
`date_order` and `prices` parse values.
"""
