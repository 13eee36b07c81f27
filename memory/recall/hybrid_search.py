"""Hybrid search over episodes and events.

Candidates come from the vector index, from full-text search or from a time range. They are scored by their cosine with
the query plus their term coverage, which is the share of the query's terms that they contain, weighted by rarity.
"""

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

# The least number of candidates to fetch from each of the vector and full-text indexes.
MIN_CANDIDATES = 30
# The episodes of a time range or a site are compared one by one, as Chroma is tens of times slower with a filter.
MAX_EPISODES_COMPARED = 3000
# The weight of term coverage beside a cosine of 0 to 1. Terms separate similar pages, and find names and codes.
LEXICAL_WEIGHT = 0.3
# An episode's vector leaves out its minor pages. So if it contains all the terms of a query with at least this many,
# the query is taken to quote a title, and the cosine is raised this fraction of the way to 1.
MIN_QUOTED_TERMS, QUOTED_TITLE_BOOST = 3, 0.6
# The cosine assumed for an episode with all the terms, if the embedder does not support the query's script.
UNSUPPORTED_SCRIPT_COSINE = 0.7
# A page is about the subject if it has half of its terms, or reaches one of these cosines. A word and a title of its
# kind ("bag" and a rucksack's) reach about 0.3, and related kinds about 0.25. That is enough to tell apart the few
# pages of one time range.
MIN_TERM_COVERAGE, MIN_COSINE_IN_TIME_RANGE, MIN_RELEVANT_COSINE = 0.5, 0.29, 0.4
TIE_MARGIN = 0.2
"""Pages that score within this margin of the best are considered equally likely to be meant."""
# Events are embedded at search time, so only the most promising are.
MAX_EMBEDDED_EVENTS = 48

RankedEpisodes = list[tuple[float, StoredEpisode]]


class ScoredEpisode(NamedTuple):
    stored: StoredEpisode
    score: float
    cosine: float
    coverage: float
    """The weighted share of the query's terms that the episode contains."""

    @property
    def has_all_terms(self) -> bool:
        return math.isclose(self.coverage, 1)


class ScoredEvent(NamedTuple):
    score: float
    event: Event


