"""Reads the search text and the choices (sort order, filters, mode, location) out of any site's URLs, and edits them.

`parsing.parse_url` is the entry point. `splitting` cuts a URL into *cells* (path segments and `name=value` pairs).
`packed_values`, `path_choices` and `filter_builders` find the *parts* in them, one for each thing that the URL says.
`param_uses` classifies each part, `readable_values` normalises its value, and `clarity` rates how surely it is a
choice. `editing` writes a remembered choice into another URL.

A *choice group* is a set of values that replace one another, such as a site's sort orders; they are each other's
*rivals*. *Plumbing* is a parameter that a page needs but the user does not choose, such as an item's id.
"""
