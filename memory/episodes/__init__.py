"""Groups events into episodes, the unit that recall searches.

`segments` splits events into segments: activity on one site, in one session, about one search. `grouping` joins the
segments that share a goal into an episode. `event_text` gives the text and the search terms of an event.
"""