class HybridSearch:
    def __init__(self, database: UserDatabase, index: VectorIndex, embedder: Embedder) -> None:
        self._database = database
        self._index = index
        self._embedder = embedder
        self._last_weights: tuple[object, dict[str, float]] = None, {}

    def events(self, text: str, k: int, site: str | None) -> list[Event]:
        """Returns the `k` events that best match the text, from among the events of the best episodes."""
        candidates = self.candidates(text, k) if site is None else self.episodes_on_site(site)
        ranked = self.rank(text, candidates)[: max(k, MIN_CANDIDATES)]
        episode_of = {event_id: stored for _, stored in ranked for event_id in stored.episode.event_ids}
        episode_score = {event_id: score for score, stored in ranked for event_id in stored.episode.event_ids}
        events = [event for event in self._database.events.by_id(list(episode_of)) if site in (None, event.site)]
        # A page that was seen several times in one episode is one result.
        distinct = {(episode_of[event.id].id, event_text(event)): event for event in reversed(events)}
        weights = self.term_weights(text)
        scored, to_embed = [], []
        for (_, description), event in distinct.items():
            if len(episode_of[event.id].episode.event_ids) == 1:  # the episode's vector is this event's
                scored.append(ScoredEvent(episode_score[event.id], event))
            else:
                to_embed.append(ScoredEvent(term_coverage(weights, index_terms(description)), event))
        to_embed.sort(key=lambda hit: -hit.score - episode_score[hit.event.id])
        scored += self.add_cosines(text, to_embed[: max(k, MAX_EMBEDDED_EVENTS)])
        scored.sort(key=lambda hit: (hit.score, hit.event.time), reverse=True)
        return [hit.event for hit in scored[:k]]

    def add_cosines(self, text: str, hits: Sequence[ScoredEvent]) -> list[ScoredEvent]:
        """Embeds events that are scored by term coverage alone, and returns them with their hybrid scores."""
        cosines = self.cosines(text, [event_text(hit.event) for hit in hits])
        return [
            ScoredEvent(cosine + LEXICAL_WEIGHT * hit.score, hit.event)
            for cosine, hit in zip(cosines, hits, strict=True)
        ]

    def candidates(self, text: str, k: int) -> list[StoredEpisode]:
        """Returns episodes from the vector and full-text indexes, or the newest if the text has no terms."""
        limit, episodes = max(2 * k, MIN_CANDIDATES), self._database.episodes
        if not (terms := query_terms(text)):
            return episodes.newest(limit)
        if not episodes.last_seq():
            return []
        nearest = self._index.nearest(self._vector(text), limit) if self._embedder.supports_script_of(text) else []
        # BM25 ranks a short episode with most of the terms above a long one with all of them, and ignores time. So the
        # newest episodes with all the terms are added.
        return episodes.by_id(
            [*nearest, *episodes.search_episodes(terms, limit), *episodes.newest_with_terms(terms, limit)]
        )

    def episodes_on_site(self, site: str) -> list[StoredEpisode]:
        return self._database.episodes.by_id(self._database.events.episode_ids_on_site(site, MAX_EPISODES_COMPARED))

    def episodes_during(self, spans: Sequence[TimeRange]) -> list[StoredEpisode]:
        limit = max(MAX_EPISODES_COMPARED // len(spans), MIN_CANDIDATES)
        during = self._database.episodes.overlapping
        return [stored for start, end in spans for stored in during(to_micros(start), to_micros(end) - 1, limit)]

    def rank(self, text: str, candidates: Iterable[StoredEpisode]) -> RankedEpisodes:
        """Returns the episodes with their scores, best first, and newest first among equals."""
        scored = self.score(text, candidates)
        scored.sort(key=lambda hit: (round(hit.score, 4), hit.stored.start, hit.stored.id), reverse=True)
        return [(hit.score, hit.stored) for hit in scored]

    def score(self, text: str, candidates: Iterable[StoredEpisode]) -> list[ScoredEpisode]:
        distinct = list({stored.id: stored for stored in candidates}.values())
        if not distinct or not (weights := self.term_weights(text)):
            return [ScoredEpisode(stored, 0.0, 0.0, 0.0) for stored in distinct]
        coverages = [term_coverage(weights, stored.words.split()) for stored in distinct]
        if self._embedder.supports_script_of(text):
            cosines = (stack_vectors([stored.vector for stored in distinct]) @ self._vector(text)).tolist()
        else:
            cosines = [UNSUPPORTED_SCRIPT_COSINE * coverage for coverage in coverages]
        scored = []
        for stored, cosine, coverage in zip(distinct, cosines, coverages, strict=True):
            is_quoted = len(weights) >= MIN_QUOTED_TERMS and math.isclose(coverage, 1)
            boost = QUOTED_TITLE_BOOST * (1 - cosine) if is_quoted else 0.0
            scored.append(ScoredEpisode(stored, cosine + boost + LEXICAL_WEIGHT * coverage, cosine, coverage))
        return scored

    def term_weights(self, text: str) -> dict[str, float]:
        """Returns the weight of each of the text's terms, which is higher for terms that are rare in the history."""
        episodes, terms = self._database.episodes, tuple(query_terms(text))
        # The last result is cached: one request asks several times, and counting takes much of a search's time.
        key = (terms, episodes.last_seq())
        last_key, weights = self._last_weights
        if key != last_key:
            total = episodes.count()
            counts = {term: episodes.document_frequency(term) for term in terms}
            weights = {term: math.log(2 + total / count) if count else 1.0 for term, count in counts.items()}
            self._last_weights = key, weights
        return weights

    def cosines(self, text: str, others: Sequence[str]) -> list[float]:
        """Returns the text's cosine with each of the others, or zeros if the embedder does not support its script."""
        if not self._embedder.supports_script_of(text):
            return [0.0] * len(others)
        return [float(cosine) for cosine in self._embedder.similarities(collapse_whitespace(text), others)]

    def _vector(self, text: str) -> Vectors:
        vector: Vectors = self._embedder.embed([collapse_whitespace(text)])[0]
        return vector


def term_coverage(weights: dict[str, float], words: Collection[str]) -> float:
    """Returns the share of the query terms' total weight that is found among `words`."""
    return sum(weight for word, weight in weights.items() if word in words) / (sum(weights.values()) or 1.0)
