"""The SQL database that is the source of truth for a user's memory.

`UserDatabase` groups the tables (`events`, `episodes`, `sites`, `records`). They use portable SQL through a
`DatabaseEngine`, which is implemented in `sqlite` and `postgres`.
"""

from collections.abc import Sequence

from asusual.core.events import Event
from asusual.memory.database.engine import TABLE_NAMES, DatabaseEngine
from asusual.memory.database.episodes import EpisodeTable
from asusual.memory.database.events import EventTable
from asusual.memory.database.records import RecordTable
from asusual.memory.database.sites import SiteTable


class UserDatabase:
    """One user's tables.

    `events` and `records` hold primary data. `episodes` and `sites` are derived, and can be learned again.
    """

    def __init__(self, engine: DatabaseEngine) -> None:
        self.events = EventTable(engine)
        self.episodes = EpisodeTable(engine)
        self.sites = SiteTable(engine)
        self.records = RecordTable(engine)
        self.checkpoints = engine.checkpoints
        self.transaction = engine.transaction
        self.lock = engine.lock
        self.purge_deleted = engine.purge_deleted
        self.close = engine.close
        self.engine = engine

    def meta(self) -> dict[str, str]:
        """Returns the database's key-value metadata.

        The "epoch" is a random token that changes whenever data is forgotten or learned afresh, which invalidates the
        index and any model calls in flight. "unshredded" is set while deleted data still has to be purged.
        """
        return dict(self.engine.query("SELECT name, value FROM meta"))

    def set_meta(self, **values: str) -> None:
        self.engine.execute_many(
            "INSERT INTO meta VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value", values.items()
        )

    def is_empty(self) -> bool:
        return not (self.events.count() or self.records.kinds())

    def clear(self) -> None:
        """Deletes everything but the metadata. It reads no rows, so damaged ones cannot stop it."""
        with self.transaction():
            for table in TABLE_NAMES:
                if table != "meta":
                    self.engine.execute(f"DELETE FROM {table}")

    def update_events(self, events: Sequence[Event]) -> None:
        """Replaces stored events and marks them for relearning. Call it in a transaction, under the learn lock."""
        if events:
            self.drop_episodes_of([event.id for event in events])
            self.events.replace(events)
            self.sites.mark_stale(event.site for event in events if event.site)

    def drop_episodes_of(self, event_ids: Sequence[str]) -> None:
        """Deletes the episodes that contain these events, and marks all of those episodes' events as unlearned."""
        episodes = self.events.episode_ids_of(event_ids)
        for stored in self.episodes.by_id(episodes):
            self.events.assign_episode(stored.episode.event_ids, None)
        self.episodes.delete(episodes)

    def clear_learned(self) -> None:
        with self.transaction():
            self.engine.execute("DELETE FROM episodes")
            self.engine.execute("DELETE FROM sites")
            self.engine.execute("UPDATE events SET episode = NULL WHERE episode IS NOT NULL")
