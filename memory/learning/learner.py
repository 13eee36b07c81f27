"""Brings episodes, habits and skills up to date with the events, a committed step at a time.

What is still to do is marked in the ledger, so any process can carry on after a crash.
"""

import secrets
from collections.abc import Iterator
from functools import partial

from asusual.core.events import Event
from asusual.core.habits import Habit
from asusual.core.skills import Skill
from asusual.core.utils.logs import get_logger
from asusual.memory.database import UserDatabase
from asusual.memory.database.episodes import StoredEpisode
from asusual.memory.database.events import NO_EPISODE
from asusual.memory.database.sites import ALL_SITES
from asusual.memory.episodes.grouping import group_into_episodes
from asusual.memory.episodes.segments import SESSION_TIMEOUT, split_into_segments
from asusual.memory.habits.learn import SiteHabits, generalise_habits, learn_site
from asusual.memory.habits.opaque_codes.store import CodeLabelStore
from asusual.memory.learning.quarantine import SessionQuarantine, SiteSession, split_into_sessions
from asusual.memory.skills.from_history import learn_skills
from asusual.memory.things.store import TitleAttributeStore
from asusual.tools.embedder import Embedder

LEARNING_VERSION = 4
"""Raise it when episodes, habits or skills come out differently: every memory is then learned again."""
EVENTS_PER_STEP = 5000
SITES_PER_STEP = 50
# Habits weigh recent choices most, so more of a site's past would change nothing.
MAX_SITE_EVENTS = 3000
MAX_SITE_SEGMENTS = 300
# Of the episodes around new events, only so many events are cut again. No person's sitting has as many, but a file
# in which every row has the same time would be cut again whole at each step.
MAX_REGROUPED_EVENTS = 2000
_SESSION_TIMEOUT_MICROS = int(SESSION_TIMEOUT.total_seconds()) * 10**6

log = get_logger(__name__)


