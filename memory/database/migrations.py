"""Brings a ledger of an earlier format up to the current one.

A migration reads and writes plain JSON, so that it stays true as the models change. What was learned needs none:
see `METHOD` in `memory/learning/learner.py`.
"""

import json
from contextlib import suppress

from asusual.memory.database.engine import SCHEMA_VERSION, DatabaseEngine


def migrate(database: DatabaseEngine, found: int) -> None:
    """Call it in the transaction that also records the new format."""
    for older in range(found, SCHEMA_VERSION):
        _MIGRATIONS[older](database)


def _add_originals_to_edits(database: DatabaseEngine) -> None:
    """Format 1 tied an edit to its habit by id alone, and an id may change when the habit is learned again."""
    stored = database.query("SELECT habits FROM sites WHERE habits IS NOT NULL")
    learned = {habit["id"]: habit for (habits,) in stored for habit in json.loads(habits)}
    for kind, id, data in database.query("SELECT kind, id, data FROM records WHERE kind IN ('edit', 'hidden')"):
        if habit := learned.get(id):
            original = {name: habit.get(name) for name in ("id", "kind", "key", "op", "value", "site", "via")}
            with suppress(ValueError):  # a damaged row must not keep the ledger shut
                changed = json.dumps(json.loads(data) | {"original": original})
                database.execute("UPDATE records SET data = ? WHERE kind = ? AND id = ?", (changed, kind, id))


def _migrate_from_v1(database: DatabaseEngine) -> None:
    _add_originals_to_edits(database)
    database.execute("ALTER TABLE sites ADD COLUMN skills TEXT")


_MIGRATIONS = {1: _migrate_from_v1}
