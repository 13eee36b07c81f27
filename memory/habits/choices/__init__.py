"""Finds what the user chose on a site, as opposed to what the site did by itself.

In order: `page_views` joins each recorded action (a `ControlUse`, from `controls`) with the URL change that it caused.
`url_hints` learns where the site keeps its search text. `parameters`, helped by `refinements`, decides which URL
parameters are choices. `defaults` finds the values that the site sets unasked. `final_choices` reduces each segment to
the choices that stood at its end, and `catalogue` gives each choice its best label.

A *timeline* is one segment's page views, interleaved with the actions that left no trace in a URL.
"""
