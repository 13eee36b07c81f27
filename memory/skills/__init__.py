"""Builds and stores skills: replayable steps for one task on one site, with slots for the values that vary.

A skill comes from the user's history (`from_history`), from a verified run (`from_run`), or from one demonstration
(`from_demonstration`). `store` keeps skills and the user's edits to them, and `forgetting` finds those to delete.

Learning from history goes in this order. `page_visits` turns events into visits to pages. `change_routines` and
`view_routines` group the visits into *routines*, which are tasks that the user repeats; each repetition is an
*occurrence*. `navigation`, `url_templates` and `alignment` turn what the occurrences share into steps and what varies
into slots, and `routines` names the result.
"""
