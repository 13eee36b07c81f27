"""Writes an eval's `summary.json` and `report.html`. `writer` renders the Jinja templates in this folder."""
