"""Isolates the browsing sessions that learning fails on, so that the rest of the history can still be learned."""

import secrets
from collections.abc import Callable, Collection, Sequence
from datetime import tzinfo
from typing import TypeVar

from asusual.core.errors import AsusualError
from asusual.core.events import Event
from asusual.core.text.strings import format_count
from asusual.core.utils.logs import get_logger
from asusual.memory.database import UserDatabase
from asusual.memory.episodes.segments import SESSION_TIMEOUT
from asusual.tools.embedder import Embedder

Learned = TypeVar("Learned")
SiteSession = list[Event]

# The list is in the database's metadata, which is read on every use of the memory, so it is kept short.
MAX_QUARANTINED_SESSIONS = 100
MAX_SESSIONS_IN_NOTICE = 3
_META_KEY = "set_aside"

log = get_logger(__name__)


def split_into_sessions(events: Sequence[Event]) -> list[SiteSession]:
    """Splits events, which must be in time order, into runs of activity on one site without a long pause."""
    sessions: list[SiteSession] = []
    current: dict[str | None, SiteSession] = {}
    for event in events:
        if event.site not in current or event.time - current[event.site][-1].time > SESSION_TIMEOUT:
            sessions.append([])
            current[event.site] = sessions[-1]
        current[event.site].append(event)
    return sessions


class SessionQuarantine:
    def __init__(self, database: UserDatabase, embedder: Embedder) -> None:
        self._database = database
        self._embedder = embedder

    def learn_skipping_failures(
        self, sessions: list[SiteSession], learn: Callable[[list[SiteSession]], Learned]
    ) -> Learned | None:
        """Returns the result of `learn` on all the sessions that it can process, or None if there are none.

        Failing sessions are found by bisection and quarantined. A failure may need several sessions to show, so each
        part is tried together with those already accepted.
        """
        accepted: list[SiteSession] = []
        faulty: list[SiteSession] = []
        learned, parts = None, [sessions] if sessions else []
        while parts:
            part = parts.pop()
            try:
                learned = learn(accepted + part)
                accepted += part
            except AsusualError:
                raise
            except Exception as error:
                # If the embedder is down, the history is not at fault. This probe then raises, and ends the learning.
                self._embedder.embed([secrets.token_hex(4)])
                log.debug("learning failed", exc_info=error)
                if len(part) > 1:
                    parts += [part[len(part) // 2 :], part[: len(part) // 2]]
                else:
                    faulty += part
        if faulty:
            log.warning("sittings that could not be learned from were set aside", sittings=len(faulty))
            self._save([*self._first_event_ids(), *(session[0].id for session in faulty)])
        return learned

    def notices(self, zone: tzinfo) -> list[str]:
        """Returns a notice for the user about the quarantined sessions, if there are any."""
        first_events = self._database.events.by_id(self._first_event_ids())[::-1]
        if not first_events:
            return []
        examples = ", ".join(
            f"{event.site or 'no site'} at {event.time.astimezone(zone):%Y-%m-%d %H:%M}"
            for event in first_events[:MAX_SESSIONS_IN_NOTICE]
        )
        if len(first_events) > MAX_SESSIONS_IN_NOTICE:
            examples += "…"
        at_limit = len(first_events) == MAX_QUARANTINED_SESSIONS
        count = format_count(len(first_events), "or more browsing session" if at_limit else "browsing session")
        return [
            f"Learning failed on {count}, now set aside: {examples}. "
            "What you did then is kept, and the rest was learned."
        ]

    def drop(self, event_ids: Collection[str] | None = None) -> None:
        """Removes from the quarantine the sessions that start with these events, or all sessions if None is given."""
        if quarantined := self._first_event_ids():
            self._save([event_id for event_id in quarantined if event_ids is not None and event_id not in event_ids])

    def _first_event_ids(self) -> list[str]:
        """Returns the id of each quarantined session's first event."""
        return self._database.meta().get(_META_KEY, "").split()

    def _save(self, ids: list[str]) -> None:
        self._database.set_meta(**{_META_KEY: " ".join(list(dict.fromkeys(ids))[-MAX_QUARANTINED_SESSIONS:])})
