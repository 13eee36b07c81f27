"""Episodes and single events for a text: candidates from the vector index, FTS5 and the calendar, then one ranking."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from asusual.core.events import Event
from asusual.core.text.strings import collapse_whitespace
from asusual.memory.database import UserDatabase
from asusual.memory.database.engine import to_micros
from asusual.memory.database.episodes import StoredEpisode, stack_vectors
from asusual.memory.episodes.event_text import event_text, index_terms, query_terms
from asusual.memory.index.local import VectorIndex
from asusual.memory.recall.time_expressions import TimeRange
from asusual.tools.embedder import Embedder, Vectors

# From each of the two indexes, at the least.
MIN_CANDIDATES = 30
# Those of a time or a site are compared one by one: Chroma is tens of times slower with a filter.
MAX_EPISODES_COMPARED = 3000
# Beside a cosine of 0 to 1. Words decide between pages that mean much the same, and find names and codes.
LEXICAL_WEIGHT = 0.3
# An episode's vector leaves out its lesser pages. If it has every one of this many words, a title is being quoted,
# and its cosine is taken this much of the way to 1.
MIN_QUOTED_TERMS, QUOTED_TITLE_BOOST = 3, 0.6
# Where the embedder cannot read the script, an episode with all the words is taken to be this near in meaning.
UNSUPPORTED_SCRIPT_COSINE = 0.7
# A page is about the subject if it has half its words, or comes this near in meaning. A word and a title of its
# kind ("bag", a rucksack's) reach about 0.3, and neighbouring kinds about 0.25: enough among one time's few pages.
MIN_TERM_COVERAGE, MIN_COSINE_IN_TIME_RANGE, MIN_RELEVANT_COSINE = 0.5, 0.29, 0.4
TIE_MARGIN = 0.2
"""Pages that score this near the best are as likely to be meant."""
# Events are embedded only when a search needs them, so only the likeliest are.
MAX_EMBEDDED_EVENTS = 48

RankedEpisodes = list[tuple[float, StoredEpisode]]


class ScoredEpisode(NamedTuple):
    stored: StoredEpisode
    score: float
    cosine: float
    coverage: float
    """How much of the text's words it holds."""

    @property
    def has_all_terms(self) -> bool:
        return math.isclose(self.coverage, 1)


