"""Episodes with all their events, with those in which the user did just the same folded into one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice

from asusual.core.events import Event
from asusual.core.history import EpisodeTrail
from asusual.memory.gist import searched_for, telling_words
from asusual.memory.ledger import Ledger
from asusual.memory.ledger.database import to_micros
from asusual.memory.ledger.episodes import StoredEpisode
from asusual.memory.recall.search import MOST_COMPARED, Search
from asusual.memory.when import Span

# A search of the whole history always finds something, and what it finds may be sent to a model. Unrelated texts
# score about 0.1, and seldom this much.
RELATED = 0.22
# Repeats use up candidates, so more are fetched than there are trails to give.
CANDIDATES_A_TRAIL = 3
# More repeats than this say nothing new, and each has to be read from the ledger.
MOST_REPEATS = 30
# What the user did next belongs to a trail if it came this soon: long enough to read a page of results.
FOLLOWING_PAUSE = timedelta(minutes=10)
MOST_FOLLOWING = 8


class Trails:
    def __init__(self, ledger: Ledger, search: Search) -> None:
        self._ledger = ledger
        self._search = search

    def matching(
        self, text: str, k: int, site: str | None, since: datetime | None, until: datetime | None
    ) -> list[EpisodeTrail]:
        if since:
            candidates = self._search.during([Span(since, until or datetime.max.replace(tzinfo=UTC))])
            candidates = [stored for stored in candidates if not site or site in stored.episode.sites]
        elif site:
            candidates = self._ledger.episodes.by_id(self._ledger.events.episodes_on(site, MOST_COMPARED))
        else:
            candidates = self._search.candidates(text, CANDIDATES_A_TRAIL * k)
        ranked = self._search.rank(text, (it for it in candidates if not until or it.start < to_micros(until)))
        must_be_related = not (site or since) and bool(telling_words(text))
        return self._folded((stored for score, stored in ranked if score >= RELATED or not must_be_related), k)

    def holding(self, event_ids: Sequence[str], *, following: bool) -> list[EpisodeTrail]:
        episodes = self._ledger.episodes
        found = episodes.by_id(self._ledger.events.episodes_of(event_ids))
        place = {id: rank for rank, id in reversed(list(enumerate(event_ids)))}
        found.sort(key=lambda stored: min(place.get(id, len(event_ids)) for id in stored.episode.event_ids))
        trails = []
        for stored in found:
            is_record = len(stored.episode.event_ids) == 1 and stored.words
            alike = episodes.by_id(episodes.match(stored.words.split(), MOST_REPEATS, every=True)) if is_record else []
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
            for stored in group[:MOST_REPEATS]:
                if events := self._ledger.events.by_id(stored.episode.event_ids):
                    steps = tuple(event.model_dump_json(exclude={"id", "time", "origin"}) for event in events)
                    if steps in trails:
                        trails[steps].repeats.append(events[0])
                    else:
                        trails[steps] = EpisodeTrail(episode_id=stored.id, events=events)
        kept = list(trails.values())[:k]
        for trail in kept:
            trail.repeats.sort(key=lambda event: event.time, reverse=True)
            if not trail.repeats and (following or searched_for(trail.events[-1])):
                trail.events += self._following(trail.events[-1])
        return kept

    def _following(self, last: Event) -> list[Event]:
        """An episode may end at a search whose result is on another site, or was opened after a while."""
        if not last.url:
            return []
        later = self._ledger.events.scan(last.time + timedelta(microseconds=1), last.time + FOLLOWING_PAUSE)
        return list(islice((it for it in later if it.url and it.by_agent == last.by_agent), MOST_FOLLOWING))
