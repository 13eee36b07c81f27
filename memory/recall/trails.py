"""Episodes with all their events, with those in which the user did just the same folded into one."""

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
from asusual.memory.recall.hybrid_search import MAX_EPISODES_COMPARED, HybridSearch
from asusual.memory.recall.time_expressions import TimeRange

# A search of the whole history always finds something, and what it finds may be sent to a model. Unrelated texts
# score about 0.1, and seldom this much.
MIN_RELATED_SCORE = 0.22
# Repeats use up candidates, so more are fetched than there are trails to give.
CANDIDATES_PER_TRAIL = 3
# More repeats than this say nothing new, and each has to be read from the ledger.
MAX_TRAIL_REPEATS = 30
# What the user did next belongs to a trail if it came this soon: long enough to read a page of results.
FOLLOW_UP_WINDOW = timedelta(minutes=10)
MAX_FOLLOW_UP_EVENTS = 8


class TrailSearch:
    def __init__(self, ledger: UserDatabase, search: HybridSearch) -> None:
        self._ledger = ledger
        self._search = search

    def matching(
        self, text: str, k: int, site: str | None, since: datetime | None, until: datetime | None
    ) -> list[EpisodeTrail]:
        if since:
            candidates = self._search.episodes_during([TimeRange(since, until or datetime.max.replace(tzinfo=UTC))])
            candidates = [stored for stored in candidates if not site or site in stored.episode.sites]
        elif site:
            candidates = self._ledger.episodes.by_id(
                self._ledger.events.episode_ids_on_site(site, MAX_EPISODES_COMPARED)
            )
        else:
            candidates = self._search.candidates(text, CANDIDATES_PER_TRAIL * k)
        ranked = self._search.rank(text, (it for it in candidates if not until or it.start < to_micros(until)))
        must_be_related = not (site or since) and bool(content_words(text))
        return self._folded(
            (stored for score, stored in ranked if score >= MIN_RELATED_SCORE or not must_be_related), k
        )

    def containing_events(self, event_ids: Sequence[str], *, following: bool) -> list[EpisodeTrail]:
        episodes = self._ledger.episodes
        found = episodes.by_id(self._ledger.events.episode_ids_of(event_ids))
        place = {id: rank for rank, id in reversed(list(enumerate(event_ids)))}
        found.sort(key=lambda stored: min(place.get(id, len(event_ids)) for id in stored.episode.event_ids))
        trails = []
        for stored in found:
            is_record = len(stored.episode.event_ids) == 1 and stored.words
            alike = (
                episodes.by_id(episodes.search_episodes(stored.words.split(), MAX_TRAIL_REPEATS, every=True))
                if is_record
                else []
            )
            others = [other for other in alike if other.words == stored.words and other.id != stored.id]
            trails += self._folded([stored, *others], 1, following=following)
        return trails

    def _folded(self, ranked: Iterable[StoredEpisode], k: int, *, following: bool = False) -> list[EpisodeTrail]:
        # Only episodes with the same words can have the same steps, so the others' events need not be read.
        by_words: dict[str, list[StoredEpisode]] = defaultdict(list)
        for stored in ranked:
            by_words[stored.words].append(stored)
        trails: dict[tuple[object, ...], EpisodeTrail] = {}
        for group in by_words.values():
            if len(trails) >= k:
                break
            for stored in group[:MAX_TRAIL_REPEATS]:
                if events := self._ledger.events.by_id(stored.episode.event_ids):
                    steps = tuple(event.model_dump_json(exclude={"id", "time", "origin"}) for event in events)
                    if steps in trails:
                        trails[steps].repeats.append(events[0])
                    else:
                        trails[steps] = EpisodeTrail(episode_id=stored.id, events=events)
        kept = list(trails.values())[:k]
        for trail in kept:
            trail.repeats.sort(key=lambda event: event.time, reverse=True)
            if not trail.repeats and (following or search_query_of(trail.events[-1])):
                trail.events += self._following(trail.events[-1])
        return kept

    def _following(self, last: Event) -> list[Event]:
        """An episode may end at a search whose result is on another site, or was opened after a while."""
        if not last.url:
            return []
        later = self._ledger.events.scan(last.time + timedelta(microseconds=1), last.time + FOLLOW_UP_WINDOW)
        return list(islice((it for it in later if it.url and it.by_agent == last.by_agent), MAX_FOLLOW_UP_EVENTS))
