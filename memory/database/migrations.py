"""Upgrades a database from an earlier schema version.

Migrations read and write plain JSON, so that they keep working as the models change. Learned data needs no migration:
see `LEARNING_VERSION` in `memory/learning/learner.py`.
"""

import json
from contextlib import suppress

from asusual.memory.database.engine import SCHEMA_VERSION, DatabaseEngine


def migrate(engine: DatabaseEngine, version: int) -> None:
    """Upgrades from `version` to the current schema. Call it in the transaction that records the new version."""
    for older in range(version, SCHEMA_VERSION):
        _MIGRATIONS[older](engine)


def _add_originals_to_edits(engine: DatabaseEngine) -> None:
    """Stores in each edit the habit that it was made to.

    Version 1 linked an edit to its habit by id alone, and an id can change when the habit is learned again.
    """
    stored = engine.query("SELECT habits FROM sites WHERE habits IS NOT NULL")
    learned = {habit["id"]: habit for (habits,) in stored for habit in json.loads(habits)}
    for kind, record_id, data in engine.query("SELECT kind, id, data FROM records WHERE kind IN ('edit', 'hidden')"):
        if habit := learned.get(record_id):
            original = {name: habit.get(name) for name in ("id", "kind", "key", "op", "value", "site", "via")}
            with suppress(ValueError):  # a damaged row must not prevent the database from opening
                changed = json.dumps(json.loads(data) | {"original": original})
                engine.execute("UPDATE records SET data = ? WHERE kind = ? AND id = ?", (changed, kind, record_id))


def _migrate_from_v1(engine: DatabaseEngine) -> None:
    _add_originals_to_edits(engine)
    engine.execute("ALTER TABLE sites ADD COLUMN skills TEXT")


_MIGRATIONS = {1: _migrate_from_v1}
