"""Ranks episodes for a request, and says for each whether it is relevant and which of its pages matched."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from asusual.core.events import Event
from asusual.core.history import Episode, RecalledPage
from asusual.memory.database import UserDatabase
from asusual.memory.database.episodes import StoredEpisode
from asusual.memory.episodes.event_text import query_terms, terms_found_in
from asusual.memory.recall.back_references import refers_to_past_page
from asusual.memory.recall.hybrid_search import (
    MIN_COSINE_IN_TIME_RANGE,
    MIN_RELEVANT_COSINE,
    MIN_TERM_COVERAGE,
    TIE_MARGIN,
    HybridSearch,
    ScoredEpisode,
    ScoredEvent,
    term_coverage,
)
from asusual.memory.recall.page_reference import parse_page_reference
from asusual.memory.recall.time_expressions import TimeExpression, is_within, parse_time_expression

# The boost for being in the named time. Among irrelevant episodes, it lifts a fair match over a good one.
TIME_WEIGHT = 0.35
# The boost for the newest episode with all of the query's terms, or with some. It is about what a longer title costs
# in similarity, and is halved for an episode that is a year older.
FULL_MATCH_RECENCY_BOOST, PARTIAL_MATCH_RECENCY_BOOST = 0.2, 0.05
MICROS_PER_YEAR = 365 * 86400 * 10**6
# Term coverage can make up for this much of a cosine that is too low to be relevant.
TERM_OVERLAP_CREDIT = 0.1
MAX_MATCHES_PER_EPISODE = 5
# A title takes about 3 ms to embed, so only this many are compared semantically, and only in the top episode.
MAX_EMBEDDED_TITLES = 12


@dataclass
class _RecallQuery:
    subject: str
    when: TimeExpression | None
    wants_last: bool


@dataclass
class _RankedEpisode:
    stored: StoredEpisode
    score: float
    fits: bool
    interpretation: int | None
    """The rank of the time's interpretation that it falls in, if any. It is 0 if the request names no time."""
    sort_key: tuple[float, ...]


