"""The one source of truth for a user's memory, and the only package that speaks SQL."""

from collections.abc import Sequence

from asusual.core.events import Event
from asusual.memory.database.engine import TABLE_NAMES, DatabaseEngine
from asusual.memory.database.episodes import EpisodeTable
from asusual.memory.database.events import EventTable
from asusual.memory.database.records import RecordTable
from asusual.memory.database.sites import SiteTable


class UserDatabase:
    """`events` and `records` are what the user gave; `episodes` and `sites` can be learned again from them."""

    def __init__(self, database: DatabaseEngine) -> None:
        self.events = EventTable(database)
        self.episodes = EpisodeTable(database)
        self.sites = SiteTable(database)
        self.records = RecordTable(database)
        self.checkpoints = database.checkpoints
        self.transaction = database.transaction
        self.lock = database.lock
        self.purge_deleted = database.purge_deleted
        self.close = database.close
        self.engine = database

    def meta(self) -> dict[str, str]:
        return dict(self.engine.query("SELECT name, value FROM meta"))

    def set_meta(self, **values: str) -> None:
        self.engine.execute_many(
            "INSERT INTO meta VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value", values.items()
        )

    def is_empty(self) -> bool:
        return not (self.events.count() or self.records.kinds())

    def clear(self) -> None:
        """Deletes all that the user gave, and all that was learned from it, without reading any."""
        with self.transaction():
            for table in TABLE_NAMES:
                if table != "meta":
                    self.engine.execute(f"DELETE FROM {table}")

    def update_events(self, events: Sequence[Event]) -> None:
        """Stores new versions of events, to be learned from again. Call it in a transaction, under the learn lock."""
        if events:
            self.drop_episodes_of([event.id for event in events])
            self.events.replace(events)
            self.sites.mark_stale(event.site for event in events if event.site)

    def drop_episodes_of(self, event_ids: Sequence[str]) -> None:
        """All their events are then unlearned."""
        episodes = self.events.episode_ids_of(event_ids)
        for stored in self.episodes.by_id(episodes):
            self.events.assign_episode(stored.episode.event_ids, None)
        self.episodes.delete(episodes)

    def clear_learned(self) -> None:
        with self.transaction():
            self.engine.execute("DELETE FROM episodes")
            self.engine.execute("DELETE FROM sites")
            self.engine.execute("UPDATE events SET episode = NULL WHERE episode IS NOT NULL")
