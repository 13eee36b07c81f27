"""Searches a user's history by meaning, by words and by time.

`history_search.HistorySearch` is the entry point. A request is first parsed: `date_phrases` and `time_expressions` find
the time that it names, `back_references` decides whether it refers to a past page, and `page_reference` says which.
Four searches then build on `hybrid_search`:

- `episodes` ranks the episodes for a request.
- `page_finder` finds the exact page meant by "the lamp I saw on Monday", among the `visited_pages`.
- `questions` answers "what did I order in November?".
- `trails` returns episodes with all their events.

A time phrase can have several interpretations, which are listed likeliest first. An activity is what the user did on a
page: purchase, keep, search, review or book. An anchor is another event by which the user dates a page.
"""
