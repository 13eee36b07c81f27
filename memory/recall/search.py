"""Episodes and single events for a text: candidates from the vector index, FTS5 and the calendar, then one ranking."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime

from asusual.core.events import Event
from asusual.core.history import Episode, Recalled
from asusual.core.text import singular, stems
from asusual.memory.gist import event_text, telling_words, topic
from asusual.memory.index import Index
from asusual.memory.ledger import Ledger
from asusual.memory.ledger.database import to_micros
from asusual.memory.ledger.episodes import StoredEpisode, matrix
from asusual.memory.when import Span, points_back, read_time
from asusual.tools.embedder import Embedder, Vectors

# From each of the two indexes, at the least.
CANDIDATES = 30
# Those of a time or a site are compared one by one: Chroma is tens of times slower with a filter.
MOST_COMPARED = 3000
MOST_WORDS = 24
# Beside a cosine of 0 to 1. Words decide between pages that mean much the same, and find names and codes.
WORDS_WEIGHT = 0.3
# An episode's vector leaves out its lesser pages. If it has every one of this many words, a title is being quoted,
# and its cosine is taken this much of the way to 1.
QUOTED_WORDS, QUOTED_LIFT = 3, 0.6
# The right time lifts a fair match over a good one, but not an unrelated page.
TIME_WEIGHT = 0.35
ALIKE = 0.2
"""Pages that score this near the best are as likely to be meant."""
# Events are embedded only when a search needs them, so only the likeliest are.
MOST_EMBEDDED = 48

Ranked = list[tuple[float, StoredEpisode]]


class Search:
    def __init__(self, ledger: Ledger, index: Index, embedder: Embedder) -> None:
        self._ledger = ledger
        self._index = index
        self._embedder = embedder

    def recall(self, request: str, k: int, now: datetime, meant: Sequence[Recalled]) -> list[Episode]:
        when = read_time(request, now)
        text = when.rest if when else request
        candidates = self.candidates(text, k)
        lifts: dict[str, float] = {}
        if when:
            # In "flights in March" the date may be ahead.
            weight = TIME_WEIGHT if points_back(request) or len(topic(text)) < 2 else TIME_WEIGHT / 2
            for place, spans in enumerate(when.readings):
                for stored in self.during(spans):
                    candidates.append(stored)
                    lifts.setdefault(stored.id, weight * (2 / 3) ** place)
        for page in meant:
            if page.score > meant[0].score - ALIKE:
                candidates += self._ledger.episodes.by_id([page.episode_id])
                lifts[page.episode_id] = max(lifts.get(page.episode_id, 0), 1 + page.score)
        ranked = [(score + lifts.get(stored.id, 0), stored) for score, stored in self.rank(text, candidates)]
        return [stored.episode.model_copy(update={"score": round(score, 4)}) for score, stored in _best(ranked)[:k]]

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
        shares = self._shares(text, [stems(said) for said, _ in others])
        likeliest = sorted(zip(shares, others, strict=True), key=lambda it: -it[0] - homes[it[1][1].id][0])
        likeliest = likeliest[: max(k, MOST_EMBEDDED)]
        vectors = self._embedder.embed([text, *(said for _, (said, _) in likeliest)])
        scored = [
            (float(vector @ vectors[0]) + WORDS_WEIGHT * share, event)
            for vector, (share, (_, event)) in zip(vectors[1:], likeliest, strict=True)
        ]
        return [event for _, event in sorted(alone + scored, key=lambda it: (it[0], it[1].time), reverse=True)[:k]]

    def candidates(self, text: str, k: int) -> list[StoredEpisode]:
        limit = max(2 * k, CANDIDATES)
        if not (words := _wanted(text)):
            return self._ledger.episodes.newest(limit)
        if not self._ledger.episodes.last_number():
            return []
        near = self._index.nearest(self._vector(text), limit)
        episodes = self._ledger.episodes
        # BM25 puts a short episode with most of the words before a long one with all.
        quoted = episodes.match(words, limit, every=True) if len(words) >= QUOTED_WORDS else []
        return episodes.by_id([*near, *episodes.match(words, limit), *quoted])

    def during(self, spans: Sequence[Span]) -> list[StoredEpisode]:
        limit = max(MOST_COMPARED // len(spans), CANDIDATES)
        during = self._ledger.episodes.during
        return [stored for start, end in spans for stored in during(to_micros(start), to_micros(end) - 1, limit)]

    def rank(self, text: str, candidates: Iterable[StoredEpisode]) -> Ranked:
        """Best first, and newest first among equals."""
        distinct = list({stored.id: stored for stored in candidates}.values())
        if not distinct or not _wanted(text):
            return _best([(0.0, stored) for stored in distinct])
        cosines = matrix([stored.vector for stored in distinct]) @ self._vector(text)
        shares = self._shares(text, [stored.words.split() for stored in distinct])
        quoted = QUOTED_LIFT if len(_wanted(text)) >= QUOTED_WORDS else 0
        scores = (
            float(cosine + quoted * math.isclose(share, 1) * (1 - cosine)) + WORDS_WEIGHT * share
            for cosine, share in zip(cosines, shares, strict=True)
        )
        return _best(list(zip(scores, distinct, strict=True)))

    def _shares(self, text: str, others: Sequence[Sequence[str]]) -> list[float]:
        """How much of the text's words each of the others holds. A word that is rare in the history counts for more."""
        episodes = self._ledger.episodes
        total = episodes.count()
        counts = {word: episodes.holding(word) for word in _wanted(text)}
        weights = {word: math.log(2 + total / count) if count else 1.0 for word, count in counts.items()}
        whole = sum(weights.values()) or 1.0
        return [sum(weight for word, weight in weights.items() if word in other) / whole for other in others]

    def _vector(self, text: str) -> Vectors:
        vector: Vectors = self._embedder.embed([" ".join(text.split())])[0]
        return vector


def _wanted(text: str) -> list[str]:
    return [singular(word) for word in telling_words(text)[:MOST_WORDS]]


def _is_alone(stored: StoredEpisode) -> bool:
    """Its vector is then its one event's."""
    return len(stored.episode.event_ids) == 1


def _best(ranked: Ranked) -> Ranked:
    return sorted(ranked, key=lambda it: (round(it[0], 4), it[1].start, it[1].id), reverse=True)
