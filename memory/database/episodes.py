"""The episodes, each with its words and its vector, so that an index can be rebuilt without embedding again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from asusual.core.history import Episode
from asusual.memory.database.engine import DatabaseEngine, query_by_keys, to_micros
from asusual.tools.embedder import Vectors

MAX_EPISODE_MICROS = 12 * 3600 * 10**6
"""In microseconds. The bound lets one index find the episodes that overlap a time."""
# Chroma takes at most 5,461 vectors at a time.
_PAGE_SIZE = 5000
_SELECT = "SELECT id, start, finish, titled, summary, vector, words, data FROM episodes"


@dataclass
class StoredEpisode:
    id: str
    start: int
    finish: int
    has_model_title: bool
    """A model wrote its title."""
    summary: str
    """The text that was embedded."""
    vector: bytes
    words: str
    data: str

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
    def __init__(self, database: DatabaseEngine) -> None:
        self._database = database
        self.search_episodes = database.search_episodes
        self.newest_with_terms = database.newest_with_terms
        self.document_frequency = database.document_frequency

    def insert(self, episodes: Sequence[StoredEpisode]) -> None:
        """Call it in a transaction. Numbers only rise, so an index can ask for what is new."""
        last = self.last_seq()
        self._database.execute_many(
            "INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                (seq, it.id, it.start, it.finish, int(it.has_model_title), it.summary, it.vector, it.words, it.data)
                for seq, it in enumerate(episodes, last + 1)
            ],
        )
        self._database.execute(
            "INSERT INTO meta VALUES ('episodes', ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            (str(last + len(episodes)),),
        )

    def delete(self, ids: Iterable[str]) -> None:
        self._database.execute_many("DELETE FROM episodes WHERE id = ?", [(id,) for id in ids])

    def by_id(self, ids: Iterable[str]) -> list[StoredEpisode]:
        found = query_by_keys(self._database, _SELECT + " WHERE id IN ({})", list(dict.fromkeys(ids)))
        return [StoredEpisode(*row) for row in found]

    def overlapping(self, start: int, end: int, limit: int = 2**62) -> list[StoredEpisode]:
        """The episodes that overlap a time, newest first."""
        found = self._database.query(
            _SELECT + " WHERE start BETWEEN ? AND ? AND finish >= ? ORDER BY start DESC LIMIT ?",
            (start - MAX_EPISODE_MICROS, end, start, limit),
        )
        return [StoredEpisode(*row) for row in found]

    def newest(self, limit: int) -> list[StoredEpisode]:
        return self.overlapping(-(2**61), 2**61, limit)

    def count(self) -> int:
        return int(self._database.query("SELECT COUNT(*) FROM episodes")[0][0])

    def last_seq(self) -> int:
        found = self._database.query("SELECT value FROM meta WHERE name = 'episodes'")
        return int(found[0][0]) if found else 0

    def vectors(self, after: int = 0) -> Iterator[tuple[list[str], Vectors]]:
        """Pages of ids and vectors, of the episodes numbered above `after`."""
        sql = "SELECT seq, id, vector FROM episodes WHERE seq > ? ORDER BY seq LIMIT ?"
        while page := self._database.query(sql, (after, _PAGE_SIZE)):
            yield [row[1] for row in page], stack_vectors([row[2] for row in page])
            after = page[-1][0]
