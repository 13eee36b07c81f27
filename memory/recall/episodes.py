"""The episodes that a request recalls, in order, each with how well it fits and with its pages that matched."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from asusual.core.events import Event
from asusual.core.history import Episode, RecalledPage
from asusual.memory.database import UserDatabase
from asusual.memory.database.episodes import StoredEpisode
from asusual.memory.episodes.event_text import event_text, query_terms, terms_found_in
from asusual.memory.recall.hybrid_search import (
    LEXICAL_WEIGHT,
    MIN_COSINE_IN_TIME_RANGE,
    MIN_RELEVANT_COSINE,
    MIN_TERM_COVERAGE,
    TIE_MARGIN,
    HybridSearch,
    ScoredEpisode,
    term_coverage,
)
from asusual.memory.recall.page_reference import parse_page_reference
from asusual.memory.recall.time_expressions import TimeExpression, parse_time_expression, refers_to_past_page

# Among episodes that do not fit, the right time lifts a fair match over a good one.
TIME_WEIGHT = 0.35
# What being the newest adds, with all the words and with some: about what a longer title costs. A year halves it.
FULL_MATCH_RECENCY_BOOST, PARTIAL_MATCH_RECENCY_BOOST, MICROS_PER_YEAR = 0.2, 0.05, 365 * 86400 * 10**6
# A word in common makes up for this much of a cosine that is too low to fit.
TERM_OVERLAP_CREDIT = 0.1
MAX_MATCHES_PER_EPISODE = 5
# A title takes about 3 ms to embed, so only the first episode's are compared by meaning, and only so many.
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
    reading: int | None
    """Which reading of the named time it falls in; 0 is the likeliest. It is 0 too if no time is named."""
    order: tuple[float, ...]


class EpisodeRecall:
    def __init__(self, ledger: UserDatabase, search: HybridSearch) -> None:
        self._ledger = ledger
        self._search = search

    def episodes(
        self, request: str, k: int, now: datetime, meant: Sequence[RecalledPage], among: Sequence[StoredEpisode] = ()
    ) -> list[Episode]:
        """`meant` are the pages that the request points back to. `among` adds to the indexes' candidates."""
        query = self._query(request, now)
        meant = [page for page in meant if page.score > meant[0].score - TIE_MARGIN]
        found = self._ordered(query, k, meant, among)[:k]
        ids = [id for each in found for id in each.stored.episode.event_ids]
        events = {event.id: event for event in self._ledger.events.by_id(ids)}
        weights = self._search.term_weights(query.subject)
        episodes: list[Episode] = []
        for each in found:
            episode = each.stored.episode
            matches = [page.event for page in meant if page.episode_id == episode.id]
            if each.fits and not matches:
                own = [events[id] for id in episode.event_ids if id in events]
                matches = self._matches(query, weights, own, by_meaning=not episodes)
            urls = dict.fromkeys([*(event.url for event in matches if event.url), *episode.urls])
            shown = {"score": round(each.score, 4), "fits": each.fits, "in_time": each.reading == 0}
            episodes.append(episode.model_copy(update=shown | {"matches": matches, "urls": list(urls)}))
        return episodes

    def _query(self, request: str, now: datetime) -> _RecallQuery:
        when, pointer = parse_time_expression(request, now), parse_page_reference(request, now)
        text, wants_last = when.remaining_text if when else request, pointer.ordinal == -1
        if wants_last or refers_to_past_page(request):
            text = " ".join(pointer.subject) or pointer.kind or ""
        return _RecallQuery(text, when, wants_last)

    def _ordered(
        self, query: _RecallQuery, k: int, meant: Sequence[RecalledPage], among: Sequence[StoredEpisode]
    ) -> list[_RankedEpisode]:
        """The page pointed at; then what fits, in the named time before any other; then the nearest of the rest."""
        pointed = {page.episode_id: page.score for page in reversed(meant)}
        candidates = [*among, *self._search.candidates(query.subject, k), *self._ledger.episodes.by_id(pointed)]
        readings: dict[str, int] = {}
        for place, spans in enumerate(query.when.interpretations if query.when else ()):
            for stored in self._search.episodes_during(spans):
                candidates.append(stored)
                readings.setdefault(stored.id, place)
        scored = self._search.score(query.subject, candidates)
        wanted, time_words = query_terms(query.subject), query_terms(query.when.phrase if query.when else "")
        best, holders = (
            max((each.score for each in scored), default=0.0),
            [each for each in scored if each.has_all_terms],
        )
        best_holder = max((each.score for each in holders), default=0.0)
        newest = max((each.stored.start for each in scored if each.coverage), default=0)

        def judged(each: ScoredEpisode) -> _RankedEpisode:
            stored, reading = each.stored, readings.get(each.stored.id)
            fits = not wanted or stored.id in pointed or _is_relevant(each, wanted, in_time=reading is not None)
            score = each.score + (0 if reading is None else TIME_WEIGHT * (2 / 3) ** reading)
            if each.coverage:
                newness = 1 / (1 + (newest - stored.start) / MICROS_PER_YEAR)
                # Those with all the words differ mostly in what else their titles say, which counts for half.
                score += (
                    (best_holder - each.score) / 2 + FULL_MATCH_RECENCY_BOOST * newness
                    if each.has_all_terms
                    else PARTIAL_MATCH_RECENCY_BOOST * newness
                )
            if stored.id in pointed:
                score += 1 + pointed[stored.id]
            # In "flights in March" the month may be part of the title.
            if not query.when or (fits and time_words and {*time_words} <= {*stored.words.split()}):
                reading = 0
            is_latest_of_alike = query.wants_last and fits and (each.has_all_terms or each.score > best - TIE_MARGIN)
            order = (
                pointed.get(stored.id, -1),
                fits,
                1 / (1 + reading) if fits and reading is not None else 0,
                stored.start if is_latest_of_alike else float("-inf"),
                round(score, 4),
                stored.start,
            )
            return _RankedEpisode(stored, score, fits, reading, order)

        return sorted(map(judged, scored), key=lambda each: (each.order, each.stored.id), reverse=True)

    def _matches(
        self, query: _RecallQuery, weights: dict[str, float], events: Sequence[Event], *, by_meaning: bool
    ) -> list[Event]:
        """One event for each page that is about as good as the episode's best."""
        spans = [span for spans in query.when.interpretations for span in spans] if query.when else []
        events = [event for event in events if any(start <= event.time < end for start, end in spans)] or events
        pages: dict[str, list[Event]] = {}
        for event in events:
            pages.setdefault(event.url or event.id, []).append(event)
        scored = [(term_coverage(weights, terms_found_in(weights, its)), its[0]) for its in pages.values()]
        # An item's title is longer than that of the search or the department that led to it.
        by_length = weights and not query.wants_last
        scored.sort(key=lambda it: (it[0], len(it[1].title or "") if by_length else 0, it[1].time), reverse=True)
        if weights and scored and scored[0][0] < MIN_TERM_COVERAGE:
            if by_meaning and len(scored) > 1:
                scored = scored[:MAX_EMBEDDED_TITLES]
                cosines = self._search.cosines(query.subject, [event_text(event) for _, event in scored])
                scored = [(cosine + LEXICAL_WEIGHT * it[0], it[1]) for cosine, it in zip(cosines, scored, strict=True)]
                scored.sort(key=lambda it: it[0], reverse=True)
            elif not scored[0][0]:
                return [scored[0][1]]
        return [event for score, event in scored[:MAX_MATCHES_PER_EPISODE] if score > scored[0][0] - TIE_MARGIN]


def _is_relevant(scored: ScoredEpisode, wanted: Sequence[str], *, in_time: bool) -> bool:
    """One word of two is not enough, however rare: "job interviews" are not about "quitting my job"."""
    held = len({*wanted}.intersection(scored.stored.words.split())) if scored.coverage else 0
    least = MIN_COSINE_IN_TIME_RANGE if in_time else MIN_RELEVANT_COSINE
    return held > MIN_TERM_COVERAGE * len(wanted) or scored.cosine + TERM_OVERLAP_CREDIT * scored.coverage >= least


def recall_caveat(episodes: Sequence[Episode]) -> str | None:
    """What to tell the user if the first of the recalled episodes is not what they asked for."""
    if not episodes or (episodes[0].fits and episodes[0].in_time):
        return None
    if episodes[0].fits:
        return "Nothing that fits falls on the day or time that you named. These are from other times."
    return "Nothing in your history fits that well. These are the nearest."
