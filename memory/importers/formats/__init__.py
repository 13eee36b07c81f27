"""One module for each history format. `importers/registry.py` lists them and explains how to add one.

`browser_databases` and `takeout_html` read file types of their own, so `detect.py` calls them directly.
"""
