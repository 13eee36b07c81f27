"""The episodes table. It stores each episode's vector, so that an index can be rebuilt without embedding again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from asusual.core.history import Episode
from asusual.memory.database.engine import DatabaseEngine, query_by_keys, to_micros
from asusual.tools.embedder import Vectors

MAX_EPISODE_MICROS = 12 * 3600 * 10**6
"""An upper bound on an episode's duration, so that the index on `start` alone can find overlapping episodes."""
# Chroma takes at most 5,461 vectors at a time.
_PAGE_SIZE = 5000
_SELECT = "SELECT id, start, finish, titled, summary, vector, words, data FROM episodes"


@dataclass
class StoredEpisode:
    """A row of the table. Times are in microseconds."""

    id: str
    start: int
    finish: int
    has_model_title: bool
    summary: str
    """The text that was embedded."""
    vector: bytes
    words: str
    """The index terms, separated by spaces."""
    data: str
    """The `Episode` as JSON."""

    @classmethod
    def of(cls, episode: Episode, summary: str, vector: bytes, words: str) -> "StoredEpisode":
        start, finish = to_micros(episode.start), to_micros(episode.end)
        return cls(episode.id, start, finish, False, summary, vector, words, episode.model_dump_json())

    @cached_property
    def episode(self) -> Episode:
        return Episode.model_validate_json(self.data)


def stack_vectors(vectors: Sequence[bytes]) -> Vectors:
    import numpy as np  # slow to import, and most commands read no vector

    return np.frombuffer(b"".join(vectors), dtype=np.float32).reshape(len(vectors), -1)


class EpisodeTable:
    def __init__(self, engine: DatabaseEngine) -> None:
        self._engine = engine
        self.search_episodes = engine.search_episodes
        self.newest_with_terms = engine.newest_with_terms
        self.document_frequency = engine.document_frequency

    def insert(self, episodes: Sequence[StoredEpisode]) -> None:
        """Inserts episodes. Call it in a transaction.

        Sequence numbers are never reused, so an index can ask for the episodes added since it last synced.
        """
        last = self.last_seq()
        self._engine.execute_many(
            "INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                (
                    seq,
                    row.id,
                    row.start,
                    row.finish,
                    int(row.has_model_title),
                    row.summary,
                    row.vector,
                    row.words,
                    row.data,
                )
                for seq, row in enumerate(episodes, last + 1)
            ],
        )
        self._engine.execute(
            "INSERT INTO meta VALUES ('episodes', ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            (str(last + len(episodes)),),
        )

    def delete(self, ids: Iterable[str]) -> None:
        self._engine.execute_many("DELETE FROM episodes WHERE id = ?", [(episode_id,) for episode_id in ids])

    def by_id(self, ids: Iterable[str]) -> list[StoredEpisode]:
        rows = query_by_keys(self._engine, _SELECT + " WHERE id IN ({})", list(dict.fromkeys(ids)))
        return [StoredEpisode(*row) for row in rows]

    def overlapping(self, start: int, end: int, limit: int = 2**62) -> list[StoredEpisode]:
        """Returns the episodes that overlap a time range, newest first."""
        rows = self._engine.query(
            _SELECT + " WHERE start BETWEEN ? AND ? AND finish >= ? ORDER BY start DESC LIMIT ?",
            (start - MAX_EPISODE_MICROS, end, start, limit),
        )
        return [StoredEpisode(*row) for row in rows]

    def newest(self, limit: int) -> list[StoredEpisode]:
        return self.overlapping(-(2**61), 2**61, limit)

    def count(self) -> int:
        return int(self._engine.query("SELECT COUNT(*) FROM episodes")[0][0])

    def last_seq(self) -> int:
        rows = self._engine.query("SELECT value FROM meta WHERE name = 'episodes'")
        return int(rows[0][0]) if rows else 0

    def vectors(self, after: int = 0) -> Iterator[tuple[list[str], Vectors]]:
        """Yields batches of ids and vectors for the episodes whose sequence number is above `after`."""
        sql = "SELECT seq, id, vector FROM episodes WHERE seq > ? ORDER BY seq LIMIT ?"
        while page := self._engine.query(sql, (after, _PAGE_SIZE)):
            yield [row[1] for row in page], stack_vectors([row[2] for row in page])
            after = page[-1][0]
