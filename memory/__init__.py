"""A user's long-term memory: their browsing history, and the episodes, habits and skills learned from it.

`store.UserStore` is the entry point, and `store_registry` opens one for each user. Data passes through the packages in
this order:

- `importers` read history files into events, and `ingestion` redacts, deduplicates and stores them in `database`.
- `learning` derives `episodes`, `habits` and `skills` from the events, with the help of `urls` and `things`.
- `recall` searches the episodes, through `index` and the database's full-text search.

Beside these, `profile` holds the user's edits, `documents` their papers and notes, and `runs` the agent's saved runs.
`forgetting` deletes from all of them.
"""
