"""Finds trails, which are episodes with all their events. Episodes with identical steps are merged into one trail."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice

from asusual.core.events import Event
from asusual.core.history import EpisodeTrail
from asusual.memory.database import UserDatabase
from asusual.memory.database.engine import to_micros
from asusual.memory.database.episodes import StoredEpisode
from asusual.memory.episodes.event_text import content_words, search_query_of
from asusual.memory.recall.hybrid_search import HybridSearch
from asusual.memory.recall.time_expressions import TimeRange

# A search of the whole history always finds something, and its results may be sent to a model. Unrelated texts score
# about 0.1, and seldom this much.
MIN_RELATED_SCORE = 0.22
# Repeats use up candidates, so more are fetched than the number of trails wanted.
CANDIDATES_PER_TRAIL = 3
# More repeats add no information, and each has to be read from the database.
MAX_TRAIL_REPEATS = 30
# Later events are added to a trail if they came this soon, which is long enough to read a page of results.
FOLLOW_UP_WINDOW = timedelta(minutes=10)
MAX_FOLLOW_UP_EVENTS = 8


class TrailSearch:
    def __init__(self, database: UserDatabase, search: HybridSearch) -> None:
        self._database = database
        self._search = search

    def matching(
        self, text: str, k: int, site: str | None, since: datetime | None, until: datetime | None
    ) -> list[EpisodeTrail]:
        """Returns the `k` trails that best match the text, optionally on one site or within a time range."""
        if since:
            candidates = self._search.episodes_during([TimeRange(since, until or datetime.max.replace(tzinfo=UTC))])
            candidates = [stored for stored in candidates if not site or site in stored.episode.sites]
        elif site:
            candidates = self._search.episodes_on_site(site)
        else:
            candidates = self._search.candidates(text, CANDIDATES_PER_TRAIL * k)
        ranked = self._search.rank(
            text, (stored for stored in candidates if not until or stored.start < to_micros(until))
        )
        must_be_related = not (site or since) and bool(content_words(text))
        return self._merge_repeats(
            (stored for score, stored in ranked if score >= MIN_RELATED_SCORE or not must_be_related), k
        )

    def containing_events(self, event_ids: Sequence[str], *, following: bool) -> list[EpisodeTrail]:
        """Returns the trails that contain these events, in the order of the ids. `following` adds what came next."""
        episodes = self._database.episodes
        containing = episodes.by_id(self._database.events.episode_ids_of(event_ids))
        ranks = {event_id: rank for rank, event_id in reversed(list(enumerate(event_ids)))}
        containing.sort(
            key=lambda stored: min(ranks.get(event_id, len(event_ids)) for event_id in stored.episode.event_ids)
        )
        trails = []
        for stored in containing:
            repeats = []
            if len(stored.episode.event_ids) == 1 and stored.words:  # a lone record, such as an order, may recur
                similar = episodes.by_id(episodes.search_episodes(stored.words.split(), MAX_TRAIL_REPEATS, every=True))
                repeats = [other for other in similar if other.words == stored.words and other.id != stored.id]
            trails += self._merge_repeats([stored, *repeats], 1, following=following)
        return trails

    def _merge_repeats(self, ranked: Iterable[StoredEpisode], k: int, *, following: bool = False) -> list[EpisodeTrail]:
        """Returns up to `k` trails from ranked episodes, listing those with the same steps as repeats of the first."""
        # Only episodes with the same words can have the same steps, so the others' events need not be read.
        by_words: dict[str, list[StoredEpisode]] = defaultdict(list)
        for stored in ranked:
            by_words[stored.words].append(stored)
        trails: dict[tuple[object, ...], EpisodeTrail] = {}
        for group in by_words.values():
            if len(trails) >= k:
                break
            for stored in group[:MAX_TRAIL_REPEATS]:
                if events := self._database.events.by_id(stored.episode.event_ids):
                    steps = tuple(event.model_dump_json(exclude={"id", "time", "origin"}) for event in events)
                    if steps in trails:
                        trails[steps].repeats.append(events[0])
                    else:
                        trails[steps] = EpisodeTrail(episode_id=stored.id, events=events)
        kept = list(trails.values())[:k]
        for trail in kept:
            trail.repeats.sort(key=lambda event: event.time, reverse=True)
            if not trail.repeats and (following or search_query_of(trail.events[-1])):
                trail.events += self._follow_up_events(trail.events[-1])
        return kept

    def _follow_up_events(self, last: Event) -> list[Event]:
        """Returns the events soon after `last`.

        An episode may end at a search whose result was opened later or elsewhere.
        """
        if not last.url:
            return []
        later = self._database.events.scan(last.time + timedelta(microseconds=1), last.time + FOLLOW_UP_WINDOW)
        return list(
            islice((event for event in later if event.url and event.by_agent == last.by_agent), MAX_FOLLOW_UP_EVENTS)
        )
