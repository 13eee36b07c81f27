"""The types, settings and helpers that every other package builds on. It imports from none of them.

- Memory: `events`, `history`, `habits`, `skills`, `documents` and `feedback`.
- A run: `constraints` (what a request means), `execution` (plans and steps), `page`, `report`, `results` and
  `failures`.
- `roles`: the protocols of the parts that can be swapped.
- `settings`, `errors` and `users`.
- `runs`, `text`, `web` and `utils`: internal helpers.

The docstrings of the types that the roles use become `docs/types.md`. Run `make reference` after changing one.
"""
