"""Finds the controls on a page that search, filter and sort, and the actions that use them.

`choices` gives all widgets one interface. `filters`, `sorting` and `search_box` match controls to what is wanted,
and `apply` orders the candidate actions for a constraint.
"""