class HybridSearch:
    def __init__(self, ledger: UserDatabase, index: VectorIndex, embedder: Embedder) -> None:
        self._ledger = ledger
        self._index = index
        self._embedder = embedder
        self._last_weights: tuple[object, dict[str, float]] = None, {}

    def events(self, text: str, k: int, site: str | None) -> list[Event]:
        if site is None:
            candidates = self.candidates(text, k)
        else:
            candidates = self._ledger.episodes.by_id(
                self._ledger.events.episode_ids_on_site(site, MAX_EPISODES_COMPARED)
            )
        ranked = self.rank(text, candidates)[: max(k, MIN_CANDIDATES)]
        homes = {id: (score, stored) for score, stored in ranked for id in stored.episode.event_ids}
        events = [event for event in self._ledger.events.by_id(list(homes)) if site in (None, event.site)]
        # The same page, seen again in the same episode, is one find.
        distinct = {(homes[event.id][1].id, event_text(event)): event for event in reversed(events)}
        alone = [(homes[event.id][0], event) for event in distinct.values() if _has_single_event(homes[event.id][1])]
        others = [(said, event) for (_, said), event in distinct.items() if not _has_single_event(homes[event.id][1])]
        weights = self.term_weights(text)
        shares = [term_coverage(weights, index_terms(said)) for said, _ in others]
        likeliest = sorted(zip(shares, others, strict=True), key=lambda it: -it[0] - homes[it[1][1].id][0])
        likeliest = likeliest[: max(k, MAX_EMBEDDED_EVENTS)]
        cosines = self.cosines(text, [said for _, (said, _) in likeliest])
        scored = [
            (cosine + LEXICAL_WEIGHT * share, event)
            for cosine, (share, (_, event)) in zip(cosines, likeliest, strict=True)
        ]
        return [event for _, event in sorted(alone + scored, key=lambda it: (it[0], it[1].time), reverse=True)[:k]]

    def candidates(self, text: str, k: int) -> list[StoredEpisode]:
        limit, episodes = max(2 * k, MIN_CANDIDATES), self._ledger.episodes
        if not (words := query_terms(text)):
            return episodes.newest(limit)
        if not episodes.last_seq():
            return []
        near = self._index.nearest(self._vector(text), limit) if self._embedder.supports_script_of(text) else []
        # BM25 puts a short episode with most of the words before a long one with all, and knows nothing of time.
        return episodes.by_id(
            [*near, *episodes.search_episodes(words, limit), *episodes.newest_with_terms(words, limit)]
        )

    def episodes_during(self, spans: Sequence[TimeRange]) -> list[StoredEpisode]:
        limit = max(MAX_EPISODES_COMPARED // len(spans), MIN_CANDIDATES)
        during = self._ledger.episodes.overlapping
        return [stored for start, end in spans for stored in during(to_micros(start), to_micros(end) - 1, limit)]

    def rank(self, text: str, candidates: Iterable[StoredEpisode]) -> RankedEpisodes:
        """Best first, and newest first among equals."""
        ranked = [(each.score, each.stored) for each in self.score(text, candidates)]
        return sorted(ranked, key=lambda it: (round(it[0], 4), it[1].start, it[1].id), reverse=True)

    def score(self, text: str, candidates: Iterable[StoredEpisode]) -> list[ScoredEpisode]:
        distinct = list({stored.id: stored for stored in candidates}.values())
        if not distinct or not (weights := self.term_weights(text)):
            return [ScoredEpisode(stored, 0.0, 0.0, 0.0) for stored in distinct]
        shares = [term_coverage(weights, stored.words.split()) for stored in distinct]
        if self._embedder.supports_script_of(text):
            cosines = (stack_vectors([stored.vector for stored in distinct]) @ self._vector(text)).tolist()
        else:
            cosines = [UNSUPPORTED_SCRIPT_COSINE * share for share in shares]
        quoted = QUOTED_TITLE_BOOST if len(weights) >= MIN_QUOTED_TERMS else 0
        return [
            ScoredEpisode(
                stored, cosine + quoted * math.isclose(share, 1) * (1 - cosine) + LEXICAL_WEIGHT * share, cosine, share
            )
            for stored, cosine, share in zip(distinct, cosines, shares, strict=True)
        ]

    def term_weights(self, text: str) -> dict[str, float]:
        """How much each of the text's words counts. One that is rare in the history counts for more."""
        episodes, words = self._ledger.episodes, tuple(query_terms(text))
        # One request asks several times, and counting is a good part of a search's time.
        key, (last_key, weights) = (words, episodes.last_seq()), self._last_weights
        if key != last_key:
            total = episodes.count()
            counts = {word: episodes.document_frequency(word) for word in words}
            weights = {word: math.log(2 + total / n) if n else 1.0 for word, n in counts.items()}
            self._last_weights = key, weights
        return weights

    def cosines(self, text: str, others: Sequence[str]) -> list[float]:
        """All 0 if the embedder cannot read the text."""
        if not self._embedder.supports_script_of(text):
            return [0.0] * len(others)
        return [float(cosine) for cosine in self._embedder.embed(others) @ self._vector(text)]

    def _vector(self, text: str) -> Vectors:
        vector: Vectors = self._embedder.embed([collapse_whitespace(text)])[0]
        return vector


def term_coverage(weights: dict[str, float], words: Collection[str]) -> float:
    """How much of the wanted words' weight these words hold."""
    return sum(weight for word, weight in weights.items() if word in words) / (sum(weights.values()) or 1.0)


def _has_single_event(stored: StoredEpisode) -> bool:
    """Its vector is then its one event's."""
    return len(stored.episode.event_ids) == 1
