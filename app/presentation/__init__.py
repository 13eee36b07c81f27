"""Wording and display logic that the command line and the web UI share."""
