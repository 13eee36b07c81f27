"""Prints runs, research reports, imports and documents to the terminal."""