class Learner:
    def __init__(self, ledger: UserDatabase, embedder: Embedder) -> None:
        self._ledger = ledger
        self._embedder = embedder
        self.quarantine = SessionQuarantine(ledger, embedder)
        self._method = f"{LEARNING_VERSION} {embedder.name}"

    def is_outdated(self) -> bool:
        """Whether what is stored was learned with another embedder or method."""
        return self._ledger.meta().get("method", self._method) != self._method

    def has_backlog(self) -> bool:
        return bool(self._ledger.events.unlearned(1) or self._ledger.sites.stale())

    def learn_episodes(self) -> Iterator[float]:
        """Yields the share done."""
        done, total = 0, 0
        while True:
            with self._ledger.lock("learn"):
                self._start_over_if_outdated()
                total = total or self._ledger.events.count_unlearned()
                if not (waiting := self._ledger.events.unlearned(EVENTS_PER_STEP)):
                    return
                self._recut(waiting)
            done += len(waiting)
            yield done / max(total, done)

    def learn_habits(self) -> Iterator[float]:
        """Yields the share done."""
        total = 0
        while True:
            with self._ledger.lock("learn"):
                stale = self._ledger.sites.stale()
                if not (sites := [site for site in stale if site != ALL_SITES]):
                    if stale:
                        of_sites = [habit for habit in self._ledger.sites.habits() if habit.scope != "everywhere"]
                        with self._ledger.transaction():
                            self._ledger.sites.save(ALL_SITES, 0, None, _learn_cross_site_habits(of_sites))
                    return
                self._learn_sites(sites[:SITES_PER_STEP])
            total = max(total, len(sites))
            yield 1 - len(sites[SITES_PER_STEP:]) / total

    def _start_over_if_outdated(self) -> None:
        if self._ledger.meta().get("method") != self._method:
            with self._ledger.transaction():
                self._ledger.clear_learned()
                self.quarantine.drop()
                self._ledger.set_meta(method=self._method, epoch=secrets.token_hex(8))

    def _recut(self, waiting: list[tuple[str, int]]) -> None:
        """A new event may extend or join the episodes around it, so those are cut again with it."""
        old = {
            stored.id: stored
            for span in _cluster_times([time for _, time in waiting])
            for stored in self._around(*span)
        }
        new_ids = {id for id, _ in waiting}
        ids = [*new_ids, *(id for it in old.values() for id in it.episode.event_ids)]
        events = [event for event in self._ledger.events.by_id(ids) if not event.advert]
        cut = (
            self.quarantine.learn_skipping_failures(
                split_into_sessions(events), partial(self._episodes_of, events, old)
            )
            or []
        )
        changed = [stored for stored in cut if stored is not old.get(stored.id)]
        with self._ledger.transaction():
            self._ledger.episodes.delete(old.keys() - {stored.id for stored in cut if stored is old.get(stored.id)})
            self._ledger.episodes.insert(changed)
            for stored in changed:
                self._ledger.events.assign_episode(stored.episode.event_ids, stored.id)
            self._ledger.events.assign_episode(set(ids).difference(*(it.episode.event_ids for it in cut)), NO_EPISODE)
            self._ledger.sites.mark_stale({event.site for event in events if event.site and event.id in new_ids})
        log.info("episodes learned", events=len(waiting), episodes=len(changed))

    def _around(self, start: int, end: int) -> Iterator[StoredEpisode]:
        events = 0
        for stored in self._ledger.episodes.overlapping(
            start - _SESSION_TIMEOUT_MICROS, end + _SESSION_TIMEOUT_MICROS, MAX_REGROUPED_EVENTS
        ):
            if (events := events + len(stored.episode.event_ids)) > MAX_REGROUPED_EVENTS:
                return
            yield stored

    def _episodes_of(
        self, events: list[Event], old: dict[str, StoredEpisode], sittings: list[SiteSession]
    ) -> list[StoredEpisode]:
        """The episodes of those of the events that are in the sittings. One that is unchanged is the old object."""
        wanted = {event.id for sitting in sittings for event in sitting}
        drafts = group_into_episodes([event for event in events if event.id in wanted])
        vectors = {stored.summary: stored.vector for stored in old.values()}
        if texts := list({draft.summary for draft in drafts} - vectors.keys()):
            vectors.update(zip(texts, (row.tobytes() for row in self._embedder.embed(texts)), strict=True))
        episodes = []
        for draft in drafts:
            stored = old.get(draft.episode.id)
            if not stored or stored.episode.event_ids != draft.episode.event_ids:
                # Text that cannot be stored must fail here, and not in the transaction.
                (draft.summary + draft.words).encode()
                stored = StoredEpisode.of(draft.episode, draft.summary, vectors[draft.summary], draft.words)
            episodes.append(stored)
        return episodes

    def _learning_of(self, site: str, sittings: list[SiteSession]) -> tuple[SiteHabits, list[Skill]]:
        segments = split_into_segments(event for sitting in sittings for event in sitting)[-MAX_SITE_SEGMENTS:]
        learning = learn_site(site, [segment.events for segment in segments], self._embedder)
        skills = learn_skills(site, [segment.events for segment in segments], learning.notes.search_url)
        # What could not be stored and read again, such as an infinite number, must fail here.
        for part in (learning.notes, *learning.habits, *skills):
            part.model_validate_json(part.model_dump_json())
        return learning, skills

    def _learn_sites(self, sites: list[str]) -> None:
        learned = []
        for site in sites:
            sittings = split_into_sessions(
                TitleAttributeStore(self._ledger).add_attributes(self._ledger.events.latest(MAX_SITE_EVENTS, site))
            )
            if found := self.quarantine.learn_skipping_failures(sittings, partial(self._learning_of, site)):
                learned.append((site, CodeLabelStore(self._ledger).applied_to(found[0]), found[1]))
        with self._ledger.transaction():
            self._ledger.sites.delete(set(sites) - {site for site, *_ in learned})
            for site, learning, skills in learned:
                count = self._ledger.events.count(site)
                notes = learning.notes.model_copy(update={"events": count})
                self._ledger.sites.save(site, count, notes, learning.habits)
                self._ledger.sites.set_skills(site, skills)


def _learn_cross_site_habits(of_sites: list[Habit]) -> list[Habit]:
    try:
        return generalise_habits(of_sites)
    except Exception as error:
        log.warning("no habits across sites could be learned; each site's own are kept", error=type(error).__name__)
        return []


def _cluster_times(times: list[int]) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for time in times:
        start = spans.pop()[0] if spans and time - spans[-1][1] <= 2 * _SESSION_TIMEOUT_MICROS else time
        spans.append((start, time))
    return spans
