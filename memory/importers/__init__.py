"""Readers for the history files that people have. `detect.open_history` picks one by content."""
