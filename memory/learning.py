"""Brings episodes and habits up to date with the events, a committed step at a time.

What is still to do is marked in the ledger, so any process can carry on after a crash.
"""

import secrets
from collections.abc import Iterator

from asusual.core.logs import get_logger
from asusual.memory.episodes import draft_episodes
from asusual.memory.habits.learn import generalise, learn_site
from asusual.memory.ledger import Ledger
from asusual.memory.ledger.episodes import StoredEpisode
from asusual.memory.ledger.sites import EVERYWHERE
from asusual.memory.segments import IDLE, cut_segments
from asusual.tools.embedder import Embedder

METHOD = 2
"""Raise it when episodes or habits come out differently: every memory is then learned again."""
EVENTS_A_STEP = 5000
SITES_A_STEP = 50
# Habits weigh recent choices most, so more of a site's past would change nothing.
SITE_EVENTS = 3000
SITE_SEGMENTS = 300
_IDLE = int(IDLE.total_seconds()) * 10**6

log = get_logger(__name__)


class Learner:
    def __init__(self, ledger: Ledger, embedder: Embedder) -> None:
        self._ledger = ledger
        self._embedder = embedder
        self._method = f"{METHOD} {embedder.name}"

    def outdated(self) -> bool:
        """Whether what is stored was learned with another embedder or method."""
        return self._ledger.meta().get("method", self._method) != self._method

    def behind(self) -> bool:
        return bool(self._ledger.events.unlearned(1) or self._ledger.sites.stale())

    def episodes(self) -> Iterator[float]:
        """Yields the share done."""
        done, total = 0, 0
        while True:
            with self._ledger.lock("learn"):
                self._start_over_if_outdated()
                total = total or self._ledger.events.count_unlearned()
                if not (waiting := self._ledger.events.unlearned(EVENTS_A_STEP)):
                    return
                self._recut(waiting)
            done += len(waiting)
            yield done / max(total, done)

    def habits(self) -> Iterator[float]:
        """Yields the share done."""
        total = 0
        while True:
            with self._ledger.lock("learn"):
                stale = self._ledger.sites.stale()
                if not (sites := [site for site in stale if site != EVERYWHERE]):
                    if stale:
                        of_sites = [habit for habit in self._ledger.sites.habits() if habit.scope != "everywhere"]
                        with self._ledger.transaction():
                            self._ledger.sites.save(EVERYWHERE, 0, None, generalise(of_sites))
                    return
                self._learn_sites(sites[:SITES_A_STEP])
            total = max(total, len(sites))
            yield 1 - len(sites[SITES_A_STEP:]) / total

    def _start_over_if_outdated(self) -> None:
        if self._ledger.meta().get("method") != self._method:
            with self._ledger.transaction():
                self._ledger.unlearn()
                self._ledger.set_meta(method=self._method, epoch=secrets.token_hex(8))

    def _recut(self, waiting: list[tuple[str, int]]) -> None:
        """A new event may extend or join the episodes around it, so those are cut again with it."""
        old = {
            stored.id: stored
            for start, end in _sittings([time for _, time in waiting])
            for stored in self._ledger.episodes.during(start - _IDLE, end + _IDLE)
        }
        new_ids = {id for id, _ in waiting}
        events = self._ledger.events.by_id([*new_ids, *(id for it in old.values() for id in it.episode.event_ids)])
        drafts = draft_episodes(events)
        unchanged = {
            draft.episode.id
            for draft in drafts
            if draft.episode.id in old and old[draft.episode.id].episode.event_ids == draft.episode.event_ids
        }
        drafts = [draft for draft in drafts if draft.episode.id not in unchanged]
        vectors = {stored.summary: stored.vector for stored in old.values()}
        if texts := list({draft.summary for draft in drafts} - vectors.keys()):
            vectors.update(zip(texts, (row.tobytes() for row in self._embedder.embed(texts)), strict=True))
        with self._ledger.transaction():
            self._ledger.episodes.delete(old.keys() - unchanged)
            self._ledger.episodes.insert(
                [StoredEpisode.of(it.episode, it.summary, vectors[it.summary], it.words) for it in drafts]
            )
            for draft in drafts:
                self._ledger.events.assign(draft.episode.event_ids, draft.episode.id)
            self._ledger.sites.mark_stale({event.site for event in events if event.site and event.id in new_ids})
        log.info("episodes learned", events=len(waiting), episodes=len(drafts), embedded=len(texts))

    def _learn_sites(self, sites: list[str]) -> None:
        learned = []
        for site in sites:
            segments = cut_segments(self._ledger.events.latest(SITE_EVENTS, site))[-SITE_SEGMENTS:]
            if segments:
                learned.append((site, learn_site(site, [segment.events for segment in segments], self._embedder)))
        with self._ledger.transaction():
            self._ledger.sites.delete(set(sites) - {site for site, _ in learned})
            for site, learning in learned:
                count = self._ledger.events.count(site)
                notes = learning.notes.model_copy(update={"events": count})
                self._ledger.sites.save(site, count, notes, learning.habits)


def _sittings(times: list[int]) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for time in times:
        start = spans.pop()[0] if spans and time - spans[-1][1] <= 2 * _IDLE else time
        spans.append((start, time))
    return spans
