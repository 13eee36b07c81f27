"""The episodes that a request recalls, in order, each with how well it fits and with its pages that matched."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from asusual.core.events import Event
from asusual.core.history import Episode, Recalled
from asusual.memory.gist import event_text, terms_held, wanted_terms
from asusual.memory.ledger import Ledger
from asusual.memory.ledger.episodes import StoredEpisode
from asusual.memory.recall.pointer import read_pointer
from asusual.memory.recall.search import (
    ALIKE,
    LEAST_COSINE,
    LEAST_COSINE_IN_TIME,
    LEAST_WORDS,
    WORDS_WEIGHT,
    Scored,
    Search,
    share_of,
)
from asusual.memory.when import When, points_back, read_time

# Among episodes that do not fit, the right time lifts a fair match over a good one.
TIME_WEIGHT = 0.35
# What being the newest adds, with all the words and with some: about what a longer title costs. A year halves it.
NEW_WITH_ALL, NEW, YEAR = 0.2, 0.05, 365 * 86400 * 10**6
# A word in common makes up for this much of a cosine that is too low to fit.
WORDS_CREDIT = 0.1
MOST_MATCHES = 5
# A title takes about 3 ms to embed, so only the first episode's are compared by meaning, and only so many.
MOST_EMBEDDED = 12


@dataclass
class _Query:
    subject: str
    when: When | None
    wants_last: bool


@dataclass
class _Found:
    stored: StoredEpisode
    score: float
    fits: bool
    reading: int | None
    """Which reading of the named time it falls in; 0 is the likeliest. It is 0 too if no time is named."""
    order: tuple[float, ...]


class Recall:
    def __init__(self, ledger: Ledger, search: Search) -> None:
        self._ledger = ledger
        self._search = search

    def episodes(
        self, request: str, k: int, now: datetime, meant: Sequence[Recalled], among: Sequence[StoredEpisode] = ()
    ) -> list[Episode]:
        """`meant` are the pages that the request points back to. `among` adds to the indexes' candidates."""
        query = self._query(request, now)
        meant = [page for page in meant if page.score > meant[0].score - ALIKE]
        found = self._ordered(query, k, meant, among)[:k]
        ids = [id for each in found for id in each.stored.episode.event_ids]
        events = {event.id: event for event in self._ledger.events.by_id(ids)}
        weights = self._search.weights(query.subject)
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

    def _query(self, request: str, now: datetime) -> _Query:
        when, pointer = read_time(request, now), read_pointer(request, now)
        text, wants_last = when.rest if when else request, pointer.place == -1
        if wants_last or points_back(request):
            text = " ".join(pointer.subject) or pointer.kind or ""
        return _Query(text, when, wants_last)

    def _ordered(
        self, query: _Query, k: int, meant: Sequence[Recalled], among: Sequence[StoredEpisode]
    ) -> list[_Found]:
        """The page pointed at; then what fits, in the named time before any other; then the nearest of the rest."""
        pointed = {page.episode_id: page.score for page in reversed(meant)}
        candidates = [*among, *self._search.candidates(query.subject, k), *self._ledger.episodes.by_id(pointed)]
        readings: dict[str, int] = {}
        for place, spans in enumerate(query.when.readings if query.when else ()):
            for stored in self._search.during(spans):
                candidates.append(stored)
                readings.setdefault(stored.id, place)
        scored = self._search.score(query.subject, candidates)
        wanted, time_words = wanted_terms(query.subject), wanted_terms(query.when.words if query.when else "")
        best, holders = max((each.score for each in scored), default=0.0), [each for each in scored if each.has_all]
        best_holder = max((each.score for each in holders), default=0.0)
        newest = max((each.stored.start for each in scored if each.share), default=0)

        def judged(each: Scored) -> _Found:
            stored, reading = each.stored, readings.get(each.stored.id)
            fits = not wanted or stored.id in pointed or _fits(each, wanted, in_time=reading is not None)
            score = each.score + (0 if reading is None else TIME_WEIGHT * (2 / 3) ** reading)
            if each.share:
                newness = 1 / (1 + (newest - stored.start) / YEAR)
                # Those with all the words differ mostly in what else their titles say, which counts for half.
                score += (best_holder - each.score) / 2 + NEW_WITH_ALL * newness if each.has_all else NEW * newness
            if stored.id in pointed:
                score += 1 + pointed[stored.id]
            # In "flights in March" the month may be part of the title.
            if not query.when or (fits and time_words and {*time_words} <= {*stored.words.split()}):
                reading = 0
            is_latest_of_alike = query.wants_last and fits and (each.has_all or each.score > best - ALIKE)
            order = (
                pointed.get(stored.id, -1),
                fits,
                1 / (1 + reading) if fits and reading is not None else 0,
                stored.start if is_latest_of_alike else float("-inf"),
                round(score, 4),
                stored.start,
            )
            return _Found(stored, score, fits, reading, order)

        return sorted(map(judged, scored), key=lambda each: (each.order, each.stored.id), reverse=True)

    def _matches(
        self, query: _Query, weights: dict[str, float], events: Sequence[Event], *, by_meaning: bool
    ) -> list[Event]:
        """One event for each page that is about as good as the episode's best."""
        spans = [span for spans in query.when.readings for span in spans] if query.when else []
        events = [event for event in events if any(start <= event.time < end for start, end in spans)] or events
        pages: dict[str, list[Event]] = {}
        for event in events:
            pages.setdefault(event.url or event.id, []).append(event)
        scored = [(share_of(weights, terms_held(weights, its)), its[0]) for its in pages.values()]
        # An item's title is longer than that of the search or the department that led to it.
        by_length = weights and not query.wants_last
        scored.sort(key=lambda it: (it[0], len(it[1].title or "") if by_length else 0, it[1].time), reverse=True)
        if weights and scored and scored[0][0] < LEAST_WORDS:
            if by_meaning and len(scored) > 1:
                scored = scored[:MOST_EMBEDDED]
                cosines = self._search.cosines(query.subject, [event_text(event) for _, event in scored])
                scored = [(cosine + WORDS_WEIGHT * it[0], it[1]) for cosine, it in zip(cosines, scored, strict=True)]
                scored.sort(key=lambda it: it[0], reverse=True)
            elif not scored[0][0]:
                return [scored[0][1]]
        return [event for score, event in scored[:MOST_MATCHES] if score > scored[0][0] - ALIKE]


def _fits(scored: Scored, wanted: Sequence[str], *, in_time: bool) -> bool:
    """One word of two is not enough, however rare: "job interviews" are not about "quitting my job"."""
    held = len({*wanted}.intersection(scored.stored.words.split())) if scored.share else 0
    least = LEAST_COSINE_IN_TIME if in_time else LEAST_COSINE
    return held > LEAST_WORDS * len(wanted) or scored.cosine + WORDS_CREDIT * scored.share >= least


def caveat(episodes: Sequence[Episode]) -> str | None:
    """What to tell the user if the first of the recalled episodes is not what they asked for."""
    if not episodes or (episodes[0].fits and episodes[0].in_time):
        return None
    if episodes[0].fits:
        return "Nothing that fits falls on the day or time that you named. These are from other times."
    return "Nothing in your history fits that well. These are the nearest."