class EpisodeRecall:
    def __init__(self, database: UserDatabase, search: HybridSearch) -> None:
        self._database = database
        self._search = search

    def episodes(
        self, request: str, k: int, now: datetime, meant: Sequence[RecalledPage], among: Sequence[StoredEpisode] = ()
    ) -> list[Episode]:
        """Returns the `k` best episodes for the request.

        `meant` are the pages that the request refers to, best first. `among` are candidates to consider besides those
        from the indexes.
        """
        query = _parse_query(request, now)
        meant = [page for page in meant if page.score > meant[0].score - TIE_MARGIN]
        top = self._rank(query, k, meant, among)[:k]
        ids = [event_id for ranked in top for event_id in ranked.stored.episode.event_ids]
        events_by_id = {event.id: event for event in self._database.events.by_id(ids)}
        weights = self._search.term_weights(query.subject)
        episodes: list[Episode] = []
        for ranked in top:
            episode = ranked.stored.episode
            matches = [page.event for page in meant if page.episode_id == episode.id]
            if ranked.fits and not matches:
                events = [events_by_id[event_id] for event_id in episode.event_ids if event_id in events_by_id]
                matches = self._matching_events(query, weights, events, semantic=not episodes)
            update = {
                "score": round(ranked.score, 4),
                "fits": ranked.fits,
                "in_time": ranked.interpretation == 0,
                "matches": matches,
                "urls": list(dict.fromkeys([*(event.url for event in matches if event.url), *episode.urls])),
            }
            episodes.append(episode.model_copy(update=update))
        return episodes

    def _rank(
        self, query: _RecallQuery, k: int, meant: Sequence[RecalledPage], among: Sequence[StoredEpisode]
    ) -> list[_RankedEpisode]:
        """Returns the candidates, best first.

        Episodes with a page that the request refers to come first. Then come the relevant ones in the named time, the
        relevant ones at other times, and the most similar of the rest.
        """
        page_scores = {page.episode_id: page.score for page in reversed(meant)}
        candidates = [*among, *self._search.candidates(query.subject, k), *self._database.episodes.by_id(page_scores)]
        interpretations: dict[str, int] = {}
        for rank, spans in enumerate(query.when.interpretations if query.when else ()):
            for stored in self._search.episodes_during(spans):
                candidates.append(stored)
                interpretations.setdefault(stored.id, rank)
        scored = self._search.score(query.subject, candidates)
        terms = query_terms(query.subject)
        time_terms = set(query_terms(query.when.phrase if query.when else ""))
        best_score = max((candidate.score for candidate in scored), default=0.0)
        best_full_match = max((candidate.score for candidate in scored if candidate.has_all_terms), default=0.0)
        newest_start = max((candidate.stored.start for candidate in scored if candidate.coverage), default=0)

        def rank_candidate(candidate: ScoredEpisode) -> _RankedEpisode:
            stored = candidate.stored
            interpretation = interpretations.get(stored.id)
            in_time = interpretation is not None
            fits = not terms or stored.id in page_scores or _is_relevant(candidate, terms, in_time=in_time)
            score = candidate.score
            if interpretation is not None:
                score += TIME_WEIGHT * (2 / 3) ** interpretation
            score += _recency_boost(candidate, newest_start, best_full_match)
            if stored.id in page_scores:
                score += 1 + page_scores[stored.id]
            # In "flights in March", the month may be part of a title instead of the time of the visit.
            if not query.when or (fits and time_terms and time_terms <= set(stored.words.split())):
                interpretation = 0
            is_tied_for_best = candidate.has_all_terms or candidate.score > best_score - TIE_MARGIN
            sort_key = (
                page_scores.get(stored.id, -1),
                fits,
                1 / (1 + interpretation) if fits and interpretation is not None else 0,
                stored.start if query.wants_last and fits and is_tied_for_best else float("-inf"),
                round(score, 4),
                stored.start,
            )
            return _RankedEpisode(stored, score, fits, interpretation, sort_key)

        return sorted(map(rank_candidate, scored), key=lambda ranked: (ranked.sort_key, ranked.stored.id), reverse=True)

    def _matching_events(
        self, query: _RecallQuery, weights: dict[str, float], events: Sequence[Event], *, semantic: bool
    ) -> list[Event]:
        """Returns one event for each of an episode's pages that matches about as well as its best page."""
        spans = [span for spans in query.when.interpretations for span in spans] if query.when else []
        events = [event for event in events if is_within(event.time, spans)] or events
        events_by_page: dict[str, list[Event]] = {}
        for event in events:
            events_by_page.setdefault(event.url or event.id, []).append(event)
        pages = [
            ScoredEvent(term_coverage(weights, terms_found_in(weights, page_events)), page_events[0])
            for page_events in events_by_page.values()
        ]
        # An item's title is longer than that of the search or the department that led to it.
        by_length = weights and not query.wants_last
        pages.sort(
            key=lambda page: (page.score, len(page.event.title or "") if by_length else 0, page.event.time),
            reverse=True,
        )
        if weights and pages and pages[0].score < MIN_TERM_COVERAGE:
            if semantic and len(pages) > 1:
                pages = self._search.add_cosines(query.subject, pages[:MAX_EMBEDDED_TITLES])
                pages.sort(key=lambda page: page.score, reverse=True)
            elif not pages[0].score:
                return [pages[0].event]
        return [page.event for page in pages[:MAX_MATCHES_PER_EPISODE] if page.score > pages[0].score - TIE_MARGIN]


def _parse_query(request: str, now: datetime) -> _RecallQuery:
    when, reference = parse_time_expression(request, now), parse_page_reference(request, now)
    wants_last = reference.ordinal == -1
    if wants_last or refers_to_past_page(request):
        subject = " ".join(reference.subject) or reference.kind or ""
    else:
        subject = when.remaining_text if when else request
    return _RecallQuery(subject, when, wants_last)


def _recency_boost(candidate: ScoredEpisode, newest_start: int, best_full_match: float) -> float:
    if not candidate.coverage:
        return 0.0
    recency = 1 / (1 + (newest_start - candidate.stored.start) / MICROS_PER_YEAR)
    if not candidate.has_all_terms:
        return PARTIAL_MATCH_RECENCY_BOOST * recency
    # Episodes with all the terms differ mostly in what else their titles say, so that difference is halved.
    return (best_full_match - candidate.score) / 2 + FULL_MATCH_RECENCY_BOOST * recency


def _is_relevant(scored: ScoredEpisode, terms: Sequence[str], *, in_time: bool) -> bool:
    """Returns whether the episode has more than half of the terms, or is similar enough in meaning.

    One term of two is not enough, however rare it is: "job interviews" are not about "quitting my job".
    """
    matched = len(set(terms).intersection(scored.stored.words.split())) if scored.coverage else 0
    min_cosine = MIN_COSINE_IN_TIME_RANGE if in_time else MIN_RELEVANT_COSINE
    return (
        matched > MIN_TERM_COVERAGE * len(terms) or scored.cosine + TERM_OVERLAP_CREDIT * scored.coverage >= min_cosine
    )


def recall_caveat(episodes: Sequence[Episode]) -> str | None:
    """Returns a note for the user if the top episode is irrelevant or from another time than they asked for."""
    if not episodes or (episodes[0].fits and episodes[0].in_time):
        return None
    if episodes[0].fits:
        return "Nothing that fits falls on the day or time that you named. These are from other times."
    return "Nothing in your history fits that well. These are the nearest."
