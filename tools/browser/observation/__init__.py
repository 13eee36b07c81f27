"""Reads pages.

`settling` waits until a page has stopped changing, and `observer` then turns it into a `Page`. `bot_walls` detects
pages that block automated visitors, and `pdf` presents a PDF as a page.
"""
