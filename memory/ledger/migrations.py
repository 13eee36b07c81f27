"""Brings a ledger of an earlier format up to the current one.

A migration reads and writes plain JSON, so that it stays true as the models change. What was learned needs none:
see `METHOD` in `memory/learning.py`.
"""

import json
from contextlib import suppress

from asusual.memory.ledger.database import FORMAT, Database


def migrate(database: Database, found: int) -> None:
    """Call it in the transaction that also records the new format."""
    for older in range(found, FORMAT):
        _MIGRATIONS[older](database)


def _add_originals_to_edits(database: Database) -> None:
    """Format 1 tied an edit to its habit by id alone, and an id may change when the habit is learned again."""
    stored = database.rows("SELECT habits FROM sites WHERE habits IS NOT NULL")
    learned = {habit["id"]: habit for (habits,) in stored for habit in json.loads(habits)}
    for kind, id, data in database.rows("SELECT kind, id, data FROM records WHERE kind IN ('edit', 'hidden')"):
        if habit := learned.get(id):
            original = {name: habit.get(name) for name in ("id", "kind", "key", "op", "value", "site", "via")}
            with suppress(ValueError):  # a damaged row must not keep the ledger shut
                changed = json.dumps(json.loads(data) | {"original": original})
                database.change("UPDATE records SET data = ? WHERE kind = ? AND id = ?", (changed, kind, id))


def _from_format_1(database: Database) -> None:
    _add_originals_to_edits(database)
    database.change("ALTER TABLE sites ADD COLUMN skills TEXT")


_MIGRATIONS = {1: _from_format_1}
