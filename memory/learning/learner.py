"""Brings episodes, habits and skills up to date with the events, one committed step at a time.

The remaining work is marked in the database, so any process can carry on after a crash.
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
from asusual.memory.habits.cross_site import generalise_habits
from asusual.memory.habits.learn import SiteHabits, learn_site
from asusual.memory.habits.opaque_codes.store import CodeLabelStore
from asusual.memory.learning.quarantine import SessionQuarantine, SiteSession, split_into_sessions
from asusual.memory.skills.from_history import learn_skills
from asusual.memory.things.store import TitleAttributeStore
from asusual.tools.embedder import Embedder

LEARNING_VERSION = 4
"""Increase this when episodes, habits or skills come out differently. Every memory is then learned again."""
EVENTS_PER_STEP = 5000
SITES_PER_STEP = 50
# Habits give recent choices the most weight, so reading more of a site's past would change nothing.
MAX_SITE_EVENTS = 3000
MAX_SITE_SEGMENTS = 300
# The most events of existing episodes that are regrouped around new ones. No real session has this many, but without a
# limit a file whose rows all have the same time would be regrouped whole at every step.
MAX_REGROUPED_EVENTS = 2000
_SESSION_TIMEOUT_MICROS = int(SESSION_TIMEOUT.total_seconds()) * 10**6

log = get_logger(__name__)


class Learner:
    def __init__(self, database: UserDatabase, embedder: Embedder) -> None:
        self._database = database
        self._embedder = embedder
        self.quarantine = SessionQuarantine(database, embedder)
        self._method = f"{LEARNING_VERSION} {embedder.name}"

    def is_outdated(self) -> bool:
        """Returns whether the stored results came from another embedder or learning version."""
        return self._database.meta().get("method", self._method) != self._method

    def has_backlog(self) -> bool:
        return bool(self._database.events.unlearned(1) or self._database.sites.stale())

    def learn_episodes(self) -> Iterator[float]:
        """Groups the unlearned events into episodes, and yields the fraction done after each step."""
        done, total = 0, 0
        while True:
            with self._database.lock("learn"):
                self._start_over_if_outdated()
                total = total or self._database.events.count_unlearned()
                if not (unlearned := self._database.events.unlearned(EVENTS_PER_STEP)):
                    return
                self._regroup(unlearned)
            done += len(unlearned)
            yield done / max(total, done)

    def learn_habits(self) -> Iterator[float]:
        """Relearns the stale sites and then the cross-site habits, and yields the fraction done after each step."""
        total = 0
        while True:
            with self._database.lock("learn"):
                stale = self._database.sites.stale()
                if not (sites := [site for site in stale if site != ALL_SITES]):
                    if stale:
                        site_habits = [habit for habit in self._database.sites.habits() if habit.scope != "everywhere"]
                        with self._database.transaction():
                            self._database.sites.save(ALL_SITES, 0, None, _learn_cross_site_habits(site_habits))
                    return
                self._learn_sites(sites[:SITES_PER_STEP])
            total = max(total, len(sites))
            yield 1 - len(sites[SITES_PER_STEP:]) / total

    def _start_over_if_outdated(self) -> None:
        if self._database.meta().get("method") != self._method:
            with self._database.transaction():
                self._database.clear_learned()
                self.quarantine.drop()
                self._database.set_meta(method=self._method, epoch=secrets.token_hex(8))

    def _regroup(self, unlearned: list[tuple[str, int]]) -> None:
        """Groups new events into episodes, together with the neighbouring episodes, which they may extend or join."""
        old = {
            stored.id: stored
            for start, end in _cluster_times([time for _, time in unlearned])
            for stored in self._episodes_around(start, end)
        }
        new_ids = {event_id for event_id, _ in unlearned}
        ids = [*new_ids, *(event_id for stored in old.values() for event_id in stored.episode.event_ids)]
        events = [event for event in self._database.events.by_id(ids) if not event.advert]
        build = partial(self._build_episodes, events, old)
        episodes = self.quarantine.learn_skipping_failures(split_into_sessions(events), build) or []
        changed = [stored for stored in episodes if stored is not old.get(stored.id)]
        unchanged_ids = {stored.id for stored in episodes if stored is old.get(stored.id)}
        skipped_ids = set(ids).difference(*(stored.episode.event_ids for stored in episodes))
        with self._database.transaction():
            self._database.episodes.delete(old.keys() - unchanged_ids)
            self._database.episodes.insert(changed)
            for stored in changed:
                self._database.events.assign_episode(stored.episode.event_ids, stored.id)
            self._database.events.assign_episode(skipped_ids, NO_EPISODE)
            self._database.sites.mark_stale({event.site for event in events if event.site and event.id in new_ids})
        log.info("episodes learned", events=len(unlearned), episodes=len(changed))

    def _episodes_around(self, start: int, end: int) -> Iterator[StoredEpisode]:
        """Yields the episodes within a session's time-out of the range, newest first, up to the limit on events."""
        margin = _SESSION_TIMEOUT_MICROS
        event_count = 0
        for stored in self._database.episodes.overlapping(start - margin, end + margin, MAX_REGROUPED_EVENTS):
            event_count += len(stored.episode.event_ids)
            if event_count > MAX_REGROUPED_EVENTS:
                return
            yield stored

    def _build_episodes(
        self, events: list[Event], old: dict[str, StoredEpisode], sessions: list[SiteSession]
    ) -> list[StoredEpisode]:
        """Returns the episodes of the events that are in `sessions`. Unchanged ones are the objects from `old`."""
        included_ids = {event.id for session in sessions for event in session}
        drafts = group_into_episodes([event for event in events if event.id in included_ids])
        vectors = {stored.summary: stored.vector for stored in old.values()}
        if texts := list({draft.summary for draft in drafts} - vectors.keys()):
            vectors.update(zip(texts, (row.tobytes() for row in self._embedder.embed(texts)), strict=True))
        episodes = []
        for draft in drafts:
            stored = old.get(draft.episode.id)
            if not stored or stored.episode.event_ids != draft.episode.event_ids:
                # Text that cannot be encoded must fail here, where its session is quarantined, not in the transaction.
                (draft.summary + draft.words).encode()
                stored = StoredEpisode.of(draft.episode, draft.summary, vectors[draft.summary], draft.words)
            episodes.append(stored)
        return episodes

    def _learn_site(self, site: str, sessions: list[SiteSession]) -> tuple[SiteHabits, list[Skill]]:
        segments = split_into_segments(event for session in sessions for event in session)[-MAX_SITE_SEGMENTS:]
        learning = learn_site(site, [segment.events for segment in segments], self._embedder)
        skills = learn_skills(site, [segment.events for segment in segments], learning.notes.search_url)
        # Anything that would not survive storage, such as an infinite number, must fail here to be quarantined.
        for part in (learning.notes, *learning.habits, *skills):
            part.model_validate_json(part.model_dump_json())
        return learning, skills

    def _learn_sites(self, sites: list[str]) -> None:
        learned = []
        for site in sites:
            events = self._database.events.latest(MAX_SITE_EVENTS, site)
            sessions = split_into_sessions(TitleAttributeStore(self._database).add_attributes(events))
            if result := self.quarantine.learn_skipping_failures(sessions, partial(self._learn_site, site)):
                learning, skills = result
                learned.append((site, CodeLabelStore(self._database).applied_to(learning), skills))
        with self._database.transaction():
            self._database.sites.delete(set(sites) - {site for site, *_ in learned})
            for site, learning, skills in learned:
                count = self._database.events.count(site)
                notes = learning.notes.model_copy(update={"events": count})
                self._database.sites.save(site, count, notes, learning.habits)
                self._database.sites.set_skills(site, skills)


def _learn_cross_site_habits(site_habits: list[Habit]) -> list[Habit]:
    try:
        return generalise_habits(site_habits)
    except Exception as error:
        log.warning("no habits across sites could be learned; each site's own are kept", error=type(error).__name__)
        return []


def _cluster_times(times: list[int]) -> list[tuple[int, int]]:
    """Merges sorted times into (start, end) ranges, joining those whose neighbourhoods would overlap."""
    spans: list[tuple[int, int]] = []
    for time in times:
        start = spans.pop()[0] if spans and time - spans[-1][1] <= 2 * _SESSION_TIMEOUT_MICROS else time
        spans.append((start, time))
    return spans
