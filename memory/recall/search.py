"""Episodes and single events for a text: candidates from the vector index, FTS5 and the calendar, then one ranking."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from asusual.core.events import Event
from asusual.memory.gist import event_text, stored_terms, wanted_terms
from asusual.memory.index import Index
from asusual.memory.ledger import Ledger
from asusual.memory.ledger.database import to_micros
from asusual.memory.ledger.episodes import StoredEpisode, matrix
from asusual.memory.when import Span
from asusual.tools.embedder import Embedder, Vectors

# From each of the two indexes, at the least.
CANDIDATES = 30
# Those of a time or a site are compared one by one: Chroma is tens of times slower with a filter.
MOST_COMPARED = 3000
# Beside a cosine of 0 to 1. Words decide between pages that mean much the same, and find names and codes.
WORDS_WEIGHT = 0.3
# An episode's vector leaves out its lesser pages. If it has every one of this many words, a title is being quoted,
# and its cosine is taken this much of the way to 1.
QUOTED_WORDS, QUOTED_LIFT = 3, 0.6
# Where the embedder cannot read the script, an episode with all the words is taken to be this near in meaning.
UNREAD_COSINE = 0.7
# A page is about the subject if it has half its words, or comes this near in meaning. A word and a title of its
# kind ("bag", a rucksack's) reach about 0.3, and neighbouring kinds about 0.25: enough among one time's few pages.
LEAST_WORDS, LEAST_COSINE_IN_TIME, LEAST_COSINE = 0.5, 0.29, 0.4
ALIKE = 0.2
"""Pages that score this near the best are as likely to be meant."""
# Events are embedded only when a search needs them, so only the likeliest are.
MOST_EMBEDDED = 48

Ranked = list[tuple[float, StoredEpisode]]


class Scored(NamedTuple):
    stored: StoredEpisode
    score: float
    cosine: float
    share: float
    """How much of the text's words it holds."""

    @property
    def has_all(self) -> bool:
        return math.isclose(self.share, 1)


class Search:
    def __init__(self, ledger: Ledger, index: Index, embedder: Embedder) -> None:
        self._ledger = ledger
        self._index = index
        self._embedder = embedder
        self._last_weights: tuple[object, dict[str, float]] = None, {}

    def events(self, text: str, k: int, site: str | None) -> list[Event]:
        if site is None:
            candidates = self.candidates(text, k)
        else:
            candidates = self._ledger.episodes.by_id(self._ledger.events.episodes_on(site, MOST_COMPARED))
        ranked = self.rank(text, candidates)[: max(k, CANDIDATES)]
        homes = {id: (score, stored) for score, stored in ranked for id in stored.episode.event_ids}
        events = [event for event in self._ledger.events.by_id(list(homes)) if site in (None, event.site)]
        # The same page, seen again in the same episode, is one find.
        distinct = {(homes[event.id][1].id, event_text(event)): event for event in reversed(events)}
        alone = [(homes[event.id][0], event) for event in distinct.values() if _is_alone(homes[event.id][1])]
        others = [(said, event) for (_, said), event in distinct.items() if not _is_alone(homes[event.id][1])]
        weights = self.weights(text)
        shares = [share_of(weights, stored_terms(said)) for said, _ in others]
        likeliest = sorted(zip(shares, others, strict=True), key=lambda it: -it[0] - homes[it[1][1].id][0])
        likeliest = likeliest[: max(k, MOST_EMBEDDED)]
        cosines = self.cosines(text, [said for _, (said, _) in likeliest])
        scored = [
            (cosine + WORDS_WEIGHT * share, event)
            for cosine, (share, (_, event)) in zip(cosines, likeliest, strict=True)
        ]
        return [event for _, event in sorted(alone + scored, key=lambda it: (it[0], it[1].time), reverse=True)[:k]]

    def candidates(self, text: str, k: int) -> list[StoredEpisode]:
        limit, episodes = max(2 * k, CANDIDATES), self._ledger.episodes
        if not (words := wanted_terms(text)):
            return episodes.newest(limit)
        if not episodes.last_number():
            return []
        near = self._index.nearest(self._vector(text), limit) if self._embedder.can_read(text) else []
        # BM25 puts a short episode with most of the words before a long one with all, and knows nothing of time.
        return episodes.by_id([*near, *episodes.match(words, limit), *episodes.newest_with(words, limit)])

    def during(self, spans: Sequence[Span]) -> list[StoredEpisode]:
        limit = max(MOST_COMPARED // len(spans), CANDIDATES)
        during = self._ledger.episodes.during
        return [stored for start, end in spans for stored in during(to_micros(start), to_micros(end) - 1, limit)]

    def rank(self, text: str, candidates: Iterable[StoredEpisode]) -> Ranked:
        """Best first, and newest first among equals."""
        ranked = [(each.score, each.stored) for each in self.score(text, candidates)]
        return sorted(ranked, key=lambda it: (round(it[0], 4), it[1].start, it[1].id), reverse=True)

    def score(self, text: str, candidates: Iterable[StoredEpisode]) -> list[Scored]:
        distinct = list({stored.id: stored for stored in candidates}.values())
        if not distinct or not (weights := self.weights(text)):
            return [Scored(stored, 0.0, 0.0, 0.0) for stored in distinct]
        shares = [share_of(weights, stored.words.split()) for stored in distinct]
        if self._embedder.can_read(text):
            cosines = (matrix([stored.vector for stored in distinct]) @ self._vector(text)).tolist()
        else:
            cosines = [UNREAD_COSINE * share for share in shares]
        quoted = QUOTED_LIFT if len(weights) >= QUOTED_WORDS else 0
        return [
            Scored(
                stored, cosine + quoted * math.isclose(share, 1) * (1 - cosine) + WORDS_WEIGHT * share, cosine, share
            )
            for stored, cosine, share in zip(distinct, cosines, shares, strict=True)
        ]

    def weights(self, text: str) -> dict[str, float]:
        """How much each of the text's words counts. One that is rare in the history counts for more."""
        episodes, words = self._ledger.episodes, tuple(wanted_terms(text))
        # One request asks several times, and counting is a good part of a search's time.
        key, (last_key, weights) = (words, episodes.last_number()), self._last_weights
        if key != last_key:
            total = episodes.count()
            counts = {word: episodes.holding(word) for word in words}
            weights = {word: math.log(2 + total / n) if n else 1.0 for word, n in counts.items()}
            self._last_weights = key, weights
        return weights

    def cosines(self, text: str, others: Sequence[str]) -> list[float]:
        """All 0 if the embedder cannot read the text."""
        if not self._embedder.can_read(text):
            return [0.0] * len(others)
        return [float(cosine) for cosine in self._embedder.embed(others) @ self._vector(text)]

    def _vector(self, text: str) -> Vectors:
        vector: Vectors = self._embedder.embed([" ".join(text.split())])[0]
        return vector


def share_of(weights: dict[str, float], words: Collection[str]) -> float:
    """How much of the wanted words' weight these words hold."""
    return sum(weight for word, weight in weights.items() if word in words) / (sum(weights.values()) or 1.0)


def _is_alone(stored: StoredEpisode) -> bool:
    """Its vector is then its one event's."""
    return len(stored.episode.event_ids) == 1
